"""Cutting a long recording into utterances at its pauses."""

from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d

from phonvis.data.speech import FRAME_SAMPLES, FRAME_SECONDS, audio

FRAMES_DECODED_AT_ONCE = 3000
SHORTEST_PAUSE_FRAMES = 20
SHORTEST_SOUND_FRAMES = 8
MARGIN_FRAMES = SHORTEST_PAUSE_FRAMES // 2  # Kept of the pause on each side, for quiet consonants.
LONGEST_PIECE_FRAMES = 750
NOISE_PERCENTILE = 5
SPEECH_PERCENTILE = 99
DEEPEST_NOISE_DECIBELS = 60  # Below the speech. Digital silence would drag the threshold under all noise.
THRESHOLD_SHARE = 0.3  # Of the way from the noise to the speech, in decibels.


def cut_at_pauses(path: Path, seconds: float) -> list[tuple[float, float]]:
    """The start and end of each stretch of sound. It holds a minute of the recording at a time."""
    step = FRAMES_DECODED_AT_ONCE * FRAME_SECONDS
    starts = np.arange(0, seconds - FRAME_SECONDS, step).tolist()
    levels = np.concatenate([_levels(audio.read(path, start, start + step)) for start in starts])
    return [(round(a * FRAME_SECONDS, 3), round(b * FRAME_SECONDS, 3)) for a, b in stretches(levels)]


def stretches(levels: np.ndarray) -> list[tuple[int, int]]:
    """The same in frames, from each frame's level in decibels."""
    noise, speech = np.percentile(levels, [NOISE_PERCENTILE, SPEECH_PERCENTILE])
    noise = max(noise, speech - DEEPEST_NOISE_DECIBELS)
    loud = np.flatnonzero(levels > noise + THRESHOLD_SHARE * (speech - noise))
    smooth, found = uniform_filter1d(levels, SHORTEST_SOUND_FRAMES), []
    for run in np.split(loud, np.flatnonzero(np.diff(loud) > SHORTEST_PAUSE_FRAMES) + 1):
        if len(run) < SHORTEST_SOUND_FRAMES:
            continue
        start, end = max(0, int(run[0]) - MARGIN_FRAMES), min(len(levels), int(run[-1]) + 1 + MARGIN_FRAMES)
        while end - start > LONGEST_PIECE_FRAMES:  # With no true pause, the quietest moment serves.
            least = LONGEST_PIECE_FRAMES // 4
            last = min(start + LONGEST_PIECE_FRAMES, end - least)
            cut = start + least + int(smooth[start + least : last].argmin())
            found.append((start, cut))
            start = cut
        found.append((start, end))
    return found


def _levels(samples: np.ndarray) -> np.ndarray:
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    return 10 * np.log10(frames.var(1) + 1e-12)
