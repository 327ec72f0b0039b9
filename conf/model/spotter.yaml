# @package _global_
defaults:
  - override /optimizer: adamw
  - override /scheduler: linear

model:
  name: spotter
  hidden: ${oc.select:data.small.hidden,256}
  pooled: 4  # Frames of 20 ms in a step.
  layers: 1  # Convolutions,
  kernel: 5  # and the steps that each of them sees.
  stretch: 0.15  # In training, a clip is faster or slower by up to this share.
  mixing: 0.4  # It also has other speech added, at up to this share of its own strength.
  dropout: 0.3
  temperature: 0.07
  unheard: 0.5  # In retrieval, the chance that a word of a clip's own translation cannot be heard in it.
  lr: 3.0e-3
  weight_decay: 0.1  # With optimizer=adamw.
  clip_norm: null
data:
  backbone: null  # It has no use for images.
  batch_size: 64
  fit_on: train_val  # To choose settings, hold out validation rows with data.fit_on=train.
trainer:
  max_epochs: ${oc.select:data.small.max_epochs,15}
  precision: bf16-mixed
