"""The frame encoder at the pace of words, for models that need no time finer than a phone's."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from phonvis.nn.encoders import States
from phonvis.nn.frame_encoder import FrameEncoder, Steps


class AveragingEncoder(FrameEncoder):
    """A step is the mean of `pooled` frames, which costs far less than projecting each of them.

    If `centred`, each clip's own mean is taken off, and with it much of the speaker and the room.

    In training, each clip's steps start at a random frame, and are longer or shorter by up to the share
    `stretch`. So the model never hears a clip twice in the same way.
    """

    def __init__(
        self,
        frame_size: int,
        hidden: int,
        layers: int,
        kernel: int,
        pooled: int,
        centred: bool,
        stretch: float,
        dropout: float,
    ) -> None:
        super().__init__(frame_size, hidden, layers, kernel, 1, dropout)
        self.pooled, self.centred, self.stretch = pooled, centred, stretch

    def standardised(self, tokens: Tensor, lengths: Tensor) -> Steps:
        time = torch.arange(tokens.shape[1], device=tokens.device)
        shift, size = time.new_zeros(len(tokens), 1), time.new_full((len(tokens), 1), self.pooled)
        if self.training:
            size = size * (1 + self.stretch * (2 * torch.rand(size.shape, device=size.device) - 1))
            shift = size * torch.rand_like(size)
        step_of_frame, real = ((time + shift) / size).floor(), time < lengths[:, None]
        opens_step = step_of_frame.diff(prepend=step_of_frame[:, :1] - 1).bool() & real
        frames, starts = real.flatten().nonzero()[:, 0], opens_step[real].nonzero()[:, 0]
        sums = embedding_bag(frames, tokens.flatten(0, 1), starts, mode="sum").float()
        means = sums.div_(starts.diff(append=starts.new_tensor([len(frames)]))[:, None])
        steps = Steps(means.sub_(self.frame_mean).mul_(self.frame_scale), opens_step.sum(1))
        if self.centred:
            steps.values.sub_(steps.mean().repeat_interleave(steps.lengths, 0))
        return steps

    def states(self, tokens: Tensor, lengths: Tensor) -> Iterator[States]:
        for steps, utterance in super().states(tokens, lengths):
            yield States(steps.repeat_interleave(self.pooled, 1)[:, : tokens.shape[1]], utterance)
