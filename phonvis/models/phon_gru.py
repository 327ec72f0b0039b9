"""Phon GRU (Gelderloos and Chrupała 2016)."""

from typing import Any

from pydantic import PositiveFloat, PositiveInt

from phonvis.data.schema import Schema
from phonvis.errors import checked
from phonvis.models.grounding import Grounding
from phonvis.nn.encoders import Cell, RecurrentEncoder


class PhonGRU(Grounding):
    @checked("model")
    def __init__(
        self,
        schema: Schema,
        *,
        hidden: PositiveInt,
        layers: PositiveInt,
        cell: Cell,
        residual: bool,
        slope: PositiveFloat,
        clip: PositiveFloat,
        **settings: Any,
    ) -> None:
        symbols = len(schema.vocabulary)
        encoder = RecurrentEncoder(schema.unit, symbols, hidden, layers, cell, residual, slope, clip)
        super().__init__(schema, encoder, **settings)


MODEL = PhonGRU
