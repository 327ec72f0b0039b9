"""What the probes of speech share: a sample of clips, and their states in trained and in frozen layers."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from phonvis.data.schema import Schema
from phonvis.data.speech import FRAME_SECONDS, SPEAKING_RATES
from phonvis.data.speech.frames import Recordings
from phonvis.data.speech.layers import frames_by_layer
from phonvis.data.splits import shuffled_groups
from phonvis.data.subset import Subset
from phonvis.data.timing import Timing
from phonvis.data.utterance import Utterance
from phonvis.errors import UserError
from phonvis.nn.encoders import Encoder
from phonvis.probes.base import Unsupported, batch_states

MOST_FRAMES = 30_000  # Ten minutes, for each of a probe's two sides.
LEAST_GROUPS = 10
Layers = Iterator[tuple[str, list[Tensor]]]  # Each layer's name, and each clip's frames × width in it.


class TimedClips:
    """A fixed sample of the clips whose phones have known times. Their frames are numbered end to end."""

    def __init__(self, subset: Subset) -> None:
        timed = subset.select(i for i, u in enumerate(subset.utterances) if u.reference.timing)
        if not len(timed):
            raise Unsupported("it needs the true times of phones, which only synthetic speech has")
        groups = shuffled_groups(timed.utterances)
        kept = set(groups[: math.ceil(len(groups) * MOST_FRAMES / sum(map(len, timed.rows.tokens)))])
        self.subset = timed.select(i for i, u in enumerate(timed.utterances) if u.group in kept)
        self.timings: list[Timing] = [
            u.reference.timing for u in self.subset.utterances if u.reference.timing
        ]
        self.lengths = [len(frames) for frames in self.subset.rows.tokens]
        self.groups = self.subset.rows.group_of.repeat(self.lengths)  # Of each frame.
        self.enough = len(kept) >= LEAST_GROUPS

    def phones(self) -> np.ndarray:
        """The phone that is said in the middle of each frame, or an empty string in a pause."""
        return np.concatenate(
            [
                np.array([*timing.phones, ""])[timing.phones_at((np.arange(length) + 0.5) * FRAME_SECONDS)]
                for timing, length in zip(self.timings, self.lengths, strict=True)
            ]
        )


def trained_layers(encoder: Encoder, subset: Subset) -> Layers:
    layers: list[dict[int, Tensor]] = [{} for _ in range(encoder.depth)]
    for batch, states in batch_states(encoder, subset.rows):
        for clips, layer in zip(layers, states, strict=True):
            for index, length, clip in zip(batch.indices.tolist(), batch.lengths, layer.tokens, strict=True):
                clips[index] = clip[:length].to("cpu", torch.float32, copy=True)
    for number, clips in enumerate(layers, 1):
        yield f"layer_{number}", [clips[index] for index in range(len(subset))]


def frozen_layers(numbers: Sequence[int] | None, subset: Subset) -> Layers:
    """The frozen encoder's layers of these `numbers`, or else the one that the model reads."""
    speech = subset.schema.speech
    assert speech is not None
    numbers = numbers or [speech.layer]
    if max(numbers) > speech.depth:
        raise UserError(
            f"frozen_layers={list(numbers)}: the layers of {speech.name} are 1 to {speech.depth}."
        )
    for number, clips in zip(numbers, frames_by_layer(subset.utterances, speech, numbers), strict=True):
        yield f"frozen_layer_{number}", [torch.tensor(clip).float() for clip in clips]


def say_words(words: Sequence[Utterance], schema: Schema) -> None:
    """Give one-word utterances their frames. All have one voice and rate, so only the words differ."""
    from phonvis.data.speech.synthesis import VOICES, speak  # It imports the libraries for sound.

    assert schema.speech is not None
    speak(words, str(schema.language), SPEAKING_RATES[:1], dict.fromkeys(VOICES, VOICES["test"][:1]))
    if silent := [word.origin for word in words if not word.source.audio]:
        raise Unsupported(f"eSpeak has no sound for {silent[0]}")
    Recordings(words, schema.speech).attach_frames()
