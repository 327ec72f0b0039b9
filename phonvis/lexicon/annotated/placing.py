"""Where a draft's sentences and words lie in a file, in whole milliseconds by that file's own clock."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from phonvis.data.field.collection import Collection, Text
from phonvis.data.field.document import MACHINE_PREFIX, Segment
from phonvis.data.field.sentences import Line
from phonvis.lexicon.annotated.word_times import OwnWords, Span, estimated, inner_span, measured
from phonvis.lexicon.draft import Draft, Sentence, Token

UNTIMED = "-untimed"


@dataclass(eq=False)
class Placed:
    sentence: Sentence
    segment: Segment | None  # The file's own, if it has one for just this sentence.
    speaker: str
    span: Span | None
    word_spans: list[Span] | None  # In order and apart, within `span`. None if the words have no times.
    is_heard: bool  # Whether it has a recording.
    is_estimated: bool = False  # Whether nobody has measured `word_spans`.

    def estimate_times(self) -> None:
        """For words that have none."""
        if self.span and not self.word_spans:
            self.word_spans, self.is_estimated = estimated(self.sentence.tokens, self.span), True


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
        own_words = OwnWords(text.document)
        for one in placed:
            tokens = one.sentence.tokens
            # A TextGrid has no place for a word without times.
            if one.span and (one.is_heard or text.document.format == "textgrid"):
                one.word_spans = own_words.spans(tokens, one.span) or one.word_spans
                one.estimate_times()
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
            word_spans = measured(sentence.tokens, span, offset) if span and line.audio else None
            own = segment if segment and not segment.joined else None
            if own or span:
                yield Placed(sentence, own, line.speaker, span, word_spans, bool(line.audio))


def by_timing(placed: Iterable[Placed]) -> dict[str, list[Placed]]:
    """By how their words are timed, as the ending that their tiers' names get. No tier mixes two ways."""
    groups: dict[str, list[Placed]] = {"": [], "-estimated": [], UNTIMED: []}
    for one in placed:
        if one.sentence.tokens:
            groups[UNTIMED if not one.word_spans else "-estimated" if one.is_estimated else ""].append(one)
    return {ending: group for ending, group in groups.items() if group}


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
