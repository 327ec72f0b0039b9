defaults:
  - _hydra
  - data: scenes
  - trainer: default
  - model: phon_gru  # After data and trainer, since a model sets its batch size and epochs.
  - callbacks: default
  - logger: wandb
  - _self_

seed: 1
output_dir: outputs/${launch}
resume: null  # An interrupted run's folder.
launch: null  # Filled in: the date, the time and a random suffix.
