"""P(word | class) and P(word | concept), from soft counts that leave the current utterance out.

With n a word's count in the context x (see `counts.py`), and N that of all words there,

    P(w | x) = damping(w) kept(n_xw) / (N_x + a) + (1 - sum_v kept(n_xv) / (N_x + a)) P(w | parent of x)
    kept(n) = n^2 / (n + discount)
    damping(w) = exp(-length_penalty * length(w)^2)

The pool's parent is the phone bigrams. Damping stops frequent word pairs from becoming words. The bigrams are
not damped, so rare words stay whole.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from phonvis.em.numbering import ABSENT, Numbering, number
from phonvis.em.packed import Packed
from phonvis.em.segmental.counts import CONCEPTS, POOL, Sums, Table, count, keep
from phonvis.em.segmental.grammar import HEAD, N_CLASSES
from phonvis.em.segmental.spelling import (
    Bigrams,
    fit_bigrams,
    number_words,
    read_spans,
    sum_by,
    utterance_keys,
)
from phonvis.em.segmental.tokens import Tokens

# The `a` above. It matters only where a context has almost no counts.
CONCENTRATION = 1.0


class Spans(NamedTuple):
    """What the lexicon says of one utterance. Index [s, j] is the span of j + 1 phones that starts at s."""

    words: np.ndarray  # (phones, longest): the word's number, or ABSENT
    by_class: np.ndarray  # (phones, longest, classes): P(word | class)
    by_concept: np.ndarray  # (phones, longest, concepts): P(word | concept)
    concept_totals: np.ndarray  # (concepts,): each concept's heads in other utterances


class Lexicon(NamedTuple):
    damping: np.ndarray  # Entry j is for words of j + 1 phones, and no word is longer than it allows for.
    vocabulary: Numbering
    bigrams: Bigrams
    table: Table


def fit_lexicon(
    corpus: Packed, tokens: Tokens, discount: float, damping: np.ndarray
) -> tuple[Lexicon, Numbering]:
    """The M step for emissions. It also returns the numbers by which the table knows each utterance."""
    vocabulary, words = number_words(corpus, tokens)
    at_most_once = np.minimum(sum_by(words, tokens.weight, len(vocabulary.keys)), 1)
    bigrams = fit_bigrams(corpus, tokens.select(vocabulary.firsts), at_most_once)
    utterances, groups = number(utterance_keys(corpus))
    return Lexicon(damping, vocabulary, bigrams, count(tokens, words, groups, discount)), utterances


@register_jitable
def read(lexicon: Lexicon, sums: Sums, phones: np.ndarray, concepts: np.ndarray) -> Spans:
    """The probabilities of every span of `phones`, by the equation at the top of this file."""
    damping, vocabulary, bigrams, (rows, contexts, _, _, discount) = lexicon
    counts, totals, kept = sums
    words, spelled = read_spans(phones, len(damping), vocabulary, bigrams)
    by_class = np.empty((len(phones), len(damping), N_CLASSES))
    by_concept = np.empty((len(phones), len(damping), len(concepts)))
    concept_totals = np.empty(len(concepts))

    # Columns: the classes, the pool, then this utterance's concepts.
    columns = CONCEPTS + len(concepts)
    scale, backoff, direct = np.empty(columns), np.empty(columns), np.empty(columns)
    for i in range(columns):
        context = i if i < CONCEPTS else _context_of(concepts[i - CONCEPTS], len(totals))
        scale[i] = 1 / (totals[context] + CONCENTRATION)
        backoff[i] = 1 - kept[context] * scale[i]
        if i >= CONCEPTS:
            concept_totals[i - CONCEPTS] = totals[context]

    for s in range(len(phones)):
        for j in range(len(damping)):
            for i in range(columns):
                direct[i] = 0.0
            if words[s, j] != ABSENT:
                first, end = rows[words[s, j]], rows[words[s, j] + 1]
                while first < end and contexts[first] < CONCEPTS:
                    direct[contexts[first]] = damping[j] * keep(counts[first], discount)
                    first += 1
                for c in range(len(concepts)):
                    context = _context_of(concepts[c], len(totals))
                    cell = _search(contexts, first, end, context)
                    if cell < end and contexts[cell] == context:
                        direct[CONCEPTS + c] = damping[j] * keep(counts[cell], discount)
            pooled = direct[POOL] * scale[POOL] + backoff[POOL] * spelled[s, j]
            for k in range(N_CLASSES):
                by_class[s, j, k] = direct[k] * scale[k] + backoff[k] * pooled
            for i in range(CONCEPTS, columns):
                by_concept[s, j, i - CONCEPTS] = direct[i] * scale[i] + backoff[i] * by_class[s, j, HEAD]
    return Spans(words, by_class, by_concept, concept_totals)


@register_jitable
def sum_by_concept(
    lexicon: Lexicon, sums: Sums, spans: Spans, weights: np.ndarray, concepts: np.ndarray, found: np.ndarray
) -> None:
    """Put `sum(weights * P(span | c))` in `found` for each of many concepts, with no array of both."""
    rows, contexts, _, _, discount = lexicon.table
    counts, totals, kept = sums
    direct, as_any_head = np.zeros(len(totals)), 0.0
    for s in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            as_any_head += weights[s, j] * spans.by_class[s, j, HEAD]
            word = spans.words[s, j]
            if weights[s, j] > 0 and word != ABSENT:
                for cell in range(rows[word], rows[word + 1]):
                    direct[contexts[cell]] += (
                        weights[s, j] * lexicon.damping[j] * keep(counts[cell], discount)
                    )
    for c in range(len(concepts)):
        context = _context_of(concepts[c], len(totals))
        size = totals[context] + CONCENTRATION
        found[c] = direct[context] / size + (1 - kept[context] / size) * as_any_head


@register_jitable
def _context_of(concept: int, n_contexts: int) -> int:
    return min(CONCEPTS + concept, n_contexts - 1)


@register_jitable
def _search(values: np.ndarray, low: int, high: int, target: int) -> int:
    """The first index from `low` whose value is at least `target`, or `high`."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < target:
            low = middle + 1
        else:
            high = middle
    return low
