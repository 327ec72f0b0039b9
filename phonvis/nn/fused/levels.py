"""The recurrence, down a tree's levels and back. `phonvis.nn.clipped_gru` has the equations.

Each thread has some of the layer's units, in all rows. It waits for the others before each product, which
reads every unit.
"""

from typing import NamedTuple

import numpy as np

from phonvis.nn.fused import PANEL
from phonvis.nn.fused.activations import ONE, ZERO, clamp, sigmoid
from phonvis.nn.fused.panels import add_product, pack, pack_turned
from phonvis.nn.fused.team import in_team, kernel, launcher, share, wait_for_team


class Trace(NamedTuple):
    """What the forward pass is given, and what it leaves for the backward pass. Arrays have no gaps."""

    slope: np.float32
    clip: np.float32
    starts: np.ndarray  # Each level's first node, and then the number of nodes.
    parents: np.ndarray  # As in `PrefixTree`.
    weight: np.ndarray  # U, stacked z, r, c.
    gates: np.ndarray  # nodes × z, r, c. They come as W x + b.
    before: np.ndarray  # h, the parent's state.
    resets: np.ndarray  # r ⊙ h


@kernel
def _forward(trace: Trace, states: np.ndarray, panels: np.ndarray) -> None:
    """`states` has the initial state, and room for each node's after it.

    `panels` is room for U, as z, r, c × a gate's panels × units × PANEL.
    """
    slope, clip, starts, parents, weight, gates, before, resets = trace
    units, (first, last) = weight.shape[1], share(panels.shape[1])
    own, width = first * PANEL, (last - first) * PANEL  # This thread's first unit, and how many it has.
    for gate in range(3):
        for index in range(first, last):
            pack_turned(panels[gate, index], weight, gate * units + index * PANEL)

    for level in range(len(starts) - 1):
        start, stop = starts[level], starts[level + 1]
        for node in range(start, stop):
            h, parent = before[node, own:], states[parents[node], own:]
            for i in range(width):
                h[i] = parent[i]
        wait_for_team()
        for gate in range(2):
            add_product(gates[start:stop], gate * units + own, before[start:stop], panels[gate, first:last])
        for node in range(start, stop):
            (z, r, _), h, rh = _thirds(gates[node], own), before[node, own:], resets[node, own:]
            for i in range(width):
                z[i] = sigmoid(slope * z[i])
                r[i] = sigmoid(slope * r[i])
                rh[i] = r[i] * h[i]
        wait_for_team()
        add_product(gates[start:stop], 2 * units + own, resets[start:stop], panels[2, first:last])
        for node in range(start, stop):
            (z, _, c), h, new = _thirds(gates[node], own), before[node, own:], states[node + 1, own:]
            for i in range(width):
                c[i] = clamp(c[i], ZERO, clip)
                new[i] = h[i] + z[i] * (c[i] - h[i])


@kernel
def _backward(
    trace: Trace, d_states: np.ndarray, d_gates: np.ndarray, panels: np.ndarray, d_resets: np.ndarray
) -> None:
    """Fills `d_gates`, the gradient of W x + b. Each node adds to its parent's row of `d_states`.

    `panels` is room for U, as a gate's panels × 3·units × PANEL, and `d_resets` for a level's rows.
    """
    slope, clip, starts, parents, weight, gates, before, resets = trace
    units, (first, last) = weight.shape[1], share(len(panels))
    own, width = first * PANEL, (last - first) * PANEL
    for index in range(first, last):
        pack(panels[index], weight, index * PANEL)
    from_gates, from_candidate = panels[first:last, : 2 * units], panels[first:last, 2 * units :]

    for level in range(len(starts) - 2, -1, -1):
        start, stop = starts[level], starts[level + 1]
        for node in range(start, stop):
            (z, _, c), (dz, _, dc) = _thirds(gates[node], own), _thirds(d_gates[node], own)
            h, dh, d_rh = before[node, own:], d_states[node + 1, own:], d_resets[node - start, own:]
            for i in range(width):
                dc[i] = dh[i] * z[i] * np.float32((c[i] > ZERO) & (c[i] < clip))
                dh[i] *= ONE - z[i]  # From here on, it gathers what the node passes to its parent.
                dz[i] = dh[i] * (c[i] - h[i]) * z[i] * slope
            for i in range(width):
                d_rh[i] = ZERO
        wait_for_team()
        add_product(d_resets[: stop - start], own, d_gates[start:stop, 2 * units :], from_candidate)
        for node in range(start, stop):
            r, dr = gates[node, units + own :], d_gates[node, units + own :]
            rh, dh, d_rh = resets[node, own:], d_states[node + 1, own:], d_resets[node - start, own:]
            for i in range(width):
                dr[i] = d_rh[i] * rh[i] * (ONE - r[i]) * slope
                dh[i] += d_rh[i] * r[i]
        wait_for_team()
        add_product(d_states[start + 1 : stop + 1], own, d_gates[start:stop, : 2 * units], from_gates)
        for node in range(start, stop):
            parent, dh = d_states[parents[node], own:], d_states[node + 1, own:]
            for i in range(width):
                parent[i] += dh[i]


@kernel
def _thirds(row: np.ndarray, unit: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Its z, r and c, each from this unit on."""
    units = len(row) // 3
    return row[unit:], row[units + unit :], row[2 * units + unit :]


@launcher
def forward(threads: int, arguments: tuple) -> None:
    """The arguments are `_forward`'s."""
    in_team(_forward, threads, arguments)


@launcher
def backward(threads: int, arguments: tuple) -> None:
    """The arguments are `_backward`'s."""
    in_team(_backward, threads, arguments)
