"""The aligner that finds whole words: a semi-Markov model of words and phrases."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from phonvis.data.alignment import Alignment
from phonvis.data.batching import Rows
from phonvis.data.schema import UNK, Schema
from phonvis.em.segmental.phrases import PhraseModel
from phonvis.em.segmental.settings import LONGEST_WORD_LIMIT, Settings
from phonvis.errors import checked
from phonvis.models.aligner import WordAligner


class Segmental(WordAligner):
    @checked("model")
    def __init__(
        self,
        schema: Schema,
        *,
        longest: Annotated[int, Field(ge=1, le=LONGEST_WORD_LIMIT)],
        length_penalty: NonNegativeFloat,
        discount: PositiveFloat,
        word_bonus: PositiveFloat,
        concept_floor: PositiveFloat,
        concept_ceiling: PositiveFloat,
        full_head_length: PositiveInt,
        tolerance: NonNegativeFloat,
    ) -> None:
        super().__init__(schema)
        self.phrases = PhraseModel(
            Settings(
                longest=longest,
                length_penalty=length_penalty,
                discount=discount,
                word_bonus=word_bonus,
                concept_floor=concept_floor,
                concept_ceiling=concept_ceiling,
                full_head_length=full_head_length,
                tolerance=tolerance,
            )
        )

    def iterate(self, rows: Rows) -> float:
        per_phone = self.phrases.step(rows.phones, rows.concepts)
        self.converged.fill_(self.phrases.converged)
        return per_phone * sum(map(len, rows.phones))

    def align(self, rows: Rows) -> list[Alignment]:
        return self.phrases.align(rows.phones, [self._apart(ids) for ids in rows.concepts])

    def score(self, rows: Rows, concept_sets: Sequence[np.ndarray]) -> Tensor:
        return torch.from_numpy(self.phrases.score(rows.phones, [self._apart(ids) for ids in concept_sets]))

    def get_extra_state(self) -> dict[str, Tensor]:
        return {name: torch.tensor(array) for name, array in self.phrases.state().items()}

    def set_extra_state(self, state: dict[str, Tensor]) -> None:
        self.phrases.load({name: tensor.numpy() for name, tensor in state.items()})

    def _apart(self, ids: np.ndarray) -> np.ndarray:
        """Each unseen concept gets an id of its own, so that each can be given a phrase."""
        return np.where(ids == UNK, len(self.schema.concepts) + np.cumsum(ids == UNK), ids)


MODEL = Segmental
