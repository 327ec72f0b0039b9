"""What Lightning trains on. It holds inputs alone, so that a model finds no reference through its trainer."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Literal

import numpy as np
from pytorch_lightning import LightningDataModule

from phonvis.data.batching import Batch, Rows

# With batch_size=auto. Fewer batches in an epoch would give a small corpus too few steps to learn.
AUTO_BATCHES = 50
SMALLEST_AUTO_BATCH = 16
LARGEST_AUTO_BATCH = 500
ROWS_AT_ONCE = 500


class DataModule(LightningDataModule):
    def __init__(
        self, fitted: Rows, validation: Rows, batch_size: int | Literal["auto"] | None, seed: int
    ) -> None:
        """With no `batch_size`, the one batch of an epoch is all the `fitted` rows."""
        super().__init__()
        if batch_size == "auto":
            share = math.ceil(len(fitted) / AUTO_BATCHES)
            batch_size = min(LARGEST_AUTO_BATCH, max(SMALLEST_AUTO_BATCH, share))
        self.fitted, self.validation, self.batch_size, self.seed = fitted, validation, batch_size, seed

    def train_dataloader(self) -> Iterable[Any]:
        if self.batch_size is None:
            return OneBatch(self.fitted)
        return ShuffledBatches(self.fitted, self.batch_size, self.seed, self._position)

    def val_dataloader(self) -> Iterable[Rows]:
        """One batch, the whole split: retrieval ranks every row against every image.

        It may have no rows. Lightning's hooks are still called on schedule, and so checkpoints are written.
        """
        return OneBatch(self.validation)

    def _position(self) -> tuple[int, int]:
        if self.trainer is None:
            return 0, 0
        return self.trainer.current_epoch, self.trainer.fit_loop.epoch_loop.batch_progress.current.completed


class ShuffledBatches:
    """Random batches whose order follows from the seed and the epoch alone, so a resume repeats it."""

    def __init__(self, rows: Rows, size: int, seed: int, position: Callable[[], tuple[int, int]]) -> None:
        """`position` gives the epoch, and how many of its batches were done before the run was resumed."""
        self.rows, self.size, self.seed, self.position = rows, size, seed, position

    def __len__(self) -> int:
        return math.ceil(len(self.rows) / self.size)

    def __iter__(self) -> Iterator[Batch]:
        # A generator, so the position is read at the first batch: Lightning calls `iter` before it resumes.
        epoch, done = self.position()
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.rows))
        batches = self.rows.batches(self.size, order[done * self.size :])
        # A step empties the processor's caches, so several batches are made faster in one go.
        while some := list(islice(batches, math.ceil(ROWS_AT_ONCE / self.size))):
            yield from some


class OneBatch:
    """A loader that gives all its rows at once. Lightning would take a plain list for several loaders."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows

    def __len__(self) -> int:
        return 1

    def __iter__(self) -> Iterator[Rows]:
        yield self.rows
