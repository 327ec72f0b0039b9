"""Each probe by layer, with its baselines, and by epoch."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from phonvis.report.canvas import COLOURS, line
from phonvis.report.probe_tables import LAYER, TITLES, Probed, label, probes_of
from phonvis.runs.folder import RunFolder
from phonvis.runs.history import read_history

PANELS_ACROSS = 3


def draw(folder: RunFolder, results: Mapping[str, float]) -> Iterator[tuple[str, Figure]]:
    for probed in probes_of(results, folder.read_probes()):
        yield from by_layer(probed)
    curves: dict[str, dict[str, dict[int, list[tuple[float, float]]]]] = {}
    for row in read_history(folder.metrics):
        for key, value in row.items():
            _, name, system, measure = [*key.split("/", 3), "", "", ""][:4]
            if key.startswith("probe/") and (layer := LAYER.fullmatch(system)) and not key.endswith("items"):
                points = curves.setdefault(name, {}).setdefault(measure, {}).setdefault(int(layer[2]), [])
                points.append((row["epoch"], value))
    for name, by_measure in curves.items():
        figure, panels = _panels(
            f"{TITLES.get(name, name)}, on a sample of validation rows", list(by_measure), "epoch"
        )
        for axes, layers in zip(panels, by_measure.values(), strict=True):
            for number, points in layers.items():
                axes.plot(*zip(*points, strict=True), marker=".", label=f"layer {number}", **line(number - 1))
        yield f"{name}_by_epoch", _with_legend(figure)


def by_layer(probed: Probed) -> Iterator[tuple[str, Figure]]:
    systems, measures = probed.layout()
    if measures := [m for m in measures if any(probed.estimate(system, m) for system in systems)]:
        yield f"{probed.name}_by_layer", _by_layer(probed, systems, measures)


def _by_layer(probed: Probed, systems: Sequence[str], measures: Sequence[str]) -> Figure:
    figure, panels = _panels(probed.title, measures, "layer")
    baselines = [system for system in systems if not LAYER.fullmatch(system)]
    for axes, measure in zip(panels, measures, strict=True):
        for name, prefix, colour, marker in (
            ("trained", None, COLOURS[0], "o"),
            ("untrained", "untrained/", "0.5", "s"),
        ):
            layers = [(int(m[2]), s) for s in systems if (m := LAYER.fullmatch(s)) and m[1] == prefix]
            if points := [(number, *found) for number, s in layers if (found := probed.estimate(s, measure))]:
                x, value, low, high = np.transpose(points)
                errors = np.abs([value - low, high - value])
                axes.errorbar(
                    x, value, errors, color=colour, marker=marker, markersize=4, capsize=3, label=name
                )
                axes.set(xticks=x, xlim=(0.6, max(x) + 0.4))
        for index, system in enumerate(baselines, 1):
            if found := probed.estimate(system, measure):
                axes.axhline(
                    found[0], color=line(index)["color"], linestyle="--", linewidth=1, label=label(system)
                )
    return _with_legend(figure)


def _panels(title: str, measures: Sequence[str], across: str) -> tuple[Figure, list[Axes]]:
    columns, rows = min(PANELS_ACROSS, len(measures)), -(-len(measures) // PANELS_ACROSS)
    figure = Figure((max(5.5, 2.7 * columns + 1.4), 2.3 * rows + 0.4))
    figure.suptitle(title)
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(len(measures))]
    for axes, measure in zip(panels, measures, strict=True):
        axes.set(xlabel=across, title=label(measure))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure, panels


def _with_legend(figure: Figure) -> Figure:
    entries = {
        name: handle
        for axes in figure.axes
        for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries.keys(), loc="outside right center")
    return figure
