"""Wang and Hasegawa-Johnson's (2019) aligner with attention over concepts."""

from collections.abc import Callable

from torch import Tensor

from phonvis.models.nmt import NMT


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

    def predictor(self, states: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
        logits = self.output(states)  # It is linear, and there are fewer phones than slots.
        return lambda weights, _: weights @ logits


MODEL = NMTOverConcepts
