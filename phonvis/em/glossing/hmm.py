"""The alignment HMM of Vogel, Ney and Tillmann (1996), for one sentence in one direction.

Each word in turn links to a target on the other side, or to nothing. The state is the last target that was
linked to: state 0 before the first link, and state t + 1 after a link to target t. From state s,

    P(link to t) = jumps[t + 1 - s] · fertility[t] / (its sum over t)

All jumps of REACH or more in one direction share a weight, so a word costs time linear in the targets.
"""

import numpy as np
from numba.extending import register_jitable

REACH = 5
JUMPS = 2 * REACH + 1  # A jump of d has index d + REACH.


@register_jitable(fastmath=True)
def posteriors(
    ratios: np.ndarray, unlinked: np.ndarray, fertility: np.ndarray, jumps: np.ndarray, tally: np.ndarray
) -> np.ndarray:
    """words × targets: the probability of each link.

    `ratios` (words × targets) and `unlinked` (words) are the weights of linking and of not linking. Row 0
    of `tally` gains the expected number of each jump, and row 1 the number that the transitions alone expect.
    """
    words, targets = ratios.shape
    states = targets + 1
    # Vectors are indexed by state, and no link leads to state 0. Padded ones have REACH zeros on either side.
    attraction, padded = np.zeros(states + 2 * REACH), np.zeros(states + 2 * REACH)
    scale, backwards_jumps = np.empty(states), np.empty(JUMPS)
    for target in range(targets):
        attraction[REACH + 1 + target] = fertility[target]
    _sum_over_jumps(attraction, jumps, scale)
    for state in range(states):
        scale[state] = 1 / scale[state]
    for jump in range(JUMPS):
        backwards_jumps[jump] = jumps[JUMPS - 1 - jump]

    forward, linked, norms = np.zeros((words + 1, states)), np.empty((words, states)), np.empty(words)
    forward[0, 0] = 1
    for word in range(words):
        for state in range(states):
            padded[REACH + state] = forward[word, state] * scale[state]
        _sum_over_jumps(padded, backwards_jumps, linked[word])
        linked[word, 0] = 0
        for target in range(targets):
            linked[word, target + 1] *= fertility[target] * ratios[word, target]
        norm = 0.0
        for state in range(states):
            forward[word + 1, state] = linked[word, state] + forward[word, state] * unlinked[word]
            norm += forward[word + 1, state]
        norms[word] = norm
        for state in range(states):
            forward[word + 1, state] /= norm

    result, backward, departures = np.empty((words, targets)), np.empty(states), np.zeros(states)
    leaving, onward = np.empty(states), np.empty(states)
    for state in range(states):
        backward[state] = 1
    padded[REACH] = 0
    for word in range(words - 1, -1, -1):
        for target in range(targets):
            later = backward[target + 1] / norms[word]
            result[word, target] = linked[word, target + 1] * later
            padded[REACH + 1 + target] = fertility[target] * ratios[word, target] * later
        _sum_over_jumps(padded, jumps, onward)
        staying = unlinked[word] / norms[word]
        for state in range(states):
            leaving[state] = forward[word, state] * scale[state]
            departures[state] += leaving[state] * onward[state] * scale[state]
            backward[state] = scale[state] * onward[state] + staying * backward[state]
        _tally_jumps(padded, jumps, leaving, tally[0])
    _tally_jumps(attraction, jumps, departures, tally[1])
    return result


@register_jitable(fastmath=True)
def _sum_over_jumps(padded: np.ndarray, jumps: np.ndarray, sums: np.ndarray) -> None:
    """sums[s] = Σ_t jumps[t - s] · values[t], where values[t] is padded[t + REACH]."""
    for state in range(len(sums)):
        near = 0.0
        for jump in range(1, JUMPS - 1):
            near += jumps[jump] * padded[state + jump]
        sums[state] = near
    far_back, far_ahead = 0.0, 0.0
    for state in range(len(sums)):
        far_back += padded[state]
        sums[state] += jumps[0] * far_back
        far_ahead += padded[len(padded) - 1 - state]
        sums[len(sums) - 1 - state] += jumps[JUMPS - 1] * far_ahead


@register_jitable(fastmath=True)
def _tally_jumps(padded: np.ndarray, jumps: np.ndarray, weights: np.ndarray, tally: np.ndarray) -> None:
    """Add each term of `_sum_over_jumps`, times weights[s], to its jump's tally."""
    for jump in range(1, JUMPS - 1):
        near = 0.0
        for state in range(len(weights)):
            near += weights[state] * padded[state + jump]
        tally[jump] += jumps[jump] * near
    far_back, far_ahead, all_back, all_ahead = 0.0, 0.0, 0.0, 0.0
    for state in range(len(weights)):
        far_back += padded[state]
        all_back += weights[state] * far_back
        far_ahead += padded[len(padded) - 1 - state]
        all_ahead += weights[len(weights) - 1 - state] * far_ahead
    tally[0] += jumps[0] * all_back
    tally[JUMPS - 1] += jumps[JUMPS - 1] * all_ahead
