"""The statistical aligner of Wang and Hasegawa-Johnson (2019): IBM Model 1, with NULL as a concept."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from phonvis.data.batching import Rows
from phonvis.data.schema import END, UNK, Schema
from phonvis.em.ibm1 import Bitext, counts
from phonvis.errors import checked
from phonvis.models.aligner import Alignment, EMAligner

UNSEEN = 1e-12  # The probability of a phone and a concept that never met.


class SMT(EMAligner):
    table: Tensor  # p(phone | concept), concepts × phones. END's row is NULL's.
    log_likelihood: Tensor

    @checked("model")
    def __init__(
        self,
        schema: Schema,
        *,
        tolerance: NonNegativeFloat,
        scoring: Literal["equation", "authors"],
        from_pixels: Literal["weighted", "named"],
    ) -> None:
        super().__init__(schema)
        self.tolerance, self.scoring, self.from_pixels = tolerance, scoring, from_pixels
        self.register_buffer("table", torch.zeros(len(schema.concepts), len(schema.vocabulary)).double())
        self.register_buffer("log_likelihood", torch.tensor(-torch.inf).double())
        self._bitext: Bitext | None = None

    def initialise(self, rows: Rows) -> None:
        self.table.copy_(torch.from_numpy(self._fitted(rows).uniform_table()))

    def iterate(self, rows: Rows) -> float:
        table, log_likelihood = self._fitted(rows).improve(self.table.cpu().numpy())
        self.table.copy_(torch.from_numpy(table))
        change = abs(log_likelihood - self.log_likelihood.item())
        self.converged.fill_(change <= self.tolerance * abs(log_likelihood))
        self.log_likelihood.fill_(log_likelihood)
        return log_likelihood

    def align(self, rows: Rows) -> list[Alignment]:
        table = self._floored().T
        pairs = (table[np.ix_(x, y)] for x, y in zip(rows.phones, _with_null(rows.concepts), strict=True))
        return [Alignment.by_runs(pair / pair.sum(1, keepdims=True)) for pair in pairs]

    def score(self, rows: Rows, concept_sets: Sequence[np.ndarray]) -> Tensor:
        """The paper's Eq. 8: Σ_t log mean_i p(x_t | y_i).

        The authors' code takes the maximum for the mean, and rules out a set that has an unseen concept.
        """
        table, sets = self._floored(), _with_null(concept_sets)
        if self.scoring == "equation":
            per_phone = np.stack([table[ids].mean(0) for ids in sets])
        else:
            per_phone = np.stack([table[UNK] if UNK in ids else table[ids].max(0) for ids in sets])
        return torch.from_numpy(counts(rows.phones, table.shape[1]) @ np.log(per_phone).T)

    def score_weighted(self, rows: Rows, ids: np.ndarray, weights: np.ndarray) -> Tensor:
        """Eq. 8 with a weighted mean. `weights` is images × these concept `ids`, and NULL's weight is 1."""
        table = self._floored()
        per_phone = (table[END] + weights @ table[ids]) / (1 + weights.sum(1, keepdims=True))
        return torch.from_numpy(counts(rows.phones, table.shape[1]) @ np.log(per_phone).T)

    def _floored(self) -> np.ndarray:
        return self.table.clamp(min=UNSEEN).cpu().numpy()

    def _fitted(self, rows: Rows) -> Bitext:
        if self._bitext is None:
            concepts, phones = self.table.shape
            self._bitext = Bitext(counts(rows.phones, phones), counts(_with_null(rows.concepts), concepts))
        return self._bitext


def _with_null(concept_sets: Sequence[np.ndarray]) -> list[np.ndarray]:
    null = np.array([END], np.int32)
    return [np.concatenate([null, ids]) for ids in concept_sets]


MODEL = SMT
