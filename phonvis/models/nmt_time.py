"""Wang and Hasegawa-Johnson's (2019) aligner with attention over time."""

from typing import Any

import torch
from torch import Tensor, nn

from phonvis.data.schema import END, Schema
from phonvis.models.nmt import NMT, Predictor
from phonvis.models.nmt_gallery import USUAL_LENGTH
from phonvis.nn.product import Linear, linear, times
from phonvis.nn.softmax import Softmax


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

    def query_keys(self, slots: list[int]) -> list[tuple[int, ...]]:
        return [tuple(slots[:place]) for place in range(len(slots))]

    def predictor(self, queries: Tensor) -> Predictor:
        """`merge` is linear, so its half for the context can come before the mean.

        tanh(x) = 2σ(2x) − 1, and torch's sigmoid is much the faster. The layers around it take up the rest.
        """
        for_context, for_query = (2 * self.merge.weight).chunk(2, dim=1)
        of_states = times(for_context.contiguous(), queries.dtype, USUAL_LENGTH)
        of_queries = linear(queries, for_query, 2 * self.merge.bias)
        softmax = Softmax(2 * self.output.weight, self.output.bias - self.output.weight.sum(1))

        def predict(states: Tensor, weights: Tensor) -> tuple[Tensor, Softmax]:
            of_contexts = times(of_states(states).T, states.dtype, len(weights))(weights)
            return of_contexts.add_(of_queries).sigmoid_(), softmax

        return predict


MODEL = NMTOverTime
