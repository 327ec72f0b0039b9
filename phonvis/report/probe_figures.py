"""Each probe by layer with its baselines, by epoch on a sample, and over a run's saved checkpoints."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from phonvis.probes.base import aliased
from phonvis.report.canvas import COLOURS, blank_figure, line, time_axis, with_legend
from phonvis.report.cells import tabulate
from phonvis.report.probe_curves import Curves, curves_of
from phonvis.report.probe_tables import LAYER, Probed, label, probes_of, split_key
from phonvis.runs.folder import RunFolder
from phonvis.runs.history import read_history
from phonvis.runs.probe_records import training_description
from phonvis.table import Table

PANELS_ACROSS = 2
HEADING_LETTERS = 22  # That fit over a panel.
WIDEST_LINEAR = 20  # Where the last checkpoint has more times the steps of the first, the axis is a log one.


def draw(folder: RunFolder, results: Mapping[str, float]) -> Iterator[tuple[str, Figure]]:
    for probed in probes_of(results, folder.read_probes()):
        yield from by_layer(probed)
    for name, _, figure in by_epoch(folder):
        yield name, figure
    for curves in curves_of(folder):
        yield from over_training(curves)


def by_layer(probed: Probed) -> Iterator[tuple[str, Figure]]:
    systems, measures = probed.layout()
    measures = [m for m in measures if any(probed.estimate(system, m) for system in systems)]
    if not measures:
        return
    title = probed.title
    if len(probed.results) > 1:
        title += f", mean ± sd over {len(probed.results)} runs"
    elif any(key.endswith("_low") for key in probed.details["keys"]):
        title += ", with 95% intervals"
    figure, panels = _panels(title, [probed.label(measure) for measure in measures], "layer")
    for axes, measure in zip(panels, measures, strict=True):
        found = {system: estimate for system in systems if (estimate := probed.estimate(system, measure))}
        _layers(axes, found, None, label="trained", color=COLOURS[0], marker="o")
        _layers(axes, found, "untrained/", label="untrained", color="0.5", marker="s")
        for index, system in enumerate((s for s in systems if not LAYER.fullmatch(s)), 1):
            if system in found:
                _baseline(axes, found[system][0], probed.label(system), index)
    yield f"{probed.name}_by_layer", with_legend(figure)


def over_training(curves: Curves) -> Iterator[tuple[str, Figure]]:
    measures = curves.layout()[1]
    if not measures:
        return
    figure, panels = _panels(curves.title, [curves.label(measure) for measure in measures], "step")
    for axes, measure in zip(panels, measures, strict=True):
        plot_curves(axes, curves, measure)
    yield f"{curves.name}_over_training", with_legend(figure)


def plot_curves(axes: Axes, curves: Curves, measure: str) -> None:
    """A line for each layer in the band of its interval, and a level one for each baseline."""
    systems = curves.layout()[0]
    for index, system in enumerate(systems):
        if points := curves.points(system, measure):
            steps, values, lows, highs = np.transpose(points)
            axes.plot(steps, values, marker=".", label=curves.label(system), **line(index))
            axes.fill_between(steps, lows, highs, color=line(index)["color"], alpha=0.15, linewidth=0)
    for index, (system, value) in enumerate(curves.baselines(measure).items(), len(systems)):
        _baseline(axes, value, curves.label(system), index)
    taken = [point["step"] for point in curves.record["checkpoints"] if point["step"]]
    if taken and taken[-1] > WIDEST_LINEAR * taken[0]:
        axes.set_xscale("symlog", linthresh=10 ** round(math.log10(taken[0])), linscale=0.5)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.set_xlim(-0.2 * taken[0], 1.3 * taken[-1])


def by_epoch(folder: RunFolder) -> Iterator[tuple[str, Table, Figure]]:
    """What each probe logged during training."""
    rows: dict[str, list[dict[str, float]]] = defaultdict(list)
    for row in read_history(folder.metrics):
        for name in dict.fromkeys(key.split("/")[1] for key in row if key.startswith("probe/")):
            rows[name].append(row)
    for name, logged in rows.items():
        yield from _by_epoch(name, logged, training_description(folder, name))


def _by_epoch(
    name: str, rows: Sequence[Mapping[str, float]], description: Mapping[str, Any]
) -> Iterator[tuple[str, Table, Figure]]:
    across, prefix = time_axis([rows]), f"probe/{name}/"
    curves: dict[str, dict[int, dict[float, float]]] = defaultdict(lambda: defaultdict(dict))
    for row in rows:
        for key in (key for key in row if key.startswith(prefix) and not key.endswith("items")):
            system, measure = split_key(aliased(key.removeprefix(prefix), description["aliases"]))
            if layer := LAYER.fullmatch(system):
                curves[measure][int(layer[2])][row[across]] = row[key]
    if not curves:
        return
    title = f"{description['title']} during training"
    headings = [label(measure, description) for measure in curves]
    figure, panels = _panels(f"{title}, on a sample of validation rows", headings, across)
    for axes, layers in zip(panels, curves.values(), strict=True):
        for number, points in layers.items():
            axes.plot(
                list(points), list(points.values()), marker=".", label=f"layer {number}", **line(number - 1)
            )
    places = sorted({(n, time) for layers in curves.values() for n in layers for time in layers[n]})
    cells = [
        [f"layer {number}", str(time), *(layers[number].get(time) for layers in curves.values())]
        for number, time in places
    ]
    yield f"{name}_by_epoch", tabulate(title, ["", across, *headings], cells, labels=2), with_legend(figure)


def _layers(axes: Axes, found: Mapping[str, Sequence[float]], prefix: str | None, **style: Any) -> None:
    """The estimates of those systems that are layers with this prefix, with their error bars."""
    matches = filter(None, map(LAYER.fullmatch, found))
    if points := [(int(match[2]), *found[match[0]]) for match in matches if match[1] == prefix]:
        numbers, values, lows, highs = np.transpose(points)
        axes.errorbar(numbers, values, np.abs([values - lows, highs - values]), ms=4, capsize=3, **style)
        axes.set(xticks=numbers, xlim=(0.6, max(numbers) + 0.4))


def _baseline(axes: Axes, value: float, name: str, index: int) -> None:
    axes.axhline(value, color=line(index)["color"], linestyle="--", linewidth=1, label=name)


def _panels(title: str, headings: Sequence[str], across: str) -> tuple[Figure, list[Axes]]:
    columns, rows = min(PANELS_ACROSS, len(headings)), math.ceil(len(headings) / PANELS_ACROSS)
    figure = blank_figure(title, (1.8 if columns > 1 else 2.4) * rows)
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(len(headings))]
    for axes, heading in zip(panels, headings, strict=True):
        axes.set(xlabel=across, title=textwrap.fill(heading, HEADING_LETTERS * PANELS_ACROSS // columns))
        most = 3 if across == "step" else 6  # Steps have more digits.
        axes.xaxis.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1))
    return figure, panels
