"""How a new word is spelled: an n-gram model of the next phone, or of the word's end.

With h the last k phones of the word so far, and x a phone or the end,

    P(x | h) = (count(h x) + SMOOTHING P(x | h less its first phone)) / (count(h) + SMOOTHING)

Where h is all of the word so far, the same rule is applied once more to counts from the starts of words. Each
distinct word counts once at most, so the model learns what words look like and not which are frequent.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from phonvis.em.words.spans import Spans
from phonvis.em.words.text import LONGEST_STRING, Text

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

    @classmethod
    def none(cls, text: Text, order: int) -> "Events":
        return cls(*np.zeros((2, len(text.ids), order + 1)))


class GramCounts(NamedTuple):
    """Each of shape (strings, 2), for the strings of up to order + 1 phones, and then for UNSEEN."""

    goes_on: np.ndarray  # count(h x), under the string h x
    ends: np.ndarray  # count(h end), under h
    totals: np.ndarray  # count(h)


class Spelling:
    def __init__(self, text: Text, spans: Spans, word_counts: np.ndarray, order: int) -> None:
        self._text, self._order, self._events = text, order, Events.none(text, order)
        _find_events(text.ids, spans, word_counts, self._events)
        self._counts = GramCounts(*np.zeros((3, text.strings_up_to(order + 1) + 1, 2)))
        _count_grams(text.ids, self._events, self._counts)

    def probabilities(self, other: Text | None = None) -> Events:
        """Of each event in the counted text, with each gap's own weights left out, or in an `other`."""
        text, own = (self._text, self._events) if other is None else (other, Events.none(other, self._order))
        found, inventory = Events.none(text, self._order), self._text.strings_up_to(1) - 1
        _probabilities(text.ids, self._counts, own, inventory, found)
        return found


@njit(cache=True, nogil=True, error_model="numpy")
def _find_events(ids: np.ndarray, spans: Spans, word_counts: np.ndarray, events: Events) -> None:
    goes_on, ends = events
    order = ends.shape[1] - 1
    offsets, lengths, probabilities = spans
    weights = np.zeros(LONGEST_STRING + 1)  # of the words from s, by length
    for s in range(len(ids)):
        longest = 0
        for entry in range(offsets[s], offsets[s + 1]):
            longest = lengths[entry]
            weights[longest] = probabilities[entry] / max(word_counts[ids[s, longest]], 1.0)
        this_long = 0.0  # the weight of those with at least n phones
        for n in range(longest, 0, -1):
            this_long += weights[n]
            ends[s + n, min(n, order)] += weights[n]
            goes_on[s + n - 1, min(n - 1, order)] += this_long
            weights[n] = 0.0


@njit(cache=True, nogil=True)
def _count_grams(ids: np.ndarray, events: Events, counts: GramCounts) -> None:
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


@njit(cache=True, nogil=True, error_model="numpy")
def _probabilities(ids: np.ndarray, counts: GramCounts, own: Events, inventory: int, found: Events) -> None:
    order = own.ends.shape[1] - 1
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


@register_jitable
def _smooth(count: float, total: float, prior: float) -> float:
    return (max(count, 0.0) + SMOOTHING * prior) / (max(total, 0.0) + SMOOTHING)
