"""Wang and Hasegawa-Johnson's (2019) aligner with attention over concepts."""

from torch import Tensor

from phonvis.models.nmt import NMT, Predictor
from phonvis.models.nmt_gallery import USUAL_LENGTH
from phonvis.nn.product import times
from phonvis.nn.softmax import Softmax


class NMTOverConcepts(NMT):
    """Each concept's embedding is its query, and attention is normalised over the concepts (Eq. 4)."""

    slots_compete = True

    def queries(self, slots: Tensor) -> Tensor:
        return self.embedding(slots)

    def normalise(self, energies: Tensor) -> Tensor:
        return energies.log_softmax(1)

    def predict(self, contexts: Tensor, queries: Tensor) -> Tensor:
        """From the phones alone: given the query, the network would copy it and learn no alignment."""
        return self.output(contexts)

    def query_keys(self, slots: list[int]) -> list[int]:
        return slots

    def predictor(self, queries: Tensor) -> Predictor:
        """The output layer is linear, so it can come before the mean. There are fewer phones than slots."""
        output = times(self.output.weight, queries.dtype, USUAL_LENGTH, self.output.bias)
        return lambda states, weights: (weights, Softmax(output(states).T))


MODEL = NMTOverConcepts
