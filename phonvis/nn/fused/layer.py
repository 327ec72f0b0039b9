"""A whole layer of the paper's cell as one operation of autograd."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, from_numpy
from torch.autograd.function import once_differentiable
from torch.nn.functional import one_hot, pad

from phonvis.memory import keep_freed_memory
from phonvis.nn.fused import PANEL, levels
from phonvis.nn.fused.panels import empty, empty_panels, product, weight_gradient
from phonvis.nn.prefix_tree import PrefixTree


def run_layer(inputs: Tensor, tree: PrefixTree, input_weight: Tensor, *rest: Any) -> Tensor:
    """Takes the arguments of `_Layer`, but inputs of any width, or integers for one-hot ones."""
    keep_freed_memory()
    width = input_weight.shape[1]
    if not inputs.is_floating_point():
        inputs = one_hot(inputs.long(), width)
    if inputs.shape != (len(tree.parents), width):
        raise ValueError(
            f"The inputs are {list(inputs.shape)}, for {len(tree.parents)} nodes of width {width}."
        )
    if missing := -width % PANEL:
        inputs, input_weight = pad(inputs, (0, missing)), pad(input_weight, (0, missing))
    return _Layer.apply(inputs.float(), tree, input_weight, *rest)


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        inputs: Tensor,
        tree: PrefixTree,
        input_weight: Tensor,
        state_weight: Tensor,
        bias: Tensor,
        initial: Tensor,
        slope: float,
        clip: float,
    ) -> Tensor:
        nodes, units = len(inputs), len(initial)
        settings = np.float32(slope), np.float32(clip), np.cumsum([0, *tree.sizes]), _array(tree.parents)
        gates = product(_array(inputs), _array(input_weight), _array(bias), turned=True)
        states, before, resets = empty(1 + nodes, units), empty(nodes, units), empty(nodes, units)
        states[0] = _array(initial)
        trace = levels.Trace(*settings, _array(state_weight), gates, before, resets)
        levels.forward(torch.get_num_threads(), (trace, states, empty(3, units // PANEL, units, PANEL)))
        ctx.save_for_backward(inputs, input_weight, state_weight, *map(from_numpy, (gates, before, resets)))
        ctx.settings = settings
        return from_numpy(states[1:])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, input_weight, *traced = map(_array, ctx.saved_tensors)
        trace, (nodes, units) = levels.Trace(*ctx.settings, *traced), gradient.shape
        d_states, d_gates = empty(1 + nodes, units), empty(nodes, 3 * units)
        d_states[0] = 0
        from_numpy(d_states[1:]).copy_(gradient)
        room = empty_panels(3 * units, units), empty(np.diff(trace.starts).max(), units)
        levels.backward(torch.get_num_threads(), (trace, d_states, d_gates, *room))

        d_input_weight, d_state_weight = empty(*input_weight.shape), empty(*trace.weight.shape)
        weight_gradient(d_input_weight, d_gates, 0, inputs)
        weight_gradient(d_state_weight[: 2 * units], d_gates, 0, trace.before)
        weight_gradient(d_state_weight[2 * units :], d_gates, 2 * units, trace.resets)
        d_inputs = None
        if ctx.needs_input_grad[0]:
            d_inputs = from_numpy(product(d_gates, input_weight, bias=np.zeros_like(inputs[0])))
        d_weights = from_numpy(d_input_weight), from_numpy(d_state_weight)
        return (
            d_inputs,
            None,
            *d_weights,
            from_numpy(d_gates).sum(0),
            from_numpy(d_states[0].copy()),
            None,
            None,
        )


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()
