"""Retrieval of images by spoken captions."""

from dataclasses import replace
from typing import Any

from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor

from phonvis.data.batching import Batch, Rows
from phonvis.data.schema import Schema
from phonvis.errors import checked
from phonvis.models.base import Share
from phonvis.models.ensemble import EnsembleGrounding
from phonvis.nn.averaging_encoder import AveragingEncoder
from phonvis.nn.detector_bag import DetectorBag


class SpeechContrastive(EnsembleGrounding):
    needs = replace(EnsembleGrounding.needs, unit="frames")
    encoder: AveragingEncoder

    @checked("model")
    def __init__(
        self,
        schema: Schema,
        *,
        width: PositiveInt,
        layers: NonNegativeInt,
        kernel: PositiveInt,
        pooled: PositiveInt,
        stretch: Share,
        frame_dropout: Share,
        members: PositiveInt,
        detectors: PositiveInt,
        joint: PositiveInt,
        hidden: PositiveInt,
        dropout: Share,
        **settings: Any,
    ) -> None:
        assert schema.speech is not None
        encoder = AveragingEncoder(
            schema.speech.width,
            width,
            layers,
            kernel,
            pooled,
            centred=False,
            stretch=stretch,
            dropout=frame_dropout,
        )
        super().__init__(
            schema, encoder, members=members, joint=joint, hidden=hidden, loss="infonce", **settings
        )
        self.bag = DetectorBag(width, members, detectors, joint, hidden, dropout)

    def initialise(self, rows: Rows) -> None:
        self.encoder.initialise(rows.tokens)
        super().initialise(rows)

    def map_captions(self, batch: Batch) -> Tensor:
        steps = self.encoder.steps(self.encoder.standardised(batch.tokens, batch.lengths))
        return self.objective.captions(self.bag(steps))


MODEL = SpeechContrastive
