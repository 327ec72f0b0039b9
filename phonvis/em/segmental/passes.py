"""The three passes over a corpus: the E step, aligning, and scoring concepts. Each runs on all threads.

These kernels take in the functions that they call, and numba's cache of them looks at this file alone. So
whoever changes such a function must change this file too.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from phonvis.data.alignment import Alignment
from phonvis.em.packed import Packed
from phonvis.em.segmental.counts import ANY_CONCEPT, Sums, leave_out, put_back
from phonvis.em.segmental.decoding import Decoded, decode
from phonvis.em.segmental.grammar import EDGE, HEAD, N_CLASSES
from phonvis.em.segmental.lattice import TINY, Posterior, infer
from phonvis.em.segmental.lexicon import Lexicon, Spans, read, sum_by_concept
from phonvis.em.segmental.settings import Settings
from phonvis.em.segmental.spelling import count_copies
from phonvis.em.segmental.tokens import Tokens
from phonvis.em.threads import in_blocks

# Less likely words are not counted. Higher values lose the long words in the first step.
MIN_PROBABILITY = 0.01
MOST_TOKENS_FROM_A_PHONE = int(1 / MIN_PROBABILITY) + 1


class Parameters(NamedTuple):
    lexicon: Lexicon
    length_prior: np.ndarray
    transitions: np.ndarray
    settings: Settings


class Utterances(NamedTuple):
    phones: Packed
    concepts: Packed
    groups: np.ndarray  # Each one's number in the lexicon's table, or ABSENT if it was not fitted.


def expect(model: Parameters, rows: Utterances) -> tuple[Tokens, np.ndarray, float]:
    """The E step: tokens, transition counts and the objective. Copies of an utterance share one vote."""
    votes, lengths = 1 / count_copies(rows.phones), rows.phones.lengths

    def of_block(first: int, end: int) -> tuple[Tokens, np.ndarray, float]:
        sums, links = model.lexicon.table.sums.copy(), np.zeros((EDGE + 1, EDGE + 1))
        # The kernel stops when this may be too short for the next utterance.
        room = Tokens.blank(lengths[first:end].sum() + MOST_TOKENS_FROM_A_PHONE * lengths[first:end].max())
        parts, log_weight = [], 0.0
        while first < end:
            first, count, of_part = _expect(model, sums, rows, first, end, votes, room, links)
            parts.append(Tokens.join([room.select(slice(count))]))
            log_weight += of_part
        return Tokens.join(parts), links, log_weight

    tokens, links, log_weights = zip(*in_blocks(of_block, len(votes)), strict=True)
    return Tokens.join(tokens), np.sum(links, axis=0), float(sum(log_weights) / (votes * lengths).sum())


def align(model: Parameters, rows: Utterances, mirrored: bool) -> list[Alignment]:
    decoded = Decoded.blank(rows.phones, rows.concepts)
    _run(_align, model, rows, decoded)
    return [decoded.alignment(utterance, mirrored) for utterance in range(len(rows.groups))]


def ratios(model: Parameters, phones: Packed, groups: np.ndarray, concepts: np.ndarray) -> np.ndarray:
    """utterances × concepts: the mean of P(word | c) / P(word | any concept) over the utterance's heads.

    The heads are found without knowing the concepts. One more with a ratio of 0 keeps the mean defined.
    """
    any_concept = Packed(np.full(len(groups), ANY_CONCEPT, np.int32), np.arange(len(groups) + 1))
    found = np.empty((len(groups), len(concepts)))
    _run(_ratios, model, Utterances(phones, any_concept, groups), concepts.astype(np.int32), found)
    return found


def _run(kernel: Callable[..., None], model: Parameters, rows: Utterances, *more: Any) -> None:
    sums = model.lexicon.table.sums
    in_blocks(lambda first, end: kernel(model, sums.copy(), rows, first, end, *more), len(rows.groups))


@register_jitable
def _infer(model: Parameters, sums: Sums, rows: Utterances, u: int) -> tuple[Spans, Posterior]:
    """It leaves the utterance out of `sums`, and the caller puts it back."""
    phones, concepts, groups = rows
    leave_out(model.lexicon.table, groups[u], sums)
    spans = read(
        model.lexicon,
        sums,
        phones.values[phones.offsets[u] : phones.offsets[u + 1]],
        concepts.values[concepts.offsets[u] : concepts.offsets[u + 1]],
    )
    return spans, infer(spans, model.length_prior, model.transitions, model.settings)


@njit(cache=True, nogil=True, error_model="numpy")
def _expect(
    model: Parameters,
    sums: Sums,
    rows: Utterances,
    first: int,
    end: int,
    votes: np.ndarray,
    tokens: Tokens,
    links: np.ndarray,
) -> tuple[int, int, float]:
    """Fill in `tokens` and add to `links`. Return the next row, the tokens' count and the log weight."""
    count, log_weight, offsets = 0, 0.0, rows.phones.offsets
    for u in range(first, end):
        if count + MOST_TOKENS_FROM_A_PHONE * (offsets[u + 1] - offsets[u]) > len(tokens.weight):
            return u, count, log_weight
        _, posterior = _infer(model, sums, rows, u)
        put_back(model.lexicon.table, rows.groups[u], sums)
        count = _add_tokens(tokens, count, posterior, u, rows.concepts, votes[u])
        log_weight += votes[u] * posterior.log_weight
        for s in range(len(posterior.links)):
            for a in range(EDGE + 1):
                for b in range(EDGE + 1):
                    links[a, b] += votes[u] * posterior.links[s, a, b]
    return end, count, log_weight


@register_jitable
def _add_tokens(
    tokens: Tokens, count: int, posterior: Posterior, u: int, concepts: Packed, vote: float
) -> int:
    """Put the utterance's likely words after the first `count` tokens, and return the new count."""
    words, heads = posterior.words, posterior.heads
    for s in range(words.shape[0]):
        for j in range(words.shape[1]):
            for k in range(N_CLASSES):
                if words[s, j, k] <= MIN_PROBABILITY:
                    continue
                for c in range(heads.shape[2] if k == HEAD else 1):
                    probability = heads[s, j, c] if k == HEAD else words[s, j, k]
                    if probability > MIN_PROBABILITY:
                        tokens.utterance[count], tokens.start[count], tokens.length[count] = u, s, j + 1
                        tokens.word_class[count], tokens.weight[count] = k, probability * vote
                        tokens.concept[count] = concepts.values[concepts.offsets[u] + c] if k == HEAD else 0
                        count += 1
    return count


@njit(cache=True, nogil=True, error_model="numpy")
def _align(model: Parameters, sums: Sums, rows: Utterances, first: int, end: int, decoded: Decoded) -> None:
    for u in range(first, end):
        _, posterior = _infer(model, sums, rows, u)
        put_back(model.lexicon.table, rows.groups[u], sums)
        decode(posterior, decoded, u)


@njit(cache=True, nogil=True, error_model="numpy")
def _ratios(
    model: Parameters,
    sums: Sums,
    rows: Utterances,
    first: int,
    end: int,
    concepts: np.ndarray,
    found: np.ndarray,
) -> None:
    for u in range(first, end):
        spans, posterior = _infer(model, sums, rows, u)
        weights, heads = np.zeros(spans.words.shape), 1.0
        for s in range(len(spans.words)):
            for j in range(model.settings.longest):
                is_head = posterior.heads[s, j, 0]
                heads += is_head
                if is_head > MIN_PROBABILITY:
                    weights[s, j] = is_head / (spans.by_concept[s, j, 0] + TINY)
        sum_by_concept(model.lexicon, sums, spans, weights, concepts, found[u])
        put_back(model.lexicon.table, rows.groups[u], sums)
        for c in range(len(concepts)):
            found[u, c] /= heads
