"""The parts of the attention aligners: a bidirectional encoder, and attention by a small network."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from phonvis.data.schema import Unit
from phonvis.nn.encoders import Encoder, States
from phonvis.nn.product import Linear

# Attention is computed in pieces of about this many numbers, which stay in the processor's cache.
PIECE = 1 << 18
GPU_PIECE = 1 << 25  # Enough to keep a GPU busy: 128 MB.
LARGEST_MAPPED = 40  # exp(2x) and exp(−2x) are ordinary numbers in float32.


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

    def over_one(self, queries: Tensor) -> Callable[[Tensor], Tensor]:
        """The same without gradients, as a function of one utterance's keys, which are time × hidden.

        tanh(q + k) = 2 / (1 + exp(−2q)·exp(−2k)) − 1, so a pair needs no exponential of its own.
        """
        queries, weight = queries.detach(), self.energy.weight.detach()[0]
        of_queries = (-2 * queries).exp() if _suits_kernel(queries) else None

        def energies(keys: Tensor) -> Tensor:
            keys = keys.detach()
            if of_queries is None or not _suits_kernel(keys):
                sums = _sigmoid_sums(queries, keys, weight)
            else:
                sums = torch.from_numpy(
                    _ratio_sums(of_queries.numpy(), (-2 * keys).exp().numpy(), weight.numpy())
                )
            return 2 * sums - weight.sum()

        return energies


def _suits_kernel(mapped: Tensor) -> bool:
    return mapped.is_cpu and mapped.dtype == torch.float32 and bool(mapped.abs().max() < LARGEST_MAPPED)


def _sigmoid_sums(queries: Tensor, keys: Tensor, weight: Tensor) -> Tensor:
    """queries × keys: weight · σ(2q + 2k)"""
    numbers = PIECE if keys.is_cpu else GPU_PIECE
    size = min(len(queries), max(1, numbers // keys.numel()))
    keys, room = 2 * keys, keys.new_empty(size, *keys.shape)
    pieces = (2 * queries[:, None]).split(size)
    return torch.cat([torch.add(keys, piece, out=room[: len(piece)]).sigmoid_() @ weight for piece in pieces])


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _ratio_sums(queries: np.ndarray, keys: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The same, from exp(−2q) and exp(−2k)."""
    sums = np.empty((len(queries), len(keys)), np.float32)
    for i in range(len(queries)):
        for j in range(len(keys)):
            total = np.float32(0)
            for unit in range(len(weight)):
                total += weight[unit] / (np.float32(1) + queries[i, unit] * keys[j, unit])
            sums[i, j] = total
    return sums
