"""Several settings side by side: a paired bootstrap against the best, and the score against the swept key."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from phonvis.metrics.bootstrap import RESAMPLES, Statistic, resampled
from phonvis.report.canvas import line, time_axis
from phonvis.report.summary import HEADLINES, shared_rows
from phonvis.report.tables import Table, rate
from phonvis.runs.folder import RunFolder
from phonvis.runs.history import read_history
from phonvis.runs.sweep import Group

# Each score that can be compared row by row, and the details that hold its rows.
PAIRED = {
    "test/recall_at_10": "test_retrieval",
    "all/discovery/f1": "discovery",
    "all/segmentation/token_f1": "segmentation",
    "test/from_concepts/recall_at_10": "test_from_concepts_retrieval",
    "test/from_pixels/recall_at_10": "test_from_pixels_retrieval",
}
# What picks the best setting: the score's own validation figure or, failing that, the first that all have.
PICKED_BY = {
    "val/recall_at_5": "val R@5",
    "val/discovery/f1": "val discovery F",
    "val/segmentation/token_f1": "val token F",
}

History = list[dict[str, float]]  # Rows of metrics.csv.


@dataclass(frozen=True)
class Scored:
    group: Group
    statistic: Statistic  # The mean over the setting's seeds, for resamples of images.
    images: int

    @property
    def value(self) -> float:
        return float(self.statistic(np.ones((1, self.images)))[0])


def paired_table(groups: Sequence[Group]) -> Table:
    header = ["score", "setting", "value", "minus the best", "95% from", "to", "p"]
    table = Table("Against the best", header, [])
    for key, name in PAIRED.items():
        by_rows: dict[str, list[Scored]] = {}  # Only scores of the same rows can be paired.
        for group in groups:
            rows = [run.read_details(name) for run in group.runs] if group.spread(key) else []
            if rows and all(one and one["rows"] == rows[0]["rows"] for one in rows):
                by_rows.setdefault(rows[0]["rows"], []).append(_scored(group, rows))
        for same in (same for same in by_rows.values() if len(same) > 1):
            (best, *others), reason = _ranked(same, key)
            table.rows.append([HEADLINES[key], best.group.label, rate(best.value), reason, "", "", ""])
            top = resampled(best.statistic, best.images)
            for other in others:
                differences = resampled(other.statistic, other.images) - top
                low, high = np.percentile(differences, [2.5, 97.5])
                figures = map(rate, (other.value, other.value - best.value, low, high))
                table.rows.append([HEADLINES[key], other.group.label, *figures, _p_value(differences)])
    table.notes.append(
        "The best is picked on validation rows, so another setting may be ahead of it here. "
        "Where the settings share no validation figure, none is picked, and the first stands in for it."
    )
    table.notes.append(
        f"A paired bootstrap with {RESAMPLES:,} resamples of the images, of each setting's mean over its "
        "seeds. It shows the noise of the rows, and not that of the seeds. p is two-sided, with no "
        "correction for the number of comparisons."
    )
    return table


def _ranked(settings: Sequence[Scored], key: str) -> tuple[list[Scored], str]:
    """The best first, and why it is."""
    for figure in (key.replace("all/", "val/"), *PICKED_BY):
        spreads = [spread for scored in settings if (spread := scored.group.spread(figure))]
        if figure in PICKED_BY and len(spreads) == len(settings):
            order = np.argsort([-mean for mean, _ in spreads], kind="stable")
            return [settings[index] for index in order], f"the best on {PICKED_BY[figure]}"
    return list(settings), "the first"


def _p_value(differences: np.ndarray) -> str:
    """Where no resample crosses 0, the bootstrap only gives a bound."""
    crossing = min((differences >= 0).sum(), (differences <= 0).sum())
    p = min(1, 2 * (crossing + 1) / (RESAMPLES + 1))
    return rate(p) if crossing else f"< {rate(p)}"


def _scored(group: Group, runs: Sequence[dict]) -> Scored:
    groups = runs[0]["group"]
    sizes = np.bincount(groups)
    names = [name for name in ("hit_at_10", "recall", "precision", "right", "words") if name in runs[0]]
    sums = {name: np.stack([np.bincount(groups, run[name]) for run in runs], 1) for name in names}

    def statistic(weights: np.ndarray) -> np.ndarray:
        mean = {name: (weights @ part) / (weights @ sizes)[:, None] for name, part in sums.items()}
        if "recall" in mean:
            return np.nan_to_num(2 / (1 / mean["recall"] + 1 / mean["precision"])).mean(1)
        return (2 * mean["right"] / mean["words"] if "right" in mean else mean["hit_at_10"]).mean(1)

    return Scored(group, statistic, len(sizes))


def draw(groups: Sequence[Group]) -> Iterator[tuple[str, Figure]]:
    curves = {group.label: [_losses(run) for run in group.runs] for group in groups}
    if curves := {label: runs for label, runs in curves.items() if any(runs)}:
        yield "validation_loss", _loss_curves(groups, curves)
    discovery, segmentation = (shared_rows(kind, groups) or "all" for kind in ("discovery", "segmentation"))
    aligners = f"{discovery}/discovery/f1", f"{segmentation}/segmentation/token_f1"
    for key in ("val/recall_at_5", "test/recall_at_10", *aligners):
        scored = [group for group in groups if group.spread(key)]
        if len(scored) > 1 or (scored and key == "val/recall_at_5"):
            yield key.replace("/", "_"), _by_setting(scored, key)


def _losses(run: RunFolder) -> History:
    return [row for row in read_history(run.metrics) if "epoch" in row and "val/loss" in row]


def _loss_curves(groups: Sequence[Group], curves: dict[str, list[History]]) -> Figure:
    """Gelderloos and Chrupała's Figure 3. Losses of different kinds do not share an axis."""
    kinds = {
        g.label: g.runs[0].read_config()["model"].get("loss", "log-likelihood")
        for g in groups
        if g.label in curves
    }
    across = time_axis(rows for runs in curves.values() for rows in runs)
    distinct = list(dict.fromkeys(kinds.values()))
    figure = Figure((4 * len(distinct) + 2.4, 3.4 + 0.16 * len(curves)))
    panels = dict(zip(distinct, figure.subplots(1, len(distinct), squeeze=False)[0], strict=True))
    for index, (label, runs) in enumerate(curves.items()):
        axes = panels[kinds[label]]
        for number, rows in enumerate(filter(None, runs)):
            points = [(row[across], row["val/loss"]) for row in rows]
            axes.plot(*zip(*points, strict=True), marker=".", label=None if number else label, **line(index))
        axes.set(xlabel=across, ylabel=f"{kinds[label]} loss")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.suptitle("Validation loss, a line for each seed")
    figure.legend(loc="outside lower center")
    return figure


def _by_setting(groups: Sequence[Group], key: str) -> Figure:
    """Their Figure 4, for any score. Where a number was swept, it is the x axis."""
    swept = [
        name for name in groups[0].varied if all(isinstance(group.varied.get(name), Real) for group in groups)
    ]
    figure = Figure((6.4, 3.4 if swept else 1.2 + 0.35 * len(groups)))
    axes = figure.subplots()
    figure.suptitle(f"{HEADLINES[key]}: a dot for each seed, and their mean")
    if not swept:
        for place, group in enumerate(groups):
            values = [results[key] for results in group.results]
            axes.plot(values, [place] * len(values), "o", color=line(0)["color"], alpha=0.7)
            axes.plot(np.mean(values), place, "|", color="black", markersize=14)
        axes.set_yticks(range(len(groups)), [group.label for group in groups])
        axes.set(xlabel=HEADLINES[key], ylim=(len(groups) - 0.5, -0.5))
        axes.grid(axis="y", color="0.92")
        return figure
    places = sorted({group.settings[swept[0]] for group in groups})
    series: dict[str, list[Group]] = {}
    for group in sorted(groups, key=lambda group: group.settings[swept[0]]):
        series.setdefault(group.label_without(swept[0]), []).append(group)
    for index, (label, members) in enumerate(series.items()):
        xs = [places.index(group.settings[swept[0]]) for group in members]
        axes.plot(
            xs, [np.mean([r[key] for r in group.results]) for group in members], label=label, **line(index)
        )
        dots = [(x, results[key]) for x, group in zip(xs, members, strict=True) for results in group.results]
        axes.plot(*zip(*dots, strict=True), "o", color=line(index)["color"], alpha=0.7)
    axes.set_xticks(range(len(places)), [f"{place:g}" for place in places])
    axes.set(xlabel=swept[0], ylabel=HEADLINES[key])
    figure.legend(loc="outside lower center")
    return figure
