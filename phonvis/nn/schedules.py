"""Learning rates that rise for `warmup_steps`, and then fall to 0 at the run's last step."""

import math
from collections.abc import Callable

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR


def linear(optimizer: Optimizer, total_steps: float, warmup_steps: int) -> LambdaLR:
    return _schedule(optimizer, total_steps, warmup_steps, lambda done: 1 - done)


def cosine(optimizer: Optimizer, total_steps: float, warmup_steps: int) -> LambdaLR:
    return _schedule(optimizer, total_steps, warmup_steps, lambda done: (1 + math.cos(math.pi * done)) / 2)


def _schedule(
    optimizer: Optimizer, total_steps: float, warmup_steps: int, fall: Callable[[float], float]
) -> LambdaLR:
    """`fall` maps the share of the run that is done to a share of the rate."""
    return LambdaLR(optimizer, lambda step: min((step + 1) / max(1, warmup_steps), fall(step / total_steps)))
