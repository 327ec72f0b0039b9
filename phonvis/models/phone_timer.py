"""When each phone of a string is said.

A CTC model may emit a phone early or late, as suits it. So times come from a hidden Markov model, which must
account for every frame: each half of each phone, and the pause, is a Gaussian, and all share one covariance.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from phonvis.data.speech import FRAME_SECONDS
from phonvis.em.recognition import chain
from phonvis.em.recognition.search import BLANK
from phonvis.errors import UserError
from phonvis.nn.product import linear

BLANK_COST = 0.3  # At first, of each blank frame that a phone takes, so that long runs of them are pauses.
PRIOR_FRAMES = 5.0  # Each mean is drawn towards that of all speech, as by this many frames of it.
ROUNDS = 6
TIED_ROUNDS = 3  # In these, a phone's halves share one mean, so that neither learns the pause beside it.
# CTC often emits a clip's first phone at once, however long the silence. So that phone hardly counts,
FIRST_PHONE_WEIGHT = 0.01
OPENING_FRAMES = 4  # and the first round takes these frames for the opening pause,
OPENING_COST = 20.0  # or pays this for each.
SCALE = 0.15  # Of the log-likelihoods, since neighbouring frames are far from independent.
SHRINKAGE = 0.7  # The share of the covariance that is the identity's.


class PhoneTimer(nn.Module):
    weight: Tensor  # sounds × width
    bias: Tensor

    def __init__(self, symbols: int, width: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(2 * symbols, width))
        self.register_buffer("bias", torch.zeros(2 * symbols))

    def fit(
        self, clips: Sequence[np.ndarray], transcripts: Sequence[np.ndarray], heard: Sequence[np.ndarray]
    ) -> None:
        """By EM. The first round goes by `heard`: a CTC model's log-probabilities, frames × symbols."""
        frames, lengths = torch.from_numpy(np.concatenate(clips, dtype=np.float32)), list(map(len, clips))
        centre = frames.mean(0)
        deviation = frames.sub_(centre).square().mean(0).sqrt() + 1e-3
        frames /= deviation
        covariance = linear(frames.T, frames.T) / len(frames)
        precision = torch.lerp(covariance, torch.eye(len(covariance)), SHRINKAGE).inverse()
        chains, scores = list(map(chain.chain, transcripts)), list(map(_first_scores, heard))
        for number in range(ROUNDS):
            shares = torch.zeros(len(frames), len(self.bias))
            for clip, of_clip, (sounds, arcs) in zip(shares.split(lengths), scores, chains, strict=True):
                found = torch.from_numpy(chain.occupancy(of_clip, sounds, arcs))
                found[:, 1:3] *= FIRST_PHONE_WEIGHT
                clip.index_add_(1, torch.from_numpy(sounds), found.float())
            totals, counts = shares.T @ frames, shares.sum(0)[:, None]
            if number < TIED_ROUNDS:
                for sums in (totals[2:], counts[2:]):
                    sums[::2] = sums[1::2] = sums[::2] + sums[1::2]
            means = totals / (counts + PRIOR_FRAMES)
            weight = SCALE * means @ precision
            bias = -(weight * means).sum(1) / 2
            scores = [part.numpy() for part in linear(frames, weight, bias).split(lengths)]
        self.weight.copy_(weight / deviation)  # So that it takes frames as they are stored.
        self.bias.copy_(bias - (weight / deviation) @ centre)

    def forward(
        self, clip: np.ndarray, phones: np.ndarray, word_ends: Sequence[int] | None = None
    ) -> np.ndarray:
        """phones × 2: the seconds in the clip at which each starts and ends."""
        if not self.bias.any():
            raise UserError(
                "This recogniser has no times yet, as they are learned last. Resume its run, and give that."
            )
        sounds, arcs = chain.chain(phones, None if word_ends is None else np.array(word_ends))
        frames = torch.tensor(clip, dtype=torch.float32, device=self.weight.device)
        scores = nn.functional.linear(frames, self.weight, self.bias).cpu().numpy()
        return FRAME_SECONDS * chain.phone_frames(chain.occupancy(scores, sounds, arcs))


def _first_scores(heard: np.ndarray) -> np.ndarray:
    """frames × sounds. Each half of a phone may take the frames of that phone, and blank ones."""
    scores = np.logaddexp(heard, heard[:, [BLANK]] - BLANK_COST).repeat(2, 1)
    scores[:, chain.PAUSE] = scores[:, chain.OPENING] = heard[:, BLANK]
    scores[:OPENING_FRAMES] = -OPENING_COST
    scores[:OPENING_FRAMES, chain.OPENING] = 0
    return np.ascontiguousarray(scores)
