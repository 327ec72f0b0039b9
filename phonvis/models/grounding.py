"""Models that map a caption to the image that it describes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import normalize

from phonvis.data.batching import Batch, Rows, pad
from phonvis.data.schema import Needs, Schema
from phonvis.errors import UserError, checked
from phonvis.metrics.retrieval import Retrieval
from phonvis.models.base import GradientModel, Outcome, Share, frozen
from phonvis.models.shares import in_shares
from phonvis.nn.encoders import Encoder
from phonvis.nn.losses import Cosine, InfoNCE, Objective
from phonvis.nn.product import times
from phonvis.progress import progress

IMAGES_AT_ONCE = 2048
CAPTIONS_AT_ONCE = 256
SUMMED_AT_ONCE = 64  # Few enough to stay in the cache, and to sum well in float32.
# A contrastive loss grows with its batch, so held-out losses use one size for every run.
LOSS_BATCH = 64


class Grounding(GradientModel):
    """A subclass builds an encoder and passes it on, with the other settings."""

    needs = Needs(features=True, splits=("val", "test"))
    scored_by = ("retrieval",)
    picks_by = (("val/recall_at_5", "max"), ("val/loss", "min"))
    encoder: Encoder
    feature_mean: Tensor
    feature_scale: Tensor

    @checked("model")
    def __init__(
        self,
        schema: Schema,
        encoder: Encoder,
        *,
        lr: PositiveFloat,
        clip_norm: PositiveFloat | None,
        loss: Literal["cosine", "infonce"],
        joint: PositiveInt,
        image_dropout: Share,
        temperature: PositiveFloat,
        min_count: PositiveInt = 1,
    ) -> None:
        super().__init__(schema, lr, clip_norm)
        if encoder.unit != schema.unit:
            raise UserError(
                f"{type(self).__name__}'s encoder reads {encoder.unit}. Declare that in the class: "
                f'needs = dataclasses.replace(Grounding.needs, unit="{encoder.unit}")'
            )
        self.encoder = encoder
        sizes = encoder.width, schema.feature_size
        self.objective: Objective = (
            Cosine(*sizes) if loss == "cosine" else InfoNCE(*sizes, joint, image_dropout, temperature)
        )
        self.register_buffer("feature_mean", torch.zeros(schema.feature_size))
        self.register_buffer("feature_scale", torch.ones(schema.feature_size))

    @classmethod
    def needs_with(cls, settings: Mapping[str, Any]) -> Needs:
        return replace(cls.needs, min_count=settings.get("min_count", 1))

    def initialise(self, rows: Rows) -> None:
        """Each feature's mean and spread over the training images. A constant feature is switched off."""
        origin = rows.image_features(rows.groups[:1])[0]  # Centring near the data keeps zeros exact.
        total, squares = torch.zeros(2, len(origin), dtype=torch.float64)
        for start in range(0, len(rows.groups), SUMMED_AT_ONCE):
            chunk = rows.image_features(rows.groups[start : start + SUMMED_AT_ONCE]).sub_(origin)
            total += chunk.sum(0)
            squares += chunk.square_().sum(0)
        mean = total / len(rows.groups)
        variance = squares / len(rows.groups) - mean.square()
        self.feature_mean.copy_(origin + mean)
        self.feature_scale.copy_(torch.where(variance > 0, variance.rsqrt(), 0))

    def map_captions(self, batch: Batch) -> Tensor:
        return self.objective.captions(self.encoder(batch.tokens, batch.lengths))

    def map_images(self, features: Tensor) -> Tensor:
        return self.objective.images((features - self.feature_mean) * self.feature_scale)

    def loss(self, batch: Batch) -> Tensor:
        captions = in_shares(self.map_captions, batch)
        images = in_shares(lambda share: self.map_images(share.features), batch)
        return self.objective(captions, images, batch.images)

    def embed_captions(self, rows: Rows) -> Tensor:
        """rows × the width of the space shared with images."""
        vectors = None
        shown = self._trainer is None  # Training has a bar of its own.
        with frozen(self), progress("Encoding captions", len(rows), shown) as advance:
            for batch in rows.batches(CAPTIONS_AT_ONCE, rows.dictionary_order()):
                some = self.map_captions(batch.to(self.device)).float()
                if vectors is None:
                    vectors = some.new_empty(len(rows), some.shape[1])
                vectors.index_copy_(0, batch.indices.to(self.device), some)
                advance(len(batch.indices))
        if vectors is None:
            raise ValueError("There are no captions to encode.")
        return vectors

    def embed_images(self, features: Tensor) -> Tensor:
        with frozen(self):
            return torch.cat(
                [self.map_images(f.to(self.device)).float() for f in features.split(IMAGES_AT_ONCE)]
            )

    def validate(self, rows: Rows) -> dict[str, float]:
        return self.assess(rows, both_ways=False).figures

    def assess(self, rows: Rows, both_ways: bool = True) -> Outcome:
        """The loss, and retrieval of the rows' images by each caption (and of captions by each image)."""
        with frozen(self), torch.autocast(self.device.type, enabled=False):
            captions, images = self.embed_captions(rows), self.embed_images(rows.image_features(rows.groups))
            own = torch.from_numpy(rows.group_of).to(self.device)
            retrieval = Retrieval(len(images))
            retrieval.update_cosines(captions, images, own)
            order, total = torch.from_numpy(np.random.default_rng(0).permutation(len(rows))), 0.0
            for some in order.to(self.device).split(LOSS_BATCH):
                pairs = captions.index_select(0, some), images.index_select(0, own[some])
                total += self.objective(*pairs, own[some]).item() * len(some)
        outcome = Outcome({"loss": total / len(rows), **retrieval.compute()})
        if both_ways:
            outcome.details["retrieval"] = ranks_by_row(retrieval)
            by_image = np.split(
                rows.group_of.argsort(kind="stable"), np.bincount(rows.group_of).cumsum()[:-1]
            )
            answers = pad([indices + 1 for indices in by_image])[0] - 1
            reverse = Retrieval(len(captions))
            reverse.update_cosines(images, captions, answers.to(self.device))
            outcome.add(Outcome(reverse.compute()), "image_to_caption/")
        return outcome


def nearest_images(captions: Tensor, images: Tensor, top: int) -> tuple[Tensor, Tensor]:
    """The highest cosines for each caption, and whose they are."""
    cosines = times(normalize(images), images.dtype)
    best = [
        cosines(normalize(chunk)).topk(min(top, len(images))) for chunk in captions.split(CAPTIONS_AT_ONCE)
    ]
    return torch.cat([chunk.values for chunk in best]), torch.cat([chunk.indices for chunk in best])


def ranks_by_row(retrieval: Retrieval) -> dict[str, Any]:
    return {
        "rank": retrieval.ranks().tolist(),
        "hit_at_10": retrieval.hits(10).tolist(),
    }
