# @package _global_
defaults:
  - override /optimizer: null

data:
  fit_on: train_val  # EM needs no validation rows.
  batch_size: null  # An epoch is one iteration over all the rows.
trainer:
  max_epochs: 200  # The model stops by its own rule well before.
  accelerator: cpu
