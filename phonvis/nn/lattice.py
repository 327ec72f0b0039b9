"""A lexicon of substrings, found with no supervision, and every way to cut an utterance into them."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from phonvis.data.schema import END, FIRST, PAD

# A substring's key is a polynomial in its ids, modulo 2⁶⁴. With a large odd base, keys all but never clash.
BASE = 0x2545F4914F6CDD1D
UNUSED = torch.iinfo(torch.int64).max
MIN_COUNT = 3
LENGTH_COST, SOFTNESS = 0.1, 3.0
ROUNDS = 3  # Of EM.
ENTROPY_FLOOR, COUNT_FLOOR = 0.01, 0.001  # They keep every logarithm finite.


class Lattice(nn.Module):
    """A unigram model of at most `size` substrings, each of at most `longest` phones.

    A cut of an utterance has a probability in proportion to the product of exp(score) over its pieces:

        score(s) = (log p(s) + log variety(s) − LENGTH_COST · |s|²) / SOFTNESS

    p is fitted by EM. Variety is the entropy of the phone before s or of the phone after, whichever is lower:
    it is high for a word, and low for a part of one. A softness above 1 keeps rival cuts in play.

    Entry `size` stands for whatever is not in the lexicon.
    """

    keys: Tensor  # Sorted, with UNUSED in the spare entries.
    scores: Tensor
    rarity: Tensor  # √log(1 + utterances / occurrences), and 0 in the spare entries.

    def __init__(self, size: int, longest: int) -> None:
        super().__init__()
        self.size, self.longest = size, longest
        self.register_buffer("keys", torch.full((size + 1,), UNUSED))
        self.register_buffer("scores", torch.zeros(size + 1))
        self.register_buffer("rarity", torch.zeros(size + 1))

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The entry of each substring, and the probability that it is a piece of the cut.

        Both are batch × time × longest. Item [b, t, n] is the substring of n + 1 tokens that ends at t.
        """
        entries = _look_up(self.keys, tokens, self.longest)
        return entries, _posterior(self.scores, entries)

    def fit(self, batches: Sequence[Tensor]) -> None:
        """Choose the lexicon from batches of padded tokens. It takes about 200 bytes for each token."""
        stream = torch.cat([tokens[tokens != PAD] for tokens in batches])
        keys, lengths, occurrences, variety = _candidates(stream, self.longest)
        prior = (variety + ENTROPY_FLOOR).log() - LENGTH_COST * lengths**2
        table = torch.cat([keys, keys.new_tensor([UNUSED])])
        entries = [_look_up(table, tokens, self.longest) for tokens in batches]
        counts = occurrences * prior.exp()
        for softness in [1.0] * ROUNDS + [SOFTNESS]:
            scores = ((counts + COUNT_FLOOR).log() - counts.sum().log() + prior) / softness
            counts = _expected_counts(pad(scores, (0, 1)), entries)[:-1]

        # Single phones come first, so that every utterance can be cut.
        merit = counts.masked_fill(lengths == 1, torch.inf)
        best = merit.argsort(descending=True, stable=True)[: self.size]
        kept = best[merit[best] >= MIN_COUNT].sort().values
        rarity = ((stream == END).sum() / occurrences[kept]).log1p().sqrt()
        self.keys.fill_(UNUSED)[: len(kept)] = keys[kept]
        self.scores.zero_()[: len(kept)] = scores[kept]
        self.rarity.zero_()[: len(kept)] = rarity


def _keys(tokens: Tensor, longest: int) -> Iterator[Tensor]:
    """For lengths 1 to `longest`, the key of the substring that ends at each token."""
    keys = tokens
    for _ in range(longest):
        yield keys
        keys = pad(keys, (1, 0), value=END)[..., :-1] * BASE + tokens


def _look_up(table: Tensor, tokens: Tensor, longest: int) -> Tensor:
    """batch × time × longest indices into `table`. Its last index means not found."""
    missing = len(table) - 1
    phones = tokens >= FIRST
    keys = torch.stack(list(_keys(tokens, longest)), -1)[phones]
    nearest = torch.searchsorted(table, keys)
    entries = tokens.new_full((*tokens.shape, longest), missing)
    entries[phones] = nearest.where(table[nearest] == keys, missing)
    return entries


def _posterior(scores: Tensor, entries: Tensor) -> Tensor:
    """Forward-backward over the cuts. A token that is in no entry, padding included, is a piece by itself."""
    batch, time, longest = entries.shape
    # time × longest × batch, longest first, to line up with the positions at which the pieces start.
    entries = entries.permute(1, 2, 0).flip(1).contiguous()
    pieces = scores.float()[entries]
    pieces[:, :-1].masked_fill_(entries[:, :-1] == len(scores) - 1, -torch.inf)

    # prefix[longest + t] is the log of the total weight of the cuts that end with token t.
    prefix = pieces.new_zeros(longest + time, batch)
    for t in range(time):
        pieces[t] += prefix[t : t + longest]
        prefix[longest + t] = pieces[t].logsumexp(0)
    pieces = pieces.softmax(1)  # Each piece's probability, given a boundary at its end.

    boundary = torch.zeros_like(prefix)
    boundary[-1] = 1
    for t in reversed(range(time)):
        pieces[t] *= boundary[longest + t]
        boundary[t : t + longest] += pieces[t]
    return pieces.flip(1).permute(2, 0, 1)


def _expected_counts(scores: Tensor, batches: Sequence[Tensor]) -> Tensor:
    counts = torch.zeros_like(scores)
    for entries in batches:
        counts.index_add_(0, entries.flatten(), _posterior(scores, entries).flatten())
    return counts


def _candidates(stream: Tensor, longest: int) -> tuple[Tensor, ...]:
    """The key, length, occurrences and variety of each phone and each recurring substring, sorted by key."""
    columns, inside = [], torch.ones_like(stream, dtype=torch.bool)
    for length, keys in enumerate(_keys(stream, longest), 1):
        inside &= stream.roll(length - 1) >= FIRST
        keys, which, counts = keys[inside].unique(return_inverse=True, return_counts=True)
        before, after = (_entropy(which, stream.roll(shift)[inside], counts) for shift in (length, -1))
        found = keys, torch.full_like(keys, length), counts, before.minimum(after)
        columns.append([column[counts >= (MIN_COUNT if length > 1 else 1)] for column in found])
    table = [torch.cat(column) for column in zip(*columns, strict=True)]
    order = table[0].argsort()
    return tuple(column[order] for column in table)


def _entropy(which: Tensor, neighbours: Tensor, counts: Tensor) -> Tensor:
    """For each substring, the entropy of its neighbour. `which` gives the substring of each occurrence."""
    pairs, together = (neighbours * len(counts) + which).unique(return_counts=True)
    substrings = pairs % max(len(counts), 1)
    terms = torch.special.entr(together / counts[substrings])
    return terms.new_zeros(len(counts)).index_add_(0, substrings, terms)
