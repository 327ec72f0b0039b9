"""P(word | class) and P(word | concept), from soft counts that leave the current utterance out.

A *context* x is a class, a concept, or the pool that all classes share. With count n and total N,

    P(w | x) = damping(w) kept(n_xw) / (N_x + a) + (1 - sum_v kept(n_xv) / (N_x + a)) P(w | parent of x)
    kept(n) = n^2 / (n + discount)
    damping(w) = exp(-length_penalty * length(w)^2)

Concepts back off to HEAD, classes to the pool, and the pool to phone bigrams. A parent counts each word
at most once per child, so it learns what a new word looks like and not which words are frequent.
Damping stops frequent word pairs from becoming words. The bigrams are not damped, so rare words stay whole.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from phonvis.em.segmental.grammar import HEAD, N_CLASSES
from phonvis.em.segmental.spelling import fit_bigrams, hash_table, number_words, read_spans
from phonvis.em.segmental.tokens import PackedPhones, Tokens

POOL = N_CLASSES
# Concept c is context CONCEPTS + c. NULL's id is free, so it stands for the heads of all concepts together.
CONCEPTS = POOL + 1
ANY_CONCEPT = 0
# The `a` above. It matters only where a context has almost no counts.
CONCENTRATION = 1.0


class Spans(NamedTuple):
    """What the lexicon says of one utterance. Index [s, j] is the span of j + 1 phones that starts at s."""

    words: np.ndarray  # (phones, longest): the word's index, or -1
    by_class: np.ndarray  # (phones, longest, classes): P(word | class)
    by_concept: np.ndarray  # (phones, longest, concepts): P(word | concept)
    concept_totals: np.ndarray  # (concepts,): each concept's heads in other utterances


class Table(NamedTuple):
    """Counts by cell, a cell being one word in one context."""

    rows: np.ndarray  # (words + 1,): word w has cells rows[w] to rows[w + 1], in order of context
    contexts: np.ndarray  # (cells,)
    counts: np.ndarray  # (cells,): n
    totals: np.ndarray  # (contexts,): N
    kept: np.ndarray  # (contexts,): the sum of kept(n)
    discount: float


class Lexicon:
    """The M step for emissions. Reading edits the counts and restores them, so it is not thread-safe."""

    def __init__(self, corpus: PackedPhones, tokens: Tokens, discount: float, damping: np.ndarray) -> None:
        """`damping[j]` is for words of j + 1 phones, and no word is longer than it allows for."""
        self._damping = damping
        self._keys, words = number_words(corpus, tokens)
        self._slots = hash_table(self._keys)
        self._bigrams = fit_bigrams(corpus, tokens, _once_each(words, tokens.weight))
        self._group_of, groups = corpus.group_duplicates()

        # The last context stays empty, for concepts with an id above any that was seen.
        n_contexts = CONCEPTS + int(tokens.concept.max(initial=0)) + 2
        sources, contexts, weights = _credit_contexts(tokens, words, n_contexts)
        codes, cells = np.unique(words[sources] * n_contexts + contexts, return_inverse=True)
        contexts, counts = codes % n_contexts, _sum_by(cells, weights, len(codes))
        self._table = Table(
            rows=np.searchsorted(codes, np.arange(len(self._keys) + 1) * n_contexts),
            contexts=contexts,
            counts=counts,
            totals=_sum_by(contexts, counts, n_contexts),
            kept=_sum_by(contexts, _keep(counts, discount), n_contexts),
            discount=float(discount),
        )
        # Row g is what the g-th distinct utterance added. The last row stays empty, for new utterances.
        shape = (len(self._group_of) + 1, len(codes))
        self._own = sparse.csr_array((weights, (groups[tokens.utterance[sources]], cells)), shape=shape)

    def read(self, phones: np.ndarray, concepts: np.ndarray) -> Spans:
        """The probabilities of every span of `phones` (int32)."""
        words, spelled = read_spans(phones, len(self._damping), self._slots, self._keys, self._bigrams)
        contexts = self._contexts_of(concepts)
        with self._without(phones) as table:
            by_class, by_concept = _probabilities(table, words, spelled, self._damping, contexts)
            return Spans(words, by_class, by_concept, table.totals[contexts])

    def sum_by_concept(
        self, phones: np.ndarray, spans: Spans, weights: np.ndarray, concepts: np.ndarray
    ) -> np.ndarray:
        """`sum(weights * P(span | c))` for each of many concepts, with no (spans, concepts) array."""
        contexts = self._contexts_of(concepts)
        used = (weights > 0) & (spans.words >= 0)
        with self._without(phones) as table:
            direct = _sum_rows(table, spans.words[used], (weights * self._damping)[used])[contexts]
            sizes = table.totals[contexts] + CONCENTRATION
            backoff = 1 - table.kept[contexts] / sizes
        return direct / sizes + backoff * (weights * spans.by_class[:, :, HEAD]).sum()

    def _contexts_of(self, concepts: np.ndarray) -> np.ndarray:
        return np.minimum(CONCEPTS + concepts, len(self._table.totals) - 1)

    @contextmanager
    def _without(self, phones: np.ndarray) -> Iterator[Table]:
        """The table less the counts of every fitted utterance with exactly these phones."""
        table = self._table
        group = self._group_of.get(phones.tobytes(), len(self._group_of))
        own = slice(self._own.indptr[group], self._own.indptr[group + 1])
        cells = self._own.indices[own]
        contexts = table.contexts[cells]
        # Adding the counts back would leave rounding errors, so that one utterance could affect the next.
        saved = table.counts[cells], table.totals[contexts], table.kept[contexts]
        try:
            _subtract(table, cells, self._own.data[own])
            yield table
        finally:
            table.counts[cells], table.totals[contexts], table.kept[contexts] = saved


def _credit_contexts(tokens: Tokens, words: np.ndarray, n_contexts: int) -> tuple[np.ndarray, ...]:
    """Returns (token index, context, weight) for each count that a token adds along its back-off chain."""
    everyone = np.arange(len(words))
    heads = np.flatnonzero(tokens.concept)
    concepts = CONCEPTS + tokens.concept[heads]
    to_class = tokens.weight.astype(np.float64)
    to_class[heads] = _once_each(words[heads] * n_contexts + concepts, to_class[heads])
    to_pool = _once_each(words * N_CLASSES + tokens.word_class, to_class)
    levels = [
        (heads, concepts, tokens.weight[heads]),
        (heads, np.full(len(heads), CONCEPTS + ANY_CONCEPT), tokens.weight[heads]),
        (everyone, tokens.word_class, to_class),
        (everyone, np.full(len(words), POOL), to_pool),
    ]
    return tuple(np.concatenate(column) for column in zip(*levels, strict=True))


def _sum_by(indices: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(indices, weights, size).astype(np.float64)  # bincount gives ints for no input


def _once_each(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Scale `weights` down so that no label's sum is above 1."""
    distinct, indices = np.unique(labels, return_inverse=True)
    return weights / np.maximum(_sum_by(indices, weights, len(distinct)), 1.0)[indices]


@njit(cache=True)
def _keep(count: Any, discount: float) -> Any:
    """Close to `count - discount` for large counts, but never 0: a faint guess can still grow."""
    return count * count / (count + discount)


@njit(cache=True)
def _subtract(table: Table, cells: np.ndarray, amounts: np.ndarray) -> None:
    _, contexts, counts, totals, kept, discount = table
    for i, cell in enumerate(cells):
        rest = counts[cell] - amounts[i]
        kept[contexts[cell]] += _keep(rest, discount) - _keep(counts[cell], discount)
        totals[contexts[cell]] -= amounts[i]
        counts[cell] = rest


@njit(cache=True)
def _sum_rows(table: Table, words: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted sum of kept(n) over `words`, for every context."""
    sums = np.zeros(len(table.totals))
    for i, word in enumerate(words):
        for cell in range(table.rows[word], table.rows[word + 1]):
            sums[table.contexts[cell]] += weights[i] * _keep(table.counts[cell], table.discount)
    return sums


@njit(cache=True)
def _probabilities(
    table: Table, words: np.ndarray, spelled: np.ndarray, damping: np.ndarray, concept_contexts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`Spans.by_class` and `Spans.by_concept`, by the equation at the top of this file."""
    rows, contexts, counts, totals, kept, discount = table
    n_phones, longest = words.shape
    by_class = np.zeros((n_phones, longest, N_CLASSES))
    by_concept = np.zeros((n_phones, longest, len(concept_contexts)))

    # Columns: the classes, the pool, then this utterance's concepts.
    wanted = np.empty(CONCEPTS + len(concept_contexts), np.int64)
    scale, backoff, direct = np.empty(len(wanted)), np.empty(len(wanted)), np.empty(len(wanted))
    for i in range(len(wanted)):
        wanted[i] = i if i < CONCEPTS else concept_contexts[i - CONCEPTS]
        scale[i] = 1 / (totals[wanted[i]] + CONCENTRATION)
        backoff[i] = 1 - kept[wanted[i]] * scale[i]

    for s in range(n_phones):
        for j in range(longest):
            direct[:] = 0.0
            if words[s, j] >= 0:
                first, end = rows[words[s, j]], rows[words[s, j] + 1]
                for i in range(len(wanted)):
                    cell = _search(contexts, first, end, wanted[i])
                    if cell < end and contexts[cell] == wanted[i]:
                        direct[i] = damping[j] * _keep(counts[cell], discount) * scale[i]
            pooled = direct[POOL] + backoff[POOL] * spelled[s, j]
            for k in range(N_CLASSES):
                by_class[s, j, k] = direct[k] + backoff[k] * pooled
            for i in range(CONCEPTS, len(wanted)):
                by_concept[s, j, i - CONCEPTS] = direct[i] + backoff[i] * by_class[s, j, HEAD]
    return by_class, by_concept


@njit(cache=True)
def _search(values: np.ndarray, low: int, high: int, target: int) -> int:
    """The first index from `low` whose value is at least `target`, or `high`."""
    while low < high:
        middle = (low + high) // 2
        if values[middle] < target:
            low = middle + 1
        else:
            high = middle
    return low
