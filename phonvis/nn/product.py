"""The choice of matrix product. Torch's float32 one, MKL's, does not use AVX-512 on AMD processors."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

ONEDNN = torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")
# With fewer weights and fewer rows than these, oneDNN's cost per call outweighs its speed.
SMALL, MANY = 1 << 16, 1024
# With AVX2 alone, oneDNN gains only on large weights that are laid out once and used often.
AVX2, LARGE = torch.backends.cpu.get_cpu_capability() == "AVX2", 1 << 19


def product_dtype(tensor: Tensor) -> torch.dtype:
    """What autocast would multiply this tensor in."""
    kind = tensor.device.type
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else tensor.dtype


def _takes_onednn(weight: Tensor, dtype: torch.dtype, reused: bool = False) -> bool:
    suited = dtype == torch.float32 or (dtype == torch.bfloat16 and has_bfloat16())
    return ONEDNN and weight.is_cpu and suited and (not AVX2 or (reused and weight.numel() >= LARGE))


@functools.cache
def has_bfloat16() -> bool:
    return ONEDNN and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def times(
    weight: Tensor, dtype: torch.dtype, rows: int = 0, bias: Tensor | None = None
) -> Callable[[Tensor], Tensor]:
    """The function x ↦ x·weightᵀ + bias, outside autograd. It multiplies in `dtype`, and returns x's.

    If it will be called often, give the usual number of `rows`: the weights are then laid out for it once.
    """
    mixed, weight = weight.dtype != dtype, weight.detach().to(dtype)
    bias = None if bias is None else bias.detach().to(dtype)
    multiply: Callable[..., Tensor]
    rest: tuple[Any, ...]
    if _takes_onednn(weight, dtype, rows > 0) and (weight.numel() >= SMALL or rows >= MANY):
        if rows:
            weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), rows)
        elif not weight.T.is_contiguous():
            weight = weight.contiguous()
        multiply, rest = torch.ops.mkldnn._linear_pointwise.default, (weight, bias, "none", [], "")
    else:
        multiply, rest = nn.functional.linear, (weight, bias)
    if mixed:
        return lambda x: multiply(x.to(dtype), *rest).to(x.dtype)
    return lambda x: multiply(x, *rest)


def adding(weight: Tensor, dtype: torch.dtype, rows: int) -> Callable[[Tensor, Tensor], Tensor]:
    """Like `times`, for (total, x) ↦ total += x·weightᵀ."""
    if weight.dtype == dtype and not _takes_onednn(weight, dtype, reused=True):
        turned = weight.detach().T.contiguous()
        return lambda total, x: total.addmm_(x, turned)
    multiply = times(weight, dtype, rows)
    return lambda total, x: total.add_(multiply(x))


def weight_gradient(gradient: Tensor, inputs: Tensor, dtype: torch.dtype) -> Tensor:
    """gradientᵀ·inputs"""
    if (
        dtype == torch.float32
        and _takes_onednn(inputs, dtype)
        and gradient.shape[1] * inputs.shape[1] >= SMALL
    ):
        like = inputs.new_empty(gradient.shape[1], inputs.shape[1])
        return torch.ops.aten.mkldnn_linear_backward_weights(
            gradient.to_mkldnn(), inputs.to_mkldnn(), like, False
        )[0]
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
