# The rate is model.lr, and SGD wants a far higher one than Adam does.
_target_: torch.optim.SGD
momentum: 0.9
weight_decay: 0.0
