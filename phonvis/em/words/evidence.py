"""What a text says about each of its gaps, in terms that mean the same in every language.

No feature names a phone: each is a count, a ratio or a probability. Counts leave the gap itself out.
The networks were trained on these features, in this order. A change needs new weights.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numba import njit
from scipy import sparse

from phonvis.em.words.text import LONGEST_STRING, UNSEEN, Text
from phonvis.em.words.unigram import Unigram, spans_of

# How many phones on one side of a gap are read.
SIDE_WIDTHS = (1, 2, 3, 4)
# How many phones before and after a gap are read together.
STRADDLES = ((1, 1), (2, 1), (1, 2), (2, 2), (3, 3))
# The first drafts are held to no word length, so their lengths say something of the language.
FREE_DRAFTS = 2
# The first features are the same at every gap of a text.
N_LANGUAGE_FEATURES = FREE_DRAFTS + 2
# Steps of the power method that sorts phones into vowels and consonants.
VOWEL_STEPS = 60
# Added to each phone's number of neighbours, so that a rare phone stays undecided.
VOWEL_SMOOTHING = 5


class Evidence:
    def __init__(self, text: Text, drafts: Sequence[np.ndarray]) -> None:
        self.text, self._drafts = text, drafts
        self._occurrences, _ = self._at_ends(np.ones(len(text.is_edge)))
        self._initial, self._final = self._at_ends(text.is_edge.astype(float))
        self._left_entropy, self._right_entropy = _entropies(text.ids, self._occurrences)
        self._vowels = vowel_scores(text)

    def first_guess(self) -> np.ndarray:
        return np.mean(self._drafts, axis=0, dtype=float)

    def features(self, cuts: np.ndarray) -> np.ndarray:
        """Shape (inner gaps, features), given the present guess at the cuts."""
        spans = spans_of(cuts)
        plain, rich = Unigram(self.text, spans, order=1), Unigram(self.text, spans, order=3)
        starts, ends = self._at_ends(cuts)
        groups = (
            self._of_language(cuts, plain),
            self._of_models(cuts, plain, rich),
            self._of_place(cuts),
            self._of_sides(cuts, starts, ends),
            self._of_straddles(cuts),
            self._of_pieces(cuts, starts, ends, plain.counts, spans),
        )
        return np.array([column.astype(np.float32) for group in groups for column in group]).T

    def _at_ends(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _sum_at_ends(self.text.ids, weights, self.text.table_size)

    def _of_language(self, cuts: np.ndarray, model: Unigram) -> Iterator[np.ndarray]:
        """The same at every gap: how long words seem to be, and how many are new."""
        rates = [guess.mean() for guess in (cuts, *self._drafts[:FREE_DRAFTS])]
        for value in (*rates, model.novelty):
            yield np.full(len(self.text.inner), np.log(value))

    def _of_models(self, cuts: np.ndarray, plain: Unigram, rich: Unigram) -> Iterator[np.ndarray]:
        """The present guess, the drafts, and one step of EM from the guess, with and without word counts."""
        for guess in (cuts, plain.infer()[0], rich.infer()[0], rich.infer(trust=0.0)[0]):
            yield log_odds(guess[self.text.inner])
        for draft in self._drafts:
            yield log_odds(draft[self.text.inner], 0.01)

    def _of_place(self, cuts: np.ndarray) -> Iterator[np.ndarray]:
        gaps = self.text.inner
        yield 1 / self.text.before[gaps]
        yield 1 / self.text.after[gaps]
        for shift in (-2, -1, 1, 2):
            yield cuts.take(gaps + shift, mode="clip")
        for shift in (-2, -1, 0, 1):
            yield self._vowels.take(gaps + shift, mode="clip")

    def _of_sides(self, cuts: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Iterator[np.ndarray]:
        """Whether the phones before the gap end utterances and words, and those after it start them."""
        text, gaps = self.text, self.text.inner
        for width in SIDE_WIDTHS:
            for strings, at_edges, at_cuts, entropy in (
                (text.around(gaps, width, 0), self._final, ends, self._right_entropy),
                (text.around(gaps, 0, width), self._initial, starts, self._left_entropy),
            ):
                others, cut = _less(self._occurrences[strings], 1), _less(at_cuts[strings], cuts[gaps])
                yield np.log1p(others) if width > 1 else np.log((others + 1) / len(cuts))
                yield _log_ratio(at_edges[strings], others * text.is_edge.mean())
                yield _log_ratio(at_edges[strings], cut * self._edge_share(cuts))
                yield self._vote(cuts, cut, others)
                yield entropy[strings]

    def _of_straddles(self, cuts: np.ndarray) -> Iterator[np.ndarray]:
        """How the same phones are cut elsewhere, and whether they meet more often than chance has it."""
        text, gaps, occurrences = self.text, self.text.inner, self._occurrences
        for before, after in STRADDLES:
            strings = text.around(gaps, before, after)
            others = _less(occurrences[strings], 1)
            cut = np.bincount(strings + 1, cuts[gaps])[strings + 1]
            yield self._vote(cuts, np.where(strings == UNSEEN, 0, _less(cut, cuts[gaps])), others)
            if before == after:
                pairs = occurrences[text.around(gaps, before, 0)] * occurrences[text.around(gaps, 0, after)]
                yield _log_ratio(others, pairs / len(cuts))

    def _of_pieces(
        self,
        cuts: np.ndarray,
        starts: np.ndarray,
        ends: np.ndarray,
        word_counts: np.ndarray,
        spans: np.ndarray,
    ) -> Iterator[np.ndarray]:
        """How like a word each side of the gap is, and the two together. A suffix starts no utterance."""
        text, edge_share = self.text, self._edge_share(cuts)
        vowels_so_far = np.append(0, np.cumsum(np.maximum(self._vowels, 0)))
        for start, end in text.pieces(cuts, text.inner).values():
            strings = text.between(start, end)
            own = spans[start, np.minimum(end - start, LONGEST_STRING)]
            yield np.log(end - start)
            yield np.minimum(vowels_so_far[end] - vowels_so_far[start], 1)
            yield np.log(_less(word_counts[strings], own) + 0.1)
            yield np.log(_less(self._occurrences[strings], 1) + 0.2)
            for gap, at_cuts, at_edges, entropy in (
                (start, starts, self._initial, self._left_entropy),
                (end, ends, self._final, self._right_entropy),
            ):
                cut = _less(at_cuts[strings], cuts[gap])
                yield np.log(cut + 0.2)
                yield _log_ratio(_less(at_edges[strings], text.is_edge[gap]), cut * edge_share)
                yield entropy[strings]

    def _edge_share(self, cuts: np.ndarray) -> float:
        """The share of words that start an utterance."""
        return len(self.text.offsets) / cuts.sum()

    def _vote(self, cuts: np.ndarray, cut: np.ndarray, total: np.ndarray) -> np.ndarray:
        """The log odds that `total` like gaps were cut, less those of any gap."""
        rate = cuts[self.text.inner].mean()
        return log_odds(np.minimum((cut + rate) / (total + 1), 1), 0.01) - log_odds(rate)


def log_odds(probability: np.ndarray, floor: float = 0.001) -> np.ndarray:
    return np.log((probability + floor) / (1 - probability + floor))


def vowel_scores(text: Text) -> np.ndarray:
    """For each phone of the text, up to 1 for a vowel and down to -1 for a consonant.

    The two kinds alternate, so they differ in sign in the last eigenvector of the graph of neighbours. The
    smaller kind is taken for the vowels. All scores shrink to 0 as the alternation weakens.
    """
    kinds = text.ids[:-1, 1] - 1
    pairs = np.array([kinds[text.inner - 1], kinds[text.inner]])
    pairs = pairs[:, pairs[0] != pairs[1]]
    size = kinds.max() + 1
    neighbours = sparse.csr_array((np.ones(pairs.size), np.hstack([pairs, pairs[::-1]])), (size, size))
    degrees = neighbours.sum(axis=1) + VOWEL_SMOOTHING
    scores = (np.arange(size) == degrees.argmax()).astype(float)
    for _ in range(VOWEL_STEPS):
        scores -= neighbours @ scores / degrees
        scores /= np.sqrt(np.average(scores**2, weights=degrees))
    if np.sign(scores).sum() > 0:
        scores = -scores
    alternation = -(scores @ (neighbours @ scores)) / degrees.sum()
    return alternation * np.tanh(scores)[kinds]


def _less(counts: np.ndarray, own: np.ndarray | int) -> np.ndarray:
    return np.maximum(counts - own, 0)


def _log_ratio(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.log((observed + 0.5) / (expected + 0.5))


@njit(cache=True, nogil=True)
def _sum_at_ends(ids: np.ndarray, weights: np.ndarray, table_size: int) -> tuple[np.ndarray, np.ndarray]:
    """For each string, the summed weights of the gaps at which it starts, and of those at which it ends."""
    at_start, at_end = np.zeros(table_size), np.zeros(table_size)
    for s in range(len(ids)):
        for n in range(1, LONGEST_STRING + 1):
            if ids[s, n] == UNSEEN:
                break
            at_start[ids[s, n]] += weights[s]
            at_end[ids[s, n]] += weights[s + n]
    return at_start, at_end


@njit(cache=True, nogil=True)
def _entropies(ids: np.ndarray, occurrences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each string, the entropy of the phone before it and of the one after. Each edge is a new phone."""
    left, right = np.zeros(len(occurrences)), np.zeros(len(occurrences))
    for s in range(len(ids)):
        for n in range(1, LONGEST_STRING):
            if ids[s, n] == UNSEEN:
                break
            total = occurrences[ids[s, n]]
            # At s = 0 this reads the last gap, where every string is UNSEEN.
            left[ids[s, n]] += np.log(total / max(occurrences[ids[s - 1, n + 1]], 1.0)) / total
            right[ids[s, n]] += np.log(total / max(occurrences[ids[s, n + 1]], 1.0)) / total
    return left, right
