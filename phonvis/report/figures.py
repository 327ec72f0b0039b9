"""Every figure that a run's files allow."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from phonvis.report import aligner_figures, probe_figures
from phonvis.report.canvas import save_figure, styled
from phonvis.report.probe_tables import probes_of
from phonvis.runs.folder import RunFolder


def draw(folder: RunFolder, results: Mapping[str, float]) -> dict[str, Figure]:
    with styled():
        return dict([*aligner_figures.draw(folder), *probe_figures.draw(folder, results)])


def save_figures(folder: RunFolder, results: Mapping[str, float], new: Mapping[str, Any]) -> None:
    """Those that the `new` details bear on: a probe's own, or else all."""
    with styled():
        drawn = [
            found
            for probed in probes_of(results, {k: v for k, v in new.items() if k.startswith("probe_")})
            for found in probe_figures.by_layer(probed)
        ]
    for name, figure in drawn or draw(folder, results).items():
        save_figure(figure, folder.figures / f"{name}.png")
