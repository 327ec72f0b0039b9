"""IBM Model 1 for p(phone | concept). Word order plays no part, so an utterance is a row of counts."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

ROWS_AT_ONCE = 4096


def counts(rows: Sequence[np.ndarray], width: int) -> csr_array:
    """rows × width: how often each id occurs in each row."""
    starts = np.cumsum([0, *map(len, rows)])
    matrix = csr_array((np.ones(starts[-1]), np.concatenate(rows), starts), shape=(len(rows), width))
    matrix.sum_duplicates()
    return matrix


class Bitext:
    """The two sides of a corpus: utterances × phones, and utterances × concepts with NULL among them."""

    def __init__(self, phones: csr_array, concepts: csr_array) -> None:
        self.phones, self.concepts = phones, concepts
        self.log_alignments = float(phones.sum(1) @ np.log(concepts.sum(1)))
        self.chunks = []
        for start in range(0, phones.shape[0], ROWS_AT_ONCE):
            x, y = (side[start : start + ROWS_AT_ONCE] for side in (phones, concepts))
            self.chunks.append((y, np.ravel_multi_index(x.tocoo().coords, x.shape), x.data))

    def uniform_table(self) -> np.ndarray:
        """concepts × phones: uniform over the phones that a concept occurs with."""
        return _normalised(((self.concepts.T @ self.phones).toarray() > 0).astype(float))

    def improve(self, table: np.ndarray) -> tuple[np.ndarray, float]:
        """One step of EM: the new table, and the log-likelihood under the old one.

        count(x, y) = p(x | y) · Σ over utterances with y of n(x) / Σ_y′ p(x | y′)
        """
        shares, log_likelihood = np.zeros_like(table), -self.log_alignments
        for concepts, cells, occurrences in self.chunks:
            sums = concepts @ table
            totals = sums.take(cells)
            log_likelihood += float((occurrences * np.log(totals)).sum())
            sums.fill(0)
            sums.put(cells, occurrences / totals)
            shares += concepts.T @ sums
        return _normalised(table * shares), log_likelihood


def _normalised(table: np.ndarray) -> np.ndarray:
    totals = table.sum(1, keepdims=True)
    return table / np.where(totals > 0, totals, 1)
