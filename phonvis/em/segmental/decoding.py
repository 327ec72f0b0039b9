"""From a posterior over words to labels, word boundaries and heads."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from phonvis.data.alignment import Alignment
from phonvis.em.packed import Packed, offsets_of
from phonvis.em.segmental.grammar import HEAD, MODIFIER, N_CLASSES, NULL_HEAD, OPENER
from phonvis.em.segmental.lattice import TINY, Posterior

# Labels whose probabilities differ by less than this share are tied, and the first wins.
ROUNDING = 1e-9


class Decoded(NamedTuple):
    """The alignments of some utterances, in flat arrays for `decode` to fill in."""

    offsets: np.ndarray  # Where each utterance starts among the phones,
    cell_offsets: np.ndarray  # and among the probabilities.
    probabilities: np.ndarray
    labels: np.ndarray
    naming: np.ndarray
    lengths: np.ndarray  # Of the word that starts at each phone, or 0.

    @classmethod
    def blank(cls, corpus: Packed, concepts: Packed) -> "Decoded":
        cells = offsets_of(corpus.lengths * (1 + concepts.lengths))
        by_phone = (np.zeros(len(corpus.values), kind) for kind in (np.int64, bool, np.int64))
        return cls(corpus.offsets, cells, np.zeros(cells[-1]), *by_phone)

    def alignment(self, utterance: int, mirrored: bool) -> Alignment:
        """`mirrored` says that the reversed utterance was decoded, and the result is turned back."""
        phones, cells = (slice(at[utterance], at[utterance + 1]) for at in (self.offsets, self.cell_offsets))
        labels, naming, lengths = self.labels[phones], self.naming[phones], self.lengths[phones]
        probabilities = self.probabilities[cells].reshape(len(labels), -1)
        if mirrored:
            turned = (array[::-1].copy() for array in (probabilities, labels, naming, lengths))
            probabilities, labels, naming, lengths = turned
        return Alignment(probabilities, labels, lengths[lengths > 0].cumsum().tolist(), naming, probabilities)


@register_jitable
def decode(posterior: Posterior, decoded: Decoded, utterance: int) -> None:
    """A word takes the label that is likeliest over its phones."""
    n_phones, _, n_concepts = posterior.heads.shape
    in_phrase, in_head = _phone_probabilities(posterior)
    first, cell = decoded.offsets[utterance], decoded.cell_offsets[utterance]
    probabilities = decoded.probabilities[cell:]
    for t in range(n_phones):
        null = 1.0
        for c in range(n_concepts):
            probabilities[t * (1 + n_concepts) + 1 + c] = in_phrase[t, c]
            null -= in_phrase[t, c]
        probabilities[t * (1 + n_concepts)] = max(null, 0.0)

    labels, headness, lengths = decoded.labels[first:], np.zeros(n_phones), _best_lengths(posterior.words)
    start = 0
    while start < n_phones:
        end = start + lengths[start]
        label, most = 0, -1.0
        for column in range(1 + n_concepts):
            total = 0.0
            for t in range(start, end):
                total += probabilities[t * (1 + n_concepts) + column]
            if total > most * (1 + ROUNDING):
                label, most = column, total
        as_head = 0.0
        for t in range(start, end):
            as_head += in_head[t, label - 1] if label else 0.0
        for t in range(start, end):
            labels[t], headness[t] = label, as_head / lengths[start]
        decoded.lengths[first + start], start = lengths[start], end
    _choose_heads(labels, headness, decoded.naming[first:])


@register_jitable
def _choose_heads(labels: np.ndarray, headness: np.ndarray, naming: np.ndarray) -> None:
    """In each run of words with one concept: the likeliest head, and any other that is likelier than not."""
    start, best = 0, 0.0
    for end in range(1, len(headness) + 1):
        best = max(best, headness[end - 1])
        if end == len(headness) or labels[end] != labels[start]:
            for t in range(start, end):
                naming[t] = labels[t] > 0 and (headness[t] == best or headness[t] > 0.5)
            start, best = end, 0.0


@register_jitable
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


@register_jitable
def _best_lengths(words: np.ndarray) -> np.ndarray:
    """From each phone on, the first word's length in the cut that expects the most phones in right words."""
    n_phones, longest, _ = words.shape
    best, first_length = np.zeros(n_phones + 1), np.full(n_phones, 1)
    for s in range(n_phones - 1, -1, -1):
        for length in range(1, min(longest, n_phones - s) + 1):
            is_word = 0.0
            for k in range(N_CLASSES):
                is_word += words[s, length - 1, k]
            value = length * is_word + best[s + length]
            if value > best[s]:
                best[s], first_length[s] = value, length
    return first_length
