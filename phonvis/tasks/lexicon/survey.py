"""What a corpus holds: which of its sentences are written, translated and recorded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from phonvis.data.delimited import read_text
from phonvis.data.speech import audio, frames
from phonvis.data.speech.encoder import SpeechEncoder
from phonvis.data.text.transcriber import MAX_PHONES, Transcriber
from phonvis.data.utterance import Utterance
from phonvis.errors import UserError, some
from phonvis.tasks.lexicon.settings import Settings
from phonvis.tasks.lexicon.wording import counted, muted, plainly, spoken_length


@dataclass
class Survey:
    utterances: Sequence[Utterance]
    transcriber: Transcriber
    seconds: dict[str, float] = field(default_factory=dict)  # By id: the spans that a model can hear.
    heard_before: set[str] = field(default_factory=set)  # The ids of those whose frames are cached.
    faults: dict[str, str] = field(default_factory=dict)  # Of spans: each, and the first sentence to have it.
    unused: list[str] = field(default_factory=list)  # What is wrong with each text or translation left out.

    @property
    def written(self) -> list[Utterance]:
        return [u for u in self.utterances if u.phones]

    @property
    def transcribed(self) -> list[Utterance]:
        """Those that have both text and a recording."""
        return [u for u in self.written if u.id in self.seconds]

    @property
    def untranscribed(self) -> list[Utterance]:
        """Those that have a recording and no text. A note such as [laughs] is text."""
        return [u for u in self.utterances if u.id in self.seconds and not u.written]

    def seconds_of(self, utterances: Sequence[Utterance]) -> float:
        return sum(self.seconds.get(u.id, 0) for u in utterances)

    def warnings(self) -> list[str]:
        lines = []
        if self.unused:
            lines.append(f"These are kept, but nothing is learned from them. {some(self.unused)}.")
        if self.faults:
            named = some([f"{origin}: {fault}" for fault, origin in self.faults.items()])
            lines.append(f"Nothing is learned from the sound of these recordings. {named}.")
        if seconds := self.seconds_of([u for u in self.utterances if is_unannotated(u)]):
            lines.append(
                f"Sound with neither text nor translation ({spoken_length(seconds)}) is taken for speech in "
                "this language, and whoever gets the dictionary can play it. If some is private, or in "
                "another language, add data.unannotated=skip."
            )
        return lines

    def findings(self) -> list[str]:
        written, translated = self.written, sum(map(is_translated, self.utterances))
        spaced = sum(len(u.reference.word_ends or ()) > 1 for u in written)
        lines = [f"{counted(len(written), 'sentence')} with text"]
        if written:
            lines[0] += f", {_share(spaced, len(written))} with spaces between the words"
        lines.append(counted(translated, "translation"))
        for utterances, state in ((self.transcribed, "with"), (self.untranscribed, "without")):
            if utterances:
                length = spoken_length(self.seconds_of(utterances))
                lines.append(f"{length} of recordings {state} text, in {counted(len(utterances), 'piece')}")
        return lines if self.seconds else [*lines, "no recordings"]


def survey(utterances: Sequence[Utterance], settings: Settings) -> Survey:
    """It reads the text as the models will, so that what they would refuse is set aside or refused now."""
    inventory = tuple(read_text(settings.inventory).split()) if settings.inventory else ()
    transcriber = Transcriber(settings.language, inventory).fit(utterances)
    transcriber.read_typed(utterances)
    transcriber.check_edits(utterances)
    found = Survey(utterances, transcriber)
    _read_texts(found)
    _read_translations(found)
    if not any(u.phones or u.source.audio for u in utterances):
        raise UserError("The corpus has no sentences and no recordings. Check the path, or data.tiers.text.")
    _measure_recordings(found)
    return found


def screen(found: Survey, utterances: Sequence[Utterance], encoder: SpeechEncoder) -> None:
    """Listen before any model does, and take from the survey the spans that are silent or damaged."""
    with muted():
        screening = frames.Recordings(utterances, encoder).screen()
    for utterance in utterances:
        if fault := screening.faults.get(utterance.id):
            del found.seconds[utterance.id]
            found.faults.setdefault(fault, utterance.origin)
        elif utterance.id not in screening.without_frames:
            found.heard_before.add(utterance.id)


def is_unannotated(utterance: Utterance) -> bool:
    """Whether it is speech of which the user has written nothing, so that nobody may have checked it."""
    source = utterance.source
    return bool(source.audio) and not (utterance.written or source.translation or source.concepts)


def is_translated(utterance: Utterance) -> bool:
    return bool(utterance.input.concepts)


def _read_texts(found: Survey) -> None:
    """A whole story in one row is left out, unless there is nothing else."""
    for utterance in found.utterances:
        utterance.reference.gold = None  # A draft is not scored.
    try:
        found.transcriber.transcribe(found.utterances)
    except UserError:
        long = [u for u in found.written if len(u.phones) > MAX_PHONES]
        if len(long) in (0, len(found.written)):
            raise
        with muted():  # The fault may have been another.
            found.transcriber.transcribe([u for u in found.utterances if len(u.phones) <= MAX_PHONES])
        for utterance in long:
            found.unused.append(
                f"{utterance.origin}: the text has over {MAX_PHONES:,} letters, so split it into sentences"
            )
            utterance.set_transcript([], marked=False)
    found.transcriber.mark_single_words(found.utterances)


def _read_translations(found: Survey) -> None:
    """A sentence whose translation cannot be read is used without it, unless most are like that."""
    try:
        found.transcriber.read_concepts(found.utterances)
    except UserError:
        faults = []
        with muted():
            for utterance in found.utterances:
                try:
                    found.transcriber.read_concepts([utterance])
                except UserError as error:
                    utterance.input.concepts = utterance.input.translation = None
                    faults.append(plainly(error).rstrip("."))
        if len(faults) > sum(map(is_translated, found.utterances)):
            raise
        found.unused += faults


def _measure_recordings(found: Survey) -> None:
    """One bad span does not hold up a corpus. Its sentence is used as if it had no recording."""
    lengths: dict[Path, float | str] = {}
    for utterance in found.utterances:
        source = utterance.source
        if source.audio is None:
            continue
        if source.audio not in lengths:
            lengths[source.audio] = _length(source.audio)
        whole = lengths[source.audio]
        seconds = whole if isinstance(whole, str) else _span(utterance, whole)
        if isinstance(seconds, str):
            found.faults.setdefault(f"{source.audio} {seconds}", utterance.origin)
            source.audio = None
        elif fault := _unfit(utterance, seconds):  # It can still be played.
            found.faults.setdefault(f"its part of {source.audio.name} {fault}", utterance.origin)
        else:
            found.seconds[utterance.id] = seconds


def _length(path: Path) -> float | str:
    """Seconds, or else what is wrong with the file."""
    try:
        return audio.duration(path) if path.is_file() else "is missing"
    except audio.BadRecording as fault:
        return str(fault)


def _span(utterance: Utterance, whole: float) -> float | str:
    start, end = utterance.source.start or 0.0, utterance.source.end
    end = whole if end is None else end
    if math.isnan(start + end):
        return "has a start or end that is not in seconds, such as 12.5"
    if not 0 <= start < min(end, whole) or end > whole + frames.OVERRUN_SECONDS:
        return f"lasts {whole:.2f} s, and has no part from {start:g} to {end:g} s"
    return min(end, whole) - start


def _unfit(utterance: Utterance, seconds: float) -> str | None:
    source = utterance.source
    is_bare = not (utterance.written or is_translated(utterance)) and source.start is source.end is None
    if seconds < frames.SHORTEST_CLIP_SECONDS:
        return f"lasts only {seconds:.2f} s"
    if seconds > frames.LONGEST_CLIP_SECONDS and not is_bare:  # A bare one is cut at its pauses.
        return f"lasts {seconds:.0f} s, and a sentence may last {frames.LONGEST_CLIP_SECONDS} s at most"
    if len(utterance.phones) > frames.MOST_PHONES_A_SECOND * (seconds - frames.FRAME_SECONDS):
        return f"lasts {seconds:.2f} s, which is too short for its text"
    return None


def _share(part: int, whole: int) -> str:
    if part in (0, whole):
        return "all" if part else "none"
    return f"{part:,} of them"
