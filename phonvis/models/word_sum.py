"""Word Sum (Gelderloos and Chrupała 2016)."""

from dataclasses import replace
from typing import Any

from pydantic import PositiveInt

from phonvis.data.schema import Schema
from phonvis.errors import checked
from phonvis.models.grounding import Grounding
from phonvis.nn.encoders import SumEncoder


class WordSum(Grounding):
    needs = replace(Grounding.needs, unit="words")

    @checked("model")
    def __init__(self, schema: Schema, *, hidden: PositiveInt, **settings: Any) -> None:
        super().__init__(schema, SumEncoder(len(schema.vocabulary), hidden), **settings)


MODEL = WordSum
