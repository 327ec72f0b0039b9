"""Finding where the words of a translation are said, in speech that nobody has transcribed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import normalize

from phonvis.data.alignment import Alignment
from phonvis.data.batching import Batch, Rows
from phonvis.data.schema import FIRST, PAD, Needs, Schema
from phonvis.em.glossing.lemmas import Lemmas
from phonvis.errors import checked
from phonvis.metrics.retrieval import Retrieval
from phonvis.models.aligner import Aligner
from phonvis.models.base import GradientModel, Share, frozen
from phonvis.models.shares import in_shares
from phonvis.models.spots import Spot, alignment_of, best_spot
from phonvis.nn.augmentation import corrupt
from phonvis.nn.averaging_encoder import AveragingEncoder
from phonvis.nn.frame_encoder import Steps
from phonvis.nn.product import linear

BACKGROUND_CLIPS = 512
CLIPS_AT_ONCE = 32
QUERIES_AT_ONCE = 1024
LIKELY = 0.5  # The least probability of a word that is heard in a row with no translation.


class Spotter(GradientModel, Aligner):
    """Each lemma w of the translations has a vector, and so has each step t of a clip c.

        match(t, w) = exp(cos(t, w) / temperature)
        mass(c, w)  = Σ match(t, w), over the steps of c
        loss        = −log (mass(c, w) / the batch's mean mass(·, w)), for each w in the translation of c
        ratio(c, w) = mass(c, w) / background(w)

    The ratio comes to be the factor by which a clip raises the odds of w. Its terms say where w is said.
    """

    needs = Needs(unit="frames", concepts=True, splits=("val",))
    scored_by = ("spotting",)
    encoder: AveragingEncoder
    shares: Tensor  # For each lemma, the share of fitted translations that have it.
    background: Tensor  # For each lemma, its mean mass in a sample of clips whose translations lack it.

    @checked("model")
    def __init__(
        self,
        schema: Schema,
        *,
        hidden: PositiveInt,
        layers: NonNegativeInt,
        kernel: PositiveInt,
        pooled: PositiveInt,
        stretch: Share,
        mixing: Share,
        dropout: Share,
        temperature: Annotated[float, Field(ge=0.02)],  # With less, a match would overflow.
        unheard: Annotated[float, Field(gt=0, lt=1)],
        weight_decay: NonNegativeFloat,  # conf/optimizer/adamw.yaml reads it.
        lr: PositiveFloat,
        clip_norm: PositiveFloat | None,
    ) -> None:
        super().__init__(schema, lr, clip_norm)
        assert schema.speech is not None
        self.temperature, self.unheard, self.mixing = temperature, unheard, mixing
        self.encoder = AveragingEncoder(
            schema.speech.width,
            hidden,
            layers,
            kernel,
            pooled,
            centred=True,
            stretch=stretch,
            dropout=dropout,
        )
        self.vectors = nn.Parameter(0.01 * torch.randn(len(schema.concepts), hidden))
        self.register_buffer("shares", torch.zeros(len(schema.concepts)))
        self.register_buffer("background", torch.ones(len(schema.concepts)))
        self._background_step: int | None = None
        self._use_lemmas(Lemmas())

    def _use_lemmas(self, lemmas: Lemmas) -> None:
        """A lemma has the id of its first concept."""
        self.lemmas, self._ids = lemmas, dict[str, int]()
        ids = [self._ids.setdefault(lemmas(name), id) for name, id in self.schema.concepts.ids.items()]
        self._lemma_ids = torch.tensor([PAD] * FIRST + ids)

    def get_extra_state(self) -> dict[str, Any]:
        table = {name: self.lemmas(name) for name in self.schema.concept_names}
        return asdict(Lemmas(self.lemmas.language, table))

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self._use_lemmas(Lemmas(**state))

    def lemma_of(self, word: str) -> str:
        return self.lemmas(word if word in self.schema.concepts.ids else word.lower())

    def knows(self, word: str) -> bool:
        return self.lemma_of(word) in self._ids

    def _encode(self, words: Sequence[str]) -> list[int]:
        """Each word's lemma, or PAD if the model has not met it."""
        return [self._ids.get(self.lemma_of(word), PAD) for word in words]

    def initialise(self, rows: Rows) -> None:
        self.encoder.initialise(rows.tokens)
        self._use_lemmas(Lemmas.of(word for row in rows.inputs for word in row.translation or ()))
        translations = [row.concepts for row in rows.inputs if row.concepts]
        ids = torch.tensor([id for words in translations for id in set(self._encode(words))])
        self.shares.copy_(torch.bincount(ids, minlength=len(self.shares)) / (len(translations) + 1))

    def _matches(self, batch: Batch, lemmas: Tensor | slice) -> Steps:
        """steps × lemmas"""
        frames = self.encoder.standardised(batch.tokens, batch.lengths)
        if self.training:
            corrupt(frames, self.mixing, masking=0, dropout=self.encoder.dropout)
        steps = self.encoder.steps(frames)
        cosines = linear(normalize(steps.values), normalize(self.vectors[lemmas])).float()
        return Steps((cosines / self.temperature).exp(), steps.lengths)

    def loss(self, batch: Batch) -> Tensor:
        lemmas, columns = self._lemma_ids.to(self.device)[batch.concepts].unique(return_inverse=True)
        said = torch.zeros(len(columns), len(lemmas), device=self.device).scatter_(1, columns, 1)
        said *= lemmas != PAD
        masses = in_shares(lambda share: self._matches(share, lemmas).sum(), batch)
        return -(said * (masses / masses.mean(0)).log()).sum() / said.sum().clamp(min=1)

    def _masses(self, rows: Rows) -> Tensor:
        """rows × lemmas"""
        masses = self.background.new_empty(len(rows), len(self.vectors))
        with frozen(self), torch.autocast(self.device.type, enabled=False):
            for batch in rows.batches(CLIPS_AT_ONCE):
                masses[batch.indices] = self._matches(batch.to(self.device), slice(None)).sum()
        return masses

    def on_validation_start(self) -> None:
        self._measure_background()

    def on_train_epoch_end(self) -> None:
        super().on_train_epoch_end()
        self._measure_background()  # The trainer's settings may have skipped this epoch's validation.

    def _measure_background(self) -> None:
        """It must be that of the weights that are about to be validated or saved."""
        if self._background_step == self.global_step:
            return
        self._background_step = self.global_step
        fitted = self.trainer.datamodule.fitted  # type: ignore[attr-defined]
        sample = fitted.select(range(0, len(fitted), math.ceil(len(fitted) / BACKGROUND_CLIPS)))
        masses = self._masses(sample)
        lacks = torch.ones_like(masses)
        for row, given in zip(lacks, sample.inputs, strict=True):
            row[self._encode(given.concepts or ())] = 0
        # The mean of all counts as one more clip, for a lemma that every translation has.
        self.background.copy_(((masses * lacks).sum(0) + masses.mean(0)) / (lacks.sum(0) + 1))

    def _probabilities(self, ratios: Tensor, lemmas: Tensor | slice) -> Tensor:
        """That each lemma is heard: its probability of being in the translation, less that for any clip.

        So an article, which is likely whatever is said, does not claim the place of another word.
        """
        shares = self.shares[lemmas]
        return (ratios * shares / (ratios * shares + 1 - shares) - shares).relu()

    def score_translations(self, rows: Rows, translations: Sequence[Sequence[str]]) -> Tensor:
        """rows × translations: Σ log(unheard + (1 − unheard) · ratio), over a translation's lemmas."""
        places: dict[
            tuple[int, ...], int
        ] = {}  # Equal translations are scored once, so that they tie exactly.
        columns = [
            places.setdefault(tuple(sorted(set(self._encode(words)) - {PAD})), len(places))
            for words in translations
        ]
        lemmas = torch.tensor([id for ids in places for id in ids], dtype=torch.long, device=self.device)
        starts = torch.tensor([0, *map(len, places)], device=self.device).cumsum(0)[:-1]
        evidence = (self.unheard + (1 - self.unheard) * self._masses(rows) / self.background).log()
        totals = nn.functional.embedding_bag(lemmas, evidence.T.contiguous(), starts, mode="sum")
        return totals.T[:, columns].cpu()

    def score(self, rows: Rows, concept_sets: Sequence[np.ndarray]) -> Tensor:
        names = self.schema.concept_names
        return self.score_translations(
            rows, [[names[i - FIRST] for i in s if i >= FIRST] for s in concept_sets]
        )

    def retrieve(self, rows: Rows) -> Retrieval:
        """Each clip ranks the translations of all the rows."""
        retrieval, translations = Retrieval(len(rows)), [row.concepts or () for row in rows.inputs]
        for some in torch.arange(len(rows)).split(QUERIES_AT_ONCE):
            retrieval.update(self.score_translations(rows.select(some.tolist()), translations), some)
        return retrieval

    def validate(self, rows: Rows) -> dict[str, float]:
        rows = rows.select(index for index, row in enumerate(rows.inputs) if row.concepts)
        figures = self.retrieve(rows).compute() if len(rows) else {}
        return {f"from_concepts/{key}": value for key, value in figures.items()}

    def _by_step(self, rows: Rows, words: Sequence[Sequence[str]]) -> Iterator[tuple[int, np.ndarray]]:
        """Each row's index, and steps × its words: the probability that the word is said there."""
        for batch in rows.batches(CLIPS_AT_ONCE):
            own = [self._encode(words[index]) for index in batch.indices.tolist()]
            ids = torch.tensor([PAD, *(id for of_row in own for id in of_row)], device=self.device)
            lemmas, columns = ids.unique(return_inverse=True)
            with frozen(self), torch.autocast(self.device.type, enabled=False):
                matches = self._matches(batch.to(self.device), lemmas)
            masses = matches.sum()
            per_match = self._probabilities(masses / self.background[lemmas], lemmas) / masses
            clips = matches.values.split(matches.lengths.tolist())
            for row, of_row in enumerate(columns[1:].split(list(map(len, own)))):
                yield int(batch.indices[row]), (clips[row][:, of_row] * per_match[row, of_row]).cpu().numpy()

    def align(self, rows: Rows) -> list[Alignment]:
        """Its units are frames, where other aligners have phones."""
        found = {
            index: alignment_of(by_step, self.encoder.pooled, len(rows.tokens[index]))
            for index, by_step in self._by_step(rows, [row.concepts or () for row in rows.inputs])
        }
        return [found[index] for index in range(len(rows))]

    def locate(self, rows: Rows, words: Sequence[str]) -> list[list[Spot]]:
        """For each row, the likeliest place of each of these words, whatever else is said there."""
        found = {
            index: [best_spot(word, self.encoder.pooled, len(rows.tokens[index])) for word in by_step.T]
            for index, by_step in self._by_step(rows, [words] * len(rows))
        }
        return [found[index] for index in range(len(rows))]

    def heard(self, rows: Rows) -> Iterator[tuple[str, ...]]:
        """For each row, the concepts whose lemmas it more likely says than not."""
        names = self.schema.concept_names
        for first in range(0, len(rows), QUERIES_AT_ONCE):
            masses = self._masses(rows.select(range(len(rows))[first : first + QUERIES_AT_ONCE]))
            for likely in self._probabilities(masses / self.background, slice(None)) > LIKELY:
                yield tuple(sorted(names[id - FIRST] for id in likely.nonzero()[:, 0].tolist()))


MODEL = Spotter
