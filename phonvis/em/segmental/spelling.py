"""Words as strings of phones: their hash keys, and the phone bigram model that spells new ones."""

from typing import NamedTuple

import numpy as np
from numba import njit

from phonvis.em.segmental.tokens import PackedPhones, Tokens

# 2^64 over the golden ratio, as a signed integer: multiplying by it spreads keys over all 64 bits.
KEY_MULTIPLIER = -7046029254386353131
# The prior for bigrams: this many draws from the phone frequencies, with a word end every few phones.
BIGRAM_SMOOTHING = 20.0
PRIOR_WORD_LENGTH = 3.0
# Stands for the start or the end of a word, in place of a phone.
WORD_EDGE = -1


class Bigrams(NamedTuple):
    """Counts of pairs within words, for phone ids below V. Only pairs that occur are held.

    In the arrays of shape (V + 2,), index -2 stands for any larger id, and index -1 for WORD_EDGE.
    """

    slots: np.ndarray  # a `hash_table` of the keys
    keys: np.ndarray  # (pairs,)
    counts: np.ndarray  # (pairs + 1,): the last is 0, for any other pair
    totals: np.ndarray  # (V + 2,): by the first of the pair
    prior: np.ndarray  # (V + 2,): by the second


@njit(cache=True)
def extend_key(key: int, phone: int) -> int:
    """The key of a word with one more phone. The empty word's key is 0."""
    return (key ^ (key >> 29) ^ (phone + 1)) * KEY_MULTIPLIER


@njit(cache=True)
def _keys(phones: np.ndarray, positions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    keys = np.zeros(len(positions), np.int64)
    for i in range(len(positions)):
        for t in range(positions[i], positions[i] + lengths[i]):
            keys[i] = extend_key(keys[i], phones[t])
    return keys


def number_words(corpus: PackedPhones, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    """Returns the key of each distinct word, and each token's index into those keys."""
    return np.unique(_keys(corpus.phones, tokens.positions(corpus), tokens.length), return_inverse=True)


@njit(cache=True)
def hash_table(keys: np.ndarray) -> np.ndarray:
    """Open-addressed slots that hold indices into `keys`, or -1. Mostly empty, since most look-ups miss."""
    size = 1
    while size <= 4 * len(keys):
        size *= 2
    slots = np.full(size, -1, np.int32)
    for word in range(len(keys)):
        slots[_find_slot(slots, keys, keys[word])] = word
    return slots


@njit(cache=True)
def _find_slot(slots: np.ndarray, keys: np.ndarray, key: int) -> int:
    slot = (key >> 20) & (len(slots) - 1)
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@njit(cache=True)
def _pair_key(first: int, second: int) -> int:
    return int(((np.int64(first + 1) << 32) + second + 1) * KEY_MULTIPLIER)


@njit(cache=True)
def _count_pairs(
    phones: np.ndarray, positions: np.ndarray, lengths: np.ndarray, weights: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`Bigrams.keys`, `counts` and `totals`."""
    counts, totals = {_pair_key(WORD_EDGE, WORD_EDGE): 0.0}, np.zeros(size)
    for i in range(len(positions)):
        previous = WORD_EDGE
        for j in range(lengths[i] + 1):
            phone = phones[positions[i] + j] if j < lengths[i] else WORD_EDGE
            key = _pair_key(previous, phone)
            counts[key] = counts.get(key, 0.0) + weights[i]
            totals[previous] += weights[i]
            previous = phone
    return np.array(list(counts.keys())), np.append(np.array(list(counts.values())), 0.0), totals


def fit_bigrams(corpus: PackedPhones, tokens: Tokens, weights: np.ndarray) -> Bigrams:
    frequencies = np.append(np.bincount(corpus.phones), [0.0, len(corpus.phones) / PRIOR_WORD_LENGTH])
    # Unused ids stay out of the normaliser, so gaps in the numbering change nothing.
    unigram = (frequencies + 1) / (frequencies.sum() + np.count_nonzero(frequencies) + 2)
    keys, counts, totals = _count_pairs(
        corpus.phones, tokens.positions(corpus), tokens.length, weights, len(unigram)
    )
    return Bigrams(hash_table(keys), keys, counts, totals, unigram)


@njit(cache=True)
def _next_probability(bigrams: Bigrams, first: int, second: int) -> float:
    count = bigrams.counts[bigrams.slots[_find_slot(bigrams.slots, bigrams.keys, _pair_key(first, second))]]
    return (count + BIGRAM_SMOOTHING * bigrams.prior[second]) / (bigrams.totals[first] + BIGRAM_SMOOTHING)


@njit(cache=True)
def read_spans(
    phones: np.ndarray, longest: int, slots: np.ndarray, keys: np.ndarray, bigrams: Bigrams
) -> tuple[np.ndarray, np.ndarray]:
    """Each span's word index (-1 if unknown) and bigram probability (0 if it overruns the utterance).

    Both have shape (phones, longest). Entry [s, j] is the span of j + 1 phones that starts at s.
    """
    words = np.full((len(phones), longest), -1, np.int32)
    spelled = np.zeros((len(phones), longest))
    known = np.minimum(phones, len(bigrams.prior) - 2)
    follows, ends = np.empty(len(phones)), np.empty(len(phones))
    for t in range(len(phones)):
        follows[t] = _next_probability(bigrams, known[t - 1], known[t])
        ends[t] = _next_probability(bigrams, known[t], WORD_EDGE)
    for s in range(len(phones)):
        key, prefix = 0, _next_probability(bigrams, WORD_EDGE, known[s])
        for j in range(min(longest, len(phones) - s)):
            key = extend_key(key, phones[s + j])
            if j > 0:
                prefix *= follows[s + j]
            words[s, j] = slots[_find_slot(slots, keys, key)]
            spelled[s, j] = prefix * ends[s + j]
    return words, spelled
