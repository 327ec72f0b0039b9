"""Gelderloos and Chrupała's recurrent cell, which is not `torch.nn.GRU`:

z = σ(slope · (W_z x + U_z h + b_z))
r = σ(slope · (W_r x + U_r h + b_r))
c = min(max(W_c x + U_c (r ⊙ h) + b_c, 0), clip)
h ← (1 − z) ⊙ h + z ⊙ c
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn.utils.rnn import PackedSequence

from phonvis.nn.orthogonal import orthogonal
from phonvis.nn.product import adding, linear, product_dtype, times, weight_gradient


class ClippedGRU(nn.Module):
    """One layer over packed rows. Integer input stands for one-hot vectors. Weights are stacked z, r, c."""

    def __init__(self, inputs: int, hidden: int, slope: float, clip: float) -> None:
        super().__init__()
        self.slope, self.clip = slope, clip
        self.input_weight, self.state_weight = (
            nn.Parameter(torch.cat([orthogonal(hidden, width) for _ in "zrc"])) for width in (inputs, hidden)
        )
        self.bias = nn.Parameter(torch.zeros(3 * hidden))
        self.initial = nn.Parameter(torch.zeros(hidden))

    def forward(self, rows: PackedSequence) -> PackedSequence:
        states = _Recurrence.apply(
            *self._inputs(rows.data),
            *self._parts(self.state_weight),
            self.initial,
            rows.batch_sizes.tolist(),
            self.clip,
        )
        return rows._replace(data=states)

    @torch.no_grad()
    def over_tree(self, inputs: Tensor, parents: Sequence[Tensor]) -> Tensor:
        """The states of a tree's nodes, level by level. `parents` has their places in the level above."""
        advance = _stepper(*self._parts(self.state_weight), len(parents[len(parents) // 2]), self.clip)
        gates, candidates = self._inputs(inputs)
        h, states, sizes = self.initial[None], torch.empty_like(candidates), list(map(len, parents))
        for above, zr, c, new in zip(
            parents, *(t.split(sizes) for t in (gates, candidates, states)), strict=True
        ):
            h = advance(h.index_select(0, above), zr, *zr.chunk(2, 1), c, new, new)
        return states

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


def _stepper(gate_weight: Tensor, candidate_weight: Tensor, rows: int, clip: float) -> Callable[..., Tensor]:
    to_gates, to_candidate = (adding(w, product_dtype(w), rows) for w in (gate_weight, candidate_weight))

    def advance(h: Tensor, zr: Tensor, z: Tensor, r: Tensor, c: Tensor, rh: Tensor, new: Tensor) -> Tensor:
        """`zr` (whose halves are z and r) and `c` come as W x + b, and are finished in place."""
        to_gates(zr, h).sigmoid_()
        to_candidate(c, torch.mul(r, h, out=rh)).clamp_(0, clip)
        return torch.lerp(h, c, z, out=new)

    return advance


class _Recurrence(torch.autograd.Function):
    """Step t has `sizes[t]` rows: the first ones of the step before. It uses up its first two arguments."""

    @staticmethod
    def forward(
        ctx: Any,
        gates: Tensor,
        candidates: Tensor,
        gate_weight: Tensor,
        candidate_weight: Tensor,
        initial: Tensor,
        sizes: list[int],
        clip: float,
    ) -> Tensor:
        advance = _stepper(gate_weight, candidate_weight, sizes[0], clip)
        resets, states = torch.empty_like(candidates), torch.empty_like(candidates)
        h = initial.repeat(sizes[0], 1)
        tensors = (gates, *gates.chunk(2, 1), candidates, resets, states)
        for size, *step in zip(sizes, *(t.split_with_sizes(sizes) for t in tensors), strict=True):
            h = advance(h if len(h) == size else h[:size], *step)
        ctx.save_for_backward(gate_weight, candidate_weight, initial, gates, candidates, resets, states)
        ctx.settings = sizes, clip, product_dtype(gate_weight)
        return states

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        *weights, initial, gates, candidates, resets, states = ctx.saved_tensors
        sizes, clip, dtype = ctx.settings
        from_gates, from_candidate = (
            adding(weights[0].T, dtype, sizes[0]),
            times(weights[1].T, dtype, sizes[0]),
        )
        earlier = (initial.expand(sizes[0], -1), *states.split_with_sizes(sizes))
        before = torch.cat([h if len(h) == n else h[:n] for h, n in zip(earlier, sizes, strict=False)])

        # Each gradient starts as its local derivative, and the loop multiplies it in place.
        z, r = gates.chunk(2, 1)
        keep, d_gates = 1 - z, torch.empty_like(gates)
        d_z, d_r = d_gates.chunk(2, 1)
        torch.sub(states, before, out=d_z).mul_(keep)  # The step z ⊙ (c − h) is the change in h.
        torch.addcmul(resets, resets, r, value=-1, out=d_r)
        d_c = torch.ops.aten.hardtanh_backward(z, candidates, 0, clip)

        # `carried` is the gradient that the later steps give h. A row is 0 until its last step is reached.
        carried = dh = gradient.new_zeros(sizes[0], len(initial))
        parts = (t.split_with_sizes(sizes) for t in (gradient, d_gates, d_z, d_r, d_c, keep, r))
        for size, given, dzr, dz, dr, dc, kept, reset in reversed(list(zip(sizes, *parts, strict=True))):
            dh = (dh if len(dh) == size else carried[:size]).add_(given)
            d_rh = from_candidate(dc.mul_(dh))
            dz.mul_(dh)
            dr.mul_(d_rh)
            from_gates(dh.mul_(kept).addcmul_(d_rh, reset), dzr)

        d_weights = weight_gradient(d_gates, before, dtype), weight_gradient(d_c, resets, dtype)
        return d_gates, d_c, *d_weights, carried.sum(0), None, None
