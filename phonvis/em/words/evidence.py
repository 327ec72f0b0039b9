"""What a text says about each of its gaps, in terms that mean the same in every language.

No feature names a phone: each is a count, a ratio or a probability. Counts leave the gap itself out.
The networks were trained on these features, in this order. A change needs new weights.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numba import njit
from scipy import sparse

from phonvis.em.threads import in_threads
from phonvis.em.words.spans import Spans
from phonvis.em.words.text import LONGEST_STRING, UNSEEN, Text
from phonvis.em.words.unigram import Unigram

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
    """What holds whatever the guess at the cuts. Its tables have an entry for each string."""

    def __init__(self, text: Text, drafts: Sequence[np.ndarray]) -> None:
        self.text, self.drafts = text, drafts
        self.occurrences, _ = _at_ends(text, np.ones(len(text.is_edge)))
        self.initial, self.final = _at_ends(text, text.is_edge.astype(float))
        self.left_entropy, self.right_entropy = np.zeros((2, text.table_size))
        _entropies(text.ids, self.occurrences, self.left_entropy, self.right_entropy)
        self.vowels = vowel_scores(text)
        self.vowels_so_far = np.append(0, np.cumsum(np.maximum(self.vowels, 0)))

    def first_guess(self) -> np.ndarray:
        return np.mean(self.drafts, axis=0, dtype=float)

    def features(self, cuts: np.ndarray) -> np.ndarray:
        """Shape (inner gaps, features), given the present guess at the cuts."""
        return Guess(self, cuts).features(self.text.inner)


class Guess:
    """What follows from one guess at the cuts of the whole text. Its features can be read in blocks."""

    def __init__(self, evidence: Evidence, cuts: np.ndarray) -> None:
        text = evidence.text
        self._evidence, self._text, self._cuts = evidence, text, cuts
        self._spans, self._likely = Spans.of(cuts), text.likely(cuts)
        self._cut_rate, self._edge_rate = cuts[text.inner].mean(), text.is_edge.mean()
        self._edge_share = len(text.offsets) / cuts.sum()  # Of words, that start an utterance.
        in_threads(lambda part: part(), [self._step_rich, self._step_plain, self._count_strings])

    def _step_plain(self) -> None:
        """One step of EM from the guess."""
        plain = Unigram(self._text, self._spans, order=1)
        self._word_counts, (self._by_plain, _) = plain.counts, plain.infer()
        rates = [guess.mean() for guess in (self._cuts, *self._evidence.drafts[:FREE_DRAFTS])]
        self._language = [*rates, plain.novelty]

    def _step_rich(self) -> None:
        """The same with a richer model of spelling, with and without word counts."""
        rich = Unigram(self._text, self._spans, order=3)
        self._by_rich, self._by_spelling = rich.infer()[0], rich.infer(trust=0.0)[0]

    def _count_strings(self) -> None:
        """How often each string starts a word, ends one, and is cut at each of the STRADDLES."""
        text, inner_cuts = self._text, self._cuts[self._text.inner]
        self._starts, self._ends = _at_ends(text, self._cuts)
        self._straddled = [np.bincount(text.around(text.inner, *one) + 1, inner_cuts) for one in STRADDLES]

    def features(self, gaps: np.ndarray) -> np.ndarray:
        """Shape (gaps, features), for some of the inner gaps."""
        groups = (
            self._of_language,
            self._of_models,
            self._of_place,
            self._of_sides,
            self._of_straddles,
            self._of_pieces,
        )
        return np.array([column.astype(np.float32) for group in groups for column in group(gaps)]).T

    def _of_language(self, gaps: np.ndarray) -> Iterator[np.ndarray]:
        """The same at every gap: how long words seem to be, and how many are new."""
        for value in self._language:
            yield np.full(len(gaps), np.log(value))

    def _of_models(self, gaps: np.ndarray) -> Iterator[np.ndarray]:
        for guess in (self._cuts, self._by_plain, self._by_rich, self._by_spelling):
            yield log_odds(guess[gaps])
        for draft in self._evidence.drafts:
            yield log_odds(draft[gaps], 0.01)

    def _of_place(self, gaps: np.ndarray) -> Iterator[np.ndarray]:
        yield 1 / self._text.before[gaps]
        yield 1 / self._text.after[gaps]
        for shift in (-2, -1, 1, 2):
            yield self._cuts.take(gaps + shift, mode="clip")
        for shift in (-2, -1, 0, 1):
            yield self._evidence.vowels.take(gaps + shift, mode="clip")

    def _of_sides(self, gaps: np.ndarray) -> Iterator[np.ndarray]:
        """Whether the phones before the gap end utterances and words, and those after it start them."""
        text, evidence, cuts = self._text, self._evidence, self._cuts
        for width in SIDE_WIDTHS:
            for strings, at_edges, at_cuts, entropy in (
                (text.around(gaps, width, 0), evidence.final, self._ends, evidence.right_entropy),
                (text.around(gaps, 0, width), evidence.initial, self._starts, evidence.left_entropy),
            ):
                others, cut = _less(evidence.occurrences[strings], 1), _less(at_cuts[strings], cuts[gaps])
                yield np.log1p(others) if width > 1 else np.log((others + 1) / len(cuts))
                yield _log_ratio(at_edges[strings], others * self._edge_rate)
                yield _log_ratio(at_edges[strings], cut * self._edge_share)
                yield self._vote(cut, others)
                yield entropy[strings]

    def _of_straddles(self, gaps: np.ndarray) -> Iterator[np.ndarray]:
        """How the same phones are cut elsewhere, and whether they meet more often than chance has it."""
        text, cuts, occurrences = self._text, self._cuts, self._evidence.occurrences
        for (before, after), straddled in zip(STRADDLES, self._straddled, strict=True):
            strings = text.around(gaps, before, after)
            others = _less(occurrences[strings], 1)
            yield self._vote(
                np.where(strings == UNSEEN, 0, _less(straddled[strings + 1], cuts[gaps])), others
            )
            if before == after:
                pairs = occurrences[text.around(gaps, before, 0)] * occurrences[text.around(gaps, 0, after)]
                yield _log_ratio(others, pairs / len(cuts))

    def _of_pieces(self, gaps: np.ndarray) -> Iterator[np.ndarray]:
        """How like a word each side of the gap is, and the two together. A suffix starts no utterance."""
        text, evidence = self._text, self._evidence
        for start, end in text.pieces(self._likely, gaps).values():
            strings = text.between(start, end)
            yield np.log(end - start)
            yield np.minimum(evidence.vowels_so_far[end] - evidence.vowels_so_far[start], 1)
            yield np.log(_less(self._word_counts[strings], self._spans.between(start, end)) + 0.1)
            yield np.log(_less(evidence.occurrences[strings], 1) + 0.2)
            for gap, at_cuts, at_edges, entropy in (
                (start, self._starts, evidence.initial, evidence.left_entropy),
                (end, self._ends, evidence.final, evidence.right_entropy),
            ):
                cut = _less(at_cuts[strings], self._cuts[gap])
                yield np.log(cut + 0.2)
                yield _log_ratio(_less(at_edges[strings], text.is_edge[gap]), cut * self._edge_share)
                yield entropy[strings]

    def _vote(self, cut: np.ndarray, total: np.ndarray) -> np.ndarray:
        """The log odds that `total` like gaps were cut, less those of any gap."""
        rate = self._cut_rate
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


def _at_ends(text: Text, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each string, the summed weights of the gaps at which it starts, and of those at which it ends."""
    at_start, at_end = np.zeros((2, text.table_size))
    _sum_at_ends(text.ids, weights, at_start, at_end)
    return at_start, at_end


@njit(cache=True, nogil=True)
def _sum_at_ends(ids: np.ndarray, weights: np.ndarray, at_start: np.ndarray, at_end: np.ndarray) -> None:
    for s in range(len(ids)):
        for n in range(1, LONGEST_STRING + 1):
            if ids[s, n] == UNSEEN:
                break
            at_start[ids[s, n]] += weights[s]
            at_end[ids[s, n]] += weights[s + n]


@njit(cache=True, nogil=True)
def _entropies(ids: np.ndarray, occurrences: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """For each string, the entropy of the phone before it and of the one after. Each edge is a new phone."""
    for s in range(len(ids)):
        for n in range(1, LONGEST_STRING):
            if ids[s, n] == UNSEEN:
                break
            total = occurrences[ids[s, n]]
            # At s = 0 this reads the last gap, where every string is UNSEEN.
            left[ids[s, n]] += np.log(total / max(occurrences[ids[s - 1, n + 1]], 1.0)) / total
            right[ids[s, n]] += np.log(total / max(occurrences[ids[s, n + 1]], 1.0)) / total
