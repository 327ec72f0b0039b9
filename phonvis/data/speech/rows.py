"""Frames as the tensors that a model reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from phonvis.data.batching import Batch, Rows, pad


@dataclass
class FrameBatch(Batch):
    """`tokens` is batch × time × width in float16, padded with zeros. There is no END."""

    phones: Tensor  # batch × most phones: the transcripts that the model is given, padded.
    phone_counts: Tensor  # 0 for a row with none.


class FrameRows(Rows):
    """Each row's `tokens` are its frames, which stay on disk until a batch needs them."""

    def _tokens(self, index: int) -> np.ndarray:
        frames = self.inputs[index].frames
        assert frames is not None
        return frames

    @cached_property
    def phones(self) -> list[np.ndarray]:
        return [np.array(self.schema.vocabulary.encode(row.phones), np.int32) for row in self.inputs]

    def batch(self, indices: np.ndarray) -> FrameBatch:
        clips, images = [self.tokens[index] for index in indices], self.group_of[indices]
        frames = np.zeros((len(clips), max(map(len, clips)), clips[0].shape[1]), np.float16)
        for row, clip in zip(frames, clips, strict=True):
            row[: len(clip)] = clip
        return FrameBatch(
            torch.from_numpy(indices),
            torch.from_numpy(frames),
            torch.tensor(list(map(len, clips))),
            *pad([self.concepts[index] for index in indices]),
            torch.from_numpy(images),
            self.image_features([self.groups[image] for image in images]),
            *pad([self.phones[index] for index in indices]),
        )

    def dictionary_order(self) -> np.ndarray:
        """Clips share no prefixes. In order of length, they waste least on padding."""
        return np.argsort(list(map(len, self.tokens)), kind="stable")
