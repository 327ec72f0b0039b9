"""Every figure that a run's files allow."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from phonvis.report import aligner_figures, probe_figures
from phonvis.report.canvas import save_figure, styled
from phonvis.runs.folder import RunFolder


def draw(folder: RunFolder, results: Mapping[str, float]) -> dict[str, Figure]:
    with styled():
        return dict([*aligner_figures.draw(folder), *probe_figures.draw(folder, results)])


def save_figures(folder: RunFolder, results: Mapping[str, float]) -> None:
    for name, figure in draw(folder, results).items():
        save_figure(figure, folder.figures / f"{name}.png")
