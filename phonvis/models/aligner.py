"""Models that give each phone to one of its utterance's concepts, or to NULL."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from phonvis.data.alignment import Alignment
from phonvis.data.batching import Rows
from phonvis.data.schema import Needs, Schema
from phonvis.models.base import Model


class Aligner(Model):
    """Metrics, figures, lexicons and `predict` use only `align` and `score`."""

    needs = Needs(concepts=True)
    scored_by = ("discovery", "concept_retrieval")

    def align(self, rows: Rows) -> list[Alignment]:
        raise NotImplementedError

    def score(self, rows: Rows, concept_sets: Sequence[np.ndarray]) -> Tensor:
        """rows × sets: how well each set of concept ids suits each utterance, the higher the better."""
        raise NotImplementedError


class EMAligner(Aligner):
    """An epoch is one iteration over all the rows. What it learns goes in buffers or in extra state."""

    converged: Tensor

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.automatic_optimization = False
        self.register_buffer("converged", torch.tensor(False))

    def iterate(self, rows: Rows) -> float:
        """Improve the model once, and set `converged` if that is enough. Return the log-likelihood."""
        raise NotImplementedError

    def configure_optimizers(self) -> None:
        return None

    def transfer_batch_to_device(self, batch: Any, *args: Any) -> Any:
        return batch

    def training_step(self, rows: Rows) -> None:
        self.record({"train/log_likelihood_per_phone": self.iterate(rows) / sum(map(len, rows.phones))})
        self.optimizers().step()  # type: ignore[union-attr]  # Lightning's stand-in, which counts the step.
        self.trainer.should_stop |= bool(self.converged)
