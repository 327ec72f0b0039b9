"""Rows of whole numbers, such as utterances' phones, in the flat arrays that a kernel can read."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np


class Packed(NamedTuple):
    """Row u is `values[offsets[u] : offsets[u + 1]]`."""

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[np.ndarray]) -> "Packed":
        values = np.concatenate([np.zeros(0, np.int32), *rows], dtype=np.int32, casting="unsafe")
        return cls(values, offsets_of(np.fromiter(map(len, rows), np.int64, len(rows))))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def rows(self) -> list[np.ndarray]:
        return [self.values[start:end] for start, end in pairwise(self.offsets.tolist())]

    def mirrored(self) -> "Packed":
        """With each row reversed."""
        mirrors = np.repeat(self.offsets[:-1] + self.offsets[1:] - 1, self.lengths)
        return Packed(self.values[mirrors - np.arange(len(self.values))], self.offsets)


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each row starts, and where the last one ends."""
    return np.append(0, lengths.cumsum())
