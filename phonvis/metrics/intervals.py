"""Stretches of utterances. The time of text is the index of a phone in the reference's transcript."""

from collections.abc import Hashable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from phonvis.data.segments import cut
from phonvis.em.packed import offsets_of

# For each utterance, the time of each offset among its phones, or None where the offset is the time.
Times = Sequence[Sequence[int] | None]
# No utterance lasts this long. So with one starting at each multiple of it, all lie on one line of time.
LONGEST_TIME = 1 << 20


class Intervals(NamedTuple):
    """Those of some utterances, in order. Each utterance has one or more."""

    starts: np.ndarray
    ends: np.ndarray
    labels: np.ndarray  # Of objects: a concept, or a word's phones.

    @property
    def utterances(self) -> np.ndarray:
        return self.starts // LONGEST_TIME

    @property
    def durations(self) -> np.ndarray:
        return self.ends - self.starts

    @property
    def utterance_count(self) -> int:
        return int(self.starts[-1] // LONGEST_TIME) + 1


def runs(rows: Sequence[Sequence[Hashable]], times: Times = ()) -> Intervals:
    """An interval for each maximal run of one label."""
    labels, offsets = np.fromiter(chain.from_iterable(rows), object), _offsets(rows)
    is_last = np.append(labels[1:] != labels[:-1], True)
    is_last[offsets[1:] - 1] = True
    lasts = np.flatnonzero(is_last)
    bounds = lasts.searchsorted(offsets)
    return _timed(lasts + 1 - np.repeat(offsets[:-1], np.diff(bounds)), bounds, labels[lasts], times)


def words(rows: Sequence[Sequence[str]], ends: Sequence[Sequence[int]], times: Times = ()) -> Intervals:
    """An interval for each word, labelled with its phones."""
    labels = np.fromiter(chain.from_iterable(map(cut, rows, ends)), object)
    return _timed(np.fromiter(chain.from_iterable(ends), np.int64), _offsets(ends), labels, times)


def check_paired(first: Intervals, second: Intervals) -> None:
    if first.utterance_count != second.utterance_count:
        raise ValueError(f"{first.utterance_count} utterances are compared with {second.utterance_count}")


def _offsets(rows: Sequence[Sequence[object]]) -> np.ndarray:
    return offsets_of(np.fromiter(map(len, rows), np.int64))


def _timed(ends: np.ndarray, bounds: np.ndarray, labels: np.ndarray, times: Times) -> Intervals:
    """Utterance u has the `ends` from bounds[u] to bounds[u + 1], as offsets among its phones."""
    starts = np.roll(ends, 1)
    starts[bounds[:-1]] = 0
    for utterance, clock in enumerate(times):
        if clock is not None:
            own = slice(bounds[utterance], bounds[utterance + 1])
            starts[own], ends[own] = np.take(clock, starts[own]), np.take(clock, ends[own])
    origins = np.repeat(np.arange(len(bounds) - 1) * LONGEST_TIME, np.diff(bounds))
    return Intervals(origins + starts, origins + ends, labels)
