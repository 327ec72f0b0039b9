"""The aligner that finds whole words, and groups them into phrases that have concepts."""

import logging
from collections.abc import Sequence
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from phonvis.data.alignment import Alignment
from phonvis.data.batching import Rows
from phonvis.data.schema import UNK, Schema
from phonvis.em.packed import Packed
from phonvis.em.segmental import settings as phrase_settings
from phonvis.em.segmental.over_words import PhrasesOverWords
from phonvis.em.segmental.phrases import PhraseModel
from phonvis.em.words import segmenter
from phonvis.errors import UserError, checked
from phonvis.models.aligner import WordAligner

log = logging.getLogger(__name__)


class Segmental(WordAligner):
    """Its first epoch finds the words, and each epoch is one step of the phrase model's EM.

    With a `length_penalty`, the phrase model reads phones and cuts them itself.
    """

    @checked("model")
    def __init__(
        self,
        schema: Schema,
        *,
        cut_above: Annotated[float, Field(gt=0, lt=1)],
        longest: PositiveInt | None,
        known_bonus: Annotated[float, Field(ge=1, le=100)],
        sample_phones: PositiveInt,
        discount: PositiveFloat,
        concept_floor: PositiveFloat,
        concept_ceiling: PositiveFloat,
        tolerance: NonNegativeFloat,
        length_penalty: NonNegativeFloat | None,
        word_bonus: PositiveFloat,
        full_head_length: PositiveInt,
    ) -> None:
        super().__init__(schema)
        limit = phrase_settings.LONGEST_WORD_LIMIT
        of_phrases = phrase_settings.Settings(
            longest=longest or limit,
            length_penalty=length_penalty or 0.0,
            discount=discount,
            word_bonus=word_bonus,
            concept_floor=concept_floor,
            concept_ceiling=concept_ceiling,
            full_head_length=full_head_length,
            tolerance=tolerance,
        )
        self._rows_of_words: Rows | None = None  # Those that the words were last checked against.
        self.phrases: PhraseModel | PhrasesOverWords
        if length_penalty is None:
            of_words = segmenter.Settings(cut_above, longest, known_bonus, sample_phones)
            self.phrases = PhrasesOverWords(of_words, of_phrases)
        elif of_phrases.longest > limit:
            raise UserError(f"model.longest={longest}: with a model.length_penalty, give {limit} at most.")
        else:
            self.phrases = PhraseModel(of_phrases)

    def initialise(self, rows: Rows) -> None:
        is_taught = rows.known_words or any(row.word_ends for row in rows.inputs)
        if is_taught and isinstance(self.phrases, PhraseModel):
            log.warning(
                "With a model.length_penalty, your boundaries and words do not help to cut the other rows. "
                "Set it to null for that."
            )

    def iterate(self, rows: Rows) -> float:
        if isinstance(self.phrases, PhraseModel):
            per_phone = self.phrases.step(rows.phones, rows.concepts)
        else:
            given = [row.word_ends for row in rows.inputs]
            if rows is not self._rows_of_words:
                recognized = [row.recognized for row in rows.inputs]
                self.phrases.fit_words(rows.phones, given, recognized, rows.known_words)
                self._rows_of_words = rows
            per_phone = self.phrases.step(rows.phones, given, rows.concepts)
        self.converged.fill_(self.phrases.converged)
        return per_phone * sum(map(len, rows.phones))

    def align(self, rows: Rows) -> list[Alignment]:
        concepts = self._apart(rows.concepts)
        if isinstance(self.phrases, PhraseModel):
            return self.phrases.align(rows.phones, concepts)
        return self.phrases.align(rows.phones, [row.word_ends for row in rows.inputs], concepts)

    def word_ends(self, rows: Rows) -> list[Sequence[int]]:
        if isinstance(self.phrases, PhraseModel):
            return super().word_ends(rows)
        words = self.phrases.words(rows.phones, [row.word_ends for row in rows.inputs])
        return [row.ends.tolist() for row in words]

    def score(self, rows: Rows, concept_sets: Sequence[np.ndarray]) -> Tensor:
        return torch.from_numpy(self.phrases.score(rows.phones, self._apart(concept_sets)))

    def get_extra_state(self) -> dict[str, Tensor]:
        return {name: torch.tensor(array) for name, array in self.phrases.state().items()}

    def set_extra_state(self, state: dict[str, Tensor]) -> None:
        self._rows_of_words = None
        self.phrases.load({name: tensor.cpu().numpy() for name, tensor in state.items()})

    def _apart(self, sets: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each unseen concept of a set gets an id of its own, so that each can be given a phrase."""
        packed, apart = Packed.of(sets), list(sets)
        for index in np.unique(
            packed.offsets.searchsorted(np.flatnonzero(packed.values == UNK), "right") - 1
        ):
            unseen = sets[index] == UNK
            apart[index] = np.where(unseen, len(self.schema.concepts) + unseen.cumsum(), sets[index])
        return apart


MODEL = Segmental
