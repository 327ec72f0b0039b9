"""What the four formats have in common: tiers, which give values to the segments of a text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from statistics import median

import regex

MACHINE_PREFIX = "phonvis-machine-"  # Of the name of each tier that we add to a copy.
NO_TIER = "none"
IGNORED = "%ignore%"  # SayMore's mark on a segment that is not to be used.
# What people and programs write where they have nothing yet.
PLACEHOLDER = re.compile(r"[\W_]*(?:[xX]{3,}[\W_]*)?")
LONGEST_USUAL_WORD = 12  # Characters.
LONGEST_USUAL_SECONDS = 0.7  # Of a word.
SHORTEST_PAUSE_SECONDS = 0.25

Names = str | int | Sequence[str | int] | None


@dataclass(frozen=True)
class Tiers:
    """The user's choice: a tier's name, several, or "none". With None, it is worked out."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    text: Names = None
    translation: Names = None

    def names(self, purpose: str) -> list[str]:
        """Those for "text" or for "translation". A Toolbox marker may be given with its backslash."""
        given = getattr(self, purpose)
        names = [given] if isinstance(given, str | int) else given or []
        return [clean(str(name)).lstrip("\\") for name in names]


ANY_TIERS = Tiers()


@dataclass(frozen=True)
class Link:
    """What a file says of a recording."""

    addresses: tuple[str, ...]  # Paths or URLs, the most trusted first.
    offset: float = 0.0  # Where in the recording the file's time 0 lies, in seconds.


@dataclass(eq=False, slots=True)
class Segment:
    """A stretch of a text. Where the format ties two tiers to one stretch, they share the object."""

    id: str  # In ELAN, its annotation's.
    place: str  # For messages, such as "line 12".
    start: float | None = None  # Seconds, by the file's own clock.
    end: float | None = None
    exact: bool = True  # If not, the times only say roughly where it lies.
    parent: "Segment | None" = None  # The segment that it subdivides.
    speaker: str = ""
    title: str = ""  # Of its text, where a file has several.
    links: tuple[Link, ...] = ()  # Where they are not the whole file's.
    joined: bool = False  # Whether we made it of several, so that the file has no such segment.

    @property
    def span(self) -> tuple[float, float] | None:
        if self.start is None or self.end is None or self.end <= self.start:
            return None
        return self.start, self.end

    def lineage(self) -> Iterator["Segment"]:
        """Itself, its parent, and so on."""
        segment: Segment | None = self
        while segment:
            yield segment
            segment = segment.parent


@dataclass(eq=False)
class Tier:
    name: str
    role: str  # Its name without its speaker's.
    entries: list[tuple[Segment, str]] = field(default_factory=list)  # In order. A value may be empty.
    speaker: str = ""
    language: str | None = None

    @cached_property
    def filled(self) -> list[tuple[Segment, str]]:
        return [(segment, value) for segment, value in self.entries if value]

    @cached_property
    def is_spaceless(self) -> bool:
        return sum(" " in value for _, value in self.filled) <= len(self.filled) / 10

    @cached_property
    def is_word_by_word(self) -> bool:
        """Whether its values are short, have no spaces, and mostly run on from one to the next."""
        if len(self.filled) < 2 or not self.is_spaceless:
            return False
        # Sentences that are written with no spaces can be told from words by how long they last.
        spans = [span for segment, _ in self.filled if segment.exact and (span := segment.span)]
        if (
            2 * len(spans) > len(self.filled)
            and median(end - start for start, end in spans) > LONGEST_USUAL_SECONDS
        ):
            return False
        following = sum(runs_on(one, other) for (one, _), (other, _) in pairwise(self.filled))
        is_short = median(len(value) for _, value in self.filled) <= LONGEST_USUAL_WORD
        return is_short and following >= len(self.filled) / 3


@dataclass(eq=False)
class Document:
    path: Path
    format: str  # The name of its reader, or "recording" for one that no file describes.
    tiers: list[Tier] = field(default_factory=list)  # The user's own.
    links: tuple[Link, ...] = ()
    seconds: float | None = None  # The length of its recording, if it says.
    is_copy: bool = False  # Whether it also has tiers of ours.
    name: str = ""  # Unlike any other's in the corpus.


def clean(value: str | None) -> str:
    """On one line, with single spaces and composed accents."""
    return unicodedata.normalize("NFC", " ".join((value or "").split()))


def content(value: str | None) -> str:
    """A tier's value, or nothing for a placeholder such as xxx or ???."""
    value = clean(value)
    return "" if PLACEHOLDER.fullmatch(value) else value


def letters_of(text: str) -> str:
    """What stays the same when a sentence is exported to another format."""
    return regex.sub(r"\W", "", text.lower())


def runs_on(one: Segment, other: Segment) -> bool:
    """Whether `other` follows within the same parent or, where they have none, with no pause."""
    if one.parent or other.parent:
        return one.parent is other.parent
    if one.end is None or other.start is None:
        return False
    return other.start - one.end < SHORTEST_PAUSE_SECONDS


def join_words(words: list[str]) -> str:
    """With spaces between them, but none before closing punctuation or after an opening one."""
    text = " ".join(filter(None, words))
    return re.sub(r"(?<=[(\[“¿¡]) | (?=[.,;:!?…)\]”]+(?: |$))", "", text)
