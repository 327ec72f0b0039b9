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
from torch.nn.utils.rnn import PackedSequence

from phonvis.nn.product import linear, product_dtype, times, weight_gradient

GAIN = 1.1


class ClippedGRU(nn.Module):
    """One layer over packed rows. Integer input stands for one-hot vectors. Weights are stacked z, r, c."""

    def __init__(self, inputs: int, hidden: int, slope: float, clip: float) -> None:
        super().__init__()
        self.slope, self.clip = slope, clip
        self.input_weight, self.state_weight = (
            nn.Parameter(torch.cat([nn.init.orthogonal_(torch.empty(hidden, width), GAIN) for _ in "zrc"]))
            for width in (inputs, hidden)
        )
        self.bias = nn.Parameter(torch.zeros(3 * hidden))
        self.initial = nn.Parameter(torch.zeros(hidden))

    def forward(self, rows: PackedSequence) -> PackedSequence:
        if rows.data.is_floating_point():
            inputs = linear(rows.data, self.input_weight, self.bias)
        else:
            inputs = nn.functional.embedding(rows.data, (self.input_weight.T + self.bias).contiguous())
        sizes = rows.batch_sizes.tolist()
        states = _Recurrence.apply(inputs, self.state_weight, self.initial, sizes, self.slope, self.clip)
        return rows._replace(data=states)


class _Recurrence(torch.autograd.Function):
    """`inputs` is W x + b, rows × 3·hidden. Step t has `sizes[t]` rows: the first ones of the step before."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, initial: Tensor, sizes: list[int], slope: float, clip: float
    ) -> Tensor:
        hidden, dtype = len(initial), product_dtype(weight)
        to_gates, to_candidate = (times(part, dtype, sizes[0]) for part in weight.split(2 * hidden))
        gates = inputs.new_empty(len(inputs), 2 * hidden)
        candidates, resets, states = (inputs.new_empty(len(inputs), hidden) for _ in range(3))
        tensors = (*inputs.split(2 * hidden, 1), gates, *gates.chunk(2, 1), candidates, resets, states)
        h = initial.repeat(sizes[0], 1)
        for size, x_zr, x_c, zr, z, r, c, rh, new in zip(
            sizes, *(t.split(sizes) for t in tensors), strict=True
        ):
            h = h[:size]
            torch.add(x_zr, to_gates(h), out=zr).mul_(slope).sigmoid_()
            torch.add(x_c, to_candidate(torch.mul(r, h, out=rh)), out=c).clamp_(0, clip)
            h = torch.lerp(h, c, z, out=new)
        ctx.save_for_backward(weight, initial, gates, candidates, resets, states)
        ctx.settings = sizes, slope, clip, dtype
        return states

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        weight, initial, gates, candidates, resets, states = ctx.saved_tensors
        sizes, slope, clip, dtype = ctx.settings
        hidden = len(initial)
        from_gates, from_candidate = (times(part.T, dtype, sizes[0]) for part in weight.split(2 * hidden))
        earlier = (initial.expand(sizes[0], -1), *states.split(sizes))
        before = torch.cat([h[:size] for h, size in zip(earlier, sizes, strict=False)])

        # Each part of `d_inputs` starts as its local derivative, and the loop multiplies it in place.
        z, r = gates.chunk(2, 1)
        keep = 1 - z
        d_inputs = gates.new_empty(len(gates), 3 * hidden)
        d_z, d_r, d_c = d_inputs.chunk(3, 1)
        d_gates = d_inputs[:, : 2 * hidden]
        torch.sub(states, before, out=d_z).mul_(keep).mul_(slope)  # The step z ⊙ (c − h) is the change in h.
        torch.addcmul(resets, resets, r, value=-1, out=d_r).mul_(slope)
        torch.ops.aten.hardtanh_backward(z, candidates, 0, clip, grad_input=d_c)

        d_initial = gradient.new_zeros(sizes[0], hidden)
        d_states = gradient.clone(memory_format=torch.contiguous_format).split(sizes)
        parts = (t.split(sizes) for t in (d_gates, d_z, d_r, d_c, keep, r))
        steps = list(zip(sizes, d_states, (d_initial, *d_states[:-1]), *parts, strict=True))
        for size, dh, d_before, dzr, dz, dr, dc, kept, reset in reversed(steps):
            d_rh = from_candidate(dc.mul_(dh))
            dz.mul_(dh)
            dr.mul_(d_rh)
            d_before[:size].add_(from_gates(dzr)).addcmul_(dh, kept).addcmul_(d_rh, reset)

        d_weight = torch.cat([weight_gradient(d_gates, before, dtype), weight_gradient(d_c, resets, dtype)])
        return d_inputs, d_weight, d_initial.sum(0), None, None, None
