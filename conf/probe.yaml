defaults:
  - _hydra
  - _self_
  - probes: [boundaries, similarity, substrings]
  - data: null

checkpoint: ???  # A run folder, a .ckpt or a sweep's folder.
similarity: null  # Word pairs with ratings. By default, the file that the run was trained with, if any.
output_dir: null  # By default, the run folder.
wandb: false  # Add the figures and tables to the run in W&B.
data: {}  # Changes to the run's own data settings.
