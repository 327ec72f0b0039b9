defaults:
  - _hydra
  - _self_
  - data: null

checkpoint: ???  # A run folder or a .ckpt.
output_dir: null  # By default, the run folder.
data: {}  # Changes to the run's own data settings.
trainer:
  accelerator: null  # cpu, cuda or auto. By default it is auto, unless the run was kept on the cpu.
