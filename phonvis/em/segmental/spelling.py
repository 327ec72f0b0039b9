"""Words as strings of phones: their hash keys, and the phone bigram model that spells new ones."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from phonvis.em.numbering import ABSENT, KEY_MULTIPLIER, Numbering, find_slot, number
from phonvis.em.packed import Packed
from phonvis.em.segmental.tokens import Tokens

# The prior for bigrams: this many draws from the phone frequencies, with a word end every few phones.
BIGRAM_SMOOTHING = 20.0
PRIOR_WORD_LENGTH = 3.0
# Stands for the start or the end of a word, in place of a phone.
WORD_EDGE = -1


class Bigrams(NamedTuple):
    """Counts of pairs within words, for phone ids below V.

    In the arrays of shape (V + 2,), index -2 stands for any larger id, and index -1 for WORD_EDGE.
    """

    pairs: Numbering  # of the pairs of two phones that occur
    counts: np.ndarray  # (pairs + 1,): the last is 0, for any other pair
    starts: np.ndarray  # (V + 2,): of WORD_EDGE and then each phone
    ends: np.ndarray  # (V + 2,): of each phone and then WORD_EDGE
    totals: np.ndarray  # (V + 2,): by the first of the pair
    prior: np.ndarray  # (V + 2,): by the second


@register_jitable
def _extend_key(key: int, phone: int) -> int:
    """The key of a word with one more phone. The empty word's key is 0."""
    return (key ^ (key >> 29) ^ (phone + 1)) * KEY_MULTIPLIER


@njit(cache=True, nogil=True)
def keys_of(phones: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A key for each `phones[start:end]`."""
    keys = np.empty(len(starts), np.int64)
    for i in range(len(starts)):
        key = 0
        for t in range(starts[i], ends[i]):
            key = _extend_key(key, phones[t])
        keys[i] = key
    return keys


def utterance_keys(corpus: Packed) -> np.ndarray:
    return keys_of(corpus.values, corpus.offsets[:-1], corpus.offsets[1:])


def count_copies(corpus: Packed) -> np.ndarray:
    """For each utterance, how many have exactly its phones."""
    _, groups = number(utterance_keys(corpus))
    return np.bincount(groups)[groups]


def number_words(corpus: Packed, tokens: Tokens) -> tuple[Numbering, np.ndarray]:
    """The numbering of the distinct words, and each token's number."""
    starts = tokens.positions(corpus)
    return number(keys_of(corpus.values, starts, starts + tokens.length))


def fit_bigrams(corpus: Packed, words: Tokens, weights: np.ndarray) -> Bigrams:
    phones = corpus.values
    frequencies = np.append(np.bincount(phones), [0.0, len(phones) / PRIOR_WORD_LENGTH])
    # Unused ids stay out of the normaliser, so gaps in the numbering change nothing.
    prior = (frequencies + 1) / (frequencies.sum() + np.count_nonzero(frequencies) + 2)

    firsts = words.positions(corpus)
    lasts = firsts + words.length - 1
    goes_on = np.zeros(len(phones))  # The weight of the words that go on from each phone to the next.
    for j in range(words.length.max(initial=1) - 1):
        longer = words.length > j + 1
        np.add.at(goes_on, firsts[longer] + j, weights[longer])
    inner = np.flatnonzero(goes_on)
    pairs, numbers = number(_pair_key(phones[inner].astype(np.int64), phones[inner + 1]))

    starts, ends = (sum_by(phones[edges], weights, len(prior)) for edges in (firsts, lasts))
    totals = ends + sum_by(phones[inner], goes_on[inner], len(prior))
    totals[WORD_EDGE] = weights.sum()
    return Bigrams(pairs, sum_by(numbers, goes_on[inner], len(pairs.keys) + 1), starts, ends, totals, prior)


def sum_by(indices: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(indices, weights, size).astype(np.float64)  # bincount gives ints for no input


@register_jitable
def _pair_key(first: Any, second: Any) -> Any:
    return (first << 32) + second


@register_jitable
def _smooth(count: float, total: float, prior: float) -> float:
    return (count + BIGRAM_SMOOTHING * prior) / (total + BIGRAM_SMOOTHING)


@register_jitable
def read_spans(
    phones: np.ndarray, longest: int, vocabulary: Numbering, bigrams: Bigrams
) -> tuple[np.ndarray, np.ndarray]:
    """Each span's word (ABSENT if unknown) and bigram probability (0 if it overruns the utterance).

    Both have shape (phones, longest). Entry [s, j] is the span of j + 1 phones that starts at s.
    """
    pairs, counts, starts, ends, totals, prior = bigrams
    words = np.full((len(phones), longest), ABSENT)
    spelled = np.zeros((len(phones), longest))
    following = 0
    for s in range(len(phones) - 1, -1, -1):
        # At first a span has no start, so that it is one phone more than a span from the next phone.
        phone = min(phones[s], len(prior) - 2)
        spelled[s, 0] = _smooth(ends[phone], totals[phone], prior[WORD_EDGE])
        if longest > 1 and s + 1 < len(phones):
            pair = pairs.slots[find_slot(pairs.slots, pairs.keys, _pair_key(phone, following))]
            goes_on = _smooth(counts[pair], totals[phone], prior[following])
            for j in range(1, longest):
                spelled[s, j] = goes_on * spelled[s + 1, j - 1]
        following = phone
    for s in range(len(phones)):
        phone, key = min(phones[s], len(prior) - 2), 0
        opens = _smooth(starts[phone], totals[WORD_EDGE], prior[phone])
        for j in range(min(longest, len(phones) - s)):
            key = _extend_key(key, phones[s + j])
            words[s, j] = vocabulary.slots[find_slot(vocabulary.slots, vocabulary.keys, key)]
            spelled[s, j] *= opens
    return words, spelled
