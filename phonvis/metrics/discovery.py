"""Word discovery: labelled intervals, against gold ones."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from phonvis.metrics.intervals import Intervals, check_paired


def harmonic_mean(first: float, second: float) -> float:
    return 2 * first * second / (first + second) if first + second else 0.0


class Discovery(Metric):
    """Wang and Hasegawa-Johnson's figures.

    Accuracy is over time. Recall and precision are averaged over an utterance's gold labels, then over
    utterances, and F joins the two averages. IoU is the mean over predicted runs of the best with a gold run.
    """

    full_state_update = False
    sums: list[Tensor]

    def __init__(self) -> None:
        super().__init__(sync_on_compute=False)  # One process scores the whole split.
        self.add_state("sums", [], dist_reduce_fx="cat")

    def update(self, predicted: Intervals, gold: Intervals) -> None:
        """Each has the maximal `runs` of one label."""
        check_paired(predicted, gold)
        self.sums.append(torch.from_numpy(_compare(predicted, gold)))

    def by_utterance(self) -> dict[str, Tensor]:
        names = ("duration", "right", "recall", "precision", "runs", "iou")
        return dict(zip(names, dim_zero_cat(self.sums).unbind(1), strict=True))

    def compute(self) -> dict[str, float]:
        return self.over(slice(None))

    def over(self, utterances: list[int] | slice) -> dict[str, float]:
        # In numpy, since how torch rounds a long sum depends on its number of threads.
        sums = {name: column.numpy()[utterances] for name, column in self.by_utterance().items()}
        recall, precision = sums["recall"].mean().item(), sums["precision"].mean().item()
        return {
            "accuracy": (sums["right"].sum() / sums["duration"].sum()).item(),
            "recall": recall,
            "precision": precision,
            "f1": harmonic_mean(recall, precision),
            "iou": (sums["iou"].sum() / sums["runs"].sum()).item(),
            "utterances": len(sums["duration"]),
        }


def _compare(predicted: Intervals, gold: Intervals) -> np.ndarray:
    """The columns of `Discovery.by_utterance`."""
    ours, theirs = _overlapping(predicted, gold)
    overlap = np.minimum(predicted.ends[ours], gold.ends[theirs])
    overlap -= np.maximum(predicted.starts[ours], gold.starts[theirs])
    iou = np.zeros(len(predicted.starts))
    np.maximum.at(iou, ours, overlap / (predicted.durations[ours] + gold.durations[theirs] - overlap))

    # A target is one gold label of one utterance. A predicted run whose label is none counts for the last.
    targets: dict[tuple[int, object], int] = {}
    of_gold = np.array([targets.setdefault(key, len(targets)) for key in _keys(gold)])
    of_predicted = np.fromiter(map(targets.get, _keys(predicted), repeat(len(targets))), np.int64)
    due = np.bincount(of_gold, gold.durations)
    given = np.bincount(of_predicted, predicted.durations, len(targets))[: len(targets)]
    right = np.bincount(of_gold[theirs], overlap * (of_predicted[ours] == of_gold[theirs]), len(targets))

    owners = np.array([utterance for utterance, _ in targets])
    recall, precision = right / due, right / np.maximum(given, 1)
    return np.column_stack(
        [
            np.bincount(owners, due),
            np.bincount(owners, right),
            np.bincount(owners, recall) / np.bincount(owners),
            np.bincount(owners, precision) / np.bincount(owners),
            np.bincount(predicted.utterances),
            np.bincount(predicted.utterances, iou),
        ]
    )


def _overlapping(predicted: Intervals, gold: Intervals) -> tuple[np.ndarray, np.ndarray]:
    """The indices of each pair of a predicted and a gold run that overlap."""
    first = gold.ends.searchsorted(predicted.starts, "right")
    counts = gold.starts.searchsorted(predicted.ends) - first
    ours = np.repeat(np.arange(len(counts)), counts)
    return ours, np.arange(len(ours)) - (counts.cumsum() - counts - first)[ours]


def _keys(runs: Intervals) -> Iterator[tuple[int, object]]:
    return zip(runs.utterances.tolist(), runs.labels.tolist(), strict=True)
