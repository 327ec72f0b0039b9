defaults:
  - _hydra
  - data: scenes
  - optimizer: adam  # A model's config may choose these two.
  - scheduler: none
  - model: phon_gru  # If one is typed, the corpus is also checked against its needs.
  - _self_

seed: 1
output: null  # An .npz to save the image features in.
trainer:
  accelerator: auto  # Where image features are computed: cpu or cuda. auto is cuda if there is one.
