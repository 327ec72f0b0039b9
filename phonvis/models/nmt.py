"""The attention aligners of Wang and Hasegawa-Johnson (2019), which translate phones into concepts.

An utterance's slots are its concepts and then END, which plays NULL. Each slot attends to the phones and
predicts its own concept.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveFloat
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from phonvis.data.batching import Batch, Rows
from phonvis.data.schema import END, PAD, UNK, Needs, Schema
from phonvis.errors import checked
from phonvis.models.aligner import Aligner, Alignment
from phonvis.models.base import GradientModel, Share, frozen
from phonvis.models.nmt_gallery import Gallery, side_by_side
from phonvis.models.shares import in_shares
from phonvis.nn.attention import Attention, BiLSTMEncoder
from phonvis.nn.product import Linear
from phonvis.nn.softmax import Softmax

BATCH = 64
SCORED_BATCH = 16  # Small, so that all threads have some.

# From an utterance's states and many slots' weights (n × time): a softmax layer, and its input for each.
Predictor = Callable[[Tensor, Tensor], tuple[Tensor, Softmax]]


class NMT(GradientModel, Aligner):
    needs = Needs(concepts=True, takes_boundaries=True, splits=("val",))
    picks_by = (("val/loss", "min"),)
    encoder: BiLSTMEncoder
    slots_compete: bool  # Whether a slot's attention depends on the other slots.

    @checked("model")
    def __init__(
        self,
        schema: Schema,
        *,
        hidden: Annotated[int, Field(gt=0, multiple_of=2)],
        dropout: Share,
        temperature: PositiveFloat,
        lr: PositiveFloat,
        clip_norm: PositiveFloat | None,
    ) -> None:
        super().__init__(schema, lr, clip_norm)
        self.temperature = temperature
        self.encoder = BiLSTMEncoder(len(schema.vocabulary), hidden, dropout)
        self.embedding, self.attention = nn.Embedding(len(schema.concepts), hidden), Attention(hidden)
        self.embedding.weight.data[UNK] = 0  # It is never trained, so it should favour nothing.
        self.dropout, self.output = nn.Dropout(dropout), Linear(hidden, len(schema.concepts))

    def queries(self, slots: Tensor) -> Tensor:
        """batch × slots × hidden"""
        raise NotImplementedError

    def normalise(self, energies: Tensor) -> Tensor:
        """Log attention from energies, both batch × slots × time."""
        raise NotImplementedError

    def predict(self, contexts: Tensor, queries: Tensor) -> Tensor:
        """Logits over all concepts, for n slots. A context is the states' mean, weighted by attention."""
        raise NotImplementedError

    def query_keys(self, slots: list[int]) -> Sequence[Hashable]:
        """For each slot of one set, all that its query depends on."""
        raise NotImplementedError

    def predictor(self, queries: Tensor) -> Predictor:
        """`predict`, rearranged for these queries and one utterance after another."""
        raise NotImplementedError

    def loss(self, batch: Batch) -> Tensor:
        return in_shares(self._losses, batch).mean()

    def _losses(self, batch: Batch) -> Tensor:
        slots = _slots(batch.concepts, batch.counts, shuffle=self.training)
        states, queries, log_attention = self._attend(batch, slots)
        real = slots != PAD
        logits = self.predict((log_attention.softmax(2) @ states)[real], queries[real])
        losses = cross_entropy(logits, slots[real], reduction="none")
        return losses.new_zeros(slots.shape).masked_scatter(real, losses).sum(1)

    def validate(self, rows: Rows) -> dict[str, float]:
        with frozen(self):
            losses = [self.loss(b.to(self.device)).item() * len(b.tokens) for b in rows.batches(BATCH)]
        return {"loss": sum(losses) / len(rows)}

    def align(self, rows: Rows) -> list[Alignment]:
        alignments: dict[int, Alignment] = {}
        with frozen(self):
            for batch in rows.batches(BATCH):
                batch = batch.to(self.device)
                log_attention = self._attend(batch, _slots(batch.concepts, batch.counts))[2].cpu().double()
                sizes = zip(
                    batch.indices.tolist(), batch.counts.tolist(), batch.lengths.tolist(), strict=True
                )
                for (index, count, length), padded in zip(sizes, log_attention, strict=True):
                    raw = padded[: count + 1, : length - 1].roll(1, 0).T
                    alignments[index] = Alignment.by_runs(raw.softmax(1).numpy(), raw.exp().numpy())
        return [alignments[index] for index in range(len(rows))]

    def score(self, rows: Rows, concept_sets: Sequence[np.ndarray]) -> Tensor:
        """log p(concepts | phones), per slot."""
        return self._scores(rows, concept_sets, [None] * len(rows))

    def score_to_rank(self, rows: Rows, concept_sets: Sequence[np.ndarray], answers: Sequence[int]) -> Tensor:
        return self._scores(rows, concept_sets, answers)

    def _scores(
        self, rows: Rows, concept_sets: Sequence[np.ndarray], answers: Sequence[int | None]
    ) -> Tensor:
        scores = torch.empty(len(rows), len(concept_sets))

        @torch.no_grad()
        def score_batch(batch: Batch) -> None:
            states = self._encode(batch.to(self.device))
            for index, length, row in zip(batch.indices, batch.lengths - 1, states, strict=True):
                scores[index] = gallery.score(row[:length], answers[index]).cpu()

        with frozen(self), torch.autocast(self.device.type, enabled=False):
            gallery = Gallery(self, concept_sets)
            with side_by_side(self.device) as each:
                list(each(score_batch, rows.batches(SCORED_BATCH)))
        return scores

    def _encode(self, batch: Batch) -> Tensor:
        return self.dropout(next(self.encoder.states(batch.tokens, batch.lengths)).tokens)

    def _attend(self, batch: Batch, slots: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The phones' states, the slots' queries and the log attention. No slot attends to the END phone."""
        states, queries, real = self._encode(batch), self.queries(slots), slots != PAD
        mapped = self.attention.queries(queries[real])
        found = self.attention(mapped, self.attention.keys(states), real.nonzero()[:, 0]) / self.temperature
        energies = found.new_full((*slots.shape, states.shape[1]), _masked(found)).index_put((real,), found)
        beyond = (torch.arange(states.shape[1], device=slots.device) >= batch.lengths[:, None] - 1)[:, None]
        log_attention = self.normalise(energies.masked_fill(beyond, _masked(energies)))
        return states, queries, log_attention.masked_fill(beyond, _masked(log_attention))


def _masked(like: Tensor) -> float:
    """The energy of padding: finite, so that a softmax over padding alone gives no NaN, even in float16."""
    return torch.finfo(like.dtype).min / 2


def _slots(concepts: Tensor, counts: Tensor, shuffle: bool = False) -> Tensor:
    if shuffle:
        concepts = concepts.gather(
            1, (torch.rand_like(concepts, dtype=torch.float) + (concepts == PAD)).argsort(1)
        )
    return nn.functional.pad(concepts, (0, 1)).long().scatter(1, counts[:, None], END)
