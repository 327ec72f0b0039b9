"""Encoders turn padded token ids into one vector for each utterance, and show their layers to probes."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from phonvis.data.schema import PAD, Unit
from phonvis.nn.clipped_gru import ClippedGRU
from phonvis.nn.prefix_tree import PrefixTree

Cell = Literal["paper", "gru", "lstm"]


class States(NamedTuple):
    tokens: Tensor  # batch × time × width. What lies past a row's length has no meaning.
    utterance: Tensor  # batch × width


class Encoder(nn.Module):
    """`tokens` is batch × time, with END after each utterance and then padding. `lengths` count END."""

    unit: Unit
    width: int  # Of what `forward` returns.
    depth: int  # How many layers `states` yields.
    looks_ahead = False  # Whether a token's state depends on later tokens.

    def states(self, tokens: Tensor, lengths: Tensor) -> Iterator[States]:
        """Yield each layer, lowest first, so that a caller who stops early pays for no higher one."""
        raise NotImplementedError

    def utterances(self, tokens: Tensor, lengths: Tensor) -> list[Tensor]:
        """Each layer's `utterance`. Override it if they are cheaper without the tokens' states."""
        return [layer.utterance for layer in self.states(tokens, lengths)]

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        return self.utterances(tokens, lengths)[-1]


def word_embedding(words: int, width: int) -> nn.Embedding:
    embedding = nn.Embedding(words, width)
    nn.init.uniform_(embedding.weight, -0.05, 0.05)
    return embedding


class SumEncoder(Encoder):
    """The sum of word embeddings. A word's state is the sum so far."""

    unit: Unit = "words"
    depth = 1

    def __init__(self, words: int, width: int) -> None:
        super().__init__()
        self.width, self.embedding = width, word_embedding(words, width)

    def states(self, tokens: Tensor, lengths: Tensor) -> Iterator[States]:
        yield States(self.embedding(tokens).cumsum(1), self(tokens, lengths))

    def utterances(self, tokens: Tensor, lengths: Tensor) -> list[Tensor]:
        starts = lengths.cumsum(0) - lengths
        return [nn.functional.embedding_bag(tokens[tokens != PAD], self.embedding.weight, starts, mode="sum")]


class RecurrentEncoder(Encoder):
    """A stack of recurrent layers, read at END. Words are embedded, and phones are one-hot.

    With `residual`, each layer but the first adds its input to its output. That sum goes upward and to the
    probes; it is not the recurrent state.
    """

    def __init__(
        self,
        unit: Unit,
        symbols: int,
        hidden: int,
        layers: int,
        cell: Cell,
        residual: bool,
        slope: float,
        clip: float,
    ) -> None:
        super().__init__()
        self.unit, self.width, self.depth, self.residual = unit, hidden, layers, residual
        self.cell = cell
        self.embedding = word_embedding(symbols, hidden) if unit == "words" else nn.Identity()
        widths = [hidden if unit == "words" else symbols] + [hidden] * (layers - 1)
        self.layers = nn.ModuleList(
            ClippedGRU(width, hidden, slope, clip) if cell == "paper" else _TorchLayer(cell, width, hidden)
            for width in widths
        )

    def states(self, tokens: Tensor, lengths: Tensor) -> Iterator[States]:
        for nodes, tree in self._run(tokens, lengths):
            yield States(nn.functional.embedding(tree.paths, nodes), nodes.index_select(0, tree.ends))

    def utterances(self, tokens: Tensor, lengths: Tensor) -> list[Tensor]:
        return [nodes.index_select(0, tree.ends) for nodes, tree in self._run(tokens, lengths)]

    def _run(self, tokens: Tensor, lengths: Tensor) -> Iterator[tuple[Tensor, PrefixTree]]:
        tree = PrefixTree.of(tokens, lengths, shared=self.cell == "paper")
        nodes = self.embedding(tree.tokens)
        for index, layer in enumerate(self.layers):
            outputs = layer(nodes, tree)
            nodes = outputs + nodes if index and self.residual else outputs
            yield nodes, tree


class _TorchLayer(nn.Module):
    """It takes a tree whose rows share nothing."""

    def __init__(self, cell: Cell, inputs: int, hidden: int) -> None:
        super().__init__()
        self.rnn = nn.GRU(inputs, hidden) if cell == "gru" else nn.LSTM(inputs, hidden)

    def forward(self, inputs: Tensor, tree: PrefixTree) -> Tensor:
        if not inputs.is_floating_point():
            inputs = nn.functional.one_hot(inputs, self.rnn.input_size).to(next(self.parameters()).dtype)
        return self.rnn(PackedSequence(inputs, torch.tensor(tree.sizes)))[0].data
