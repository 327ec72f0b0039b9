"""The parts of the attention aligners: a bidirectional encoder, and attention by a small network."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from phonvis.data.schema import Unit
from phonvis.nn.encoders import Encoder, States
from phonvis.nn.product import Linear

# Attention is computed in pieces of about this many numbers, which stay in the processor's cache.
PIECE = 1 << 18
GPU_PIECE = 1 << 25  # Enough to keep a GPU busy: 128 MB.


class BiLSTMEncoder(Encoder):
    """One layer, with half of `hidden` for each direction. An utterance is the two final states."""

    unit: Unit = "phones"
    depth = 1
    looks_ahead = True

    def __init__(self, symbols: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.width = hidden
        self.embedding, self.dropout = nn.Embedding(symbols, hidden), nn.Dropout(dropout)
        self.onward, self.backward = (nn.LSTM(hidden, hidden // 2, batch_first=True) for _ in range(2))

    def states(self, tokens: Tensor, lengths: Tensor) -> Iterator[States]:
        # Each row is reversed within its length, so padding comes last both ways and needs no packing,
        # which would rule out the fast kernels of a CPU.
        rows = torch.arange(len(tokens), device=tokens.device)[:, None]
        mirror = (lengths[:, None] - 1 - torch.arange(tokens.shape[1], device=tokens.device)).clamp(min=0)
        onward = self.onward(self.dropout(self.embedding(tokens)))[0]
        backward = self.backward(self.dropout(self.embedding(tokens.gather(1, mirror))))[0]
        finals = torch.cat([states[rows[:, 0], lengths - 1] for states in (onward, backward)], 1)
        yield States(torch.cat([onward, backward[rows, mirror]], 2), finals)


class Attention(nn.Module):
    """e(q, h) = v · tanh(Q q + K h + b)"""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.queries, self.keys = Linear(hidden, hidden), Linear(hidden, hidden, bias=False)
        self.energy = nn.Linear(hidden, 1, bias=False)

    def forward(self, queries: Tensor, keys: Tensor, owners: Tensor) -> Tensor:
        """n × time, from n mapped queries, mapped keys (batch × time × hidden) and each query's row."""
        return (keys.index_select(0, owners) + queries[:, None]).tanh_() @ self.energy.weight[0]

    @torch.no_grad()
    def over_one(self, queries: Tensor, keys: Tensor) -> Tensor:
        """The same for many queries and one utterance, whose keys are time × hidden."""
        numbers = PIECE if keys.is_cpu else GPU_PIECE
        size = min(len(queries), max(1, numbers // keys.numel()))
        weight, keys, room = self.energy.weight[0], 2 * keys, keys.new_empty(size, *keys.shape)
        # tanh(x) = 2σ(2x) − 1, and torch's sigmoid has three times the speed of its tanh.
        pieces = (2 * queries[:, None]).split(size)
        sums = [torch.add(keys, piece, out=room[: len(piece)]).sigmoid_() @ weight for piece in pieces]
        return 2 * torch.cat(sums) - weight.sum()
