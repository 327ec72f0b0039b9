"""Wang and Hasegawa-Johnson's (2019) aligner with attention over time."""

from typing import Any

import torch
from torch import Tensor, nn

from phonvis.data.schema import END, Schema
from phonvis.models.nmt import NMT
from phonvis.nn.product import Linear


class NMTOverTime(NMT):
    """An LSTM decoder reads the concepts so far, and its attention is normalised over the phones."""

    slots_compete = False

    def __init__(self, schema: Schema, **settings: Any) -> None:
        super().__init__(schema, **settings)
        hidden = self.encoder.width
        self.decoder, self.merge = nn.LSTM(hidden, hidden, batch_first=True), Linear(2 * hidden, hidden)

    def queries(self, slots: Tensor) -> Tensor:
        earlier = nn.functional.pad(slots[:, :-1], (1, 0), value=END)
        return self.dropout(self.decoder(self.dropout(self.embedding(earlier)))[0])

    def normalise(self, energies: Tensor) -> Tensor:
        return energies.log_softmax(2)

    def predict(self, contexts: Tensor, queries: Tensor) -> Tensor:
        return self.output(self.merge(torch.cat([contexts, queries], 1)).tanh())


MODEL = NMTOverTime
