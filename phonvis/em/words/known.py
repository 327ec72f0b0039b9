"""Words that the user has listed: where they occur, and how they move the cuts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

# An odd number that spreads a string's key over all 64 bits.
KEY_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# A longer word is no less likely to occur by chance than one of this length.
SURE_LENGTH = 8
# A word that has been found this often gets half of the bonus's exponent.
HALF_BONUS_COUNT = 5
# No gap is taken to be surer than this, so that a listed word can overrule it.
MIN_PROBABILITY = 1e-3


class Occurrences(NamedTuple):
    """Each place where the phones of a listed word stand together in an utterance, shortest word first."""

    words: np.ndarray  # a key that is equal for occurrences of one word
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def find(cls, words: Sequence[np.ndarray], phones: np.ndarray, is_edge: np.ndarray) -> "Occurrences":
        found = [(np.zeros(0, np.uint64), np.zeros(0, np.int64), np.zeros(0, np.int64))]
        starts, keys = np.arange(len(phones)), np.zeros(len(phones), np.uint64)
        word_keys = np.zeros(len(words), np.uint64)
        for length in range(1, max(map(len, words), default=0) + 1):
            word_keys = _extend(word_keys, np.array([word[length - 1] for word in words]))
            keys = _extend(keys, phones[starts + length - 1])
            is_whole = np.array([len(word) == length for word in words])
            matches = np.isin(keys, word_keys[is_whole])
            found.append((keys[matches], starts[matches], starts[matches] + length))

            words, word_keys = [word for word in words if len(word) > length], word_keys[~is_whole]
            goes_on = np.isin(keys, word_keys) & ~is_edge[starts + length]
            starts, keys = starts[goes_on], keys[goes_on]
        return cls(*map(np.concatenate, zip(*found, strict=True)))

    def favour(self, cuts: np.ndarray, bonus: float) -> np.ndarray:
        """The cuts after each occurrence's odds of being a word are multiplied by `bonus` for each phone."""
        factors = bonus ** np.minimum(self.ends - self.starts, SURE_LENGTH)
        return _favour(cuts.copy(), self.starts, self.ends, factors)

    def favour_rare(self, cuts: np.ndarray, bonus: float) -> np.ndarray:
        """The same, with a bonus that fades for a word that `cuts` already has often.

        The list then says nothing new. Round after round, the bonus would cut such a word out of longer ones.
        """
        types = np.unique(self.words, return_inverse=True)[1]
        found = np.bincount(types, _word_probabilities(cuts, self.starts, self.ends))[types]
        phones = np.minimum(self.ends - self.starts, SURE_LENGTH)
        return _favour(
            cuts.copy(), self.starts, self.ends, bonus ** (phones / (1 + found / HALF_BONUS_COUNT))
        )

    def keep_whole(self, cuts: np.ndarray, is_cut: np.ndarray, fixed: np.ndarray) -> np.ndarray:
        """`is_cut`, changed so that each listed word is whole at least at its likeliest occurrence.

        The `fixed` gaps do not change. Where two words need the same gaps, the likelier has them.
        """
        is_cut, fixed = is_cut.copy(), fixed.copy()
        placed = set()
        for index in np.argsort(-_word_probabilities(cuts, self.starts, self.ends), kind="stable"):
            if self.words[index] in placed:
                continue
            gaps = slice(self.starts[index], self.ends[index] + 1)
            wanted = np.zeros(gaps.stop - gaps.start, bool)
            wanted[[0, -1]] = True
            if not (fixed[gaps] & (is_cut[gaps] != wanted)).any():
                is_cut[gaps], fixed[gaps] = wanted, True
                placed.add(self.words[index])
        return is_cut


def _extend(keys: np.ndarray, phones: np.ndarray) -> np.ndarray:
    return (keys ^ (keys >> np.uint64(29)) ^ (phones + 1).astype(np.uint64)) * KEY_MULTIPLIER


@njit(cache=True)
def _word_probability(cuts: np.ndarray, start: int, end: int) -> float:
    probability = max(cuts[start], MIN_PROBABILITY) * max(cuts[end], MIN_PROBABILITY)
    for gap in range(start + 1, end):
        probability *= max(1 - cuts[gap], MIN_PROBABILITY)
    return probability


@njit(cache=True)
def _word_probabilities(cuts: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    probabilities = np.empty(len(starts))
    for i in range(len(starts)):
        probabilities[i] = _word_probability(cuts, starts[i], ends[i])
    return probabilities


@njit(cache=True)
def _favour(cuts: np.ndarray, starts: np.ndarray, ends: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """With independent gaps, the new posterior is a mixture of the old one and of the word being there."""
    for i in range(len(starts)):
        start, end = starts[i], ends[i]
        extra = (factors[i] - 1) * _word_probability(cuts, start, end)
        share = extra / (1 + extra)
        for gap in range(start, end + 1):
            cuts[gap] *= 1 - share
        cuts[start] = min(cuts[start] + share, 1.0)
        cuts[end] = min(cuts[end] + share, 1.0)
    return cuts
