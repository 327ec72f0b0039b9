"""Changing frames at random, so that a model cannot learn a few transcribed clips by heart."""

import torch
from torch import Tensor

from phonvis.nn.frame_encoder import Steps

MASK_FRAMES = 5
DROPOUT_FRAMES = 127  # The dropout mask repeats after this many, since a whole one is slow to draw.


def stretched(frames: Steps, most: float) -> Steps:
    """Each clip at its own pace, up to 1 + `most` times as fast or as slow."""
    lengths, device = frames.lengths, frames.lengths.device
    paces = (1 + most) ** (2 * torch.rand(len(lengths), device=device) - 1)
    new_lengths = (lengths / paces).ceil().long()
    owners = torch.repeat_interleave(new_lengths)
    offsets = torch.arange(len(owners), device=device) - _starts(new_lengths)[owners]
    sources = (offsets * paces[owners] + torch.rand(len(owners), device=device) - 0.5).round().long()
    sources = sources.clamp_(min=0).minimum(lengths[owners] - 1) + _starts(lengths)[owners]
    return Steps(frames.values.index_select(0, sources), new_lengths)


def corrupt(frames: Steps, mixing: float, masking: float, dropout: float) -> None:
    """In place: add up to `mixing` of other speech, and zero a share of the frames and of the features."""
    values, device = frames.values, frames.values.device
    if mixing:
        shares = torch.repeat_interleave(
            mixing * torch.rand(len(frames.lengths), device=device), frames.lengths
        )
        values.addcmul_(values.roll(len(values) // 2, 0), shares[:, None])
    if masking:
        hidden = torch.rand(len(values) // MASK_FRAMES + 1, device=device) < masking
        values.index_fill_(0, hidden.repeat_interleave(MASK_FRAMES)[: len(values)].nonzero()[:, 0], 0)
    if dropout:
        mask = (torch.rand(DROPOUT_FRAMES, values.shape[1], device=device) >= dropout) / (1 - dropout)
        for part in values.split(DROPOUT_FRAMES):
            part *= mask[: len(part)]


def _starts(lengths: Tensor) -> Tensor:
    return lengths.cumsum(0) - lengths
