"""Phon GRU's task and loss, with attention in place of recurrence."""

from typing import Any

from pydantic import PositiveInt

from phonvis.data.schema import Schema
from phonvis.errors import UserError, checked
from phonvis.models.base import Share
from phonvis.models.grounding import Grounding
from phonvis.nn.transformer import TransformerEncoder


class PhonTransformer(Grounding):
    @checked("model")
    def __init__(
        self,
        schema: Schema,
        *,
        hidden: PositiveInt,
        layers: PositiveInt,
        heads: PositiveInt,
        expansion: PositiveInt,
        dropout: Share,
        causal: bool,
        **settings: Any,
    ) -> None:
        if hidden % (2 * heads):  # Rotary positions turn a head's units in pairs.
            raise UserError(
                f"model.hidden={hidden} does not give each of model.heads={heads} an even number of units. "
                f"Make it a multiple of {2 * heads}."
            )
        symbols = len(schema.vocabulary)
        encoder = TransformerEncoder(symbols, hidden, layers, heads, expansion, dropout, causal)
        super().__init__(schema, encoder, **settings)


MODEL = PhonTransformer
