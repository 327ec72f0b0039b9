"""The front end for speech: from each source's span of a recording to its frames."""

import json
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from phonvis.data.cache import cached, digest, file_digests
from phonvis.data.speech import FRAME_SECONDS, SAMPLE_RATE
from phonvis.data.speech.encoder import FRAME_RULES, SpeechEncoder
from phonvis.data.utterance import Sound, Utterance
from phonvis.errors import UserError
from phonvis.progress import progress

log = logging.getLogger(__name__)

SHORTEST_CLIP_SECONDS = 0.1
LONGEST_CLIP_SECONDS = 120
LONGEST_UNCUT_SECONDS = 30
OVERRUN_SECONDS = 0.1  # A span may end this far past its file, since programs round a file's length.
MOST_PHONES_A_SECOND = 40
SILENT_DEVIATION = 1e-5  # A third of the smallest step of 16-bit audio.
FRAMES_SAVED_AT_ONCE = 3000
MOST_FAULTS_NAMED = 200


@dataclass
class _Clip:
    utterance: Utterance
    path: Path
    file_digest: str
    given_id: str  # That of the row as it was given, which the pieces of a long recording share.

    @property
    def start(self) -> float:
        return self.utterance.source.start or 0.0

    @property
    def key(self) -> str:
        end = self.utterance.source.end
        return digest([self.file_digest, float(self.start), end if end is None else float(end)])


@dataclass
class Screening:
    """What listening has shown, by the ids of the rows as they were given."""

    faults: dict[str, str]  # Why a run would refuse the row.
    without_frames: set[str]  # The rows whose frames are not in the store.


class Recordings:
    """The spans of some utterances. Their faults are gathered, so that one message names them all."""

    def __init__(self, utterances: Sequence[Utterance], encoder: SpeechEncoder) -> None:
        """Check what the files' headers can show. In `self.utterances`, long recordings have been cut."""
        self.encoder, self.store = encoder, encoder.store()
        self.utterances: list[Utterance] = []
        self._clips: list[_Clip] = []
        self._faults: dict[str, str] = {}  # Each fault, and the first row that has it.
        self._faults_by_id: dict[str, str] = {}
        self._durations: dict[Path, float] = {}
        paths = [
            path for path in dict.fromkeys(u.source.audio for u in utterances) if path and path.is_file()
        ]
        digests = dict(zip(paths, file_digests(paths), strict=True))
        for utterance in utterances:
            if (path := utterance.source.audio) is None:
                self.utterances.append(utterance)
            elif path not in digests:
                self._refuse(_Clip(utterance, path, "", utterance.id), f"{path} is missing")
            else:
                self._take(_Clip(utterance, path, digests[path], utterance.id))

    def screen(self) -> Screening:
        """Find the faults that `attach_frames` would raise, and compute nothing."""
        clips = [clip for clip in self._clips if clip.key not in self.store]  # The others have passed before.
        with progress("Checking the recordings", len(clips)) as advance:
            for clip in clips:
                self._samples(clip)
                advance(1)
        return Screening(dict(self._faults_by_id), {clip.given_id for clip in clips})

    def attach_frames(self, device: str = "cpu") -> None:
        """Give each input its frames. Those that the store lacks are computed, unless there are faults."""
        clips = {clip.key: clip for clip in self._clips}
        if self._faults:
            self.screen()
        else:
            self.store.complete(clips, lambda keys: self._extract([clips[key] for key in keys], device))
        if self._faults:
            faults = [f"{origin}: {fault}" for fault, origin in self._faults.items()]
            rest = f"; and {len(faults) - MOST_FAULTS_NAMED:,} more" if faults[MOST_FAULTS_NAMED:] else ""
            raise UserError(
                f"Mend or remove the rows of these recordings. {'; '.join(faults[:MOST_FAULTS_NAMED])}{rest}."
            )
        values = self.store.values()
        for clip in self._clips:
            row = clip.utterance.input
            row.clip = clip.key
            row.frames = values[self.store.places[row.clip]].reshape(-1, self.encoder.width)
            end = clip.start + len(row.frames) * FRAME_SECONDS
            clip.utterance.sound = Sound(clip.file_digest, clip.start, end)

    def _take(self, clip: _Clip) -> None:
        utterance, source = clip.utterance, clip.utterance.source
        if math.isnan(clip.start + (source.end or 0)):
            fault = f"the start or end of '{utterance.id}' is not in seconds from 0, such as 12.5"
            self._refuse(clip, fault)
            return
        if place := self.store.places.get(clip.key):
            seconds = (place.stop - place.start) // self.encoder.width * FRAME_SECONDS
        elif (measured := self._measure(clip)) is None:
            return
        else:
            seconds = measured
        described = source.text or source.phones or source.translation or source.concepts or source.image
        if seconds > LONGEST_UNCUT_SECONDS and not described and source.start is None and source.end is None:
            self._cut(clip, seconds)
            return
        phones = len(utterance.reference.phones)
        if not SHORTEST_CLIP_SECONDS <= round(seconds, 6) <= LONGEST_CLIP_SECONDS:
            limits = f"{SHORTEST_CLIP_SECONDS} to {LONGEST_CLIP_SECONDS} s"
            self._fault(clip, f"lasts {seconds:.2f} s, and a row's start and end must span {limits}")
        elif phones > MOST_PHONES_A_SECOND * seconds:
            self._fault(clip, f"lasts {seconds:.2f} s, too short for the {phones:,} phones of its transcript")
        else:
            self.utterances.append(utterance)
            self._clips.append(clip)

    def _measure(self, clip: _Clip) -> float | None:
        """The span's length in seconds, or None if it has a fault."""
        from phonvis.data.speech import audio

        if clip.path not in self._durations:
            try:
                self._durations[clip.path] = audio.duration(clip.path)
            except audio.BadRecording as fault:
                self._refuse(clip, f"{clip.path} {fault}")
                return None
        whole, end = self._durations[clip.path], clip.utterance.source.end
        if not 0 <= clip.start < whole or (end or 0) > whole + OVERRUN_SECONDS:
            self._fault(clip, f"lies outside the file, which lasts {whole:.2f} s")
            return None
        return (whole if end is None else min(end, whole)) - clip.start

    def _cut(self, clip: _Clip, seconds: float) -> None:
        from phonvis.data.speech import audio

        whole = clip.utterance
        try:
            spans = stretches_of_sound(clip.path, clip.file_digest, seconds)
        except audio.BadRecording as fault:
            self._fault(clip, str(fault))
            return
        if not spans:
            self._fault(clip, "is silent")
            return
        log.info(f"{clip.path} is cut at its pauses into {len(spans):,} rows.")
        for number, (start, end) in enumerate(spans, 1):
            columns = whole.source.columns and {**whole.source.columns, "start": str(start), "end": str(end)}
            source = replace(whole.source, start=start, end=end, columns=columns)
            piece = Utterance(f"{whole.id}#{number}", source, whole.split)
            self.utterances.append(piece)
            self._clips.append(replace(clip, utterance=piece))

    def _samples(self, clip: _Clip) -> np.ndarray | None:
        from phonvis.data.speech import audio

        try:
            samples = audio.read(clip.path, clip.start, clip.utterance.source.end)
        except audio.BadRecording as fault:
            self._fault(clip, str(fault))
            return None
        promised = self._measure(clip) or 0.0
        if len(samples) < max(SHORTEST_CLIP_SECONDS / 2, promised - 2 * OVERRUN_SECONDS) * SAMPLE_RATE:
            self._fault(clip, f"is damaged: its sound stops after {len(samples) / SAMPLE_RATE:.2f} s")
        elif samples.std() < SILENT_DEVIATION:
            self._fault(clip, "is silent")
        else:
            return samples
        return None

    def _extract(self, clips: Sequence[_Clip], device: str) -> None:
        from phonvis.data.speech.network import Network

        network = Network(self.encoder.name, self.encoder.layer, device)
        unsaved: dict[str, np.ndarray] = {}
        with progress("Speech frames", len(clips)) as advance:
            for clip in clips:
                if (samples := self._samples(clip)) is not None:
                    (unsaved[clip.key],) = network(samples, [self.encoder.layer])
                if clip is clips[-1] or sum(map(len, unsaved.values())) >= FRAMES_SAVED_AT_ONCE:
                    self.store.append(unsaved)
                    unsaved = {}
                advance(1)

    def _fault(self, clip: _Clip, what: str) -> None:
        source = clip.utterance.source
        span = f" from {source.start:g} s" if source.start is not None else ""
        span += f" to {source.end:g} s" if source.end is not None else ""
        self._refuse(clip, f"{clip.path}{span} {what}")

    def _refuse(self, clip: _Clip, fault: str) -> None:
        self._faults.setdefault(fault, clip.utterance.origin)
        self._faults_by_id.setdefault(clip.given_id, fault)


def stretches_of_sound(path: Path, file_digest: str, seconds: float) -> list[tuple[float, float]]:
    """A whole recording's, as its pauses part them. They are cached."""

    def write(target: Path) -> None:
        from phonvis.data.speech import pauses

        target.write_text(json.dumps(pauses.cut_at_pauses(path, seconds)))

    spans = json.loads(cached(f"pauses/{file_digest}-{FRAME_RULES}.json", write).read_text())
    return [(start, end) for start, end in spans]
