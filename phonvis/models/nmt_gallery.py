"""An NMT aligner's scores for each pair of an utterance and a set of concepts."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from phonvis.data.schema import END
from phonvis.nn.product import times

if TYPE_CHECKING:
    from phonvis.models.nmt import NMT

USUAL_LENGTH = 48  # In phones. Weights are laid out for it.
MARGIN = 1e-3  # Far more than rounding can add to a score or take from its bound.
LENGTH_STEP = 8  # oneDNN compiles its product anew for each shape, so lengths are rounded up.
WIDEST_ENERGIES = 80  # exp(−80) is an ordinary number in float32.
MOST_THREADS = 16  # Each holds a vector for every case.


class Gallery:
    """Sets of concepts, laid out to be scored against one utterance after another.

    The slots of all sets are in one list. Sets of one size go together there, so that none is padded. Slots
    that must predict alike are one case.
    """

    def __init__(self, model: "NMT", concept_sets: Sequence[np.ndarray]) -> None:
        self.model, device = model, model.device
        order = sorted(range(len(concept_sets)), key=lambda index: len(concept_sets[index]))
        self.places = torch.tensor(order, device=device).argsort()  # Of each set, in that order.
        sets = [[*concept_sets[index].tolist(), END] for index in order]
        groups = [torch.tensor(list(same_size), device=device) for _, same_size in groupby(sets, len)]
        self.shapes = [slots.shape for slots in groups]
        self.targets = torch.cat([slots.flatten() for slots in groups])
        self.sizes = torch.tensor(list(map(len, sets)), device=device)
        self.starts = self.sizes.cumsum(0) - self.sizes
        self.set_of_slot = torch.repeat_interleave(self.sizes)

        numbers: dict[Hashable, int] = {}
        keys = (key for slots in sets for key in model.query_keys(slots))
        query_of_slot = [numbers.setdefault(key, len(numbers)) for key in keys]
        first_uses = np.unique(query_of_slot, return_index=True)[1]
        queries = torch.cat([model.queries(slots).flatten(0, 1) for slots in groups])[first_uses]
        self.query_of_slot = torch.tensor(query_of_slot, device=device)
        self.every_slot = torch.arange(len(self.targets), device=device)
        self.case_of_slot = self.every_slot if model.slots_compete else self.query_of_slot

        self.keys = times(model.attention.keys.weight, queries.dtype, USUAL_LENGTH)
        self.energies = model.attention.over_one(model.attention.queries(queries))
        self.predictor = model.predictor(queries)

    @torch.no_grad()
    def score(self, states: Tensor, answer: int | None = None) -> Tensor:
        """Each set's mean log-probability, for an utterance whose states are time × hidden.

        Given an `answer`, a set that is sure to score below that one gets only an upper bound.
        """
        inputs, softmax = self.predictor(*self._attend(states))
        logits = softmax.logits(inputs, self.case_of_slot, self.targets)
        if answer is None:
            normalisers = softmax.normalisers(inputs, torch.arange(len(inputs), device=inputs.device))
            return self._scores(logits, normalisers)[self.places]

        place = int(self.places[answer])
        own = slice(int(self.starts[place]), int(self.starts[place] + self.sizes[place]))
        to_beat = (logits[own] - softmax.normalisers(inputs, self.case_of_slot[own])).mean()
        normalisers = softmax.least_normalisers(inputs)
        is_beaten = self._scores(logits, normalisers) < to_beat - MARGIN
        is_beaten[place] = False
        cases = self.case_of_slot[~is_beaten.index_select(0, self.set_of_slot)].unique()
        normalisers[cases] = softmax.normalisers(inputs, cases)
        return self._scores(logits, normalisers)[self.places]

    def _attend(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """The states, and each case's attention to them, which sums to 1. Both are filled up with zeros."""
        model, length = self.model, len(states)
        states = pad(states, (0, 0, 0, -length % LENGTH_STEP))
        energies = self.energies(self.keys(states)[:length]) / model.temperature
        if model.slots_compete:
            energies = self._against_other_slots(energies)
        return states, pad(energies, (0, len(states) - length), value=-torch.inf).softmax(1)

    def _against_other_slots(self, energies: Tensor) -> Tensor:
        """slots × time, from queries × time: the log-softmax over each set's slots."""
        top = energies.amax(0)
        if (top - energies).max() < WIDEST_ENERGIES:  # Then no slot needs an exponential of its own.
            totals = embedding_bag(self.query_of_slot, (energies - top).exp(), self.starts, mode="sum")
            of_sets = totals.log_().add_(top).index_select(0, self.set_of_slot)
            return energies.index_select(0, self.query_of_slot).sub_(of_sets)
        groups = energies[self.query_of_slot].split([shape.numel() for shape in self.shapes])
        shaped = (group.unflatten(0, shape) for group, shape in zip(groups, self.shapes, strict=True))
        return torch.cat([group.log_softmax(1).flatten(0, 1) for group in shaped])

    def _scores(self, logits: Tensor, normalisers: Tensor) -> Tensor:
        """From each slot's logit and each case's normaliser."""
        of_slots = logits - normalisers.index_select(0, self.case_of_slot)
        return embedding_bag(self.every_slot, of_slots[:, None], self.starts, mode="mean")[:, 0]


@contextmanager
def side_by_side(device: torch.device) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` that gives each of the CPU's threads utterances of its own: one is too little work to share."""
    threads = torch.get_num_threads()
    if threads == 1 or device.type != "cpu":
        yield map
        return
    try:
        torch.set_num_threads(1)  # A new thread takes this on when it first asks for it.
        with ThreadPoolExecutor(min(threads, MOST_THREADS), initializer=torch.get_num_threads) as pool:
            yield pool.map
    finally:
        torch.set_num_threads(threads)
