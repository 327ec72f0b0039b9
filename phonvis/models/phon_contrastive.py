"""Retrieval from unsegmented phones, by way of the words that a lattice finds in them."""

from typing import Annotated, Any

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from phonvis.data.batching import Rows
from phonvis.data.schema import Schema
from phonvis.errors import checked
from phonvis.models.base import Model, Share
from phonvis.models.grounding import IMAGES_AT_ONCE, Grounding
from phonvis.nn.ensemble import EnsembleInfoNCE
from phonvis.nn.image_head import ImageHead
from phonvis.nn.lattice import Lattice
from phonvis.nn.lattice_encoder import LatticeEncoder

LATTICE_PHONES = 3_000_000  # The lattice is fitted in memory, on a sample of about this size at most.


class PhonContrastive(Grounding):
    encoder: LatticeEncoder

    @checked("model")
    def __init__(
        self,
        schema: Schema,
        *,
        pieces: Annotated[int, Field(ge=1000)],
        longest: PositiveInt,
        members: PositiveInt,
        joint: PositiveInt,
        hidden: PositiveInt,
        dropout: Share,
        piece_dropout: Share,
        components: PositiveInt,
        image_dropout: Share,
        image_noise: NonNegativeFloat,
        temperature: PositiveFloat,
        hub_strength: Annotated[float, Field(ge=0, le=1)],
        weight_decay: NonNegativeFloat,  # conf/optimizer/adamw.yaml reads it.
        **settings: Any,
    ) -> None:
        encoder = LatticeEncoder(Lattice(pieces, longest), members, joint, hidden, dropout, piece_dropout)
        super().__init__(
            schema, encoder, joint=joint, image_dropout=image_dropout, temperature=temperature, **settings
        )
        if settings["loss"] == "infonce":
            head = ImageHead(
                schema.feature_size, components, members, joint, 2 * hidden, image_dropout, image_noise
            )
            self.objective = EnsembleInfoNCE(head, members, joint, temperature, hub_strength)

    def initialise(self, rows: Rows) -> None:
        stride = -(-sum(map(len, rows.tokens)) // LATTICE_PHONES)
        self.encoder.lattice.fit(
            [batch.tokens for batch in rows.select(range(0, len(rows), stride)).batches()]
        )
        if isinstance(self.objective, EnsembleInfoNCE):  # Its head takes the features as they come.
            starts = range(0, len(rows.groups), IMAGES_AT_ONCE)
            self.objective.head.fit(
                rows.image_features(rows.groups[at : at + IMAGES_AT_ONCE]) for at in starts
            )
        else:
            super().initialise(rows)

    def adopt(self, source: Model) -> dict[str, Any]:
        """The lattice stays this corpus's. A substring that both have brings its embeddings along."""
        state = {name: value for name, value in source.state_dict().items() if ".lattice." not in name}
        if isinstance(source, PhonContrastive):
            ours, theirs = self.encoder.lattice.keys, source.encoder.lattice.keys
            places = torch.searchsorted(theirs, ours)
            shared = theirs[places] == ours
            for name, own in self.state_dict().items():
                if name.endswith(".embedding") and name in state and own.shape[1] == state[name].shape[1]:
                    state[name] = torch.where(shared[:, None], state[name][places], own)
        return state

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        if isinstance(self.objective, EnsembleInfoNCE) and not self.trainer.is_last_batch:
            checkpoint["siblings"] = self.objective.siblings.sums

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        if isinstance(self.objective, EnsembleInfoNCE) and "siblings" in checkpoint:
            self.objective.siblings.sums = checkpoint["siblings"]

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        if isinstance(self.objective, EnsembleInfoNCE):
            self.objective.siblings.forget()


MODEL = PhonContrastive
