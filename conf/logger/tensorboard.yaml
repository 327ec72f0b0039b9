_target_: pytorch_lightning.loggers.TensorBoardLogger
save_dir: null  # By default, the run folder.
name: tensorboard
version: ""  # So that a resumed run goes on in the same curves.
default_hp_metric: false
