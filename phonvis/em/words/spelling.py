"""How a new word is spelled: an n-gram model of the next phone, or of the word's end.

With h the last k phones of the word so far, and x a phone or the end,

    P(x | h) = (count(h x) + SMOOTHING P(x | h less its first phone)) / (count(h) + SMOOTHING)

Where h is all of the word so far, the same rule is applied once more to counts from the starts of words. Each
distinct word counts once at most, so the model learns what words look like and not which are frequent.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from phonvis.em.words.text import LONGEST_STRING

SMOOTHING = 20.0
# P(the word ends) before anything is counted.
PRIOR_END = 0.2
# The columns of the counts: h is anywhere in its word, or starts it.
ANYWHERE = 0
AT_START = 1


class Events(NamedTuple):
    """Weights or probabilities of shape (gaps, order + 1). Column k: the word has k phones before the gap.

    The last column is for that many or more.
    """

    goes_on: np.ndarray  # the word takes the phone after the gap
    ends: np.ndarray


class GramCounts(NamedTuple):
    """Each of shape (strings, 2)."""

    goes_on: np.ndarray  # count(h x), under the string h x
    ends: np.ndarray  # count(h end), under h
    totals: np.ndarray  # count(h)


@njit(cache=True, nogil=True)
def find_events(ids: np.ndarray, spans: np.ndarray, word_counts: np.ndarray, order: int) -> Events:
    """The weight of each event, where `spans` is each span's probability of being a word."""
    goes_on, ends = np.zeros((len(spans), order + 1)), np.zeros((len(spans), order + 1))
    for s in range(len(spans)):
        this_long = 0.0  # the weight of words from s with at least n phones
        for n in range(LONGEST_STRING, 0, -1):
            if spans[s, n] > 0:
                weight = spans[s, n] / max(word_counts[ids[s, n]], 1.0)
                ends[s + n, min(n, order)] += weight
                this_long += weight
            if this_long > 0:
                goes_on[s + n - 1, min(n - 1, order)] += this_long
    return Events(goes_on, ends)


@njit(cache=True, nogil=True)
def count_grams(ids: np.ndarray, events: Events, table_size: int) -> GramCounts:
    counts = GramCounts(np.zeros((table_size, 2)), np.zeros((table_size, 2)), np.zeros((table_size, 2)))
    order = events.ends.shape[1] - 1
    for t in range(len(ids)):
        goes_on, ends = 0.0, 0.0  # of words with at least k phones before the gap
        for k in range(min(order, t), -1, -1):
            goes_on += events.goes_on[t, k]
            ends += events.ends[t, k]
            history, extended = ids[t - k, k], ids[t - k, k + 1]
            counts.goes_on[extended, ANYWHERE] += goes_on
            counts.ends[history, ANYWHERE] += ends
            counts.totals[history, ANYWHERE] += goes_on + ends
            counts.goes_on[extended, AT_START] += events.goes_on[t, k]
            counts.ends[history, AT_START] += events.ends[t, k]
            counts.totals[history, AT_START] += events.goes_on[t, k] + events.ends[t, k]
    return counts


@njit(cache=True, nogil=True)
def event_probabilities(ids: np.ndarray, counts: GramCounts, own: Events, inventory: int) -> Events:
    """The probability of each event in a text. Each gap's `own` weights are left out of the counts."""
    order = own.ends.shape[1] - 1
    found = Events(np.zeros(own.ends.shape), np.zeros(own.ends.shape))
    for t in range(len(ids)):
        own_goes_on, own_ends = 0.0, 0.0
        for k in range(order + 1):
            own_goes_on += own.goes_on[t, k]
            own_ends += own.ends[t, k]
        goes_on, ends = (1 - PRIOR_END) / inventory, PRIOR_END
        for k in range(min(order, t) + 1):
            history, extended = ids[t - k, k], ids[t - k, k + 1]
            total = counts.totals[history, ANYWHERE] - own_goes_on - own_ends
            goes_on = _smooth(counts.goes_on[extended, ANYWHERE] - own_goes_on, total, goes_on)
            ends = _smooth(counts.ends[history, ANYWHERE] - own_ends, total, ends)
            if k == order:
                found.goes_on[t, k], found.ends[t, k] = goes_on, ends
                break
            total = counts.totals[history, AT_START] - own.goes_on[t, k] - own.ends[t, k]
            found.goes_on[t, k] = _smooth(
                counts.goes_on[extended, AT_START] - own.goes_on[t, k], total, goes_on
            )
            found.ends[t, k] = _smooth(counts.ends[history, AT_START] - own.ends[t, k], total, ends)
            own_goes_on -= own.goes_on[t, k]
            own_ends -= own.ends[t, k]
    return found


@njit(cache=True, inline="always")
def _smooth(count: float, total: float, prior: float) -> float:
    return (max(count, 0.0) + SMOOTHING * prior) / (max(total, 0.0) + SMOOTHING)
