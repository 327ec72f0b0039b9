"""A unigram model of words, from soft counts that leave the current span out.

With n_w the count of word w, and N that of all words,

    P(w) = trust(length of w) kept(n_w) / (N + 1) + novelty P(spelling of w)
    kept(n) = n^2 / (n + DISCOUNT)
    novelty = 1 - sum_v kept(n_v) / (N + 1)

A trust below 1 for long words stops frequent pairs of words from becoming one.
"""

from typing import Any

import numpy as np
from numba import njit

from phonvis.em.words.spelling import Events, count_grams, event_probabilities, find_events
from phonvis.em.words.text import LONGEST_STRING, UNSEEN, Text

DISCOUNT = 2.5
# Less likely spans are not counted.
MIN_PROBABILITY = 1e-3
LENGTHS = np.arange(LONGEST_STRING + 1.0)


class Unigram:
    def __init__(self, text: Text, spans: np.ndarray, order: int) -> None:
        """`spans` is each span's probability of being a word. Spelling looks `order` phones back."""
        self._text, self._spans = text, spans
        self.counts = _count_words(text.ids, spans, text.table_size)
        unseen = self.counts[UNSEEN]  # each of these occurs once
        self._total = self.counts.sum() + 1
        self.counts[UNSEEN] = 0
        self.novelty = 1 - (_kept(self.counts).sum() + unseen * _kept(1.0)) / self._total
        self._inventory = int(text.ids[:, 1].max())
        self._events = find_events(text.ids, spans, self.counts, order)
        self._grams = count_grams(text.ids, self._events, text.table_size)

    def infer(
        self,
        trust: np.ndarray | float = 1.0,
        length_weights: np.ndarray | float = 1.0,
        other: Text | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The posterior's cuts and spans, in the counted text or in an `other` that is numbered as it is.

        A way to cut an utterance weighs the product of P(w) length_weights(length of w) over its words.
        """
        text, own_spans, own_events = self._text, self._spans, self._events
        if other is not None:
            nothing = np.zeros((len(other.ids), own_events.ends.shape[1]))
            text, own_spans, own_events = (
                other,
                np.zeros(other.ids.shape, np.float32),
                Events(nothing, nothing),
            )
        spelling = event_probabilities(text.ids, self._grams, own_events, self._inventory)
        by_length = length_weights * np.ones(len(LENGTHS))
        weights = by_length * trust / self._total, by_length * self.novelty
        return _forward_backward(text.ids, text.offsets, self.counts, own_spans, spelling, *weights)


@njit(cache=True, nogil=True)
def spans_of(cuts: np.ndarray) -> np.ndarray:
    """Each span's probability of being a word, if the gaps are cut independently."""
    spans = np.zeros((len(cuts), LONGEST_STRING + 1), np.float32)
    for s in range(len(cuts)):
        uncut = cuts[s]
        for n in range(1, min(LONGEST_STRING + 1, len(cuts) - s)):
            if uncut * cuts[s + n] > MIN_PROBABILITY:
                spans[s, n] = uncut * cuts[s + n]
            uncut *= 1 - cuts[s + n]
            if uncut < MIN_PROBABILITY:
                break
    return spans


@njit(cache=True)
def _kept(count: Any) -> Any:
    """Close to `count - DISCOUNT` for large counts, but never 0: a faint guess can still grow."""
    return count * count / (count + DISCOUNT)


@njit(cache=True, nogil=True)
def _count_words(ids: np.ndarray, spans: np.ndarray, table_size: int) -> np.ndarray:
    counts = np.zeros(table_size)
    for s in range(len(spans)):
        for n in range(1, LONGEST_STRING + 1):
            if spans[s, n] > 0:
                counts[ids[s, n]] += spans[s, n]
    return counts


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _forward_backward(
    ids: np.ndarray,
    offsets: np.ndarray,
    counts: np.ndarray,
    own_spans: np.ndarray,
    spelling: Events,
    count_weights: np.ndarray,
    spelling_weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    goes_on, ends = spelling
    order = ends.shape[1] - 1
    cuts, spans = np.zeros(len(ids)), np.zeros(ids.shape, np.float32)
    longest_utterance = np.diff(offsets).max()
    # last[t, n]: the weight of the word of n phones that ends at t; later, times alpha(t - n) / alpha(t - 1).
    last = np.empty((longest_utterance + 1, LONGEST_STRING + 1))
    # With alpha(t) the weight of all ways to cut the first t phones, shrink[t] is alpha(t - 1) / alpha(t).
    shrink = np.ones(longest_utterance + 1)
    for u in range(len(offsets) - 1):
        first, size = offsets[u], offsets[u + 1] - offsets[u]
        for s in range(first, first + size):
            prefix = 1.0
            for n in range(1, min(LONGEST_STRING, first + size - s) + 1):
                prefix *= goes_on[s + n - 1, min(n - 1, order)]
                weight = spelling_weights[n] * prefix * ends[s + n, min(n, order)]
                if ids[s, n] != UNSEEN:
                    weight += count_weights[n] * _kept(max(counts[ids[s, n]] - own_spans[s, n], 0.0))
                last[s - first + n, n] = weight

        for t in range(1, size + 1):
            total, scale = 0.0, 1.0
            for n in range(1, min(LONGEST_STRING, t) + 1):
                last[t, n] *= scale
                total += last[t, n]
                scale *= shrink[t - n]
            shrink[t] = 1 / total

        cuts[first + size] = 1.0
        for t in range(size, 0, -1):
            share = cuts[first + t] * shrink[t]
            for n in range(1, min(LONGEST_STRING, t) + 1):
                probability = share * last[t, n]
                cuts[first + t - n] += probability
                if probability > MIN_PROBABILITY:
                    spans[first + t - n, n] = probability
        cuts[first] = 1.0
    return np.minimum(cuts, 1.0), spans
