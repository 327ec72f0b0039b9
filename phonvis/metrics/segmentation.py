"""Word segmentation, against a corpus's own word boundaries."""

from collections.abc import Hashable

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from phonvis.metrics.discovery import harmonic_mean
from phonvis.metrics.intervals import LONGEST_TIME, Intervals, check_paired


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

    def update(self, found: Intervals, due: Intervals) -> None:
        """The `words` that were found, and the true ones."""
        check_paired(found, due)
        counts = [_overlap(kind(found), kind(due), due.utterance_count) for kind in (_boundaries, _tokens)]
        self.counts.append(torch.from_numpy(np.stack(counts, axis=1)))
        for state, side in ((self.found_types, found), (self.due_types, due)):
            types = set(side.labels.tolist())
            state.append(torch.tensor([self._type_ids.setdefault(t, len(self._type_ids)) for t in types]))

    def tokens_by_utterance(self) -> Tensor:
        """utterances × (right, found, due)"""
        return dim_zero_cat(self.counts)[:, 1]

    def compute(self) -> dict[str, float]:
        boundaries, tokens = dim_zero_cat(self.counts).sum(0).tolist()
        ours, theirs = (set(dim_zero_cat(state).tolist()) for state in (self.found_types, self.due_types))
        types = len(ours & theirs), len(ours), len(theirs)
        figures: dict[str, float] = {}
        for name, (right, found, due) in {"boundary": boundaries, "token": tokens, "type": types}.items():
            precision, recall = right / max(1, found), right / max(1, due)
            figures |= {f"{name}_precision": precision, f"{name}_recall": recall}
            figures[f"{name}_f1"] = harmonic_mean(precision, recall)
        return figures


def _boundaries(words: Intervals) -> np.ndarray:
    return words.ends[:-1][np.diff(words.utterances) == 0] * LONGEST_TIME


def _tokens(words: Intervals) -> np.ndarray:
    return words.starts * LONGEST_TIME + words.durations


def _overlap(found: np.ndarray, due: np.ndarray, utterances: int) -> np.ndarray:
    """utterances × (right, found, due). Each item is a time and a duration, as one number."""
    found = np.sort(found)
    columns = due[found.searchsorted(due, "right") > found.searchsorted(due)], found, due
    return np.column_stack([np.bincount(items // LONGEST_TIME**2, minlength=utterances) for items in columns])
