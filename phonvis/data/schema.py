"""What a model asks of a corpus, and what the corpus then decides about the model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal

from phonvis.data import text as spelling
from phonvis.data.corpus import Utterance
from phonvis.data.phones import Transcriber

PAD, UNK, END, FIRST = 0, 1, 2, 3
Unit = Literal["phones", "words"]


@dataclass(frozen=True)
class Needs:
    unit: Unit = "phones"
    min_count: int = 1  # Rarer phones or words become UNK.
    features: bool = False  # If not needed, they are still loaded where they are at hand.
    concepts: bool = False
    splits: tuple[str, ...] = ()  # Besides train.
    works_alone: bool = False  # Whether an aligner finds words even with no concepts.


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
    language: str | None = None
    inventory: tuple[str, ...] = ()
    espeak: str | None = None
    feature_size: int = 0
    backbone: str | None = None

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.symbols)

    @cached_property
    def concepts(self) -> Vocabulary:
        return Vocabulary(self.concept_names)

    @property
    def transcriber(self) -> Transcriber:
        return Transcriber(self.language, self.inventory)


def tokens_of(utterance: Utterance, unit: Unit, language: str | None) -> Sequence[str]:
    """Phones, or words: the written ones where there is text, or else the phones between boundaries."""
    if unit == "phones":
        return utterance.phones or ()
    if utterance.text is not None:
        return spelling.words(utterance.text, language)
    return [" ".join(word) for word in utterance.spoken_words()]


def count_tokens(utterances: Sequence[Utterance], unit: Unit, language: str | None) -> Counter[str]:
    written = [u.text for u in utterances if u.text is not None] if unit == "words" else []
    others = [u for u in utterances if u.text is None] if written else utterances
    counts = spelling.count_words(written, language)
    counts.update(chain.from_iterable(tokens_of(u, unit, language) for u in others))
    return counts
