"""Word segmentation, against a corpus's own word boundaries."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from phonvis.data.corpus import spans
from phonvis.metrics.discovery import harmonic_mean


class Segmentation(Metric):
    """Precision, recall and F of boundaries, tokens and types, each pooled over all utterances.

    An utterance's edges are given, so they are no boundaries. A token is right if both its ends are.
    """

    full_state_update = False
    counts: Tensor  # For boundaries and for tokens: how many are right, found and due.
    found: list[Tensor]
    due: list[Tensor]

    def __init__(self) -> None:
        super().__init__(sync_on_compute=False)  # One process scores the whole split.
        self.add_state("counts", torch.zeros(2, 3, dtype=torch.int64), dist_reduce_fx="sum")
        self.add_state("found", [], dist_reduce_fx="cat")
        self.add_state("due", [], dist_reduce_fx="cat")
        self._types: dict[tuple[str, ...], int] = {}

    def update(
        self, phones: Sequence[Sequence[str]], found: Sequence[Sequence[int]], due: Sequence[Sequence[int]]
    ) -> None:
        """For each utterance: its phones, and the offsets just past its predicted and its true words."""
        counts = [
            [_overlap(set(ours[:-1]), set(theirs[:-1])), _overlap(set(spans(ours)), set(spans(theirs)))]
            for ours, theirs in zip(found, due, strict=True)
        ]
        self.counts += torch.tensor(counts).sum(0)
        for state, side in ((self.found, found), (self.due, due)):
            words = {tuple(row[a:b]) for row, ends in zip(phones, side, strict=True) for a, b in spans(ends)}
            state.append(torch.tensor([self._types.setdefault(word, len(self._types)) for word in words]))

    def compute(self) -> dict[str, float]:
        types = _overlap(*(set(dim_zero_cat(state).tolist()) for state in (self.found, self.due)))
        figures: dict[str, float] = {}
        for name, (right, found, due) in zip(
            ("boundary", "token", "type"), [*self.counts.tolist(), types], strict=True
        ):
            precision, recall = right / max(1, found), right / max(1, due)
            figures |= {f"{name}_precision": precision, f"{name}_recall": recall}
            figures[f"{name}_f1"] = harmonic_mean(precision, recall)
        return figures


def _overlap(found: set, due: set) -> tuple[int, int, int]:
    return len(found & due), len(found), len(due)
