defaults:
  - _hydra
  - data: scenes
  - trainer: default
  - optimizer: adam
  - scheduler: none
  - model: phon_gru  # After the groups above, since a model sets its batch size, epochs and optimiser.
  - probes: [boundaries, similarity, substrings]
  - callbacks: default
  - logger: wandb
  - _self_
  - experiment: null

probes: {}  # Filled in by the list above.
seed: 1
output_dir: outputs/${launch}
checkpoints: best  # The best and the last. With all, also one for each validation.
plots: true  # Whether to draw the finished run's pictures, in figures/.
similarity: null  # Word pairs with ratings, for the similarity probe.
init: null  # A run whose weights the model starts from.
resume: null  # An interrupted run's folder.
objective: null  # The val/ figure that a job returns to a search. By default, the model's main one.
launch: null  # Filled in: the date, the time and a random suffix.
