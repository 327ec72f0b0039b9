_target_: pytorch_lightning.loggers.CSVLogger
save_dir: null  # By default, the run folder.
name: csv
