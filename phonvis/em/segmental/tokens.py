"""The weighted word tokens that the E step finds in a corpus."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonvis.em.packed import Packed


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
    def blank(cls, count: int) -> "Tokens":
        """In narrow types: the tokens are most of a saved model."""
        return cls(
            *(np.empty(count, t) for t in (np.int32, np.int32, np.int8, np.int8, np.int32, np.float32))
        )

    @classmethod
    def join(cls, parts: Sequence["Tokens"]) -> "Tokens":
        columns = zip(cls.blank(0), *parts, strict=True)
        return cls(*(np.concatenate(column, dtype=column[0].dtype) for column in columns))

    def select(self, which: np.ndarray | slice) -> "Tokens":
        return Tokens(*(column[which] for column in self))

    def as_class(self, word_class: int) -> "Tokens":
        return self._replace(word_class=np.full_like(self.word_class, word_class))

    def positions(self, corpus: Packed) -> np.ndarray:
        """Where each token starts in `corpus.values`."""
        return corpus.offsets[self.utterance] + self.start

    def phones_after(self, corpus: Packed) -> np.ndarray:
        """How many phones of its utterance follow each token."""
        return corpus.lengths[self.utterance] - self.start - self.length

    def mirrored(self, corpus: Packed) -> "Tokens":
        """The same words in `corpus.mirrored()`."""
        return self._replace(start=self.phones_after(corpus))
