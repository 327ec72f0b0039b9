"""From a posterior over words to labels, word boundaries and heads."""

import numpy as np
from numba import njit

from phonvis.data.alignment import Alignment
from phonvis.em.segmental.grammar import HEAD, MODIFIER, N_CLASSES, NULL_HEAD, OPENER
from phonvis.em.segmental.lattice import TINY, Posterior


def decode(posterior: Posterior, mirrored: bool) -> Alignment:
    """`mirrored` says that the posterior is of the reversed utterance, and the result is turned back."""
    in_phrase, in_head = _phone_probabilities(posterior)
    lengths = _best_lengths(posterior.words.sum(axis=2))
    if mirrored:
        in_phrase, in_head, lengths = in_phrase[::-1], in_head[::-1], lengths[::-1]
    probabilities = np.column_stack([np.maximum(1 - in_phrase.sum(axis=1), 0), in_phrase])

    ends = np.cumsum(lengths)
    columns = np.add.reduceat(probabilities, ends - lengths).argmax(axis=1)
    in_head = np.column_stack([np.zeros(len(in_head)), in_head])
    headness = np.add.reduceat(in_head, ends - lengths)[np.arange(len(lengths)), columns] / lengths
    naming = np.repeat(_choose_heads(columns, headness), lengths)
    return Alignment(probabilities, np.repeat(columns, lengths), ends.tolist(), naming, probabilities)


def _choose_heads(columns: np.ndarray, headness: np.ndarray) -> np.ndarray:
    """In each run of words with one concept: the likeliest head, and any other that is likelier than not."""
    opens_run = np.diff(columns, prepend=-1) != 0
    best = np.maximum.reduceat(headness, np.flatnonzero(opens_run))[np.cumsum(opens_run) - 1]
    return (columns > 0) & ((headness == best) | (headness > 0.5))


@njit(cache=True)
def _phone_probabilities(posterior: Posterior) -> tuple[np.ndarray, np.ndarray]:
    """P(the phone is in concept c's phrase) and P(it is in c's head), each of shape (phones, concepts).

    An opener or modifier takes the label of the next head. The posterior is itself a Markov chain, so that
    label's distribution follows from right to left.
    """
    words, heads, links, _ = posterior
    n_phones, longest, n_concepts = heads.shape
    in_phrase, in_head = np.zeros((n_phones, n_concepts)), np.zeros((n_phones, n_concepts))
    # ahead[t, a, c] = P(the next head is c | a word of class a ends at t)
    ahead = np.zeros((n_phones + 1, N_CLASSES, n_concepts))
    for s in range(n_phones - 1, -1, -1):
        p_head, p_modifier = TINY, TINY
        for j in range(longest):
            p_head += words[s, j, HEAD]
            p_modifier += words[s, j, MODIFIER]
        for c in range(n_concepts):
            as_head, as_modifier, as_opener = 0.0, 0.0, 0.0
            # Longest first: phone s + j lies in every span from s that is at least j + 1 long.
            for j in range(min(longest, n_phones - s) - 1, -1, -1):
                as_head += heads[s, j, c]
                as_modifier += words[s, j, MODIFIER] * ahead[s + j + 1, MODIFIER, c]
                as_opener += words[s, j, OPENER] * ahead[s + j + 1, OPENER, c]
                in_head[s + j, c] += as_head
                in_phrase[s + j, c] += as_head + as_modifier + as_opener
            for a in (OPENER, MODIFIER):
                to_head, to_modifier = links[s, a, HEAD], links[s, a, MODIFIER]
                to_concept = to_head * (as_head / p_head) + to_modifier * (as_modifier / p_modifier)
                ahead[s, a, c] = to_concept / (to_head + to_modifier + links[s, a, NULL_HEAD] + TINY)
    return in_phrase, in_head


@njit(cache=True)
def _best_lengths(is_word: np.ndarray) -> np.ndarray:
    """Word lengths of the segmentation that expects the most phones in correct words.

    `is_word` has shape (phones, longest).
    """
    n_phones, longest = is_word.shape
    best, first_length = np.zeros(n_phones + 1), np.ones(n_phones, np.int64)
    for s in range(n_phones - 1, -1, -1):
        for length in range(1, min(longest, n_phones - s) + 1):
            value = length * is_word[s, length - 1] + best[s + length]
            if value > best[s]:
                best[s], first_length[s] = value, length
    lengths = np.empty(n_phones, np.int64)
    s = n_words = 0
    while s < n_phones:
        lengths[n_words] = first_length[s]
        s += first_length[s]
        n_words += 1
    return lengths[:n_words]
