"""A recogniser's output for new recordings: their phones, and the times of the words of their text."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from phonvis.data.delimited import write_rows
from phonvis.data.known_spelling import written_word
from phonvis.data.segments import spans
from phonvis.data.utterance import Utterance
from phonvis.lexicon.words import WORD_COLUMNS
from phonvis.tasks.recognition import SavedRecognizer

log = logging.getLogger(__name__)


class Timed(NamedTuple):
    """A phone or a word, and the seconds in its recording at which it starts and ends."""

    text: str
    start: float
    end: float


def timed_phones(recognizer: SavedRecognizer, utterances: Sequence[Utterance]) -> list[list[Timed]]:
    found = recognizer.recognise([u.input for u in utterances])
    return [
        [_timed(u, phone, *seconds) for phone, seconds in zip(*heard, strict=True)]
        for u, heard in zip(utterances, found, strict=True)
    ]


def timed_words(recognizer: SavedRecognizer, utterances: Sequence[Utterance]) -> list[list[Timed]]:
    """The words of each one's transcript, as the user spelled them."""
    found = recognizer.time_transcripts([u.input for u in utterances], utterances)
    recognizer.transcriber.locate(utterances)
    return [
        [_timed(u, written_word(u, a, b), heard.seconds[a, 0], heard.seconds[b - 1, 1]) for a, b in _words(u)]
        for u, heard in zip(utterances, found, strict=True)
    ]


def write_phones(recognizer: SavedRecognizer, utterances: Sequence[Utterance], output: Path) -> None:
    """Each row as it was given, with what is heard in it."""
    spoken = [u for u in utterances if u.input.clip]
    heard = dict(zip((u.id for u in spoken), timed_phones(recognizer, spoken), strict=True))
    table = []
    for u in utterances:
        phones = heard.get(u.id, [])
        row = {"id": u.id, **(u.source.columns or {})} | {"id": u.id}
        row["recognized"] = " ".join(phone.text for phone in phones)
        row["recognized_times"] = " ".join(f"{phone.start:.3f}-{phone.end:.3f}" for phone in phones)
        table.append(row)
    write_rows(output, table)


def write_word_times(recognizer: SavedRecognizer, utterances: Sequence[Utterance], output: Path) -> None:
    written = [u for u in utterances if u.input.clip and u.reference.phones]
    if not written:
        log.warning(f"{output} has no words, since no row has both a recording and its text.")
    table = [
        {"id": u.id, "from": first, "to": last, "start": word.start, "end": word.end, "word": word.text}
        for u, words in zip(written, timed_words(recognizer, written), strict=True)
        for (first, last), word in zip(_words(u), words, strict=True)
    ]
    write_rows(output, table, WORD_COLUMNS)


def _words(utterance: Utterance) -> list[tuple[int, int]]:
    return spans(utterance.reference.word_ends or (len(utterance.reference.phones),))


def _timed(utterance: Utterance, text: str, start: float, end: float) -> Timed:
    offset = utterance.source.start or 0
    return Timed(text, round(float(offset + start), 3), round(float(offset + end), 3))
