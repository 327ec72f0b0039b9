"""Word discovery: one label for each phone, against gold labels."""

from collections import Counter
from collections.abc import Hashable, Sequence
from statistics import fmean

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from phonvis.data.corpus import run_ends, spans

Labels = Sequence[Hashable]


def harmonic_mean(first: float, second: float) -> float:
    return 2 * first * second / (first + second) if first + second else 0.0


class Discovery(Metric):
    """Wang and Hasegawa-Johnson's figures.

    Accuracy is over phones. Recall and precision are averaged over an utterance's gold labels, then over
    utterances, and F joins the two averages. IoU is the mean over predicted runs of the best with a gold run.
    """

    full_state_update = False
    sums: list[Tensor]

    def __init__(self) -> None:
        super().__init__(sync_on_compute=False)  # One process scores the whole split.
        self.add_state("sums", [], dist_reduce_fx="cat")

    def update(self, predicted: Sequence[Labels], gold: Sequence[Labels]) -> None:
        sums = [_compare(*pair) for pair in zip(predicted, gold, strict=True)]
        self.sums.append(torch.tensor(sums, dtype=torch.float64))

    def by_utterance(self) -> dict[str, Tensor]:
        names = ("phones", "right", "recall", "precision", "runs", "iou")
        return dict(zip(names, dim_zero_cat(self.sums).unbind(1), strict=True))

    def compute(self) -> dict[str, float]:
        return self.over(slice(None))

    def over(self, utterances: list[int] | slice) -> dict[str, float]:
        sums = {name: column[utterances] for name, column in self.by_utterance().items()}
        recall, precision = sums["recall"].mean().item(), sums["precision"].mean().item()
        return {
            "accuracy": (sums["right"].sum() / sums["phones"].sum()).item(),
            "recall": recall,
            "precision": precision,
            "f1": harmonic_mean(recall, precision),
            "iou": (sums["iou"].sum() / sums["runs"].sum()).item(),
            "utterances": len(sums["phones"]),
        }


def _compare(predicted: Labels, gold: Labels) -> tuple[float, ...]:
    right = Counter(label for label, truth in zip(predicted, gold, strict=True) if label == truth)
    given, due = Counter(predicted), Counter(gold)
    recall = fmean([right[label] / count for label, count in due.items()])
    precision = fmean([right[label] / max(1, given[label]) for label in due])
    runs, gold_runs = spans(run_ends(predicted)), spans(run_ends(gold))
    run_at = [run for run in gold_runs for _ in range(*run)]
    iou = sum(
        max((min(end, b) - max(start, a)) / (max(end, b) - min(start, a)) for a, b in set(run_at[start:end]))
        for start, end in runs
    )
    return len(gold), right.total(), recall, precision, len(runs), iou
