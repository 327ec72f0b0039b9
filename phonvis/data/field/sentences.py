"""From a file's chosen tiers to its sentences: each with its text and its translation."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby
from pathlib import Path

from phonvis.data.field.choice import Choice
from phonvis.data.field.document import IGNORED, Segment, Tier, content, join_words, runs_on
from phonvis.data.field.names import Kind, kind_of, unexplained

SILENCES = {"sil", "sp", "spn", "<p:>", "<eps>", "<sil>", "SIL"}  # As forced aligners label them.
LONGEST_PHONE = 8  # Characters, with its diacritics. A tier with longer values is a transcript.
LONGEST_RUN_SECONDS = 20  # Of words with no pause between them, that are made one sentence.


@dataclass(eq=False)
class Line:
    """One sentence of a file."""

    segment: Segment
    speaker: str = ""
    text: str = ""
    translation: str = ""
    is_phones: bool = False  # Whether `text` is phones between spaces.
    id: str = ""
    audio: Path | None = None
    offset: float = 0.0  # Where in the recording the file's time 0 lies.
    start: float | None = None  # Seconds in the recording.
    end: float | None = None


@dataclass
class _Track:
    """The lines of one tier of text, in order. They may still be single words."""

    lines: list[Line]
    owner: str
    of_words: bool
    translated: dict[Line, Segment] = field(default_factory=dict)  # Lines that share one translation.

    def __post_init__(self) -> None:
        self._timed = sorted(
            ((span, line) for line in self.lines if (span := line.segment.span)), key=lambda x: x[0]
        )
        self._starts = [start for (start, _), _ in self._timed]
        self._latest_ends = list(accumulate((end for (_, end), _ in self._timed), max))

    def matching(self, span: tuple[float, float]) -> tuple[float, list[Line]]:
        """A measure of fit, and the lines that lie mostly in a span or else the one that has most of it."""
        start, end = span
        near = self._timed[bisect_right(self._latest_ends, start) : bisect_left(self._starts, end)]
        shared = [(min(end, last) - max(start, first), last - first, line) for (first, last), line in near]
        found = [item for item in shared if item[0] > item[1] / 2]
        found = found or [item for item in shared if item[0] >= (end - start) / 2][:1]
        common, length = sum(item[0] for item in found), sum(item[1] for item in found)
        return common / (length + end - start - common), [line for _, _, line in found]


def lines_of(choice: Choice) -> list[Line]:
    """In the order in which they are said."""
    translated = {segment for tier in choice.translation for segment, _ in tier.filled}
    tracks = _tracks(choice.text, translated)
    alone = _add_translations(choice, tracks)
    lines = [*(line for track in tracks for line in _joined(track)), *alone]
    lines = [line for line in lines if line.text != IGNORED]
    if choice.document.format in ("elan", "textgrid"):
        lines.sort(key=lambda line: line.segment.start or 0.0)
    return lines


def _tracks(tiers: Sequence[Tier], translated: set[Segment]) -> list[_Track]:
    """Where two tiers describe one segment, the first that has a value there gives it."""
    tracks, lines = [], dict[Segment, Line]()
    for tier in tiers:
        kind = kind_of(tier.role)
        speaker = tier.speaker or (
            unexplained(tier.name) if len(tiers) > 1 and _takes_turns(tier, tiers) else ""
        )
        of_words = tier.is_word_by_word or (kind in (Kind.WORDS, Kind.PHONES) and tier.is_spaceless)
        is_phones = kind is Kind.PHONES and all(len(value) <= LONGEST_PHONE for _, value in tier.filled)
        of_words = of_words and translated.isdisjoint(segment for segment, _ in tier.entries)
        entries = [(s, "" if of_words and value in SILENCES else value) for s, value in tier.entries]
        if of_words and any(segment.parent for segment, _ in entries):
            entries, of_words = _by_parent(entries), False
        own = []
        for segment, value in entries:
            if segment not in lines and (value or not of_words):
                lines[segment] = Line(segment, segment.speaker or speaker, is_phones=is_phones)
                own.append(lines[segment])
            if segment in lines and not lines[segment].text:
                lines[segment].text = value if of_words else content(value)
        tracks.append(_Track(own, _owner(tier), of_words))
    return tracks


def _owner(tier: Tier) -> str:
    return tier.speaker or unexplained(tier.name)


def _takes_turns(tier: Tier, tiers: Sequence[Tier]) -> bool:
    """Whether no other tier has its segments, so that it may be named for a speaker."""
    own = {segment for segment, _ in tier.entries}
    return all(
        own.isdisjoint(segment for segment, _ in other.entries) for other in tiers if other is not tier
    )


def _by_parent(entries: Sequence[tuple[Segment, str]]) -> list[tuple[Segment, str]]:
    words: dict[Segment, list[str]] = {}
    for segment, value in entries:
        words.setdefault(segment.parent or segment, []).append(value)
    return [(parent, join_words(values)) for parent, values in words.items()]


def _add_translations(choice: Choice, tracks: Sequence[_Track]) -> list[Line]:
    """Give each to the line that it depends on, or else that is said at its time. Returns the rest."""
    by_segment = {line.segment: line for track in tracks for line in track.lines}
    givers: dict[Line, Tier] = {}
    others = [tier for tier in choice.document.tiers if tier not in choice.translation and _owner(tier)]
    speakers = set(map(_owner, others))
    kinds = {kind_of(tier.role) for tier in choice.text}
    left_out = {_owner(t) for t in others if t not in choice.text and t.filled and kind_of(t.role) in kinds}
    alone = []
    for tier in choice.translation:
        possible = [track for track in tracks if track.owner == _owner(tier)]
        if not possible and _owner(tier) in left_out:
            continue
        if not possible and _owner(tier) not in speakers:  # It is everyone's, or is named for its translator.
            possible = list(tracks)
        for segment, value in tier.filled:
            if not content(value):
                continue
            line = next((by_segment[above] for above in segment.lineage() if above in by_segment), None)
            if line is None and (line := _said_then(segment, possible)) is None:
                line = by_segment[segment] = Line(segment, segment.speaker or tier.speaker)
                alone.append(line)
            if givers.setdefault(line, tier) is tier:
                line.translation = f"{line.translation} {value}".strip()
    return alone


def _said_then(translation: Segment, tracks: Sequence[_Track]) -> Line | None:
    """The first line of those that a translation covers. They are marked, to be joined."""
    if translation.span is None or not tracks:
        return None
    fits = {index: track.matching(translation.span) for index, track in enumerate(tracks)}
    best = max(fits, key=lambda index: fits[index][0])
    track, lines = tracks[best], fits[best][1]
    if len(lines) > 1 or track.of_words:
        track.translated.update(dict.fromkeys(lines, translation))
    return lines[0] if lines else None


def _joined(track: _Track) -> list[Line]:
    """Lines under one translation become one. So do untranslated words, as far as the next pause."""
    runs: list[list[Line]] = []
    for translation, group in groupby(track.lines, track.translated.get):
        if translation:
            runs.append(list(group))
            continue
        run: list[Line] = []
        for line in group:
            if run and track.of_words and _goes_on(run, line):
                run.append(line)
            else:
                runs.append(run := [line])
    return [_join(run, track.translated.get(run[0])) for run in runs]


def _goes_on(run: Sequence[Line], line: Line) -> bool:
    seconds = (line.segment.end or 0) - (run[0].segment.start or 0)
    return runs_on(run[-1].segment, line.segment) and seconds <= LONGEST_RUN_SECONDS


def _join(run: Sequence[Line], translation: Segment | None) -> Line:
    if len(run) == 1:
        return run[0]
    first, last = run[0].segment, run[-1].segment
    if translation and translation in first.lineage():
        segment = translation
    else:
        segment = replace(first, end=last.end, exact=first.exact and last.exact, joined=True)
    return replace(
        run[0],
        segment=segment,
        text=join_words([line.text for line in run]),
        translation=" ".join(filter(None, (line.translation for line in run))),
    )
