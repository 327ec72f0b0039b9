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
from numba.extending import register_jitable

from phonvis.em.words.spans import MIN_PROBABILITY, Spans
from phonvis.em.words.spelling import Events, Spelling
from phonvis.em.words.text import LONGEST_STRING, UNSEEN, Text

DISCOUNT = 2.5
LENGTHS = np.arange(LONGEST_STRING + 1.0)


class Unigram:
    def __init__(self, text: Text, spans: Spans, order: int) -> None:
        """Spelling looks `order` phones back."""
        self._text, self._spans = text, spans
        self.counts = np.zeros(text.table_size)
        _count_words(text.ids, spans, self.counts)
        unseen = self.counts[UNSEEN]  # each of these occurs once
        self._total = self.counts.sum() + 1
        self.counts[UNSEEN] = 0
        self.novelty = 1 - (_kept(self.counts[self.counts > 0]).sum() + unseen * _kept(1.0)) / self._total
        self._spelling = Spelling(text, spans, self.counts, order)

    def infer(
        self,
        trust: np.ndarray | float = 1.0,
        length_weights: np.ndarray | float = 1.0,
        other: Text | None = None,
    ) -> tuple[np.ndarray, Spans]:
        """The posterior's cuts and spans, in the counted text or in an `other` that is numbered as it is.

        A way to cut an utterance weighs the product of P(w) length_weights(length of w) over its words.
        """
        text, own = (self._text, self._spans) if other is None else (other, Spans.room(len(other.ids)))
        by_length = length_weights * np.ones(len(LENGTHS))
        weights = by_length * trust / self._total, by_length * self.novelty
        return posterior(text, self.counts, own, self._spelling.probabilities(other), *weights)


def posterior(
    text: Text,
    counts: np.ndarray,
    own: Spans,
    spelling: Events,
    count_weights: np.ndarray,
    spelling_weights: np.ndarray,
) -> tuple[np.ndarray, Spans]:
    """The cuts and spans, where a word of n phones weighs

    count_weights[n] kept(its count, less its `own` span's) + spelling_weights[n] P(its spelling)
    """
    cuts, spans = np.zeros(len(text.ids)), Spans.room(len(text.ids))
    work = np.empty((np.diff(text.offsets).max() + 1, LONGEST_STRING + 1))
    _posterior(
        text.ids, text.offsets, counts, own, spelling, count_weights, spelling_weights, work, cuts, spans
    )
    return np.minimum(cuts, 1.0, out=cuts), spans.trimmed()


@register_jitable
def _kept(count: Any) -> Any:
    """Close to `count - DISCOUNT` for large counts, but never 0: a faint guess can still grow."""
    return count * count / (count + DISCOUNT)


@njit(cache=True, nogil=True)
def _count_words(ids: np.ndarray, spans: Spans, counts: np.ndarray) -> None:
    for s in range(len(ids)):
        for entry in range(spans.offsets[s], spans.offsets[s + 1]):
            counts[ids[s, spans.lengths[entry]]] += spans.probabilities[entry]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _posterior(
    ids: np.ndarray,
    offsets: np.ndarray,
    counts: np.ndarray,
    own: Spans,
    spelling: Events,
    count_weights: np.ndarray,
    spelling_weights: np.ndarray,
    work: np.ndarray,
    cuts: np.ndarray,
    spans: Spans,
) -> None:
    """Fill in `cuts` and `spans`. work[s, n] is for the word of n phones from phone s of one utterance."""
    _, lengths, probabilities = spans
    order, count = max(spelling.ends.shape[1] - 1, 0), 0  # Known not to be negative, it is a quicker index.
    # With beta(s) the weight of all ways to cut the phones from s on, shrink[s] is beta(s + 1) / beta(s).
    shrink = np.ones(len(work))
    for u in range(len(offsets) - 1):
        first, size = offsets[u], offsets[u + 1] - offsets[u]
        # The look-ups have a loop of their own, so that the processor can wait for many at once.
        for s in range(size):
            row, strings = work[s], ids[first + s]
            for n in range(LONGEST_STRING + 1):
                row[n] = counts[strings[n]]
        for s in range(size):
            row = work[s]
            for entry in range(own.offsets[first + s], own.offsets[first + s + 1]):
                row[own.lengths[entry]] -= own.probabilities[entry]
            for n in range(LONGEST_STRING + 1):
                row[n] = count_weights[n] * _kept(max(row[n], 0.0))

        # Backwards: a word's weight, times beta(its end) / beta(s + 1).
        for s in range(size - 1, -1, -1):
            row, reach = work[s], min(LONGEST_STRING, size - s)
            goes_on, ends, later = (
                spelling.goes_on[first + s :],
                spelling.ends[first + s + 1 :],
                shrink[s + 1 :],
            )
            total, scale, prefix = 0.0, 1.0, 1.0
            for j in range(reach):  # The word has j + 1 phones.
                prefix *= goes_on[j, min(j, order)]
                weight = (row[j + 1] + spelling_weights[j + 1] * prefix * ends[j, min(j + 1, order)]) * scale
                row[j + 1] = weight
                total += weight
                scale *= later[j]
            shrink[s] = 1 / total

        # Forwards: the probability of a cut is shared among the words that can start there.
        cuts[first] = 1.0
        for s in range(size):
            row, later, share = work[s], cuts[first + s :], cuts[first + s] * shrink[s]
            for n in range(1, min(LONGEST_STRING, size - s) + 1):
                probability = share * row[n]
                later[n] += probability
                # Written in any case, and kept if it is likely: a branch here could not be predicted.
                lengths[count], probabilities[count] = n, probability
                count += probability > MIN_PROBABILITY
            spans.offsets[first + s + 1] = count
    cuts[-1], spans.offsets[-1] = 1.0, count
