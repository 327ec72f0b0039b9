"""The speech of a partly annotated recording that no segment covers yet."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from phonvis.data.cache import file_digests
from phonvis.data.field.document import IGNORED, Document, Segment
from phonvis.data.field.recordings import Finder, Found
from phonvis.data.field.sentences import Line
from phonvis.data.speech.frames import LONGEST_CLIP_SECONDS, stretches_of_sound

SHORTEST_GAP_SECONDS = 30  # A shorter one is a pause, or talk that the transcriber chose to pass over.
SHORTEST_PART_SECONDS = 0.5  # Less is only the edge of the segment beside the gap.
TITLE_SHARE = 0.9  # An annotation over this much of a recording, and over its first sentence, is its title.

Span = tuple[float, float]


def covered(document: Document, lines: Sequence[Line], found: Found, seconds: float) -> Iterator[Span]:
    """The seconds of the recording that a file has dealt with, in any tier, or that it has no place for."""
    if any(line.text and line.segment.span is None for line in lines):
        yield 0, seconds  # These sentences may be anywhere.
    yield 0, found.offset
    yield found.offset + (document.seconds or math.inf), math.inf
    used = {line.segment for line in lines if line.text or line.audio}
    first_start = min((segment.span[0] for segment in used if segment.span), default=0.0)
    for segment, value in (entry for tier in document.tiers for entry in tier.entries):
        if segment.span is None:
            continue
        start, end = segment.span
        is_title = end - start > TITLE_SHARE * seconds and start <= first_start < end
        is_blank = not value and end - start > LONGEST_CLIP_SECONDS
        # In a file with no sentences, other annotations do not show that anything was passed over.
        if segment in used or value == IGNORED or (lines and not is_title and not is_blank):
            yield start + found.offset, end + found.offset


def ignores_some(document: Document) -> bool:
    return any(value == IGNORED for tier in document.tiers for _, value in tier.filled)


def lines_between(spans: Sequence[Span], found: Found, finder: Finder) -> list[Line]:
    """The stretches of sound in the long gaps that these leave."""
    seconds = finder.duration(found.path) or 0.0
    gaps, at = [], 0.0
    for start, end in sorted([*spans, (seconds, seconds)]):
        if min(start, seconds) - at >= SHORTEST_GAP_SECONDS:
            gaps.append((at, min(start, seconds)))
        at = max(at, end)
    stretches = _stretches(found.path, seconds) if gaps else []
    parts = [(max(start, first), min(end, last)) for first, last in gaps for start, end in stretches]
    return [_line(start, end, found) for start, end in parts if end - start >= SHORTEST_PART_SECONDS]


def _line(start: float, end: float, found: Found) -> Line:
    own = round(start - found.offset, 6), round(end - found.offset, 6)
    segment = Segment(f"at{round(own[0] * 1000)}", f"at {own[0]:.1f} s", *own, joined=True)
    return Line(segment, audio=found.path, offset=found.offset, start=round(start, 6), end=round(end, 6))


def _stretches(path: Path, seconds: float) -> list[Span]:
    from phonvis.data.speech import audio  # It imports the libraries for sound.

    try:
        return stretches_of_sound(path, file_digests([path])[0], seconds)
    except audio.BadRecording:  # Whatever listens to its segments names the fault.
        return []
