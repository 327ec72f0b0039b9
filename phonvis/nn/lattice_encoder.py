"""An encoder that reads unsegmented phones as likely words, each marked by its place."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, embedding_bag, normalize

from phonvis.data.schema import Unit
from phonvis.nn.encoders import Encoder, States
from phonvis.nn.lattice import Lattice
from phonvis.nn.product import Linear

# Taken off each probability. Most substrings then have none left, and cost nothing.
UNLIKELY = 0.02
GAIN_SCALE = 5.0  # The gains are shared by all substrings, so they can learn faster than an embedding.


class _Bags(NamedTuple):
    """The substrings that have weight, one bag's after another's."""

    entries: Tensor
    weights: Tensor
    earliness: Tensor
    starts: Tensor  # Of each bag.


class LatticeEncoder(Encoder):
    """Sums the embeddings of an utterance's substrings, each weighted by its chance of being a word.

    It is an ensemble. Each member has its own weights, and each layer joins the members' vectors end to end:

        1. x = Σ probability(s) · rarity(s) · embedding(s) ⊙ gain(the place t at which s ends)
        2. h = relu(A·x̂), where x̂ is x scaled to a root mean square of 1
        3. y = x̂ + B·h, scaled to length 1

    The gain passes from one learned vector to another as exp(−t / `opening`) falls, so a word can mean one
    thing early in a caption, as its subject, and another later. With no `opening` it is 1.

    A token's state in layer 1 sums the substrings that end at it. In layers 2 and 3 it is h and y for the sum
    so far. Call `lattice.fit` before training.
    """

    unit: Unit = "phones"
    depth = 3
    looks_ahead = True  # Where a word ends depends on the phones that follow.

    def __init__(
        self,
        lattice: Lattice,
        members: int,
        joint: int,
        hidden: int,
        dropout: float,
        piece_dropout: float,
        opening: float | None,
    ) -> None:
        super().__init__()
        self.lattice, self.width, self.opening = lattice, members * joint, opening
        self.members: Any = nn.ModuleList(
            _Member(lattice.size + 1, joint, hidden, dropout, piece_dropout, ordered=bool(opening))
            for _ in range(members)
        )

    def states(self, tokens: Tensor, lengths: Tensor) -> Iterator[States]:
        bags = _bags(*(part.flatten(0, 1) for part in self._pieces(tokens)))
        ending = [member.sum(bags).unflatten(0, tokens.shape) for member in self.members]
        layer = torch.cat(ending, -1)
        yield States(layer, layer.sum(1))
        upper = [member(vectors.cumsum(1)) for member, vectors in zip(self.members, ending, strict=True)]
        for parts in zip(*upper, strict=True):
            layer = torch.cat(parts, -1)
            yield States(layer, layer[:, -1])  # END and padding add nothing to the sum.

    def utterances(self, tokens: Tensor, lengths: Tensor) -> list[Tensor]:
        bags = _bags(*(part.flatten(1) for part in self._pieces(tokens)))
        layers = [(total := member.sum(bags), *member(total)) for member in self.members]
        return [torch.cat(parts, -1) for parts in zip(*layers, strict=True)]

    def _pieces(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each substring's entry, weight and earliness, all batch × time × longest."""
        entries, probabilities = self.lattice(tokens)
        weights = (probabilities - UNLIKELY).relu() * self.lattice.rarity[entries]
        places = torch.arange(tokens.shape[1], device=tokens.device)[:, None]
        return entries, weights, (-places / (self.opening or math.inf)).exp().expand_as(weights)


class _Member(nn.Module):
    def __init__(
        self, entries: int, width: int, hidden: int, dropout: float, piece_dropout: float, ordered: bool
    ) -> None:
        super().__init__()
        self.piece_dropout = piece_dropout
        self.embedding = nn.Parameter(torch.randn(entries, width) * 0.01)
        self.gains = nn.Parameter(torch.zeros(2, 1, width)) if ordered else None  # The early and the late.
        self.expand = nn.Sequential(Linear(width, hidden), nn.ReLU(), nn.Dropout(dropout))
        self.contract = Linear(hidden, width)
        nn.init.zeros_(self.contract.weight)

    def sum(self, bags: _Bags) -> Tensor:
        entries, starts = bags.entries, bags.starts
        weights = dropout(bags.weights, self.piece_dropout, self.training)
        if self.gains is None:
            return embedding_bag(entries, self.embedding, starts, mode="sum", per_sample_weights=weights)
        # The early sums and the late ones are made in one call, which has one gradient to fill.
        early = weights * bags.earliness
        starts, weights = torch.cat([starts, starts + len(entries)]), torch.cat([early, weights - early])
        sums = embedding_bag(
            entries.repeat(2), self.embedding, starts, mode="sum", per_sample_weights=weights
        )
        return (sums.unflatten(0, (2, -1)) * (1 + GAIN_SCALE * self.gains)).sum(0)

    def forward(self, total: Tensor) -> tuple[Tensor, Tensor]:
        """h and y, from x."""
        scaled = normalize(total, dim=-1) * total.shape[-1] ** 0.5
        hidden = self.expand(scaled)
        return hidden, normalize(scaled + self.contract(hidden), dim=-1)


def _bags(entries: Tensor, weights: Tensor, earliness: Tensor) -> _Bags:
    """Each argument is bags × pieces."""
    used = weights > 0
    sizes, places = used.sum(1), used.nonzero(as_tuple=True)
    return _Bags(entries[places], weights[places], earliness[places], sizes.cumsum(0) - sizes)
