# @package _global_
defaults:
  - _gradient
  - override /optimizer: adamw
  - override /scheduler: cosine
  - _self_

model:
  name: recognizer
  lr: 2.0e-3
  hidden: 256
  layers: 3  # Convolutions,
  kernel: 5  # each over this many steps,
  stride: 2  # of this many frames.
  dropout: 0.1
  stretch: 0.25  # In training, a clip is up to this much faster or slower,
  mixing: 0.4  # has up to this much of another added to it,
  masking: 0.1  # and loses this share of its frames
  frame_dropout: 0.2  # and of each frame's features.
  self_training_from: 3  # The first epoch that also learns from clips with no transcript, or null for none.
  lm_order: 6  # The language model predicts a phone from one fewer than this.
  lm_weight: 0.5
  phone_bonus: 1.0  # Added to a string's score for each phone, against the language model's liking for few.
scheduler:
  warmup_steps: 50
data:
  batch_size: 8  # Transcribed clips. As many others are added.
trainer:
  max_epochs: 8
  precision: bf16-mixed
