"""What a word's parts say of its meaning, for words that are new, inflected or misheard.

A part is a run of symbols in a word, whose two edges count as symbols. With n(p) the count of the fitted
words that have part p, and n(p, c) that of those among them that head concept c,

    P(c | p) = kept(n(p, c)) / (n(p) + SMOOTHING),  kept(n) = n^2 / (n + 1)
    P(c | word) = the mean of P(c | p) over the word's parts that were seen
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import sparse

LENGTHS = (3, 4, 5)
SMOOTHING = 2.0
UNSEEN_HEADS = 0.5  # Added to each concept's count of heads.
EDGE = np.array(-1, np.int32).tobytes()
SYMBOL = len(EDGE)  # A spelling is the bytes of its phones' ids.


class Parts:
    def __init__(self, spellings: Sequence[bytes], counts: np.ndarray, heads: sparse.csr_array) -> None:
        """For each fitted word, its count, and how often it heads each concept (words × concept ids)."""
        self._ids: dict[bytes, int] = {}
        of_words = [[self._ids.setdefault(p, len(self._ids)) for p in _parts(word)] for word in spellings]
        has = self._matrix(of_words, [[1.0] * len(parts) for parts in of_words])
        together = sparse.csr_array(has.T @ heads)
        together.data = together.data**2 / (together.data + 1)
        self._chances = sparse.diags_array(1 / (has.T @ counts + SMOOTHING)) @ together
        self._priors = (heads.sum(axis=0) + UNSEEN_HEADS) / max(heads.sum(), 1.0)

    def ratios(self, utterances: Sequence[Sequence[bytes]], concepts: np.ndarray) -> np.ndarray:
        """utterances × concepts: the mean of P(c | word) / P(c) over its words, and one more that gives 0."""
        parts: list[list[int]] = []
        weights: list[list[float]] = []
        seen_in = cache(lambda word: [self._ids[p] for p in _parts(word) if p in self._ids])
        for words in utterances:
            seen = list(map(seen_in, words))
            parts.append([part for of_word in seen for part in of_word])
            weights.append([1 / len(of_word) / (1 + len(words)) for of_word in seen for _ in of_word])
        found, fitted = np.zeros((len(utterances), len(concepts))), concepts < len(self._priors)
        chances = (self._matrix(parts, weights) @ self._chances)[:, concepts[fitted]]
        found[:, fitted] = chances.toarray() / self._priors[concepts[fitted]]
        return found

    def _matrix(self, parts: Sequence[list[int]], weights: Sequence[list[float]]) -> sparse.csr_array:
        cells = (
            np.array([w for row in weights for w in row]),
            np.array([p for row in parts for p in row], int),
        )
        return sparse.csr_array((*cells, np.cumsum([0, *map(len, parts)])), (len(parts), len(self._ids)))


def _parts(spelling: bytes) -> list[bytes]:
    """Each one once."""
    word = EDGE + spelling + EDGE
    runs = (
        word[at : at + n * SYMBOL] for n in LENGTHS for at in range(0, len(word) - (n - 1) * SYMBOL, SYMBOL)
    )
    return list(dict.fromkeys(runs))
