"""Figures of several settings: their curves over training, and a score against the swept key."""

import textwrap
from collections.abc import Iterator, Sequence
from numbers import Real

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from phonvis.report.canvas import LINE, blank_figure, line, time_axis, with_legend
from phonvis.report.cells import Cell, tabulate
from phonvis.report.scores import NAMES
from phonvis.report.summary import has_seeds
from phonvis.runs.folder import RunFolder
from phonvis.runs.history import read_history
from phonvis.runs.sweep import Group
from phonvis.table import Table

# A run's curve is the first of these that it logged.
CURVES = {
    "val/loss": "Validation loss",
    "val/phone_error_rate": "Validation phone error rate",
    "val/from_concepts/recall_at_10": "Validation recall at 10",
    "train/loss": "Training loss",
}
LABEL_LETTERS = 30  # On a line of a setting's name, beside its dots.
History = list[dict[str, float]]  # Rows of metrics.csv.
Curve = tuple[Group, RunFolder, History]


def learning_curves(groups: Sequence[Group]) -> Iterator[tuple[Table, Figure]]:
    curves: dict[str, list[Curve]] = {key: [] for key in CURVES}
    for group in groups:
        for run in group.runs:
            history = [row for row in read_history(run.metrics) if "epoch" in row]
            if key := next((key for key in CURVES if any(key in row for row in history)), None):
                curves[key].append((group, run, [row for row in history if key in row]))
    for key, found in curves.items():
        if found:
            across = time_axis(rows for *_, rows in found)
            yield _curve_table(key, found, across), _curve_figure(key, found, across)


def _curve_table(key: str, curves: Sequence[Curve], across: str) -> Table:
    seeds, rows = has_seeds([group for group, *_ in curves]), []
    for group, run, history in curves:
        seed = run.read_config()["seed"]
        name = Cell(f"{group.label}, seed {seed}", {"setting": group.label, "seed": seed})
        rows += [[name if seeds else group.label, str(row[across]), float(row[key])] for row in history]
    return tabulate(CURVES[key], ["setting", across, CURVES[key].lower()], rows)


def _curve_figure(key: str, curves: Sequence[Curve], across: str) -> Figure:
    """Gelderloos and Chrupała's Figure 3. Losses of different kinds do not share an axis."""
    groups = {group.label: group for group, *_ in curves}
    kinds = dict.fromkeys(groups, CURVES[key].partition(" ")[2])
    if key.endswith("loss"):
        for label, group in groups.items():
            kinds[label] = f"{group.runs[0].read_config()['model'].get('loss', group.model)} loss"
    distinct = list(dict.fromkeys(kinds.values()))
    title = CURVES[key] + (", a line for each seed" if has_seeds(list(groups.values())) else "")
    figure = blank_figure(title, 0.6 + 1.8 * len(distinct))
    panels = dict(zip(distinct, figure.subplots(len(distinct), squeeze=False)[:, 0], strict=True))
    for group, _, rows in curves:
        axes, style = panels[kinds[group.label]], line(list(groups).index(group.label))
        axes.plot([r[across] for r in rows], [r[key] for r in rows], marker=".", label=group.label, **style)
        axes.set(xlabel=across, ylabel=kinds[group.label])
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return with_legend(figure)


def by_setting(groups: Sequence[Group], key: str) -> Figure:
    """Their Figure 4, for any score. Where a number was swept, it is the x axis."""
    title = NAMES[key] + (": a dot for each seed, and their mean" if has_seeds(groups) else "")
    for name in groups[0].varied:
        values = [group.varied.get(name) for group in groups]
        if all(isinstance(value, Real) for value in values) and len(set(values)) > 1:
            return _along(name, groups, key, title)
    labels = [textwrap.fill(group.label, LABEL_LETTERS) for group in groups]
    lines = max(label.count("\n") + 1 for label in labels)
    figure = blank_figure(title, 0.5 + LINE * (lines + 0.5) * len(groups))
    axes = figure.subplots()
    for place, group in enumerate(groups):
        scores = [results[key] for results in group.results]
        axes.plot(scores, [place] * len(scores), "o", color=line(0)["color"], alpha=0.7)
        if len(scores) > 1:
            axes.plot(np.mean(scores), place, "|", color="black", markersize=14)
    axes.set_yticks(range(len(groups)), labels)
    axes.set(xlabel=NAMES[key], ylim=(len(groups) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.grid(axis="y", color="0.92")
    return figure


def _along(swept: str, groups: Sequence[Group], key: str, title: str) -> Figure:
    figure = blank_figure(title, 2.1)
    axes = figure.subplots()
    places = sorted({group.varied[swept] for group in groups})
    series: dict[str, list[Group]] = {}
    for group in sorted(groups, key=lambda group: group.varied[swept]):
        series.setdefault(group.label_without(swept), []).append(group)
    for index, (label, members) in enumerate(series.items()):
        xs = [places.index(group.varied[swept]) for group in members]
        means = [np.mean([results[key] for results in group.results]) for group in members]
        axes.plot(xs, means, label=label, **line(index))
        dots = [(x, results[key]) for x, group in zip(xs, members, strict=True) for results in group.results]
        axes.plot(*zip(*dots, strict=True), "o", color=line(index)["color"], alpha=0.7)
    axes.set_xticks(range(len(places)), [f"{place:g}" for place in places])
    axes.set(xlabel=swept, ylabel=NAMES[key])
    return with_legend(figure)
