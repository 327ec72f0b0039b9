"""Toolbox's interlinear texts. Each marker is a tier."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from phonvis.data.delimited import read_text
from phonvis.data.field.document import Document, Link, Segment, Tier, Tiers, clean
from phonvis.data.field.names import NOBODY, Kind, kind_of
from phonvis.data.speech.spans import seconds_in
from phonvis.errors import UserError

FIELD = re.compile(r"\ufeff?[ \t]*\\(\S+)\s?(.*)")
BEGIN, END, SPEAKER = "ELANBegin", "ELANEnd", "ELANParticipant"
SOUND = ("sound", "wav", "aud", "audio", "sf")
SOUND_VALUE = re.compile(r"(.+\.\w{3,4})(?: (\S+) (\S+))?")  # A file, and perhaps a start and an end.
TRANSLATING = (Kind.TRANSLATION, Kind.LITERAL, Kind.LANGUAGE)


@dataclass(slots=True)
class _Field:
    marker: str
    value: str
    line: int
    after_blank: bool


def read(path: Path, choice: Tiers) -> Document:
    """Where one sentence of a record ends depends on which markers are the text and the translation."""
    fields = _fields(path)
    counts = Counter(field.marker for field in fields)
    texts = _markers(counts, choice.names("text"), (Kind.TEXT,), (Kind.SENTENCE, Kind.WORDS), (Kind.UNKNOWN,))
    text = texts[0] if texts else ""
    translations = {*choice.names("translation"), *(m for m in counts if kind_of(m) in TRANSLATING)} - {text}
    opener = _record_marker(fields, counts, text)
    tiers = {marker: Tier(marker, marker) for marker in counts if not marker.startswith("ELAN")}
    titled = counts["id"] > 1 and opener != "id"
    title, number = "", 0
    for record in _records(fields, opener, text, translations):
        if titled and record[0].marker == "id":
            title = clean(record[0].value)
        for sentence in _sentences(record, text, translations):
            values = _values(sentence)
            if text in values or translations & values.keys():
                number += 1
            segment = _segment(f"s{number}", sentence, values)
            segment.title = title
            if text not in values and not translations & values.keys():
                segment.id = f"line{sentence[0].line}"
            elif text:
                values.setdefault(text, "")
            for marker in values.keys() & tiers.keys():
                tiers[marker].entries.append((segment, values[marker]))
    return Document(path, "toolbox", list(tiers.values()), _links(fields, path))


def _fields(path: Path) -> list[_Field]:
    """A line with no marker goes on with the field above it."""
    fields: list[_Field] = []
    blank = False
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if match := FIELD.match(line):
            fields.append(_Field(match[1], match[2], number, blank))
        elif fields:
            fields[-1].value += f" {line}"
        blank = not line.strip()
    return [field for field in fields if not field.marker.startswith("_")]


def _markers(counts: Counter[str], chosen: list[str], *ranks: tuple[Kind, ...]) -> list[str]:
    """Those that were chosen or else those of the first rank that has any, the commonest first."""
    markers = [marker for marker, _ in counts.most_common()]
    groups = [[m for m in chosen if m in counts], *([m for m in markers if kind_of(m) in r] for r in ranks)]
    return next(filter(None, groups), [])


def _record_marker(fields: list[_Field], counts: Counter[str], text: str) -> str | None:
    """\\ref, or else a marker that numbers or times the sentences."""
    if "ref" in counts:
        return "ref"
    for field in fields:
        if field.marker == text:
            break
        if counts[field.marker] > max(1, counts[text] / 4) and kind_of(field.marker) not in TRANSLATING:
            return field.marker
    return None


def _records(
    fields: list[_Field], opener: str | None, text: str, translations: set[str]
) -> Iterator[list[_Field]]:
    """With no marker to open them, blank lines part records, unless they also come before translations.

    With no translations either, and no blank lines, each line of text is a record.
    """
    apart = [field.after_blank for field in fields if field.marker in translations]
    by_blanks = opener is None and 2 * sum(apart) <= len(apart)
    by_lines = opener is None and not apart and not any(field.after_blank for field in fields[1:])
    record: list[_Field] = []
    seen: set[str] = set()
    for field in fields:
        opens = field.marker in (opener, "id") or (field.marker == BEGIN and BEGIN in seen)
        if field.marker in seen:
            opens = opens or (by_blanks and field.after_blank) or (by_lines and field.marker == text)
        if opens and record:
            yield record
            record, seen = [], set()
        record.append(field)
        seen.add(field.marker)
    if record:
        yield record


def _sentences(record: list[_Field], text: str, translations: set[str]) -> Iterator[list[_Field]]:
    """Lines of text are one wrapped sentence, until a translation comes between them.

    A record with times stays whole, since the times are of all of it.
    """
    start = 0
    if not any(field.marker in (BEGIN, *SOUND) and field.value.strip() for field in record):
        order: list[bool] = []  # For each run of text or of translation so far: whether it is text.
        for index, field in enumerate(record):
            is_text = field.marker == text
            if (is_text or field.marker in translations) and order[-1:] != [is_text]:
                if len(order) == 2:
                    yield record[start:index]
                    start, order = index, []
                order.append(is_text)
    yield record[start:]


def _values(sentence: list[_Field]) -> dict[str, str]:
    parts: dict[str, list[str]] = {}
    for field in sentence:
        parts.setdefault(field.marker, []).append(field.value)
    return {marker: clean(" ".join(values)) for marker, values in parts.items()}


def _segment(name: str, sentence: list[_Field], values: dict[str, str]) -> Segment:
    segment = Segment(name, f"line {sentence[0].line}")
    times = values.get(BEGIN), values.get(END)
    if sound := next(filter(None, (SOUND_VALUE.fullmatch(values.get(marker, "")) for marker in SOUND)), None):
        segment.links = (Link((sound[1],)),)
        times = (sound[2], sound[3]) if sound[2] else times
        if not any(times):  # The sentence has a recording to itself.
            segment.start, segment.end = 0.0, math.inf
    if any(times):
        segment.start, segment.end = map(seconds_in, times)
        if math.isnan((segment.start or 0) + (segment.end or 0)):  # Its text is still of use.
            segment.start, segment.end, segment.exact = 0.0, None, False
    if (speaker := values.get(SPEAKER) or values.get("speaker", "")).lower() not in NOBODY:
        segment.speaker = speaker
    return segment


def _links(fields: list[_Field], path: Path) -> tuple[Link, ...]:
    """ELAN's export ends with its recordings."""
    links: list[Link] = []
    for field in fields:
        if field.marker == "ELANMediaURL":
            links.append(Link((field.value.strip(),)))
        elif field.marker == "ELANMediaOrigin" and links:
            milliseconds = _seconds(field.value.strip(), f"{path}, line {field.line}") or 0.0
            links[-1] = Link(links[-1].addresses, milliseconds / 1000)
    return tuple(links)


def _seconds(value: str | None, origin: str) -> float | None:
    if (seconds := seconds_in(value)) is not None and math.isnan(seconds):
        raise UserError(f"{origin}: '{value}' is no time. Write it as 75.2 or 00:01:15.200.")
    return seconds
