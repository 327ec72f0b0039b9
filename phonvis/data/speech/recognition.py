"""What a corpus needs of a trained recogniser, and how recognised phones are set beside a transcript."""

import logging
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from rapidfuzz.distance import Levenshtein

from phonvis.data.speech.encoder import SpeechEncoder
from phonvis.data.text.transcriber import Transcriber
from phonvis.data.utterance import Input, Utterance

log = logging.getLogger(__name__)


class Heard(NamedTuple):
    phones: tuple[str, ...]
    seconds: np.ndarray  # phones × 2: when each starts and ends, from the start of the clip.


class Recognition(Protocol):
    """`phonvis.tasks.recognition` makes one from a run."""

    key: str  # Tells its weights from any others.
    speech: SpeechEncoder
    transcriber: Transcriber

    def recognise(self, clips: Sequence[Input]) -> list[Heard]: ...

    def time_transcripts(self, clips: Sequence[Input], utterances: Sequence[Utterance]) -> list[Heard]: ...

    def fitted_among(self, utterances: Sequence[Utterance]) -> int: ...


class Listening:
    """Gives a corpus's rows their phones and seconds. It takes over their frames from their inputs."""

    def __init__(self, recognition: Recognition, utterances: Sequence[Utterance]) -> None:
        self.recognition = recognition
        self.clips = {
            u.id: Input(clip=u.input.clip, frames=u.input.frames) for u in utterances if u.input.clip
        }
        for utterance in utterances:
            utterance.input.frames, utterance.input.phones = None, utterance.reference.phones

    def give_phones(self, utterances: Sequence[Utterance]) -> list[str]:
        """Train rows keep any transcript, and all others get what is heard. Returns notes for the run."""
        given = [u for u in utterances if u.split == "train" and u.phones]
        warnings = self.recognise([u for u in utterances if u.split != "train" or not u.phones])
        spoken = [u for u in given if u.id in self.clips]
        found = self.recognition.time_transcripts([self.clips[u.id] for u in spoken], spoken)
        for utterance, heard in zip(spoken, found, strict=True):
            utterance.seconds = heard.seconds + (utterance.source.start or 0)
        return [
            f"The phones of {sum(u.recognized for u in utterances):,} rows are a recogniser's, and those of "
            f"{len(given):,} train rows are their transcripts.",
            *warnings,
        ]

    def recognise(self, utterances: Sequence[Utterance]) -> list[str]:
        """Their input becomes what the recogniser hears. Returns any warning that their figures need."""
        spoken = [u for u in utterances if u.id in self.clips and not u.recognized]
        for u, heard in zip(
            spoken, self.recognition.recognise([self.clips[u.id] for u in spoken]), strict=True
        ):
            u.input.phones, u.input.recognized = heard.phones, True
            u.seconds = heard.seconds + (u.source.start or 0)
            u.times = carried_times(heard.phones, u.reference.phones) if u.reference.phones else None
        for u in utterances:
            if self.clips and u.split != "train" and not u.recognized:
                u.input.phones = ()  # Its true phones must not be scored beside recognised ones.
        # Also those that were heard before, since their split may have changed.
        scored = [u for u in utterances if u.recognized and (u.split != "train" or u.reference.phones)]
        if not (fitted := self.recognition.fitted_among(scored)):
            return []
        warning = (
            f"The recogniser was fitted on {fitted:,} of the {len(scored):,} rows that are scored on "
            "its phones, so their figures are too good. Give both runs the same splits."
        )
        log.warning(warning)
        return [warning]


def carried_times(phones: Sequence[str], transcript: Sequence[str]) -> tuple[int, ...]:
    """`Utterance.times`, along an edit alignment. A phone that was missed goes to the one heard before it."""
    starts = [
        min(edit.dest_start + offset, edit.dest_end)
        for edit in Levenshtein.opcodes(phones, transcript)
        for offset in range(edit.src_end - edit.src_start)
    ]
    return 0, *starts[1:], len(transcript)
