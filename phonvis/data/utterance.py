"""An utterance in its three parts: what the user gave, what a model reads, and what only scores."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonvis.data.known import Correction
from phonvis.data.segments import Words, cut, join, spell
from phonvis.data.timing import Timing

NULL = "NULL"  # The label of phones that belong to no concept.


@dataclass(slots=True)
class Source:
    """What the user gave. A reader fills it in."""

    origin: str  # The file and line or record, for messages.
    text: str | None = None
    phones: str | None = None  # As typed: spaces between phones, and | between words.
    translation: str | None = None
    concepts: Sequence[str] | None = None  # Labels, in an order that means nothing.
    image: str | None = None
    columns: Mapping[str, str] | None = None  # A table's row as it was read.
    audio: Path | None = None  # A recording.
    start: float | None = None  # Seconds in it. By default, all of it.
    end: float | None = None
    speaker: str | None = None


@dataclass(slots=True)
class Input:
    """What a model reads. The front ends make it from the source, and it leads back to nothing else."""

    phones: tuple[str, ...] = ()
    recognized: bool = False  # Whether those are a recogniser's.
    words: tuple[str, ...] | None = None  # Only for a model that reads words.
    word_ends: tuple[int, ...] | None = None  # Only those that the user chose to give.
    ends_corrected: bool = False  # Whether those come from data.known, and not from the corpus.
    corrections: tuple[Correction, ...] = ()  # Single words of it that data.known gives.
    concepts: tuple[str, ...] | None = None  # A set, sorted so that its order tells nothing.
    translation: tuple[str, ...] | None = None  # Where the concepts are its words: the same, in its order.
    image: str | None = None
    key: str | None = None  # Equal for copies of an utterance whose phones noise has made differ.
    clip: str | None = None  # A digest of the recording and of the span that it was heard in.
    frames: np.ndarray | None = None  # time × width, memory-mapped. Only for a model that reads frames.

    @property
    def is_readable(self) -> bool:
        return bool(self.phones) or self.frames is not None

    @property
    def group(self) -> str:
        """What retrieval looks for: the image or, with none, the utterance itself."""
        if self.recognized:  # Which rows count as one must not depend on the recogniser.
            return self.image or self.clip or ""
        return self.image or self.key or " ".join(self.phones) or self.clip or ""


@dataclass(slots=True)
class Reference:
    """What only scores. Its time is the index of a phone in its own transcript, `phones`."""

    phones: tuple[str, ...] = ()
    word_ends: tuple[int, ...] | None = None  # None where the boundaries are unknown.
    gold: tuple[str, ...] | None = None  # A concept or NULL for each phone.
    phrases: tuple[tuple[str, str], ...] | None = None  # (text, label): gold before there are phones.
    timing: Timing | None = None  # Known only for synthetic speech.

    def words(self) -> list[tuple[str, ...]]:
        return cut(self.phones, self.word_ends or (len(self.phones),))


class Sound(NamedTuple):
    """What was heard of a recording, wherever its file lies and however its span was written."""

    file_digest: str
    start: float
    end: float


@dataclass(slots=True)
class Utterance:
    """`times`, `places` and `seconds` say where the input's phones lie.

    They are kept beside the input and not in it, since their gaps would give word boundaries away.
    """

    id: str
    source: Source
    split: str = "train"
    reference: Reference = field(default_factory=Reference)
    input: Input = field(default_factory=Input)
    # The time at which each input phone starts, and the last one ends. None if the input is the transcript.
    times: tuple[int, ...] | None = None
    # The characters of `written` that each phone of the transcript stands for. See `Transcriber.locate`.
    places: Sequence[tuple[int, int]] | None = None
    seconds: np.ndarray | None = None  # The input's phones × 2: where each starts and ends in the recording.
    sound: Sound | None = None  # Once it has frames.

    @property
    def phones(self) -> tuple[str, ...]:
        """The input's."""
        return self.input.phones

    @property
    def recognized(self) -> bool:
        return self.input.recognized

    @property
    def origin(self) -> str:
        return self.source.origin

    @property
    def written(self) -> str:
        """The part of the source that the transcript was made from."""
        return self.source.phones or self.source.text or ""

    @property
    def caption(self) -> str:
        """For showing the utterance to a reader."""
        return self.source.text or spell(self.reference.phones or self.phones, self.reference.word_ends)

    @property
    def group(self) -> str:
        """Rows of one group are never parted by a split, a fold or a bootstrap sample."""
        source = self.source
        heard = (source.translation or f"{source.audio.name} {source.start}") if source.audio else ""
        return source.image or " ".join(self.reference.phones) or source.text or heard

    def set_transcript(self, words: Words, marked: bool = True) -> None:
        """Take the phones of each word as transcript and as input. Unless `marked`, its words are unknown."""
        phones, ends = join(words)
        self.input.phones = self.reference.phones = phones
        self.reference.word_ends = ends if marked else None

    def time(self, offset: int) -> int:
        """The time of an offset in the input."""
        return offset if self.times is None else self.times[offset]

    def spelling(self, start: int, end: int) -> str:
        """The input's phones from `start` to `end`, as the user wrote them."""
        if self.recognized:  # Any text of such a row only scores.
            return "".join(self.phones[start:end])
        if self.places is None:
            raise ValueError("The phones have no places yet. Call Transcriber.locate.")
        places = self.places[self.time(start) : self.time(end)]
        return self.written[places[0][0] : places[-1][1]] if places else "".join(self.phones[start:end])

    def true_ends(self) -> tuple[int, ...] | None:
        """The reference's word boundaries, as offsets in the input."""
        ends = self.reference.word_ends
        if ends is None or self.times is None:
            return ends
        return tuple(sorted({bisect_right(self.times, end) - 1 for end in ends} - {0}))

    def true_labels(self) -> tuple[str, ...] | None:
        """The reference's label for each phone of the input."""
        gold = self.reference.gold
        if gold is None or self.times is None:
            return gold
        return tuple(gold[max(0, end - 1)] for end in self.times[1:])
