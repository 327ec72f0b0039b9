"""From a clip's steps to one vector, by way of detectors that may each learn a word."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from phonvis.nn.frame_encoder import Steps
from phonvis.nn.product import Linear

MOMENTUM = 0.1  # Of the running mean that stands in for a batch's outside training.
DETECTOR_DROPOUT = 0.1
# The fewer the detectors, the more of them must fire at the start, or none learns. θ is 0 up to this many,
FEW_DETECTORS = 32
THRESHOLD_A_DOUBLING = 0.3  # and rises by this for twice as many: to 1.5 for 1,024.


class DetectorBag(nn.Module):
    """An ensemble. Its members share the detectors, and their vectors are joined end to end:

    1. d = each detector's greatest relu(D·h − θ)² over the clip's steps h, less its mean over clips
    2. x = E·d, scaled to a root mean square of 1
    3. y = x + B·relu(A·x), scaled to length 1

    With its mean left in, d would be much the same for all clips, and learning would be slow to start.
    The threshold θ and the square leave most detectors silent, as most words are absent.
    """

    usual: Tensor

    def __init__(
        self, width: int, members: int, detectors: int, joint: int, hidden: int, dropout: float
    ) -> None:
        super().__init__()
        self.detectors = nn.Linear(width, detectors)  # Torch's own keeps this large result in bfloat16.
        self.threshold = THRESHOLD_A_DOUBLING * max(0, math.log2(detectors / FEW_DETECTORS))
        self.register_buffer("usual", torch.zeros(detectors))
        self.members = nn.ModuleList(_Member(detectors, joint, hidden, dropout) for _ in range(members))

    def forward(self, steps: Steps) -> Tensor:
        clips = self.detectors(steps.values).split(steps.lengths.tolist())
        found = (torch.stack([clip.amax(0) for clip in clips]).float() - self.threshold).relu().square()
        mean = found.mean(0) if self.training else self.usual
        if self.training:
            self.usual.lerp_(mean.detach(), MOMENTUM)
        return torch.cat([member(found - mean) for member in self.members], 1)


class _Member(nn.Module):
    def __init__(self, detectors: int, joint: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Dropout(DETECTOR_DROPOUT), Linear(detectors, joint))
        self.expand = nn.Sequential(Linear(joint, hidden), nn.ReLU(), nn.Dropout(dropout))
        self.contract = Linear(hidden, joint)
        nn.init.zeros_(self.contract.weight)

    def forward(self, found: Tensor) -> Tensor:
        total = self.embed(found)
        scaled = normalize(total) * total.shape[1] ** 0.5
        return normalize(scaled + self.contract(self.expand(scaled)))
