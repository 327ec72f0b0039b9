"""The alignment HMM of Vogel, Ney and Tillmann (1996), for one sentence in one direction.

Each word in turn links to a target on the other side, or to nothing. The state is the last target that was
linked to: state 0 before the first link, and state t + 1 after a link to target t. From state s,

    P(link to t) = jumps[t + 1 - s] · fertility[t] / (its sum over t)

All jumps of REACH or more in one direction share a weight, so a word costs time linear in the targets.
"""

import numpy as np
from numba import njit

REACH = 5
JUMPS = 2 * REACH + 1  # A jump of d has index d + REACH.


@njit(cache=True)
def posteriors(
    ratios: np.ndarray, unlinked: np.ndarray, fertility: np.ndarray, jumps: np.ndarray, tally: np.ndarray
) -> np.ndarray:
    """words × targets: the probability of each link.

    `ratios` (words × targets) and `unlinked` (words) are the weights of linking and of not linking. Row 0
    of `tally` gains the expected number of each jump, and row 1 the number that the transitions alone expect.
    """
    words, targets = ratios.shape
    states = targets + 1
    work = np.empty((2, states + 1))
    unused, nothing = np.zeros(JUMPS), np.zeros(states)

    # Vectors are indexed by state. No link leads to state 0.
    attraction, scale = np.zeros(states), np.empty(states)
    attraction[1:] = fertility
    _sum_over_jumps(attraction, jumps, scale, nothing, unused, work)
    scale = 1 / scale

    forward, linked, norms = np.zeros((words + 1, states)), np.empty((words, states)), np.empty(words)
    forward[0, 0] = 1
    leaving, backwards_jumps = np.empty(states), jumps[::-1].copy()
    for word in range(words):
        for state in range(states):
            leaving[state] = forward[word, state] * scale[state]
        _sum_over_jumps(leaving, backwards_jumps, linked[word], nothing, unused, work)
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

    result = np.empty((words, targets))
    backward, arriving, onward, departures = (
        np.ones(states),
        np.zeros(states),
        np.empty(states),
        np.zeros(states),
    )
    for word in range(words - 1, -1, -1):
        for target in range(targets):
            later = backward[target + 1] / norms[word]
            result[word, target] = linked[word, target + 1] * later
            arriving[target + 1] = fertility[target] * ratios[word, target] * later
        for state in range(states):
            leaving[state] = forward[word, state] * scale[state]
        _sum_over_jumps(arriving, jumps, onward, leaving, tally[0], work)
        staying = unlinked[word] / norms[word]
        for state in range(states):
            departures[state] += leaving[state] * onward[state]
            backward[state] = scale[state] * onward[state] + staying * backward[state]
    _sum_over_jumps(attraction, jumps, onward, departures * scale, tally[1], work)
    return result


@njit(cache=True, inline="always")
def _sum_over_jumps(
    values: np.ndarray,
    jumps: np.ndarray,
    sums: np.ndarray,
    weights: np.ndarray,
    tally: np.ndarray,
    work: np.ndarray,
) -> None:
    """sums[s] = Σ_t jumps[t - s] · values[t]. Each term, times weights[s], is added to its jump's tally."""
    size = len(values)
    below, above = work[0], work[1]  # The sums of values[:i] and of values[i:].
    below[0] = above[size] = 0
    for index in range(size):
        below[index + 1] = below[index] + values[index]
        above[size - 1 - index] = above[size - index] + values[size - 1 - index]
    for state in range(size):
        first, last = max(0, state - REACH + 1), min(size, state + REACH)
        far_back, far_ahead = jumps[0] * below[first], jumps[JUMPS - 1] * above[last]
        tally[0] += weights[state] * far_back
        tally[JUMPS - 1] += weights[state] * far_ahead
        total = far_back + far_ahead
        for other in range(first, last):
            term = jumps[other - state + REACH] * values[other]
            tally[other - state + REACH] += weights[state] * term
            total += term
        sums[state] = total
