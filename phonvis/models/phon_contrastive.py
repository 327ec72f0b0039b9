"""Retrieval from unsegmented phones, by way of the words that a lattice finds in them."""

from typing import Annotated, Any

import torch
from pydantic import Field, PositiveFloat, PositiveInt

from phonvis.data.batching import Rows
from phonvis.data.schema import Schema
from phonvis.errors import checked
from phonvis.models.base import Model, Share
from phonvis.models.ensemble import EnsembleGrounding
from phonvis.nn.lattice import Lattice
from phonvis.nn.lattice_encoder import LatticeEncoder

LATTICE_PHONES = 3_000_000  # The lattice is fitted in memory, on a sample of about this size at most.


class PhonContrastive(EnsembleGrounding):
    encoder: LatticeEncoder

    @checked("model")
    def __init__(
        self,
        schema: Schema,
        *,
        pieces: Annotated[int, Field(ge=1000)],
        longest: PositiveInt,
        opening: PositiveFloat | None,
        members: PositiveInt,
        joint: PositiveInt,
        hidden: PositiveInt,
        dropout: Share,
        piece_dropout: Share,
        **settings: Any,
    ) -> None:
        lattice = Lattice(pieces, longest)
        encoder = LatticeEncoder(lattice, members, joint, hidden, dropout, piece_dropout, opening)
        super().__init__(schema, encoder, members=members, joint=joint, hidden=hidden, **settings)

    def initialise(self, rows: Rows) -> None:
        stride = -(-sum(map(len, rows.tokens)) // LATTICE_PHONES)
        self.encoder.lattice.fit(
            [batch.tokens for batch in rows.select(range(0, len(rows), stride)).batches()]
        )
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


MODEL = PhonContrastive
