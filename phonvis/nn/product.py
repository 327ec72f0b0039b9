"""The choice of matrix product. Torch's float32 one, MKL's, does not use AVX-512 on AMD processors.

oneDNN's is taken where `python -m benchmarks products` shows it to be faster, and plain torch's elsewhere.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from phonvis.nn import onednn
from phonvis.nn.onednn import has_bfloat16 as has_bfloat16

INSTRUCTIONS = torch.backends.cpu.get_cpu_capability()
# With AVX-512. Below both, oneDNN's cost for each call outweighs its speed.
FEWEST_WEIGHTS = 65_536
FEWEST_ROWS = 1024
# With AVX2 alone, it gains only on large weights that are laid out once and used often.
FEWEST_WEIGHTS_WITH_AVX2 = 524_288


def product_dtype(tensor: Tensor) -> torch.dtype:
    """What autocast would multiply this tensor in."""
    kind = tensor.device.type
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else tensor.dtype


def prefers_onednn(weight: Tensor, dtype: torch.dtype, rows: int) -> bool:
    """`rows` is as in `times`."""
    if dtype != torch.float32 and not rows:  # In bfloat16, its only gain is from laying the weights out once.
        return False
    if INSTRUCTIONS == "AVX512":
        gains = weight.numel() >= FEWEST_WEIGHTS or rows >= FEWEST_ROWS
    else:
        gains = INSTRUCTIONS == "AVX2" and rows > 0 and weight.numel() >= FEWEST_WEIGHTS_WITH_AVX2
    return gains and weight.is_cpu and onednn.works(dtype)


def prefers_onednn_gradient(gradient: Tensor, inputs: Tensor, dtype: torch.dtype) -> bool:
    gains = INSTRUCTIONS == "AVX512" and gradient.shape[1] * inputs.shape[1] >= FEWEST_WEIGHTS
    return gains and inputs.is_cpu and dtype == torch.float32 and onednn.works(dtype)


def times(
    weight: Tensor, dtype: torch.dtype, rows: int = 0, bias: Tensor | None = None
) -> Callable[[Tensor], Tensor]:
    """The function x ↦ x·weightᵀ + bias, outside autograd. It multiplies in `dtype`, and returns x's.

    If it will be called often, give the usual number of `rows`: the weights are then laid out for it once.
    """
    mixed, weight = weight.dtype != dtype, weight.detach().to(dtype)
    bias = None if bias is None else bias.detach().to(dtype)
    if prefers_onednn(weight, dtype, rows):
        multiply = onednn.linear(weight, bias, rows)
    else:
        multiply = functools.partial(nn.functional.linear, weight=weight, bias=bias)
    return (lambda x: multiply(x.to(dtype)).to(x.dtype)) if mixed else multiply


def adding(weight: Tensor, dtype: torch.dtype, rows: int) -> Callable[[Tensor, Tensor], Tensor]:
    """Like `times`, for (total, x) ↦ total += x·weightᵀ."""
    # One fused step rounds otherwise than two, and saved runs with AVX-512 must resume as they began.
    two_steps = (weight.is_cpu and INSTRUCTIONS == "AVX512") or prefers_onednn(weight, dtype, rows)
    if weight.dtype == dtype and not two_steps:
        turned = weight.detach().T.contiguous()
        return lambda total, x: total.addmm_(x, turned)
    multiply = times(weight, dtype, rows)
    return lambda total, x: total.add_(multiply(x))


def weight_gradient(gradient: Tensor, inputs: Tensor, dtype: torch.dtype) -> Tensor:
    """gradientᵀ·inputs"""
    if prefers_onednn_gradient(gradient, inputs, dtype):
        return onednn.weight_gradient(gradient, inputs)
    return (gradient.to(dtype).T @ inputs.to(dtype)).to(gradient.dtype)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.dtype = product_dtype(weight)
        return times(weight, ctx.dtype, bias=bias)(inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        for_inputs, for_weight, for_bias = ctx.needs_input_grad
        return (
            times(weight.T, ctx.dtype)(gradient) if for_inputs else None,
            weight_gradient(gradient, inputs, ctx.dtype) if for_weight else None,
            gradient.sum(0) if for_bias else None,
        )


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`, by the faster product."""
    if inputs.ndim > 2:
        return linear(inputs.flatten(0, -2), weight, bias).unflatten(0, inputs.shape[:-1])
    return _Product.apply(inputs.to(weight.dtype), weight, bias)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)
