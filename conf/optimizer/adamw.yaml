# The rate is model.lr.
_target_: torch.optim.AdamW
weight_decay: ${oc.select:model.weight_decay,0.01}
