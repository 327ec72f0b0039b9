"""An n-gram model of phones with Kneser and Ney's smoothing, as a table of states."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phonvis.data.schema import END

DISCOUNT = 0.85  # Taken from each count, and given to what the shorter context expects.
MOST_CELLS = 4_000_000  # States times symbols. Past it, the rarest contexts are left out.


class LanguageModel(NamedTuple):
    """A state is a context: the last few symbols. State 0 is the empty one, and END parts utterances."""

    log_probabilities: np.ndarray  # states × symbols
    next_state: np.ndarray  # states × symbols


def text_of(transcripts: Sequence[np.ndarray]) -> np.ndarray:
    """The ids of all the transcripts, with END before, between and after them."""
    return np.concatenate([[END], *(np.append(ids, END) for ids in transcripts)]).astype(np.int64)


def fit(text: np.ndarray, symbols: int, order: int) -> LanguageModel:
    """Each symbol depends on at most `order` - 1 before it."""
    least_count = 1
    while True:
        contexts, shorter, firsts = _contexts(text, symbols, order, least_count)
        if len(shorter) * symbols <= MOST_CELLS or len(shorter) == 1:
            break
        least_count *= 2
    levels = [slice(start, end) for start, end in pairwise(firsts[1:])]

    # A symbol counts in its longest context. A shorter one counts the longer ones that have seen the symbol.
    counts = np.zeros((len(shorter), symbols), np.float32)
    np.add.at(counts, (contexts.max(0)[1:-1], text[1:]), 1)
    for level in reversed(levels):
        np.add.at(counts, shorter[level], counts[level] > 0)

    probabilities, next_state = np.empty_like(counts), np.zeros(counts.shape, np.int32)
    for length, level in enumerate([slice(0, 1), *levels]):
        backed_off = probabilities[shorter[level]] if length else 1 / symbols
        seen, totals = counts[level] > 0, counts[level].sum(1, keepdims=True)
        spare = DISCOUNT * seen.sum(1, keepdims=True) + (totals == 0)
        probabilities[level] = (counts[level] - DISCOUNT * seen + spare * backed_off) / np.maximum(totals, 1)
        next_state[level] = next_state[shorter[level]]
        if length + 1 < order:
            (places,) = np.nonzero(contexts[length + 1, 1:] >= 0)
            next_state[contexts[length, places], text[places]] = contexts[length + 1, places + 1]
    return LanguageModel(np.log(probabilities), next_state)


def _contexts(
    text: np.ndarray, symbols: int, order: int, least_count: int
) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """The state of each length before each place, or -1; each state's shorter one; each length's first."""
    contexts = np.full((order, len(text) + 1), -1)
    contexts[0], shorter, firsts = 0, np.zeros(1, np.int64), [0, 1]
    for length in range(1, order):
        (places,) = np.nonzero(contexts[length - 1] >= 0)
        places = places[places >= length]
        if length > 1:
            places = places[text[places - length + 1] != END]  # No context reaches into another utterance.
        keys = contexts[length - 1, places] * symbols + text[places - length]
        distinct, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
        kept = counts >= least_count
        contexts[length, places] = np.where(kept, firsts[-1] + kept.cumsum() - 1, -1)[which]
        shorter = np.append(shorter, distinct[kept] // symbols)
        firsts.append(len(shorter))
    return contexts, shorter, firsts
