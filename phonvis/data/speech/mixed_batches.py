"""Batches for a model that learns from a few transcribed clips and many others."""

import math
from collections.abc import Iterator

import numpy as np

from phonvis.data.batching import Batch
from phonvis.data.datamodule import DataModule, ShuffledBatches

# An epoch draws this many transcribed rows, so a run's length does not depend on how many there are.
TRANSCRIBED_IN_EPOCH = 1600
MOST_PASSES_IN_EPOCH = 10


class MixedBatches(ShuffledBatches):
    """Each has `size` rows with a transcript, and then as many without one, if there are any."""

    def __len__(self) -> int:
        transcribed = sum(bool(row.phones) for row in self.rows.inputs)
        return math.ceil(min(TRANSCRIBED_IN_EPOCH, MOST_PASSES_IN_EPOCH * transcribed) / self.size)

    def __iter__(self) -> Iterator[Batch]:
        epoch, done = self.position()
        given, count = np.array([bool(row.phones) for row in self.rows.inputs]), len(self) * self.size
        kinds = [np.flatnonzero(kind) for kind in (given, ~given) if kind.any()]
        drawn = [self._draw(kind, epoch * count, count).reshape(-1, self.size) for kind in kinds]
        for indices in np.hstack(drawn)[done:]:
            yield self.rows.batch(indices)

    def _draw(self, indices: np.ndarray, start: int, count: int) -> np.ndarray:
        """Part of an endless series of shuffled passes over `indices`, so that all come equally often."""
        first, skipped = divmod(start, len(indices))
        passes = range(first, first + math.ceil((skipped + count) / len(indices)))
        series = [np.random.default_rng([self.seed, number]).permutation(indices) for number in passes]
        return np.concatenate(series)[skipped : skipped + count]


class MixedDataModule(DataModule):
    def train_dataloader(self) -> MixedBatches:
        assert self.batch_size is not None
        return MixedBatches(self.fitted, self.batch_size, self.seed, self._position)
