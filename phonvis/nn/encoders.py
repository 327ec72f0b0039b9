"""Encoders turn padded token ids into one vector for each utterance, and show their layers to probes."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

from phonvis.data.schema import PAD, Unit
from phonvis.nn.clipped_gru import ClippedGRU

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
        for rows in self._run(tokens, lengths):
            yield States(pad_packed_sequence(rows, batch_first=True)[0], _last(rows, lengths))

    def utterances(self, tokens: Tensor, lengths: Tensor) -> list[Tensor]:
        if self.cell != "paper" or torch.is_grad_enabled():
            return [_last(rows, lengths) for rows in self._run(tokens, lengths)]
        # A state depends on the prefix alone, so a prefix that several rows share is computed once.
        nodes, parents, ends = _prefix_tree(tokens, lengths)
        states, finals = self.embedding(nodes), []
        for index, layer in enumerate(self.layers):
            states = self._joined(index, states, cast(ClippedGRU, layer).over_tree(states, parents))
            finals.append(states.index_select(0, ends))
        return finals

    def _joined(self, index: int, inputs: Tensor, outputs: Tensor) -> Tensor:
        return outputs + inputs if index and self.residual else outputs

    def _run(self, tokens: Tensor, lengths: Tensor) -> Iterator[PackedSequence]:
        rows = pack_padded_sequence(tokens, lengths.cpu(), batch_first=True, enforce_sorted=False)
        rows = rows._replace(data=self.embedding(rows.data))
        for index, layer in enumerate(self.layers):
            rows = rows._replace(data=self._joined(index, rows.data, layer(rows).data))
            yield rows


class _TorchLayer(nn.Module):
    def __init__(self, cell: Cell, inputs: int, hidden: int) -> None:
        super().__init__()
        self.rnn = nn.GRU(inputs, hidden) if cell == "gru" else nn.LSTM(inputs, hidden)

    def forward(self, rows: PackedSequence) -> PackedSequence:
        if not rows.data.is_floating_point():
            one_hot = nn.functional.one_hot(rows.data, self.rnn.input_size)
            rows = rows._replace(data=one_hot.to(next(self.parameters()).dtype))
        return self.rnn(rows)[0]


def _prefix_tree(tokens: Tensor, lengths: Tensor) -> tuple[Tensor, list[Tensor], Tensor]:
    """Each node's token, level by level; each level's parents; and the node at which each row ends."""
    ids, sizes = tokens.cpu().numpy(), lengths.cpu().numpy()
    base, places, ends = ids.max() + 1, np.zeros_like(sizes), np.zeros_like(sizes)
    levels, before = [], 0
    for time in range(sizes.max()):
        going = sizes > time
        level, places[going] = np.unique(places[going] * base + ids[going, time], return_inverse=True)
        ends[going], before = before + places[going], before + len(level)
        levels.append(level)
    nodes = torch.from_numpy(np.concatenate(levels)).to(tokens.device)
    parents = (nodes // base).split([len(level) for level in levels])
    return nodes % base, list(parents), torch.from_numpy(ends).to(tokens.device)


def _last(rows: PackedSequence, lengths: Tensor) -> Tensor:
    starts = (torch.cumsum(rows.batch_sizes, 0) - rows.batch_sizes).to(lengths.device)
    return rows.data.index_select(0, starts[lengths - 1] + cast(Tensor, rows.unsorted_indices))
