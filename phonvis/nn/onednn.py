"""oneDNN's matrix products. Torch reaches them only by private operators, which any release may change.

So each is tried once against plain torch, and nothing outside this file names one.
"""

import functools
from collections.abc import Callable

import torch
from torch import Tensor

TRIAL_ROWS = 24
TRIAL_INPUTS = 40
TRIAL_OUTPUTS = 56


def linear(weight: Tensor, bias: Tensor | None, rows: int) -> Callable[[Tensor], Tensor]:
    """The function x ↦ x·weightᵀ + bias. Unless `rows` is 0, the weights are laid out for that many."""
    if rows:
        weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), rows)
    elif not weight.T.is_contiguous():
        weight = weight.contiguous()
    multiply = torch.ops.mkldnn._linear_pointwise.default
    return lambda x: multiply(x, weight, bias, "none", [], "")


def weight_gradient(gradient: Tensor, inputs: Tensor) -> Tensor:
    """gradientᵀ·inputs, in float32."""
    like = inputs.new_empty(gradient.shape[1], inputs.shape[1])
    backward = torch.ops.aten.mkldnn_linear_backward_weights
    return backward(gradient.to_mkldnn(), inputs.to_mkldnn(), like, False)[0]


@functools.cache
def has_bfloat16() -> bool:
    """Whether the processor multiplies in bfloat16 at speed."""
    try:
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    except (AttributeError, RuntimeError, TypeError):
        return False


@functools.cache
def works(dtype: torch.dtype) -> bool:
    """Whether the operators are there, take our arguments, and give what plain torch gives."""
    if not (dtype == torch.float32 or (dtype == torch.bfloat16 and has_bfloat16())):
        return False
    try:
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            return all(ours.dtype == dtype and ours.equal(plain) for ours, plain in _trials(dtype))
    except Exception:  # There is no telling how a changed operator will fail.
        return False


def _trials(dtype: torch.dtype) -> list[tuple[Tensor, Tensor]]:
    """Each way in which they are called. Small whole numbers make the sums exact, in bfloat16 too."""
    chance = torch.Generator().manual_seed(0)  # Its own, so that the run's draws stay as they are.
    sizes = (TRIAL_ROWS, TRIAL_INPUTS), (TRIAL_OUTPUTS, TRIAL_INPUTS), (TRIAL_OUTPUTS,)
    x, weight, bias = (torch.randint(-2, 3, size, generator=chance, dtype=dtype) for size in sizes)
    plain = x @ weight.T
    trials = [
        (linear(weight, bias, 0)(x), plain + bias),
        (linear(weight.T.contiguous().T, None, 0)(x.T.contiguous().T), plain),
        (linear(weight, bias, TRIAL_ROWS // 2)(x), plain + bias),
    ]
    if dtype == torch.float32:
        trials.append((weight_gradient(plain, x), plain.T @ x))
    return trials
