"""A transformer encoder (Vaswani et al. 2017) with pre-norm blocks and rotary positions (Su et al. 2021)."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, scaled_dot_product_attention

from phonvis.data.schema import Unit
from phonvis.nn.encoders import Encoder, States
from phonvis.nn.product import Linear

ROTARY_BASE = 10_000


class TransformerEncoder(Encoder):
    """A stack of blocks, read at END. A layer's states are the residual stream after it, normalised.

    With `causal`, a phone attends to itself and those before it, which is all that a recurrent layer sees.
    Positions are rotations and not a table, so an utterance may have any length.
    """

    unit: Unit = "phones"

    def __init__(
        self, symbols: int, hidden: int, layers: int, heads: int, expansion: int, dropout: float, causal: bool
    ) -> None:
        super().__init__()
        self.width, self.depth, self.looks_ahead = hidden, layers, not causal
        self.embedding = nn.Embedding(symbols, hidden)
        self.blocks = nn.ModuleList(Block(hidden, heads, expansion, dropout, causal) for _ in range(layers))

    def states(self, tokens: Tensor, lengths: Tensor) -> Iterator[States]:
        real = _real(tokens, lengths)
        ends = lengths.cumsum(0) - 1
        for stream in self._run(tokens, real):
            normalised = layer_norm(stream, [self.width])
            yield States(_pad(normalised, real), normalised[ends])

    def utterances(self, tokens: Tensor, lengths: Tensor) -> list[Tensor]:
        ends = lengths.cumsum(0) - 1
        return [
            layer_norm(stream[ends], [self.width]) for stream in self._run(tokens, _real(tokens, lengths))
        ]

    def _run(self, tokens: Tensor, real: Tensor) -> Iterator[Tensor]:
        """The stream after each block: tokens × width, with the rows end to end and no padding."""
        stream = self.embedding(tokens[real])
        for block in self.blocks:
            stream = block(stream, real)
            yield stream


class Block(nn.Module):
    def __init__(self, hidden: int, heads: int, expansion: int, dropout: float, causal: bool) -> None:
        super().__init__()
        self.heads, self.causal = heads, causal
        self.before_attention = nn.Sequential(nn.LayerNorm(hidden), Linear(hidden, 3 * hidden))
        self.after_attention = nn.Sequential(Linear(hidden, hidden), nn.Dropout(dropout))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(hidden),
            Linear(hidden, expansion * hidden),
            nn.ReLU(),
            Linear(expansion * hidden, hidden),
            nn.Dropout(dropout),
        )

    def forward(self, stream: Tensor, real: Tensor) -> Tensor:
        """`stream` is tokens × width. `real` is batch × time, and says where those tokens lie."""
        stream = stream + self.after_attention(self._attend(self.before_attention(stream), real))
        return stream + self.feed_forward(stream)

    def _attend(self, projected: Tensor, real: Tensor) -> Tensor:
        parts = projected.unflatten(1, (3, self.heads, -1)).unbind(1)  # Each tokens × heads × head width
        turns = rotations(real.nonzero()[:, 1], parts[0].shape[2])
        queries, keys, values = (
            _pad(part, real).transpose(1, 2)  # batch × heads × time × head width
            for part in (rotate(parts[0], turns), rotate(parts[1], turns), parts[2])
        )
        # Padding follows a row's tokens, so the causal mask already hides it from them.
        mask = None if self.causal else real[:, None, None, :]
        with torch.autocast("cpu", enabled=False):  # A CPU's attention is slower in 16 bits than in 32.
            mixed = scaled_dot_product_attention(queries, keys, values, mask, is_causal=self.causal)
        return mixed.transpose(1, 2).flatten(2).flatten(0, 1).index_select(0, _places(real))


def rotations(positions: Tensor, width: int) -> Tensor:
    """tokens × 1 × width/2, complex. Pair i of a vector turns by position · ROTARY_BASE^(−2i/width)."""
    speeds = ROTARY_BASE ** -(torch.arange(0, width, 2, device=positions.device) / width)
    angles = positions[:, None, None] * speeds
    return torch.polar(torch.ones_like(angles), angles)


def rotate(vectors: Tensor, turns: Tensor) -> Tensor:
    """After it, the product of a query and a key depends on their distance, and not on where they stand."""
    pairs = torch.view_as_complex(vectors.float().unflatten(2, (-1, 2)))
    return torch.view_as_real(pairs * turns).flatten(2).to(vectors.dtype)


def _real(tokens: Tensor, lengths: Tensor) -> Tensor:
    """batch × time: False at padding."""
    return torch.arange(tokens.shape[1], device=tokens.device) < lengths[:, None]


def _places(real: Tensor) -> Tensor:
    """Each token's index in the flattened batch."""
    return real.flatten().nonzero()[:, 0]


def _pad(packed: Tensor, real: Tensor) -> Tensor:
    """From tokens × … to batch × time × …, with zeros for padding."""
    padded = packed.new_zeros(real.numel(), *packed.shape[1:])
    return padded.index_copy_(0, _places(real), packed).unflatten(0, real.shape)
