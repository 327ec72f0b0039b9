"""From the probability that a word is said at each step of a clip, to a span of its frames.

A spotter learns where a word is, and not where its edges are. So a span has a usual length about its centre.
"""

from typing import NamedTuple

import numpy as np

from phonvis.data.alignment import Alignment
from phonvis.data.segments import run_ends

WORD_FRAMES = 24  # 0.48 s
SHORTEST_WORD_FRAMES = 6
LEAST_PROBABILITY = 0.05


class Spot(NamedTuple):
    start: int  # Frames of the clip.
    end: int
    probability: float


def best_spot(by_step: np.ndarray, pooled: int, frames: int) -> Spot:
    """Of one word, in a clip of so many `frames`. A step is `pooled` frames long."""
    return _spot(_by_frame(by_step, pooled, frames), np.ones(frames, bool))


def alignment_of(by_step: np.ndarray, pooled: int, frames: int) -> Alignment:
    """From steps × concepts. The likeliest word takes its span first, and the others take what is left."""
    by_frame = [_by_frame(word, pooled, frames) for word in by_step.T]
    labels, probabilities = np.zeros(frames, int), np.zeros((frames, 1 + len(by_frame)), np.float32)
    alone = [_spot(word, labels == 0).probability for word in by_frame]
    for column in np.argsort(np.negative(alone), kind="stable"):
        if alone[column] < LEAST_PROBABILITY or labels.all():
            break
        start, end, probability = _spot(by_frame[column], labels == 0)
        if probability >= LEAST_PROBABILITY and end - start >= min(SHORTEST_WORD_FRAMES, frames):
            labels[start:end], probabilities[start:end, 1 + column] = 1 + column, probability
    probabilities[:, 0] = 1 - probabilities.sum(1)
    return Alignment(probabilities, labels, run_ends(labels.tolist()), labels > 0, probabilities)


def _by_frame(by_step: np.ndarray, pooled: int, frames: int) -> np.ndarray:
    """Each step's probability is shared among its frames, of which the last step may have fewer."""
    step_of_frame = np.arange(frames) // pooled
    return by_step[step_of_frame] / np.bincount(step_of_frame)[step_of_frame]


def _spot(by_frame: np.ndarray, free: np.ndarray) -> Spot:
    """The `free` frames around the centre of mass near the word's peak, and their probability."""
    half = WORD_FRAMES // 2
    peak = int(np.where(free, by_frame, -1).argmax())
    taken = np.flatnonzero(~free)
    first, last = taken[taken < peak].max(initial=-1) + 1, taken[taken > peak].min(initial=len(free))
    near = np.arange(max(first, peak - half), min(last, peak + half))
    weights = by_frame[near].astype(float)
    centre = round(np.average(near + 0.5, weights=weights)) if weights.any() else peak
    start, end = int(max(first, centre - half)), int(min(last, centre + half))
    return Spot(start, end, min(1.0, float(by_frame[start:end].sum())))
