"""The spans of a text that may be words. Few are likely enough to count, so only those are held."""

from typing import NamedTuple

import numpy as np
from numba import njit

from phonvis.em.words.text import LONGEST_STRING

# Less likely spans are not counted.
MIN_PROBABILITY = 1e-3


class Spans(NamedTuple):
    """Entries offsets[s] to offsets[s + 1] are those that start at gap s, the shortest first."""

    offsets: np.ndarray
    lengths: np.ndarray
    probabilities: np.ndarray  # Of being a word.

    @classmethod
    def room(cls, gaps: int) -> "Spans":
        """No spans, but room for a kernel to add all. Memory that is never written to costs nothing."""
        most = gaps * LONGEST_STRING
        return cls(np.zeros(gaps + 1, np.int64), np.empty(most, np.uint8), np.empty(most, np.float32))

    @classmethod
    def of(cls, cuts: np.ndarray) -> "Spans":
        """If the gaps are cut independently."""
        spans = cls.room(len(cuts))
        _fill(spans, cuts)
        return spans.trimmed()

    def trimmed(self) -> "Spans":
        """Without the room that is left."""
        count = self.offsets[-1]
        return Spans(self.offsets, self.lengths[:count].copy(), self.probabilities[:count].copy())

    def between(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The probabilities of these spans. One that is too long counts as the longest from its start."""
        found = np.zeros(len(starts), np.float32)
        _look_up(self, starts, np.minimum(ends - starts, LONGEST_STRING), found)
        return found


@njit(cache=True, nogil=True)
def _fill(spans: Spans, cuts: np.ndarray) -> None:
    count = 0
    for s in range(len(cuts)):
        uncut = cuts[s]
        for n in range(1, min(LONGEST_STRING + 1, len(cuts) - s)):
            if uncut * cuts[s + n] > MIN_PROBABILITY:
                spans.lengths[count], spans.probabilities[count] = n, uncut * cuts[s + n]
                count += 1
            uncut *= 1 - cuts[s + n]
            if uncut < MIN_PROBABILITY:
                break
        spans.offsets[s + 1] = count


@njit(cache=True, nogil=True)
def _look_up(spans: Spans, starts: np.ndarray, lengths: np.ndarray, found: np.ndarray) -> None:
    for i in range(len(starts)):
        for entry in range(spans.offsets[starts[i]], spans.offsets[starts[i] + 1]):
            if spans.lengths[entry] == lengths[i]:
                found[i] = spans.probabilities[entry]
