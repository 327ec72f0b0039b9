"""Words as strings of phones: their hash keys, and the phone bigram model that spells new ones."""

import numpy as np
from numba import njit

from phonvis.em.segmental.tokens import PackedPhones, Tokens

# 2^64 over the golden ratio, as a signed integer: multiplying by it spreads keys over all 64 bits.
KEY_MULTIPLIER = -7046029254386353131
# The prior for bigrams: this many draws from the phone frequencies, with a word end every few phones.
BIGRAM_SMOOTHING = 20.0
PRIOR_WORD_LENGTH = 3.0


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
def _add_bigrams(
    counts: np.ndarray, phones: np.ndarray, positions: np.ndarray, lengths: np.ndarray, weights: np.ndarray
) -> None:
    for i in range(len(positions)):
        previous = -1
        for t in range(positions[i], positions[i] + lengths[i]):
            counts[previous, phones[t]] += weights[i]
            previous = phones[t]
        counts[previous, -1] += weights[i]


def fit_bigrams(corpus: PackedPhones, tokens: Tokens, weights: np.ndarray) -> np.ndarray:
    """P(next phone | phone) within words, shape (V + 2, V + 2) for phone ids below V.

    Index -2 stands for any larger id, and index -1 for the edge of the word.
    """
    frequencies = np.append(np.bincount(corpus.phones), [0.0, len(corpus.phones) / PRIOR_WORD_LENGTH])
    # Unused ids stay out of the normaliser, so gaps in the numbering change nothing.
    unigram = (frequencies + 1) / (frequencies.sum() + np.count_nonzero(frequencies) + 2)
    counts = np.zeros((len(unigram), len(unigram)))
    _add_bigrams(counts, corpus.phones, tokens.positions(corpus), tokens.length, weights)
    return (counts + BIGRAM_SMOOTHING * unigram) / (counts.sum(axis=1, keepdims=True) + BIGRAM_SMOOTHING)


@njit(cache=True)
def read_spans(
    phones: np.ndarray, longest: int, slots: np.ndarray, keys: np.ndarray, bigrams: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each span's word index (-1 if unknown) and bigram probability (0 if it overruns the utterance).

    Both have shape (phones, longest). Entry [s, j] is the span of j + 1 phones that starts at s.
    """
    words = np.full((len(phones), longest), -1, np.int32)
    spelled = np.zeros((len(phones), longest))
    for s in range(len(phones)):
        key, previous, prefix = 0, -1, 1.0
        for j in range(min(longest, len(phones) - s)):
            phone = min(phones[s + j], len(bigrams) - 2)
            key = extend_key(key, phones[s + j])
            prefix *= bigrams[previous, phone]
            words[s, j] = slots[_find_slot(slots, keys, key)]
            spelled[s, j] = prefix * bigrams[phone, -1]
            previous = phone
    return words, spelled
