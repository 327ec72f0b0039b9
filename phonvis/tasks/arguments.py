"""The lists that a caller of the Python API gives, read as a saved model's own corpus was."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path

from phonvis.data.speech.encoder import SpeechEncoder
from phonvis.data.speech.frames import Recordings
from phonvis.data.subset import Subset
from phonvis.data.utterance import Source, Utterance
from phonvis.errors import UserError
from phonvis.runs.checkpoint import Checkpoint
from phonvis.tasks.compatible import check_symbols

Texts = Sequence[str]
Symbols = Sequence[str | Sequence[str]]  # For each utterance, a list or one string with spaces.
Span = tuple[str | Path, float | None, float | None]
Audio = Sequence[str | Path | Span]


def listed(items: Sequence | None) -> list:
    if isinstance(items, str | Path) or items is None or not len(items):
        raise UserError("Give a list with an item for each utterance, even if there is only one.")
    return list(items)


def check_one_of(*inputs: object) -> None:
    if sum(given is not None for given in inputs) != 1:
        raise UserError("Give either texts or phones, or for a model of speech, audio.")


def written(texts: Texts | None, phones: Symbols | None) -> list[Utterance]:
    check_one_of(texts, phones)
    utterances = []
    for number, given in enumerate(listed(phones if texts is None else texts)):
        origin = f"utterance {number}"
        source = Source(origin, phones=_joined(given)) if texts is None else Source(origin, text=given)
        utterances.append(Utterance(str(number), source))
    return utterances


def spoken(audio: Audio, cut: bool = False) -> list[Utterance]:
    """Unless they may be `cut` at their pauses, each has a start, and so stays one utterance."""
    utterances = []
    for number, given in enumerate(listed(audio)):
        origin = f"recording {number}"
        file, start, end = _span(given, origin)
        source = Source(origin, audio=Path(file).expanduser(), start=start if cut else start or 0.0, end=end)
        utterances.append(Utterance(str(number), source))
    return utterances


def add_recordings(utterances: Sequence[Utterance], audio: Audio) -> None:
    if len(clips := [u.source for u in spoken(audio)]) != len(utterances):
        raise UserError(f"{len(clips)} recordings for {len(utterances)} transcripts. Give one each.")
    for utterance, clip in zip(utterances, clips, strict=True):
        utterance.source = replace(utterance.source, audio=clip.audio, start=clip.start, end=clip.end)


def add_meanings(
    utterances: Sequence[Utterance], concepts: Symbols | None, translations: Texts | None
) -> None:
    if (meanings := concepts if translations is None else translations) is None:
        return
    if len(listed(meanings)) != len(utterances):
        raise UserError(f"{len(meanings)} sets of concepts for {len(utterances)} utterances. Give one each.")
    for utterance, meaning in zip(utterances, meanings, strict=True):
        if translations is None:
            utterance.source.concepts = _joined(meaning).split()
        else:
            utterance.source.translation = _joined(meaning)


def with_frames(utterances: Sequence[Utterance], saved: Checkpoint) -> list[Utterance]:
    """Those that may be cut at their pauses come back as their pieces."""
    if not (trained := saved.metadata.schema.speech):
        raise UserError(f"{saved.metadata.model['name']} was not trained on speech. Give texts or phones.")
    encoder = SpeechEncoder.named(trained.name, trained.layer)
    encoder.check_same(trained)
    recordings = Recordings(utterances, encoder)
    recordings.attach_frames(str(saved.model.device))
    return recordings.utterances


def as_inputs(utterances: Sequence[Utterance], saved: Checkpoint) -> Subset:
    """Take their text and meanings through the model's own front end."""
    schema = saved.metadata.schema
    schema.transcriber.read_typed(utterances)
    schema.transcriber.transcribe(utterances)
    schema.transcriber.read_concepts(utterances)
    if schema.unit == "words":
        schema.transcriber.read_words(utterances)
    if silent := [u.origin for u in utterances if not u.input.is_readable]:
        raise UserError(f"{silent[0]} has no phones. Leave it out.")
    if saved.metadata.data["boundaries"] == "given":
        for utterance in utterances:
            utterance.input.word_ends = utterance.reference.word_ends
    check_symbols(schema, utterances)
    return Subset(utterances, schema)


def _span(given: object, origin: str) -> Span:
    match given:
        case str() | Path():
            return given, None, None
        case [str() | Path() as file, Real() | None as start, Real() | None as end]:
            return file, None if start is None else float(start), None if end is None else float(end)
    raise UserError(
        f"{origin} is neither a file nor a (file, start, end) with numbers of seconds. "
        "Give a list of those, such as ['a.wav', ('b.wav', 1.2, 4.0)]."
    )


def _joined(symbols: str | Sequence[str]) -> str:
    return unicodedata.normalize("NFC", symbols if isinstance(symbols, str) else " ".join(symbols))
