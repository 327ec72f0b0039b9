"""Splitting a batch's work over the processes of a run."""

from collections.abc import Callable

import torch
from torch import Tensor, distributed

from phonvis.data.batching import Batch


def in_shares(function: Callable[[Batch], Tensor], batch: Batch) -> Tensor:
    """`function(batch)`, which has a row for each utterance. In training, a process computes its share.

    All get every row, so a loss on them is that of the whole batch, its negatives included.
    """
    if not (torch.is_grad_enabled() and distributed.is_available() and distributed.is_initialized()):
        return function(batch)
    processes, size = distributed.get_world_size(), len(batch.tokens)
    own = torch.arange(size, device=batch.tokens.device).tensor_split(processes)[distributed.get_rank()]
    # With no share, a process still runs a row and drops it, since DDP waits for gradients from all.
    rows = function(batch.take(own if len(own) else own.new_zeros(1)))[: len(own)].float()
    placed = rows.new_zeros(size, *rows.shape[1:]).index_copy(0, own, rows)
    distributed.all_reduce(whole := placed.detach().clone())
    return whole + processes * (
        placed - placed.detach()
    )  # DDP takes the mean of gradients that are to be summed.
