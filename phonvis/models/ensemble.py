"""What the grounding models share whose captions and images are read by an ensemble."""

from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from phonvis.data.batching import Rows
from phonvis.data.schema import Schema
from phonvis.errors import checked
from phonvis.models.base import Share
from phonvis.models.grounding import IMAGES_AT_ONCE, Grounding
from phonvis.nn.encoders import Encoder
from phonvis.nn.ensemble import EnsembleInfoNCE
from phonvis.nn.image_head import ImageHead


class EnsembleGrounding(Grounding):
    """Its encoder gives the vectors of `members` members, each `joint` wide, joined end to end."""

    @checked("model")
    def __init__(
        self,
        schema: Schema,
        encoder: Encoder,
        *,
        members: PositiveInt,
        joint: PositiveInt,
        hidden: PositiveInt,
        components: PositiveInt,
        image_dropout: Share,
        image_noise: NonNegativeFloat,
        temperature: PositiveFloat,
        hub_strength: Annotated[float, Field(ge=0, le=1)],
        weight_decay: NonNegativeFloat,  # conf/optimizer/adamw.yaml reads it.
        **settings: Any,
    ) -> None:
        super().__init__(
            schema, encoder, joint=joint, image_dropout=image_dropout, temperature=temperature, **settings
        )
        if settings["loss"] == "infonce":
            head = ImageHead(
                schema.feature_size, components, members, joint, 2 * hidden, image_dropout, image_noise
            )
            self.objective = EnsembleInfoNCE(head, members, joint, temperature, hub_strength)

    def initialise(self, rows: Rows) -> None:
        if isinstance(self.objective, EnsembleInfoNCE):  # Its head takes the features as they come.
            starts = range(0, len(rows.groups), IMAGES_AT_ONCE)
            self.objective.head.fit(
                rows.image_features(rows.groups[at : at + IMAGES_AT_ONCE]) for at in starts
            )
        else:
            super().initialise(rows)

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
