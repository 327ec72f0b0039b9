# @package _global_
defaults:
  - override /optimizer: adamw
  - override /scheduler: linear

model:
  name: speech_contrastive
  width: ${oc.select:data.small.hidden,256}  # Of the frame encoder.
  pooled: 4  # Frames of 20 ms in a step.
  layers: 1  # Convolutions,
  kernel: 3  # and the steps that each of them sees.
  stretch: 0.15  # In training, a clip is faster or slower by up to this share.
  frame_dropout: 0.1
  detectors: ${oc.select:data.small.hidden,1024}
  members: 4
  joint: 256  # For each member.
  hidden: ${oc.select:data.small.hidden,512}  # For captions. A member's image network has twice as many.
  dropout: 0.5
  lr: 2.5e-3
  weight_decay: 1.0  # With optimizer=adamw.
  clip_norm: null
  temperature: 0.07
  components: 512  # Of the image features.
  image_dropout: 0.5
  image_noise: 0.6
  hub_strength: 0.9
data:
  batch_size: auto  # A fiftieth of the rows, from 16 to 500.
trainer:
  max_epochs: ${oc.select:data.small.max_epochs,8}
  precision: bf16-mixed
