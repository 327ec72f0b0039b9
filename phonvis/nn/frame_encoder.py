"""The encoder that every model of speech trains on top of the frozen frames."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from phonvis.data.schema import Unit
from phonvis.nn.encoders import Encoder, States
from phonvis.nn.product import linear

CLIPS_FOR_STATISTICS = 500
# oneDNN builds a kernel for each new shape, so the length of a packed batch is rounded up to this.
STEPS_ROUNDED_TO = 128


class Steps(NamedTuple):
    """A batch with no padding: the steps of its first clip, then those of its second, and so on."""

    values: Tensor  # steps × width
    lengths: Tensor  # How many are each clip's.

    def padded(self) -> Tensor:
        """batch × time × width, with zeros past each clip's end."""
        return nn.utils.rnn.pad_sequence(list(self.values.split(self.lengths.tolist())), batch_first=True)

    def sum(self) -> Tensor:
        """batch × width"""
        owners = torch.repeat_interleave(self.lengths)
        totals = self.values.new_zeros(len(self.lengths), self.values.shape[1])
        return totals.index_add(0, owners, self.values)

    def mean(self) -> Tensor:
        return self.sum() / self.lengths[:, None]


class FrameEncoder(Encoder):
    """Standardised frames, a projection of each `stride` of them to one step, and residual convolutions.

    A batch's clips are laid end to end with zeros between them. So no time goes on padding, and a clip's
    states are the same in any batch. Layer 1 is the projection, and each convolution is one more.
    """

    unit: Unit = "frames"
    looks_ahead = True
    frame_mean: Tensor
    frame_scale: Tensor

    def __init__(
        self, frame_size: int, hidden: int, layers: int, kernel: int, stride: int, dropout: float
    ) -> None:
        """`layers` counts the convolutions, each of which sees `kernel` steps: an odd number."""
        super().__init__()
        self.width, self.depth, self.stride, self.dropout = hidden, 1 + layers, stride, dropout
        self.reach = kernel // 2
        self.register_buffer("frame_mean", torch.zeros(frame_size))
        self.register_buffer("frame_scale", torch.ones(frame_size))
        self.projection = nn.Linear(stride * frame_size, hidden)
        self.norms = nn.ModuleList(nn.LayerNorm(hidden) for _ in range(1 + layers))
        self.convolutions = nn.ModuleList(
            nn.Conv2d(hidden, hidden, (1, 2 * self.reach + 1), padding=(0, self.reach)) for _ in range(layers)
        )

    def initialise(self, clips: Sequence[np.ndarray]) -> None:
        """Take each feature's mean and spread from evenly spaced clips: a `FrameRows`'s `tokens`."""
        sample = clips[:: -(-len(clips) // CLIPS_FOR_STATISTICS)]
        total, squares = torch.zeros(2, len(self.frame_mean), dtype=torch.float64)
        for clip in sample:
            frames = torch.tensor(clip).double()
            total += frames.sum(0)
            squares += frames.square().sum(0)
        count = sum(map(len, sample))
        self.frame_mean.copy_(total / count)
        self.frame_scale.copy_((squares / count - (total / count).square() + 1e-6).rsqrt())

    def standardised(self, tokens: Tensor, lengths: Tensor) -> Steps:
        """A padded batch's frames, with a mean of 0 and a spread of 1. They may be changed in place."""
        frames = torch.cat([clip[:n].float() for clip, n in zip(tokens, lengths.tolist(), strict=True)])
        return Steps(frames.sub_(self.frame_mean).mul_(self.frame_scale), lengths)

    def steps(self, frames: Steps) -> Steps:
        """The top layer, from `standardised` frames. A clip of n frames has ceil(n / stride) steps."""
        *_, (state, places, lengths) = self._layers(frames)
        return Steps(self.norms[-1](state.index_select(0, places)), lengths)

    def states(self, tokens: Tensor, lengths: Tensor) -> Iterator[States]:
        """A state for each frame, so `stride` neighbours share one. An utterance's is their mean."""
        layers = self._layers(self.standardised(tokens, lengths))
        for norm, (state, places, counts) in zip(self.norms, layers, strict=True):
            steps = Steps(norm(state.index_select(0, places)), counts)
            yield States(steps.padded().repeat_interleave(self.stride, 1)[:, : tokens.shape[1]], steps.mean())

    def _layers(self, frames: Steps) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Each layer's packed state, the places in it of the clips' steps, and how many each clip has."""
        lengths = -(-frames.lengths // self.stride)
        starts = (lengths + self.reach).cumsum(0) - lengths - self.reach
        total = -(-int(starts[-1] + lengths[-1]) // STEPS_ROUNDED_TO) * STEPS_ROUNDED_TO
        places = _ranges(starts, lengths)
        packed = frames.values.new_zeros(total * self.stride, frames.values.shape[1])
        packed.index_copy_(0, _ranges(starts * self.stride, frames.lengths), frames.values)
        real = packed.new_zeros(total, 1).index_fill_(0, places, 1)
        state = linear(packed.view(total, -1), self.projection.weight, self.projection.bias)
        yield state, places, lengths
        for norm, convolution in zip(self.norms, self.convolutions, strict=False):
            inputs = norm(state) * self._kept(real)
            outputs = convolution(inputs[None, None].permute(0, 3, 1, 2))  # Channels last: nothing is copied.
            state = state + nn.functional.gelu(outputs.permute(0, 2, 3, 1)[0, 0])
            yield state, places, lengths

    def _kept(self, real: Tensor) -> Tensor:
        """Zeros between clips, and dropout. Its mask repeats, since a whole one is slow to draw."""
        if not (self.training and self.dropout):
            return real
        mask = nn.functional.dropout(real.new_ones(STEPS_ROUNDED_TO, self.width), self.dropout)
        return (real.view(-1, STEPS_ROUNDED_TO, 1) * mask).flatten(0, 1)


def _ranges(starts: Tensor, lengths: Tensor) -> Tensor:
    """The numbers from each start, as many as its length, one run after another."""
    shifts = torch.repeat_interleave(starts - (lengths.cumsum(0) - lengths), lengths)
    return torch.arange(len(shifts), device=shifts.device) + shifts
