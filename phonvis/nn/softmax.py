"""A softmax layer over many classes, for when only one class's probability is wanted from each input."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numba import njit
from torch import Tensor

from phonvis.nn.product import times

INPUTS_AT_ONCE = 128  # Their logits stay in the processor's cache.
GPU_INPUTS_AT_ONCE = 8192
INPUTS_STEP = 16  # oneDNN compiles its product anew for each shape, so the last piece is filled up.
LIKELY_CLASSES = 64
LARGEST_UNGUARDED = 60  # Of a normaliser. float32 reaches from exp(−87) to exp(88).
BITS = math.log2(math.e)  # In a nat.


class Softmax:
    """log p(class | input) = logit − normaliser, where the logits are input·weightᵀ + bias.

    The normaliser, log Σ exp(logits), is nearly all of the work.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        # In bits, since torch's exp2 has four times the speed of its exp.
        self.weight = torch.mul(weight.detach(), BITS, out=weight.new_empty(weight.shape))
        self.bias = None if bias is None else BITS * bias.detach()
        self.at_once = INPUTS_AT_ONCE if weight.is_cpu else GPU_INPUTS_AT_ONCE
        self._all_logits = times(self.weight, weight.dtype, self.at_once, self.bias)

    def logits(self, inputs: Tensor, rows: Tensor, classes: Tensor) -> Tensor:
        """For each i, that of `classes[i]` from `inputs[rows[i]]`."""
        if inputs.is_cpu and inputs.dtype == torch.float32:
            products = torch.from_numpy(_dots(*(t.numpy() for t in (inputs, rows, self.weight, classes))))
        else:
            products = (inputs[rows] * self.weight[classes]).sum(1)
        return (products if self.bias is None else products + self.bias.index_select(0, classes)) / BITS

    def normalisers(self, inputs: Tensor, rows: Tensor) -> Tensor:
        """Those of `inputs[rows]`."""
        filled = torch.nn.functional.pad(rows, (0, -len(rows) % INPUTS_STEP))
        pieces = inputs.index_select(0, filled).split(self.at_once)
        return _log_sum_exp(self._all_logits, pieces)[: len(rows)]

    def least_normalisers(self, inputs: Tensor) -> Tensor:
        """A lower bound for each input: the sum over the classes that are likeliest for a sample of them."""
        sample = inputs[:: max(1, len(inputs) // INPUTS_STEP)][:INPUTS_STEP].contiguous()
        shares = (self._all_logits(sample) / BITS).softmax(1).sum(0)
        likely = shares.topk(min(LIKELY_CLASSES, len(shares)), sorted=False).indices
        bias = None if self.bias is None else self.bias[likely]
        return _log_sum_exp(times(self.weight[likely], inputs.dtype, len(inputs), bias), [inputs])


def _log_sum_exp(logits_in_bits: Callable[[Tensor], Tensor], pieces: Sequence[Tensor]) -> Tensor:
    """For each input. The usual guard against overflow would double the time, so it waits to be needed."""
    found = torch.cat([logits_in_bits(piece).exp2_().sum(1) for piece in pieces]).log_()
    if found.abs().max() < LARGEST_UNGUARDED:
        return found
    return torch.cat([(logits_in_bits(piece) / BITS).logsumexp(1) for piece in pieces])


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _dots(left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray) -> np.ndarray:
    dots = np.empty(len(left_rows), np.float32)
    for i in range(len(dots)):
        one, other, total = left[left_rows[i]], right[right_rows[i]], np.float32(0)
        for j in range(len(one)):
            total += one[j] * other[j]
        dots[i] = total
    return dots
