"""Word discovery: labelled intervals, against gold ones."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from statistics import fmean

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from phonvis.metrics.intervals import Interval

Runs = Sequence[Interval]  # The maximal runs of one label in an utterance, from its start to its end.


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

    def update(self, predicted: Sequence[Runs], gold: Sequence[Runs]) -> None:
        sums = [_compare(*pair) for pair in zip(predicted, gold, strict=True)]
        self.sums.append(torch.tensor(sums, dtype=torch.float64))

    def by_utterance(self) -> dict[str, Tensor]:
        names = ("duration", "right", "recall", "precision", "runs", "iou")
        return dict(zip(names, dim_zero_cat(self.sums).unbind(1), strict=True))

    def compute(self) -> dict[str, float]:
        return self.over(slice(None))

    def over(self, utterances: list[int] | slice) -> dict[str, float]:
        sums = {name: column[utterances] for name, column in self.by_utterance().items()}
        recall, precision = sums["recall"].mean().item(), sums["precision"].mean().item()
        return {
            "accuracy": (sums["right"].sum() / sums["duration"].sum()).item(),
            "recall": recall,
            "precision": precision,
            "f1": harmonic_mean(recall, precision),
            "iou": (sums["iou"].sum() / sums["runs"].sum()).item(),
            "utterances": len(sums["duration"]),
        }


def _compare(predicted: Runs, gold: Runs) -> tuple[float, ...]:
    right: dict[Hashable, float] = defaultdict(float)
    iou, first = 0.0, 0  # `first` is the first gold run that has not ended yet.
    for run in predicted:
        while first < len(gold) and gold[first].end <= run.start:
            first += 1
        best = 0.0
        for index in range(first, len(gold)):
            true = gold[index]
            if true.start >= run.end:
                break
            overlap = min(run.end, true.end) - max(run.start, true.start)
            best = max(best, overlap / (run.duration + true.duration - overlap))
            if run.label == true.label:
                right[run.label] += overlap
        iou += best
    given, due = _durations(predicted), _durations(gold)
    recall = fmean([right[label] / duration for label, duration in due.items()])
    precision = fmean([right[label] / given[label] if given[label] else 0.0 for label in due])
    return sum(due.values()), sum(right.values()), recall, precision, len(predicted), iou


def _durations(runs: Runs) -> dict[Hashable, float]:
    durations: dict[Hashable, float] = defaultdict(float)
    for run in runs:
        durations[run.label] += run.duration
    return durations
