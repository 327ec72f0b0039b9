# The rate is halved after an epoch that does not lower the validation loss or, with none, the training loss.
_target_: torch.optim.lr_scheduler.ReduceLROnPlateau
factor: 0.5
patience: 0
threshold: 0.0
eps: 0.0
