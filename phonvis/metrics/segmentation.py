"""Word segmentation, against a corpus's own word boundaries."""

from collections.abc import Collection, Hashable, Sequence

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from phonvis.metrics.discovery import harmonic_mean
from phonvis.metrics.intervals import Interval

Words = Sequence[Interval]  # Those of one utterance, in order.


class Segmentation(Metric):
    """Precision, recall and F of boundaries, tokens and types, each pooled over all utterances.

    An utterance's edges are given, so they are no boundaries. A token is right if both its ends are.
    """

    full_state_update = False
    counts: list[Tensor]  # utterances × (boundaries, tokens) × (right, found, due)
    found_types: list[Tensor]
    due_types: list[Tensor]

    def __init__(self) -> None:
        super().__init__(sync_on_compute=False)  # One process scores the whole split.
        for name in ("counts", "found_types", "due_types"):
            self.add_state(name, [], dist_reduce_fx="cat")
        self._type_ids: dict[Hashable, int] = {}

    def update(self, found: Sequence[Words], due: Sequence[Words]) -> None:
        """For each utterance, the words that were found and the true ones."""
        counts = [
            [_overlap(_boundaries(ours), _boundaries(theirs)), _overlap(_tokens(ours), _tokens(theirs))]
            for ours, theirs in zip(found, due, strict=True)
        ]
        self.counts.append(torch.tensor(counts))
        for state, side in ((self.found_types, found), (self.due_types, due)):
            types = {word.label for words in side for word in words}
            state.append(torch.tensor([self._type_ids.setdefault(t, len(self._type_ids)) for t in types]))

    def tokens_by_utterance(self) -> Tensor:
        """utterances × (right, found, due)"""
        return dim_zero_cat(self.counts)[:, 1]

    def compute(self) -> dict[str, float]:
        boundaries, tokens = dim_zero_cat(self.counts).sum(0).tolist()
        types = _overlap(*(set(dim_zero_cat(state).tolist()) for state in (self.found_types, self.due_types)))
        figures: dict[str, float] = {}
        for name, (right, found, due) in {"boundary": boundaries, "token": tokens, "type": types}.items():
            precision, recall = right / max(1, found), right / max(1, due)
            figures |= {f"{name}_precision": precision, f"{name}_recall": recall}
            figures[f"{name}_f1"] = harmonic_mean(precision, recall)
        return figures


def _boundaries(words: Words) -> list[float]:
    return [word.end for word in words[:-1]]


def _tokens(words: Words) -> list[tuple[float, float]]:
    return [(word.start, word.end) for word in words]


def _overlap(found: Collection, due: Collection) -> tuple[int, int, int]:
    return len(set(found) & set(due)), len(found), len(due)
