"""Each setting against the best one, by a paired bootstrap of the rows that both were scored on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from phonvis.metrics.bootstrap import RESAMPLES, Statistic, resampled
from phonvis.report.cells import BLANK, Cell, rate, tabulate
from phonvis.report.scores import NAMES, by_row, merit, rows_of
from phonvis.report.summary import has_seeds
from phonvis.runs.sweep import Group
from phonvis.table import Table

# What picks the best setting: the score's own validation figure or, failing that, the first that all have.
PICKED_BY = (
    "val/recall_at_5",
    "val/discovery/f1",
    "val/segmentation/token_f1",
    "val/from_concepts/recall_at_10",
    "val/phone_error_rate",
)
FEWEST_RESAMPLED = 10  # With fewer independent rows, a bootstrap's interval is far too narrow.


class Difference(NamedTuple):
    """A setting's score minus the best's, with its 95% interval."""

    group: Group
    value: float
    low: float
    high: float
    crossing: int  # The resamples that are at 0, or on its less usual side.


@dataclass(frozen=True)
class Comparison:
    key: str
    best: Group
    picked_by: str | None  # With none, `best` is just the first.
    others: list[Difference]
    resampled: int  # How many independent sets of rows there are.

    @property
    def groups(self) -> list[Group]:
        return [self.best, *(other.group for other in self.others)]


def comparisons(groups: Sequence[Group], key: str) -> list[Comparison]:
    """One for each set of rows that several settings have this score on."""
    by_rows: dict[str, list[Group]] = {}
    for group in (group for group in groups if group.spread(key)):
        rows, *more = rows_of(group, key)
        if rows and not more:
            by_rows.setdefault(rows, []).append(group)
    return [_compare(same, key) for same in by_rows.values() if len(same) > 1]


def mean(group: Group, key: str) -> float:
    return float(np.mean([results[key] for results in group.results]))


def _compare(groups: Sequence[Group], key: str) -> Comparison:
    figures = (f"val/{key.partition('/')[2]}", *PICKED_BY)
    picked_by = next((f for f in figures if f in PICKED_BY and all(g.spread(f) for g in groups)), None)
    if picked_by:
        groups = sorted(groups, key=lambda group: -merit(picked_by, mean(group, picked_by)))
    kept = [
        [by_row(run, results, key) or {} for run, results in zip(group.scored, group.results, strict=True)]
        for group in groups
    ]
    sets = np.array(kept[0][0]["group"])  # Rows of one set, such as an image's, are drawn together.
    count = int(sets.max()) + 1
    top, *rest = (resampled(_statistic(runs, sets), count) for runs in kept)
    others = []
    for group, values in zip(groups[1:], rest, strict=True):
        differences = values - top
        low, high = np.percentile(differences, [2.5, 97.5]).tolist()
        crossing = int(min((differences >= 0).sum(), (differences <= 0).sum()))
        others.append(Difference(group, mean(group, key) - mean(groups[0], key), low, high, crossing))
    return Comparison(key, groups[0], picked_by, others, count)


def _statistic(runs: Sequence[dict[str, Any]], sets: np.ndarray) -> Statistic:
    """The mean score of a setting's runs, for resamples of the sets of rows."""
    sizes = np.bincount(sets)
    parts = ("hit_at_10", "recall", "precision", "right", "words", "edits", "phones")
    sums = {
        name: np.stack([np.bincount(sets, run[name]) for run in runs], 1) for name in parts if name in runs[0]
    }

    def statistic(weights: np.ndarray) -> np.ndarray:
        means = {name: (weights @ part) / (weights @ sizes)[:, None] for name, part in sums.items()}
        if "recall" in means:
            scores = np.nan_to_num(2 / (1 / means["recall"] + 1 / means["precision"]))
        elif "right" in means:
            scores = 2 * means["right"] / means["words"]
        elif "edits" in means:
            scores = means["edits"] / means["phones"]
        else:
            scores = means["hit_at_10"]
        return scores.mean(1)

    return statistic


def paired_table(compared: Sequence[Comparison]) -> Table:
    rows: list[list[Cell | str | float]] = []
    for one in compared:
        name, reason = NAMES[one.key], f"the best on {NAMES[one.picked_by]}" if one.picked_by else "the first"
        against = {"compared with": one.best.label, "which is": reason}
        first = Cell(reason, {"minus the best": None, **against})
        rows.append([name, one.best.label, mean(one.best, one.key), first, BLANK, BLANK, BLANK])
        for other in one.others:
            difference = Cell(rate(other.value), {"minus the best": other.value, **against})
            test: list[Cell | float] = [other.low, other.high, _p_value(other)]
            if one.resampled < FEWEST_RESAMPLED:
                test = [BLANK] * 3
            rows.append([name, other.group.label, mean(other.group, one.key), difference, *test])
    header = ["score", "setting", "value", "minus the best", "95% from", "95% to", "p"]
    return tabulate("Against the best", header, rows, _notes(compared), labels=2)


def _notes(compared: Sequence[Comparison]) -> list[str]:
    notes = []
    if any(one.picked_by for one in compared):
        notes.append("The best is picked on validation rows, so another setting may be ahead of it here.")
    if not all(one.picked_by for one in compared):
        notes.append("Where the settings share no validation figure, the first stands in for the best.")
    seeds = has_seeds([group for one in compared for group in one.groups])
    return [
        *notes,
        f"A paired bootstrap with {RESAMPLES:,} resamples of the rows"
        + (", of each setting's mean over its seeds. " if seeds else ". ")
        + "It shows the noise of the rows, and not that of training again. p is two-sided, with no "
        "correction for the number of comparisons.",
    ]


def _p_value(difference: Difference) -> Cell:
    """Where no resample crosses 0, the bootstrap only gives a bound."""
    p = min(1, 2 * (difference.crossing + 1) / (RESAMPLES + 1))
    if difference.crossing:
        return Cell(rate(p), {"p": p, "p is an upper bound": "no"})
    return Cell(f"< {rate(p)}", {"p": p, "p is an upper bound": "yes"})
