"""Soft counts of words in contexts, from which one utterance's own can be taken out for a while.

A *context* is a class, a concept, or the pool that all classes share. Concepts back off to HEAD, and classes
to the pool. A parent counts each word at most once per child, so it learns what a new word looks like and not
which words are frequent.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from phonvis.em.numbering import ABSENT, number
from phonvis.em.packed import offsets_of
from phonvis.em.segmental.grammar import N_CLASSES
from phonvis.em.segmental.spelling import sum_by
from phonvis.em.segmental.tokens import Tokens

POOL = N_CLASSES
# Concept c is context CONCEPTS + c. NULL's id is free, so it stands for the heads of all concepts together.
CONCEPTS = POOL + 1
ANY_CONCEPT = 0


class Sums(NamedTuple):
    """What changes when an utterance is left out. A cell is one word in one context."""

    counts: np.ndarray  # (cells,): n
    totals: np.ndarray  # (contexts,): N
    kept: np.ndarray  # (contexts,): the sum of kept(n)

    def copy(self) -> "Sums":
        return Sums(*(array.copy() for array in self))


class Own(NamedTuple):
    """What each distinct utterance added. A *kind* of token is a word, with its class and its concept."""

    offsets: np.ndarray  # (utterances + 1,): utterance g has the tokens from offsets[g] to offsets[g + 1]
    kinds: np.ndarray  # (tokens,)
    weights: np.ndarray  # (tokens,)
    cells: (
        np.ndarray
    )  # (kinds, 4): its class, the pool, its concept and ANY_CONCEPT, or ABSENT if it has none
    shares: np.ndarray  # (kinds, 4): how much of a token's weight each of those cells counts


class Table(NamedTuple):
    rows: np.ndarray  # (words + 1,): word w has cells rows[w] to rows[w + 1], in order of context
    contexts: np.ndarray  # (cells,)
    sums: Sums
    own: Own
    discount: float


def count(tokens: Tokens, words: np.ndarray, groups: np.ndarray, discount: float) -> Table:
    """`words` has each token's word, and `groups` each utterance's number, which its copies share."""
    # The last context stays empty, for concepts with an id above any that was seen.
    n_contexts = CONCEPTS + int(tokens.concept.max(initial=0)) + 2
    numbering, kinds = number((words * n_contexts + tokens.concept) * N_CLASSES + tokens.word_class)
    examples, words = tokens.select(numbering.firsts), words[numbering.firsts]
    weights = sum_by(kinds, tokens.weight, len(words))

    is_head = examples.concept > 0
    whole = np.ones(len(words))
    to_class = np.where(is_head, 1 / np.maximum(weights, 1), 1)
    to_pool = to_class * _once_each(words * N_CLASSES + examples.word_class, weights * to_class)
    shares = np.column_stack([to_class, to_pool, whole, whole])
    contexts = [examples.word_class, POOL, CONCEPTS + examples.concept, CONCEPTS + ANY_CONCEPT]
    codes = np.column_stack([words * n_contexts + context for context in contexts])
    counted = np.column_stack([whole, whole, is_head, is_head]) > 0
    cells = np.full(codes.shape, ABSENT, np.int32)
    codes, cells[counted] = np.unique(codes[counted], return_inverse=True)

    counts = sum_by(cells[counted], (weights[:, None] * shares)[counted], len(codes))
    of_cells = codes % n_contexts
    sums = Sums(counts, *(sum_by(of_cells, n, n_contexts) for n in (counts, keep(counts, discount))))
    owners = groups[tokens.utterance]
    order = np.argsort(owners, kind="stable")
    offsets = offsets_of(np.bincount(owners, minlength=groups.max(initial=-1) + 1))
    own = Own(offsets, kinds[order], tokens.weight[order], cells, shares)
    return Table(offsets_of(np.bincount(codes // n_contexts)), of_cells, sums, own, float(discount))


def _once_each(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The factors that scale `weights` down, so that no label's sum is above 1."""
    distinct, indices = number(labels)
    return 1 / np.maximum(sum_by(indices, weights, len(distinct.keys)), 1.0)[indices]


@register_jitable
def keep(count: Any, discount: float) -> Any:
    """Close to `count - discount` for large counts, but never 0: a faint guess can still grow."""
    return count * count / (count + discount)


@register_jitable
def leave_out(table: Table, group: int, sums: Sums) -> None:
    """Take that utterance's counts from `sums`, a copy of the table's. An ABSENT one has none."""
    own, contexts, discount = table.own, table.contexts, table.discount
    counts, totals, kept = sums
    if group == ABSENT:
        return
    for token in range(own.offsets[group], own.offsets[group + 1]):
        kind = own.kinds[token]
        for level in range(own.cells.shape[1]):
            cell = own.cells[kind, level]
            if cell != ABSENT:
                amount = own.weights[token] * own.shares[kind, level]
                kept[contexts[cell]] += keep(counts[cell] - amount, discount) - keep(counts[cell], discount)
                totals[contexts[cell]] -= amount
                counts[cell] -= amount


@register_jitable
def put_back(table: Table, group: int, sums: Sums) -> None:
    """Undo `leave_out`. Adding would leave rounding errors, so that one utterance could affect the next."""
    own, contexts, whole = table.own, table.contexts, table.sums
    if group == ABSENT:
        return
    for token in range(own.offsets[group], own.offsets[group + 1]):
        for level in range(own.cells.shape[1]):
            cell = own.cells[own.kinds[token], level]
            if cell != ABSENT:
                sums.counts[cell] = whole.counts[cell]
                sums.totals[contexts[cell]] = whole.totals[contexts[cell]]
                sums.kept[contexts[cell]] = whole.kept[contexts[cell]]
