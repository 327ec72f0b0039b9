defaults:
  - _hydra
  - data: scenes
  - model: phon_gru  # If one is typed, the corpus is also checked against its needs.
  - _self_

seed: 1
output: null  # An .npz to save the image features in.
