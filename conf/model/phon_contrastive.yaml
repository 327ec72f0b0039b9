# @package _global_
defaults:
  - override /optimizer: adamw
  - override /scheduler: linear

model:
  name: phon_contrastive
  pieces: 8192  # The most substrings that the lattice keeps.
  longest: 10  # In phones.
  opening: 16  # About this many phones count as the start of a caption. With null, word order plays no part.
  members: 4
  joint: 256  # For each member.
  hidden: ${oc.select:data.small.hidden,512}  # For captions. A member's image network has twice as many.
  dropout: 0.5
  piece_dropout: 0.25
  lr: 2.5e-3
  weight_decay: 1.0  # With optimizer=adamw.
  clip_norm: null
  loss: infonce  # Or cosine, which uses none of the keys below.
  temperature: 0.07
  components: 512  # Of the image features.
  image_dropout: 0.5
  image_noise: 0.6
  hub_strength: 0.9
data:
  batch_size: auto  # A fiftieth of the rows, from 16 to 500.
trainer:
  max_epochs: ${oc.select:data.small.max_epochs,8}
