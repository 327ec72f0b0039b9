"""What a word is likely to link to, judged only by the other words that share a piece with it.

A piece is a run of a few symbols, anywhere in the word, so prefixes and suffixes are treated alike. It has a
say in proportion to how well the words that contain it agree. Those that share a stem agree, and those that
share an ending do not. The same code serves both sides: a word's partners are the words of the other side.
"""

from collections.abc import Hashable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from phonvis.em.packed import offsets_of
from phonvis.em.threads import in_blocks

AGREEMENT_PER_SYMBOL = 0.025  # What a piece is credited with before any two of its words are compared.
LEAST_BASE_SHARE = 0.02
BASE_COUNT = 0.1


class Pieces(NamedTuple):
    """The distinct pieces of word w are ids[offsets[w]:offsets[w + 1]]."""

    offsets: np.ndarray
    ids: np.ndarray
    lengths: np.ndarray  # Of each piece.


class Pairs(NamedTuple):
    """The pairs of partner p are order[offsets[p]:offsets[p + 1]]."""

    offsets: np.ndarray
    order: np.ndarray
    words: np.ndarray  # Of each pair.
    partners: np.ndarray

    @classmethod
    def of(cls, words: np.ndarray, partners: np.ndarray, partner_count: int) -> "Pairs":
        offsets = offsets_of(np.bincount(partners, minlength=partner_count))
        return cls(offsets, np.argsort(partners, kind="stable"), words, partners)


def pieces_of(words: Sequence[Sequence[Hashable]], longest: int) -> Pieces:
    """An edge of the word counts as a symbol."""
    alphabet: dict[Hashable, int] = {}
    edge = [0]
    spelled = [edge + [alphabet.setdefault(s, len(alphabet) + 1) for s in word] + edge for word in words]
    symbols = np.fromiter(chain.from_iterable(spelled), np.int64)
    owners = np.repeat(np.arange(len(words)), [len(word) for word in spelled])
    lengths: list[int] = []
    ids, found = symbols, []
    for length in range(2, longest + 1):
        # A piece is one that is a symbol shorter, and then a symbol.
        ids = np.unique(ids[:-1] * (len(alphabet) + 1) + symbols[length - 1 :], return_inverse=True)[1]
        within = owners[: len(ids)] == owners[length - 1 :]
        found.append((owners[: len(ids)][within] << 32) + ids[within] + len(lengths))
        lengths += [length] * (ids.max(initial=-1) + 1)
    word_and_piece = np.sort(np.concatenate(found))
    word_and_piece = word_and_piece[np.diff(word_and_piece, prepend=-1) > 0]
    offsets = np.searchsorted(word_and_piece >> 32, np.arange(len(words) + 1))
    # Unsigned, since numba checks whether any other index is negative.
    return Pieces(offsets.astype(np.uint32), word_and_piece.astype(np.uint32), np.array(lengths, np.int64))


def by_relatives(pieces: Pieces, pairs: Pairs, counts: np.ndarray, fitted_partners: int) -> np.ndarray:
    """For each pair, P(partner | word) from the link `counts` of all the other words.

    It is the mean over the word's pieces of (votes(piece, partner) + base(partner)) / (votes(piece) + 1).
    Each word has at most one vote, which it divides among its partners, so a common form does not drown out
    its relatives. A piece's weight in the mean is agreement² · votes / (votes + 1).
    """
    word_count, partner_count = len(pieces.offsets) - 1, len(pairs.offsets) - 1
    votes = counts / (1 + np.bincount(pairs.words, counts, word_count))[pairs.words]
    base = np.bincount(pairs.partners, votes, partner_count) + BASE_COUNT
    base /= votes.sum() + BASE_COUNT * max(1, fitted_partners)
    weights, base_shares = _weights(pieces, pairs, votes, np.bincount(pairs.words, votes, word_count))
    mixed = np.empty(len(votes))
    in_blocks(lambda first, end: _mix(pieces, pairs, first, end, votes, weights, mixed), partner_count)
    return mixed + base_shares[pairs.words] * base[pairs.partners]


def _weights(
    pieces: Pieces, pairs: Pairs, votes: np.ndarray, word_votes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What one vote is worth through each piece of each word, and the share that is left to the base."""
    weights, base_shares = np.zeros(len(pieces.ids)), np.ones(len(word_votes))
    _weigh(pieces, *_agreeing(pieces, pairs, votes), word_votes, weights, base_shares)
    return weights, np.maximum(base_shares, LEAST_BASE_SHARE)


@njit(cache=True, nogil=True, error_model="numpy")
def _weigh(
    pieces: Pieces,
    agreeing: np.ndarray,
    own_agreeing: np.ndarray,
    word_votes: np.ndarray,
    weights: np.ndarray,
    base_shares: np.ndarray,
) -> None:
    offsets, ids, lengths = pieces
    totals, squares = np.zeros(len(lengths)), np.zeros(len(lengths))
    for word, own in enumerate(word_votes):
        for slot in range(offsets[word], offsets[word + 1]):
            totals[ids[slot]] += own
            squares[ids[slot]] += own**2

    for word, own in enumerate(word_votes):
        total_say = 0.0
        for slot in range(offsets[word], offsets[word + 1]):
            piece = ids[slot]
            others = max(totals[piece] - own, 0.0)
            compared = max(others**2 - (squares[piece] - own**2), 0.0)
            agreed = max(agreeing[piece] - 2 * own_agreeing[slot], 0.0)
            agreement = (agreed + AGREEMENT_PER_SYMBOL * lengths[piece]) / (compared + 1)
            weights[slot] = agreement**2 * others / (others + 1)
            total_say += weights[slot]
        for slot in range(offsets[word], offsets[word + 1]):
            others = max(totals[ids[slot]] - own, 0.0)
            if total_say > 0:
                weights[slot] /= total_say * (others + 1)
            base_shares[word] -= weights[slot] * others


@njit(cache=True, nogil=True)
def _agreeing(pieces: Pieces, pairs: Pairs, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Σ votes(a, partner) · votes(b, partner) over words a ≠ b of each piece, and each word's part as a."""
    offsets, ids, lengths = pieces
    agreeing, own_agreeing, cast = np.zeros(len(lengths)), np.zeros(len(ids)), np.zeros(len(lengths))
    room = np.empty(len(offsets), np.int64)
    for partner in range(len(pairs.offsets) - 1):
        voting = _cast(pieces, pairs, votes, partner, cast, room)
        for pair in voting:
            word, own = pairs.words[pair], votes[pair]
            for slot in range(offsets[word], offsets[word + 1]):
                product = own * (cast[ids[slot]] - own)
                agreeing[ids[slot]] += product
                own_agreeing[slot] += product
        _clear(pieces, pairs, voting, cast)
    return agreeing, own_agreeing


@njit(cache=True, nogil=True)
def _mix(
    pieces: Pieces,
    pairs: Pairs,
    first: int,
    end: int,
    votes: np.ndarray,
    weights: np.ndarray,
    mixed: np.ndarray,
) -> None:
    """Fill in `mixed` for the pairs of the partners from `first` to `end`."""
    offsets, ids, lengths = pieces
    cast, room = np.zeros(len(lengths)), np.empty(len(offsets), np.int64)
    for partner in range(first, end):
        voting = _cast(pieces, pairs, votes, partner, cast, room)
        for pair in pairs.order[pairs.offsets[partner] : pairs.offsets[partner + 1]]:
            word, own, total = pairs.words[pair], votes[pair], 0.0
            for slot in range(offsets[word], offsets[word + 1]):
                total += weights[slot] * (cast[ids[slot]] - own)
            mixed[pair] = max(total, 0.0)
        _clear(pieces, pairs, voting, cast)


@register_jitable
def _cast(
    pieces: Pieces, pairs: Pairs, votes: np.ndarray, partner: int, cast: np.ndarray, room: np.ndarray
) -> np.ndarray:
    """Add to `cast` each piece's votes for this partner. Return the pairs that have any, in `room`."""
    count = 0
    for pair in pairs.order[pairs.offsets[partner] : pairs.offsets[partner + 1]]:
        if votes[pair] > 0:
            room[count], word = pair, pairs.words[pair]
            count += 1
            for slot in range(pieces.offsets[word], pieces.offsets[word + 1]):
                cast[pieces.ids[slot]] += votes[pair]
    return room[:count]


@register_jitable
def _clear(pieces: Pieces, pairs: Pairs, voting: np.ndarray, cast: np.ndarray) -> None:
    for pair in voting:
        word = pairs.words[pair]
        for slot in range(pieces.offsets[word], pieces.offsets[word + 1]):
            cast[pieces.ids[slot]] = 0
