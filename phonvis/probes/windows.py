"""What the boundary probe reads in speech, where there are no phones to ask about: windows of time."""

import numpy as np
import torch
from torch import Tensor

from phonvis.data.speech import FRAME_SECONDS
from phonvis.data.subset import Subset
from phonvis.probes.frames import LEAST_GROUPS, TimedClips

WINDOW_FRAMES = 4  # 80 ms, which is about as long as a phone.
WINDOW_SECONDS = WINDOW_FRAMES * FRAME_SECONDS


class Windows:
    """The windows of some clips, end to end. `ends` says in which of them one word gives way to the next.

    Only those between a clip's first word start and its last word end count: silence is too easy to tell.
    """

    def __init__(self, subset: Subset) -> None:
        clips = TimedClips(subset)
        self.subset, self.spans, ends = clips.subset, [], []
        for timing, length in zip(clips.timings, clips.lengths, strict=True):
            words = (timing.word_seconds() / WINDOW_SECONDS).round(6).astype(int)
            span = np.arange(words[0, 0] + 1, min(words[-1, 1], length // WINDOW_FRAMES))
            self.spans.append(span)
            ends.append(np.isin(span, words[1:, 0]))
        self.ends = np.concatenate(ends)
        self.groups = self.subset.rows.group_of.repeat(list(map(len, ends)))
        self.enough = len(set(self.groups[self.ends])) >= LEAST_GROUPS and not self.ends.all()

    def states(self, clips: list[Tensor]) -> Tensor:
        """windows × width, from each clip's frames × width: a window has the mean of its frames."""
        return torch.cat(
            [
                clip[span[:, None] * WINDOW_FRAMES + np.arange(WINDOW_FRAMES)].mean(1)
                for clip, span in zip(clips, self.spans, strict=True)
            ]
        )
