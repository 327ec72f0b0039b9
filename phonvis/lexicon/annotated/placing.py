"""Where a draft's sentences and words lie in a file, in whole milliseconds by that file's own clock."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from phonvis.data.field.collection import Collection, Text
from phonvis.data.field.document import MACHINE_PREFIX, Segment
from phonvis.data.field.sentences import Line
from phonvis.lexicon.draft import Draft, Sentence, Token

Span = tuple[int, int]


@dataclass
class Placed:
    sentence: Sentence
    segment: Segment | None  # The file's own, if it has one for just this sentence.
    speaker: str
    span: Span | None
    word_spans: list[Span] | None  # In order and apart, within `span`. None if the words have no times.


class Placer:
    def __init__(self, draft: Draft, collection: Collection) -> None:
        self.finder = collection.finder
        self.lines = [line for text in collection.texts for line in text.lines]
        ids = {line.id for line in self.lines}
        self.sentences: dict[str, list[Sentence]] = defaultdict(list)
        for sentence in draft.sentences:
            # A long recording is cut at its pauses into ID#1, ID#2 and so on.
            whole = sentence.id if sentence.id in ids else sentence.id.rpartition("#")[0]
            if sentence.tokens or (sentence.recognized and sentence.text):
                self.sentences[whole].append(sentence)

    def place(self, text: Text) -> list[Placed]:
        """A file with no sentences, such as one of phones alone, gets others' of the same recording."""
        if own := [*text.lines, *text.repeated]:
            placed = [one for line in own for one in self._place(line, line.offset, line.segment)]
        elif found := text.recording:
            others = (line for line in self.lines if line.audio == found.path)
            placed = [one for line in others for one in self._place(line, found.offset, None)]
        else:
            placed = []
        return sorted(placed, key=lambda one: one.span or (0, 0))

    def _place(self, line: Line, offset: float, segment: Segment | None) -> Iterator[Placed]:
        for sentence in self.sentences.get(line.id, ()):
            if segment and segment.span:
                start, end = segment.span
            elif line.audio:
                start = (sentence.start or line.start or 0.0) - offset
                end = (sentence.end or line.end or self.finder.duration(line.audio) or 0.0) - offset
            else:
                start = end = 0.0
            span = inner_span(max(0.0, start), end)
            word_spans = _word_spans(sentence.tokens, span, offset) if span and line.audio else None
            own = segment if segment and not segment.joined else None
            if own or span:
                yield Placed(sentence, own, line.speaker, span, word_spans)


def inner_span(start: float, end: float) -> Span | None:
    """The milliseconds that lie within these seconds."""
    first, last = math.ceil(round(start * 1000, 6)), math.floor(round(end * 1000, 6))
    return (first, last) if first < last else None


def _word_spans(tokens: Sequence[Token], within: Span, offset: float) -> list[Span] | None:
    """Where two words overlap, they meet half way. Each keeps at least a millisecond."""
    first, last = within
    spans = [
        (round((token.start - offset) * 1000), round((token.end - offset) * 1000))
        for token in tokens
        if token.start is not None and token.end is not None
    ]
    if not 0 < len(spans) == len(tokens) <= last - first or spans[-1][1] <= first or spans[0][0] >= last:
        return None
    fitted = []
    for index, (start, end) in enumerate(spans):
        later = len(spans) - index - 1
        if later and (following := spans[index + 1][0]) < end:
            end = (following + min(end, spans[index + 1][1])) // 2
        start = min(max(start, first), last - later - 1)
        first = min(max(end, start + 1), last - later)
        fitted.append((start, first))
    return fitted


def lanes(placed: Iterable[Placed]) -> list[list[Placed]]:
    """The sentences that have times, in groups of one speaker within which none overlap."""
    found: list[tuple[int, list[Placed]]] = []  # Each with the time at which it is free.
    for one in placed:
        if one.span:
            free = (
                i
                for i, (end, lane) in enumerate(found)
                if lane[0].speaker == one.speaker and end <= one.span[0]
            )
            if (index := next(free, len(found))) == len(found):
                found.append((0, []))
            found[index][1].append(one)
            found[index] = one.span[1], found[index][1]
    return [lane for _, lane in found]


def tier_name(what: str, speaker: str, taken: set[str]) -> str:
    """Such as phonvis-machine-words@Ann. It is added to `taken`."""
    suffix = f"@{speaker}" if speaker else ""
    name, number = f"{MACHINE_PREFIX}{what}{suffix}", 1
    while name in taken:
        number += 1
        name = f"{MACHINE_PREFIX}{what}-{number}{suffix}"
    taken.add(name)
    return name


def confidence(token: Token) -> str:
    return f"{token.confidence:.2f}" if token.gloss else ""
