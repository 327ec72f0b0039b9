"""What every reader produces."""

import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

SPLITS = ("train", "val", "test")
NULL = "NULL"
Words = Sequence[Sequence[str]]  # Each word as its phones.


@dataclass(slots=True)
class Utterance:
    id: str
    origin: str  # The file and line or record, for messages.
    split: str = "train"
    text: str | None = None
    phones: tuple[str, ...] | None = None
    word_ends: tuple[int, ...] | None = None  # The offset just past each word's last phone.
    image: str | None = None
    concepts: tuple[str, ...] | None = None  # A set, sorted so that its order tells nothing.
    gold: tuple[str, ...] | None = None  # A concept or NULL for each phone.
    phrases: tuple[tuple[str, str], ...] | None = None  # (text, label): gold before there are phones.
    columns: Mapping[str, str] | None = None  # A table's row as it was read.

    def set_words(self, words: Words, marked: bool = True) -> None:
        """Take the phones of each word. Unless boundaries were `marked`, they stay unknown."""
        phones: list[str] = []
        ends = []
        for word in words:
            if word:
                phones += word
                ends.append(len(phones))
        self.phones, self.word_ends = tuple(phones), tuple(ends) if marked else None

    def spoken_words(self) -> list[tuple[str, ...]]:
        return cut(self.phones or (), self.word_ends or (len(self.phones or ()),))

    @property
    def group(self) -> str:
        """Rows of one group are never parted by a split, a fold or a bootstrap sample."""
        return self.image or " ".join(self.phones or ()) or self.text or ""


@dataclass(frozen=True)
class Ratings:
    """How similar the two words of each pair are."""

    source: str
    pairs: Sequence[tuple[str, str]]
    scores: Sequence[float]
    file: Path | None = None


@dataclass
class Corpus:
    utterances: list[Utterance]
    image_folders: Sequence[Path] = ()
    notes: list[str] = field(default_factory=list)  # What a reader of the figures has to know.
    ratings: Ratings | None = None
    add_concepts: Callable[[], None] | None = None  # Where they are slow to read: called only for aligners.


def cut(phones: Sequence[str], ends: Sequence[int]) -> list[tuple[str, ...]]:
    return [tuple(phones[start:end]) for start, end in spans(ends)]


def parse(line: str) -> Words:
    """The words of a line that has spaces between phones and | between words."""
    return list(filter(None, map(_phones_of, line.split("|"))))


@lru_cache(1 << 16)
def _phones_of(word: str) -> tuple[str, ...]:
    return tuple(map(sys.intern, word.split()))


def spell(phones: Sequence[str], ends: Sequence[int] | None) -> str:
    """Phones as a table holds them: between spaces, with | between words."""
    return " | ".join(" ".join(word) for word in cut(phones, ends or (len(phones),)))


def run_ends(labels: Sequence[Hashable]) -> list[int]:
    """The offset just past each maximal run of one label."""
    return [end for end in range(1, len(labels) + 1) if end == len(labels) or labels[end] != labels[end - 1]]


def spans(ends: Sequence[int]) -> list[tuple[int, int]]:
    return list(zip((0, *ends), ends, strict=False))
