"""The choice of matrix product. On AMD processors, torch's float32 one has half of oneDNN's speed."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

ONEDNN = torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")
# Below this many weights, oneDNN's cost per call outweighs its speed.
SMALL = 1 << 16


def product_dtype(tensor: Tensor) -> torch.dtype:
    """What autocast would multiply this tensor in."""
    kind = tensor.device.type
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else tensor.dtype


def times(
    weight: Tensor, dtype: torch.dtype, rows: int = 0, small: int = SMALL
) -> Callable[[Tensor], Tensor]:
    """The function x ↦ x·weightᵀ in `dtype`, outside autograd.

    If it will be called often, give the usual number of `rows`: the weights are then laid out for it once.
    """
    weight = weight.detach().to(dtype)
    if not (ONEDNN and weight.is_cpu and dtype == torch.float32 and weight.numel() >= small):
        transposed = weight.T
        return lambda x: x.to(dtype) @ transposed
    if rows:
        weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), rows)
    elif not weight.T.is_contiguous():
        weight = weight.contiguous()
    multiply = torch.ops.mkldnn._linear_pointwise.default
    return lambda x: multiply(x, weight, None, "none", [], "")


def weight_gradient(gradient: Tensor, inputs: Tensor, dtype: torch.dtype) -> Tensor:
    """gradientᵀ·inputs. oneDNN copies its left operand into row order, so that is the narrower one."""
    if gradient.shape[1] <= inputs.shape[1] or len(inputs) <= inputs.shape[1] // 4:
        return times(inputs.T, dtype)(gradient.T)
    return times(gradient.T, dtype)(inputs.T).T


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.dtype = product_dtype(weight)
        result = times(weight, ctx.dtype)(inputs).to(weight.dtype)
        return result if bias is None else result.add_(bias)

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
    return _Product.apply(inputs.flatten(0, -2), weight, bias).unflatten(0, inputs.shape[:-1])


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)
