defaults:
  - _hydra
  - _self_
  - probes: [boundaries, similarity, substrings]
  - data: null

checkpoint: ???  # A run folder, a .ckpt or a sweep's folder.
probes: {}  # Filled in by the list above.
similarity: null  # Word pairs with ratings. By default, the file that the run last used, if any.
frozen_layers: null  # Speech: layers of the frozen encoder to probe too, as [2,4]. By default, the model's.
output_dir: null  # By default, the run folder.
wandb: false  # Add the figures and tables to the run in W&B.
data: {}  # Changes to the run's own data settings.
trainer:
  accelerator: null  # cpu, cuda or auto. By default it is auto, unless the run was kept on the cpu.
