"""The attention aligners of Wang and Hasegawa-Johnson (2019), which translate phones into concepts.

An utterance's slots are its concepts and then END, which plays NULL. Each slot attends to the phones and
predicts its own concept.
"""

from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveFloat
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from phonvis.data.batching import Batch, Rows, pad
from phonvis.data.schema import END, PAD, UNK, Needs, Schema
from phonvis.errors import checked
from phonvis.models.aligner import Aligner, Alignment
from phonvis.models.base import GradientModel, Share, frozen
from phonvis.models.shares import in_shares
from phonvis.nn.attention import Attention, BiLSTMEncoder
from phonvis.nn.product import Linear

BATCH = 64
CASES_AT_ONCE = 256  # Their logits stay in the processor's cache.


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

    def predictor(self, states: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
        """For many slots and one utterance: `predict` from their weights (n × time) and their queries."""
        return lambda weights, queries: self.predict(weights @ states, queries)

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
        scores = torch.empty(len(rows), len(concept_sets))
        with frozen(self):
            gallery = _Gallery(self, concept_sets)
            for batch in rows.batches(BATCH):
                states = self._encode(batch.to(self.device))
                for index, length, row in zip(batch.indices, batch.lengths - 1, states, strict=True):
                    scores[index] = gallery.score(row[:length]).cpu()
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


class _Gallery:
    """Sets of concepts, laid out to be scored against one utterance after another.

    Slots that must predict alike are one case. Sets of one size go together, so that none is padded.
    """

    def __init__(self, model: NMT, concept_sets: Sequence[np.ndarray]) -> None:
        self.model, counts = model, np.array([len(ids) for ids in concept_sets])
        sizes = [np.flatnonzero(counts == count) for count in np.unique(counts)]
        slots = [_slots(*pad([concept_sets[i] for i in same.tolist()])).to(model.device) for same in sizes]
        self.order = torch.from_numpy(np.concatenate(sizes).argsort())
        queries = torch.cat([model.queries(part).flatten(0, 1) for part in slots])
        distinct, which = queries.unique(dim=0, return_inverse=True)
        self.mapped = model.attention.queries(distinct)
        self.sizes = [part.numel() for part in slots]
        self.places = [
            place.view_as(part) for place, part in zip(which.split(self.sizes), slots, strict=True)
        ]
        if model.slots_compete:
            cases, self.attended = torch.arange(len(which), device=model.device), self.places
        else:
            cases, self.attended, queries = which, [which.unique()[None]], distinct
        targets = torch.cat([part.flatten() for part in slots])
        self.pieces = []
        for number, piece in enumerate(queries.split(CASES_AT_ONCE)):
            (members,) = torch.where(cases // CASES_AT_ONCE == number)
            self.pieces.append((piece, members, (cases[members] % CASES_AT_ONCE, targets[members])))

    def score(self, states: Tensor) -> Tensor:
        model, found = self.model, states.new_empty(sum(self.sizes))
        energies = model.attention.over_one(self.mapped, model.attention.keys(states)) / model.temperature
        attention = torch.cat([model.normalise(energies[places]).flatten(0, 1) for places in self.attended])
        predict, weights = model.predictor(states), attention.softmax(1).split(CASES_AT_ONCE)
        for share, (queries, members, wanted) in zip(weights, self.pieces, strict=True):
            found[members] = predict(share, queries).log_softmax(1, found.dtype)[wanted]
        parts = zip(found.split(self.sizes), self.places, strict=True)
        return torch.cat([part.view_as(places).mean(1) for part, places in parts])[self.order]


def _masked(like: Tensor) -> float:
    """The energy of padding: finite, so that a softmax over padding alone gives no NaN, even in float16."""
    return torch.finfo(like.dtype).min / 2


def _slots(concepts: Tensor, counts: Tensor, shuffle: bool = False) -> Tensor:
    if shuffle:
        concepts = concepts.gather(
            1, (torch.rand_like(concepts, dtype=torch.float) + (concepts == PAD)).argsort(1)
        )
    return nn.functional.pad(concepts, (0, 1)).long().scatter(1, counts[:, None], END)
