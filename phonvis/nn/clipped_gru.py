"""Gelderloos and Chrupała's recurrent cell, which is not `torch.nn.GRU`:

z = σ(slope · (W_z x + U_z h + b_z))
r = σ(slope · (W_r x + U_r h + b_r))
c = min(max(W_c x + U_c (r ⊙ h) + b_c, 0), clip)
h ← (1 − z) ⊙ h + z ⊙ c
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from phonvis.nn import fused
from phonvis.nn.orthogonal import orthogonal
from phonvis.nn.prefix_tree import PrefixTree
from phonvis.nn.product import adding, linear, product_dtype, times, weight_gradient


class ClippedGRU(nn.Module):
    """One layer over a tree's nodes. Integers stand for one-hot vectors. Weights are stacked z, r, c."""

    def __init__(self, inputs: int, hidden: int, slope: float, clip: float) -> None:
        super().__init__()
        self.slope, self.clip = slope, clip
        self.input_weight, self.state_weight = (
            nn.Parameter(torch.cat([orthogonal(hidden, width) for _ in "zrc"])) for width in (inputs, hidden)
        )
        self.bias = nn.Parameter(torch.zeros(3 * hidden))
        self.initial = nn.Parameter(torch.zeros(hidden))

    def forward(self, inputs: Tensor, tree: PrefixTree) -> Tensor:
        if fused.suits(self.initial):
            from phonvis.nn.fused.layer import run_layer  # Only such a layer waits for numba.

            parameters = self.input_weight, self.state_weight, self.bias, self.initial
            return run_layer(inputs, tree, *parameters, self.slope, self.clip)
        weights, learning = self._parts(self.state_weight), torch.is_grad_enabled()
        return _Recurrence.apply(*self._inputs(inputs), *weights, self.initial, tree, self.clip, learning)

    def _parts(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        """The gates' rows, times the slope, and the candidate's."""
        gates, candidate = weight.split(2 * len(self.initial))
        return gates * self.slope, candidate

    def _inputs(self, x: Tensor) -> list[Tensor]:
        """W x + b for all steps at once, in the same two parts."""
        parts = zip(self._parts(self.input_weight), self._parts(self.bias), strict=True)
        if x.is_floating_point():
            return [linear(x, weight, bias) for weight, bias in parts]
        return [(weight.T + bias).contiguous().index_select(0, x) for weight, bias in parts]


class _Recurrence(torch.autograd.Function):
    """A step is a level of the tree. Its first two arguments come as W x + b, and are finished in place."""

    @staticmethod
    def forward(
        ctx: Any,
        gates: Tensor,
        candidates: Tensor,
        gate_weight: Tensor,
        candidate_weight: Tensor,
        initial: Tensor,
        tree: PrefixTree,
        clip: float,
        learning: bool,
    ) -> Tensor:
        dtype, rows = product_dtype(gate_weight), tree.sizes[len(tree.sizes) // 3]
        to_gates, to_candidate = (adding(weight, dtype, rows) for weight in (gate_weight, candidate_weight))
        states = candidates.new_empty(1 + len(candidates), len(initial))
        resets = torch.empty_like(candidates) if learning else states[1:]  # Kept for the backward pass.
        h = states[:1].copy_(initial)
        tensors = (gates, *gates.chunk(2, 1), candidates, resets, states[1:])
        levels = zip(
            tree.sizes, tree.branches, *(t.split_with_sizes(tree.sizes) for t in tensors), strict=True
        )
        for size, branches, zr, z, r, c, rh, new in levels:
            if branches is not None:
                h = h.index_select(0, branches)
            elif size < h.shape[0]:
                h = h[:size]
            to_gates(zr, h).sigmoid_()
            to_candidate(c, torch.mul(r, h, out=rh)).clamp_(0, clip)
            h = torch.lerp(h, c, z, out=new)
        ctx.save_for_backward(gate_weight, candidate_weight, gates, candidates, resets, states)
        ctx.settings = tree, clip, dtype, rows
        return states[1:]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        gate_weight, candidate_weight, gates, candidates, resets, states = ctx.saved_tensors
        tree, clip, dtype, rows = ctx.settings
        from_gates, from_candidate = (
            adding(gate_weight.T, dtype, rows),
            times(candidate_weight.T, dtype, rows),
        )
        before = states.index_select(0, tree.parents)

        # Each gradient starts as its local derivative, and the loop multiplies it in place.
        z, r = gates.chunk(2, 1)
        keep, d_gates = 1 - z, torch.empty_like(gates)
        d_z, d_r = d_gates.chunk(2, 1)
        torch.sub(states[1:], before, out=d_z).mul_(keep)  # The step z ⊙ (c − h) is the change in h.
        torch.addcmul(resets, resets, r, value=-1, out=d_r)
        d_c = torch.ops.aten.hardtanh_backward(z, candidates, 0, clip)

        # Each level adds to the gradient of the one above it, and the first to that of the initial state.
        d_h = nn.functional.pad(gradient, (0, 0, 1, 0)).split_with_sizes([1, *tree.sizes])
        parts = (t.split_with_sizes(tree.sizes) for t in (d_gates, d_z, d_r, d_c, keep, r))
        levels = zip(tree.sizes, tree.branches, d_h[:-1], d_h[1:], *parts, strict=True)
        for size, branches, above, dh, dzr, dz, dr, dc, kept, reset in reversed(list(levels)):
            d_rh = from_candidate(dc.mul_(dh))
            dz.mul_(dh)
            dr.mul_(d_rh)
            passed = above[:size].addcmul_(dh, kept) if branches is None else dh.mul_(kept)
            from_gates(passed.addcmul_(d_rh, reset), dzr)
            if branches is not None:
                above.index_add_(0, branches, passed)

        d_weights = weight_gradient(d_gates, before, dtype), weight_gradient(d_c, resets, dtype)
        return d_gates, d_c, *d_weights, d_h[0].sum(0), None, None, None
