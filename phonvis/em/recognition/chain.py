"""Where in a clip each phone of a known string lies: the forward-backward algorithm on a chain of states.

The chain is a pause, and then for each phone its first half, its second half and a pause. A frame stays in
its state or moves on. It may skip any pause and, at a cost, a second half.
"""

import numpy as np
from numba import njit

PAUSE = 0  # The sound of a pause. Those of the phone with id i are 2i and 2i + 1.
OPENING = 1  # The pause at the start of a clip, which an encoder hears in its own way.
NODES_A_PHONE = 3
SKIP_COST = 4.0
PAUSE_COST = 3.0
NEGLIGIBLE = (
    12.0  # A path that is this much less likely than another, in log-probability, adds nothing to it.
)


def chain(phones: np.ndarray, word_ends: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each node's sound, and nodes × 4: the log-weight of coming to it from 0 to 3 nodes before.

    With `word_ends`, there is no pause inside a word.
    """
    sounds = np.full(NODES_A_PHONE * len(phones) + 1, PAUSE)
    sounds[0], sounds[1::3], sounds[2::3] = OPENING, 2 * phones, 2 * phones + 1
    arcs = np.zeros((len(sounds), NODES_A_PHONE + 1))
    arcs[1::3, 3] = -SKIP_COST
    arcs[2::3, 2:] = arcs[::3, 2:] = -np.inf
    arcs[3:-1:3, 1] = -PAUSE_COST if word_ends is None else -np.inf
    if word_ends is not None:
        arcs[NODES_A_PHONE * word_ends[:-1], 1] = -PAUSE_COST
    return sounds, arcs


def phone_frames(occupancy: np.ndarray) -> np.ndarray:
    """phones × 2: how many frames are expected to pass before each starts, and before it ends."""
    passed = occupancy.sum(0, dtype=np.float64).cumsum()
    return np.stack([passed[:-1:3], passed[2::3]], 1)


@njit(cache=True, inline="always")
def _added(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high if low <= high - NEGLIGIBLE else high + np.log1p(np.exp(low - high))


@njit(cache=True)
def occupancy(scores: np.ndarray, sounds: np.ndarray, arcs: np.ndarray) -> np.ndarray:
    """frames × nodes: the probability of being there. `scores` is frames × sounds, of log-likelihoods."""
    frames, nodes = len(scores), len(sounds)
    forward = np.full((frames, nodes), -np.inf)
    forward[0, :2] = scores[0][sounds[:2]]
    for frame in range(1, frames):
        for node in range(nodes):
            total = forward[frame - 1, node]
            for back in range(1, min(node, NODES_A_PHONE) + 1):
                total = _added(total, forward[frame - 1, node - back] + arcs[node, back])
            forward[frame, node] = total + scores[frame, sounds[node]]

    backward = np.full(nodes, -np.inf)
    backward[-2:], backward[-3] = 0.0, -SKIP_COST
    for frame in range(frames - 1, -1, -1):
        row = forward[frame]
        row += backward
        best = row.max()
        for node in range(nodes):
            row[node] = np.exp(row[node] - best) if row[node] > best - NEGLIGIBLE else 0.0
            backward[node] += scores[frame, sounds[node]]
        row /= row.sum()
        for node in range(nodes):
            for ahead in range(1, min(nodes - 1 - node, NODES_A_PHONE) + 1):
                backward[node] = _added(backward[node], backward[node + ahead] + arcs[node + ahead, ahead])
    return forward
