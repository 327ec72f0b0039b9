"""A string of phones cut into words. A cut is given by its `ends`: the offset just past each word."""

import sys
from collections.abc import Hashable, Sequence
from functools import lru_cache

Words = Sequence[Sequence[str]]  # Each word as its phones.
Span = tuple[int, int]  # A start, and an end that is excluded.


def spans(ends: Sequence[int]) -> list[tuple[int, int]]:
    """Each word's start and end."""
    return list(zip((0, *ends), ends, strict=False))


def cut(phones: Sequence[str], ends: Sequence[int]) -> list[tuple[str, ...]]:
    return [tuple(phones[start:end]) for start, end in spans(ends)]


def join(words: Words) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """The opposite of `cut`: all the phones, and the ends. A word with no phones is dropped."""
    phones: list[str] = []
    ends = []
    for word in words:
        if word:
            phones += word
            ends.append(len(phones))
    return tuple(phones), tuple(ends)


def run_ends(labels: Sequence[Hashable]) -> list[int]:
    """The cut in which each word is a maximal run of one label."""
    return [end for end in range(1, len(labels) + 1) if end == len(labels) or labels[end] != labels[end - 1]]


def parse(line: str) -> Words:
    """The words of a line that has spaces between phones and | between words."""
    return list(filter(None, map(_phones_of, line.split("|"))))


@lru_cache(1 << 16)
def _phones_of(word: str) -> tuple[str, ...]:
    return tuple(map(sys.intern, word.split()))


def spell(phones: Sequence[str], ends: Sequence[int] | None) -> str:
    """The opposite of `parse`: phones as a table holds them."""
    return " | ".join(" ".join(word) for word in cut(phones, ends or (len(phones),)))
