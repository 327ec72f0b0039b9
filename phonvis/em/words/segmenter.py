"""Cutting a corpus into words, with whatever boundaries and words the user gives.

A search finds the cuts of a sample (`search.py`). Its result is taught to a quicker model, which cuts all
other rows, now or later (`cutter.py`).

A recogniser's errors make long words recur less, so a search of its phones cuts too often. Where there are
transcripts too, they are searched alone first, and then teach the search of all rows as given ones would.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phonvis.em.packed import Packed
from phonvis.em.threads import in_threads
from phonvis.em.words.classifier import Classifier
from phonvis.em.words.cutter import Cutter
from phonvis.em.words.known import Occurrences
from phonvis.em.words.search import Search

# New rows are cut about this many phones at a time on each thread, which bounds the memory.
BATCH_PHONES = 20_000
# Fewer phones of transcripts than this are cut too badly to teach recognised rows.
FEWEST_TEACHING_PHONES = 2_000

Utterances = Sequence[np.ndarray]


class Settings(NamedTuple):
    """Their values and their reasons are in conf/model/segmental.yaml."""

    cut_above: float
    longest: int | None
    known_bonus: float
    sample_phones: int


class Words(NamedTuple):
    """Those of one utterance."""

    ends: np.ndarray  # The offset just past each word's last phone.
    cuts: np.ndarray  # (phones + 1,): each gap's probability of being a cut.


class Segmenter:
    """An utterance is an int array of one or more phones, with ids from 0."""

    def __init__(self, settings: Settings, state: Mapping[str, np.ndarray]) -> None:
        """`state` is that of a fitted Segmenter."""
        self.settings, self.state = settings, state
        self.fitted = Packed(state["phones"], state["offsets"]).rows()
        self._known = Packed(state["known_phones"], state["known_offsets"]).rows()
        self._index = {phones.tobytes(): index for index, phones in enumerate(self.fitted)}

    @classmethod
    def fit(
        cls,
        settings: Settings,
        utterances: Utterances,
        given: Sequence[Sequence[int] | None],
        known: Utterances = (),
        recognized: Sequence[bool] = (),
    ) -> "Segmenter":
        """`given` has each utterance's word ends or None, and `recognized` whether a recogniser heard it."""
        rows, given, heard = _distinct(utterances, given, recognized or [False] * len(utterances))
        order, n_sampled = _sample_first(rows, given, heard, settings.sample_phones)
        rows, given, heard = [rows[i] for i in order], [given[i] for i in order], heard[order]
        phones, offsets = Packed.of(rows)
        is_edge, is_given, given_cuts = _given_gaps(offsets, given)
        sample, rest = slice(offsets[n_sampled] + 1), slice(offsets[n_sampled], None)

        cuts, search = given_cuts.astype(float), Search(known, settings.known_bonus)
        cuts[sample] = _cut_sample(
            search,
            rows[:n_sampled],
            heard[:n_sampled],
            is_given[sample],
            given_cuts[sample],
            settings.cut_above,
        )
        taught = cuts[sample] > settings.cut_above
        cutter = Cutter(rows[:n_sampled], taught)
        if not is_given[rest].all():
            guess = _cut_new(cutter, rows[n_sampled:], known, settings.known_bonus)
            cuts[rest] = np.where(is_given[rest], given_cuts[rest], guess)

        is_cut = Occurrences.find(known, phones, is_edge).keep_whole(cuts, _decide(cuts, settings), is_given)
        known_phones, known_offsets = Packed.of(known)
        state = {
            "phones": phones,
            "offsets": offsets,
            "cuts": cuts.astype(np.float16),
            "is_cut": np.where(is_given, given_cuts, is_cut),
            "taught": taught,
            "known_phones": known_phones,
            "known_offsets": known_offsets,
        }
        return cls(settings, state | cutter.classifier._asdict())

    @property
    def cut_text(self) -> Packed:
        """The fitted utterances' words, in order."""
        return Packed(self.state["phones"], np.flatnonzero(self.state["is_cut"]))

    def words(self, utterances: Utterances) -> list[Words]:
        """A fitted utterance has the words that fitting gave it. A new one does not change the model."""
        indices = [self._index.get(np.asarray(phones, np.int32).tobytes()) for phones in utterances]
        new = self._new_words([p for p, index in zip(utterances, indices, strict=True) if index is None])
        offsets, cuts, is_cut = self.state["offsets"], self.state["cuts"], self.state["is_cut"]
        return [next(new) if i is None else _words(cuts, is_cut, offsets[i], offsets[i + 1]) for i in indices]

    def _new_words(self, rows: Utterances) -> Iterator[Words]:
        cuts = _cut_new(self._cutter, rows, self._known, self.settings.known_bonus)
        is_cut = _decide(cuts, self.settings)
        for start, end in pairwise(Packed.of(rows).offsets):
            yield _words(cuts, is_cut, start, end)

    @cached_property
    def _cutter(self) -> Cutter:
        n_sampled = np.searchsorted(self.state["offsets"], len(self.state["taught"]) - 1)
        classifier = Classifier(*(self.state[name] for name in Classifier._fields))
        return Cutter(self.fitted[:n_sampled], self.state["taught"], classifier)


def _cut_sample(
    search: Search,
    rows: Utterances,
    recognized: np.ndarray,
    is_given: np.ndarray,
    given_cuts: np.ndarray,
    cut_above: float,
) -> np.ndarray:
    transcripts = [row for row, heard in zip(rows, recognized, strict=True) if not heard]
    if not recognized.any() or sum(map(len, transcripts)) < FEWEST_TEACHING_PHONES:
        return search.cuts(rows, is_given, given_cuts)
    written = np.append(np.repeat(~recognized, [len(row) for row in rows]), True)  # The last gap is an edge.
    first = search.cuts_from_both_ends(transcripts, is_given[written], given_cuts[written])
    taught = given_cuts.copy()
    taught[written] = first > cut_above
    cuts = search.cuts(rows, is_given | written, taught)
    cuts[written] = first
    return cuts


def _distinct(
    utterances: Utterances, given: Sequence[Sequence[int] | None], recognized: Sequence[bool]
) -> tuple[list[np.ndarray], list[Sequence[int] | None], np.ndarray]:
    """Each utterance once, or its copies would vouch for it as one word. Its first given ends are kept."""
    ends_of: dict[bytes, Sequence[int] | None] = {}
    only_heard: dict[bytes, bool] = {}
    for phones, ends, heard in zip(utterances, given, recognized, strict=True):
        key = np.asarray(phones, np.int32).tobytes()
        only_heard[key] = heard and only_heard.get(key, True)
        if ends_of.get(key) is None:
            ends_of[key] = ends
    rows = [np.frombuffer(key, np.int32) for key in ends_of]
    return rows, list(ends_of.values()), np.array(list(only_heard.values()), bool)


def _sample_first(
    rows: Utterances, given: Sequence[Sequence[int] | None], recognized: np.ndarray, size: int
) -> tuple[np.ndarray, int]:
    """An order of the rows, and how many of the first make `size` phones: given rows, then transcripts."""
    shuffled = np.random.default_rng(0).permutation(len(rows))
    order = shuffled[np.lexsort((recognized[shuffled], np.array([given[i] is None for i in shuffled])))]
    n_sampled = max(int(np.searchsorted(np.cumsum([len(rows[i]) for i in order]), size, "right")), 1)
    return np.append(np.sort(order[:n_sampled]), order[n_sampled:]), n_sampled


def _given_gaps(offsets: np.ndarray, given: Sequence[Sequence[int] | None]) -> tuple[np.ndarray, ...]:
    """For each gap: whether it is an utterance's edge, whether it is settled, and whether as a cut."""
    is_edge = np.zeros(offsets[-1] + 1, bool)
    is_edge[offsets] = True
    is_given, is_cut = is_edge.copy(), is_edge.copy()
    for (start, end), ends in zip(pairwise(offsets), given, strict=True):
        if ends is not None:
            is_given[start:end] = True
            is_cut[start + np.asarray(ends)] = True
    return is_edge, is_given, is_cut


def _cut_new(cutter: Cutter, rows: Utterances, known: Utterances, known_bonus: float) -> np.ndarray:
    cuts = np.concatenate([[1.0], *(batch[1:] for batch in in_threads(cutter.cuts, _batches(rows)))])
    phones, offsets = Packed.of(rows)
    is_edge = np.zeros(len(cuts), bool)
    is_edge[offsets] = True
    return Occurrences.find(known, phones, is_edge).favour(cuts, known_bonus)


def _batches(rows: Utterances) -> list[Utterances]:
    numbers = np.cumsum([len(row) for row in rows]) // BATCH_PHONES
    return [
        rows[start:end] for start, end in pairwise([0, *(np.flatnonzero(np.diff(numbers)) + 1), len(rows)])
    ]


def _decide(cuts: np.ndarray, settings: Settings) -> np.ndarray:
    """Whether to cut each gap. A word that is too long is split at its likeliest gap."""
    is_cut = cuts > settings.cut_above
    while settings.longest is not None:
        ends = np.flatnonzero(is_cut)
        too_long = np.flatnonzero(np.diff(ends) > settings.longest)
        if len(too_long) == 0:
            break
        for start, end in zip(ends[too_long], ends[too_long + 1], strict=True):
            is_cut[start + 1 + cuts[start + 1 : end].argmax()] = True
    return is_cut


def _words(cuts: np.ndarray, is_cut: np.ndarray, start: int, end: int) -> Words:
    return Words(is_cut[start + 1 : end + 1].nonzero()[0] + 1, cuts[start : end + 1].astype(np.float32))
