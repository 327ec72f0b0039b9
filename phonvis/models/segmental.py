"""The aligner that finds whole words: a semi-Markov model of words and phrases."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor

from phonvis.data.batching import Rows
from phonvis.data.schema import UNK, Needs, Schema
from phonvis.errors import checked
from phonvis.models.aligner import Alignment, EMAligner
from phonvis.nn.segmental.aligner import LONGEST_WORD_LIMIT, SegmentalAligner


class Segmental(EMAligner):
    needs = Needs(concepts=True, works_alone=True)

    @checked("model")
    def __init__(
        self,
        schema: Schema,
        *,
        longest: Annotated[int, Field(ge=1, le=LONGEST_WORD_LIMIT)],
        length_penalty: NonNegativeFloat,
        discount: PositiveFloat,
    ) -> None:
        super().__init__(schema)
        self.aligner = SegmentalAligner(longest, length_penalty, discount)

    def iterate(self, rows: Rows) -> float:
        per_phone = self.aligner.step(rows.phones, rows.concepts)
        self.converged.fill_(self.aligner.converged)
        return per_phone * sum(map(len, rows.phones))

    def align(self, rows: Rows) -> list[Alignment]:
        concepts = [self._apart(ids) for ids in rows.concepts]
        return [
            Alignment(
                found.probabilities,
                (found.labels[:, None] == np.append(0, ids)).argmax(1),
                (np.flatnonzero(found.word_ends) + 1).tolist(),
                found.heads,
                found.probabilities,
            )
            for found, ids in zip(self.aligner.align(rows.phones, concepts), concepts, strict=True)
        ]

    def score(self, rows: Rows, concept_sets: Sequence[np.ndarray]) -> Tensor:
        return torch.from_numpy(self.aligner.score(rows.phones, [self._apart(ids) for ids in concept_sets]))

    def get_extra_state(self) -> dict[str, Tensor]:
        return {name: torch.tensor(array) for name, array in self.aligner.state().items()}

    def set_extra_state(self, state: dict[str, Tensor]) -> None:
        self.aligner.load({name: tensor.numpy() for name, tensor in state.items()})

    def _apart(self, ids: np.ndarray) -> np.ndarray:
        """Each unseen concept gets an id of its own, so that each can be given a phrase."""
        return np.where(ids == UNK, len(self.schema.concepts) + np.cumsum(ids == UNK), ids)
