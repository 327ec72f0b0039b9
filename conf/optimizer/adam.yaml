# The rate is model.lr. Add any other argument with a plus: +optimizer.eps=1e-6.
_target_: torch.optim.Adam
weight_decay: 0.0
