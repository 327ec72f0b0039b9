"""Utterances packed into flat arrays, and the weighted word tokens that the E step finds in them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class PackedPhones(NamedTuple):
    """Utterance u is `phones[offsets[u] : offsets[u + 1]]`."""

    phones: np.ndarray
    offsets: np.ndarray

    @classmethod
    def pack(cls, utterances: Sequence[np.ndarray]) -> "PackedPhones":
        phones = np.concatenate([np.zeros(0, np.int32), *utterances], dtype=np.int32)
        return cls(phones, np.cumsum([0, *map(len, utterances)]))

    def utterances(self) -> list[np.ndarray]:
        return [self.phones[start:end] for start, end in zip(self.offsets, self.offsets[1:], strict=False)]

    def mirrored(self) -> "PackedPhones":
        """The corpus with each utterance reversed."""
        return PackedPhones.pack([phones[::-1] for phones in self.utterances()])

    def group_duplicates(self) -> tuple[dict[bytes, int], np.ndarray]:
        """Number the distinct phone strings. Returns the numbers by a string's bytes, and by utterance."""
        numbers: dict[bytes, int] = {}
        groups = [numbers.setdefault(phones.tobytes(), len(numbers)) for phones in self.utterances()]
        return numbers, np.array(groups, np.int64)


class Tokens(NamedTuple):
    """Parallel arrays with one entry for each guess at a word. Guesses overlap.

    `start` counts from the utterance's first phone. `concept` is 0 unless `word_class` is HEAD.
    `weight` is the guess's posterior probability, shared among the copies of its utterance.
    """

    utterance: np.ndarray
    start: np.ndarray
    length: np.ndarray
    word_class: np.ndarray
    concept: np.ndarray
    weight: np.ndarray

    @classmethod
    def join(cls, parts: Sequence["Tokens"]) -> "Tokens":
        """Concatenate, in narrow types: the tokens are most of a saved model."""
        dtypes = (np.int32, np.int32, np.int8, np.int8, np.int32, np.float32)
        columns = [[np.zeros(0, dtype), *(part[i] for part in parts)] for i, dtype in enumerate(dtypes)]
        return cls(*(np.concatenate(column, dtype=column[0].dtype) for column in columns))

    def select(self, mask: np.ndarray) -> "Tokens":
        return Tokens(*(column[mask] for column in self))

    def as_class(self, word_class: int) -> "Tokens":
        return self._replace(word_class=np.full_like(self.word_class, word_class))

    def positions(self, corpus: PackedPhones) -> np.ndarray:
        """Where each token starts in `corpus.phones`."""
        return corpus.offsets[self.utterance] + self.start

    def phones_after(self, corpus: PackedPhones) -> np.ndarray:
        """How many phones of its utterance follow each token."""
        return np.diff(corpus.offsets)[self.utterance] - self.start - self.length

    def mirrored(self, corpus: PackedPhones) -> "Tokens":
        """The same words in `corpus.mirrored()`."""
        return self._replace(start=self.phones_after(corpus))
