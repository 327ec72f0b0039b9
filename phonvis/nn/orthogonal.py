"""Gelderloos and Chrupała's first weights, which take seconds to draw at their size."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor, nn

GAIN = 1.1
_wanted = ContextVar("wanted", default=True)


def orthogonal(rows: int, columns: int) -> Tensor:
    weight = torch.zeros(rows, columns)
    return nn.init.orthogonal_(weight, GAIN) if _wanted.get() else weight


@contextmanager
def undrawn() -> Iterator[None]:
    """For building a model whose weights will be replaced, or never used."""
    token = _wanted.set(False)
    try:
        yield
    finally:
        _wanted.reset(token)
