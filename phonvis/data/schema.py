"""What a model asks of a corpus, and what the corpus then decides about the model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Literal

from phonvis.data.known import KnownWord
from phonvis.data.speech.encoder import SpeechEncoder
from phonvis.data.text.transcriber import Transcriber
from phonvis.data.utterance import Input

PAD, UNK, END, FIRST = 0, 1, 2, 3
Unit = Literal["phones", "words", "frames"]


@dataclass(frozen=True)
class Needs:
    unit: Unit = "phones"
    min_count: int = 1  # Rarer phones or words become UNK.
    features: bool = False  # If not needed, they are still loaded where they are at hand.
    concepts: bool = False
    splits: tuple[str, ...] = ()  # Besides train.
    works_alone: bool = False  # Whether an aligner finds words even with no concepts.
    takes_boundaries: bool = False  # Whether it can use those of data.boundaries=given.
    takes_known: bool = False  # Whether it can use data.known.
    transcripts: bool = False  # Whether a model of frames is given the phones of the train rows that it fits.


class Vocabulary:
    """Ids for symbols, after those for padding, unknown symbols and END."""

    def __init__(self, symbols: Sequence[str]) -> None:
        self.ids = {symbol: index for index, symbol in enumerate(symbols, FIRST)}

    def __len__(self) -> int:
        return FIRST + len(self.ids)

    def encode(self, symbols: Iterable[str]) -> list[int]:
        return [self.ids.get(symbol, UNK) for symbol in symbols]


@dataclass(frozen=True)
class Schema:
    """Plain values only: it is saved in each checkpoint, so that a model reads new input with no corpus."""

    unit: Unit
    symbols: tuple[str, ...]
    concept_names: tuple[str, ...] = ()
    transcriber: Transcriber = field(default_factory=Transcriber)
    espeak: str | None = None
    feature_size: int = 0
    backbone: str | None = None
    known: tuple[KnownWord, ...] = ()
    speech: SpeechEncoder | None = None  # Where its frames come from.

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.symbols)

    @cached_property
    def concepts(self) -> Vocabulary:
        return Vocabulary(self.concept_names)

    @property
    def language(self) -> str | None:
        return self.transcriber.language


def tokens_of(row: Input, unit: Unit) -> Sequence[str]:
    return row.words or () if unit == "words" else row.phones


def count_tokens(inputs: Iterable[Input], unit: Unit) -> Counter[str]:
    return Counter(chain.from_iterable(tokens_of(row, unit) for row in inputs))
