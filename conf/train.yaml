defaults:
  - _hydra
  - data: scenes
  - trainer: default
  - model: phon_gru  # After data and trainer, since a model sets its batch size and epochs.
  - probes: [boundaries, similarity, substrings]
  - callbacks: default
  - logger: wandb
  - _self_
  - experiment: null

probes: {}  # Filled in by the list above.
seed: 1
output_dir: outputs/${launch}
similarity: null  # Word pairs with ratings, for the similarity probe.
resume: null  # An interrupted run's folder.
launch: null  # Filled in: the date, the time and a random suffix.
