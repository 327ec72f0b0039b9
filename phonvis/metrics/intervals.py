"""Stretches of an utterance. The time of text is the index of a phone in the reference's transcript."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from phonvis.data.segments import run_ends, spans

Clock = Callable[[int], float]  # From an offset among some phones to its time.


class Interval(NamedTuple):
    start: float
    end: float
    label: Hashable  # A concept, or a word's phones.

    @property
    def duration(self) -> float:
        return self.end - self.start


def runs(labels: Sequence[Hashable], clock: Clock = int) -> list[Interval]:
    """An interval for each maximal run of one label."""
    return [Interval(clock(start), clock(end), labels[start]) for start, end in spans(run_ends(labels))]


def words(phones: Sequence[str], ends: Sequence[int], clock: Clock = int) -> list[Interval]:
    """An interval for each word, labelled with its phones."""
    return [Interval(clock(start), clock(end), tuple(phones[start:end])) for start, end in spans(ends)]
