"""What all figures share: the style, the colours and how they are saved."""

import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from phonvis.files import replacing

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", ":", "-.")
WIDTH = 4.6  # Inches. A figure this wide is legible whole on a phone, and fits beside its table.
LINE = 0.2  # Inches for a line of a title or a legend.
TITLE_LETTERS = 56  # That fit on a line.
LEGEND_LETTERS = 54
HANDLE_LETTERS = 5  # The room that a legend's sample of a line takes.
STYLE: Any = {
    "font.family": "DejaVu Sans",  # It ships with matplotlib, and has the IPA.
    "font.size": 9,
    "text.parse_math": False,  # A $ in a caption is text.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "figure.constrained_layout.use": True,
    "figure.titlesize": 10,
    "savefig.dpi": 170,
    "pdf.fonttype": 42,
}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def line(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index // len(COLOURS) % len(DASHES)]}


def blank_figure(title: str, height: float) -> Figure:
    """`height` is the inches for its panels."""
    lines = textwrap.wrap(title, TITLE_LETTERS)
    figure = Figure((WIDTH, height + LINE * (len(lines) + 1)))
    figure.suptitle("\n".join(lines))
    return figure


def with_legend(figure: Figure, title: str | None = None) -> Figure:
    """One legend for all panels, in room that is added below them."""
    entries = {
        textwrap.fill(name, LEGEND_LETTERS): handle
        for axes in figure.axes
        for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if not entries:
        return figure
    columns = max(1, min(3, LEGEND_LETTERS // (max(map(len, entries)) + HANDLE_LETTERS)))
    lines = math.ceil(sum(name.count("\n") + 1 for name in entries) / columns) + bool(title)
    figure.set_figheight(figure.get_figheight() + LINE * lines)
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns, title=title)
    return figure


def time_axis(runs: Iterable[Sequence[Mapping[str, float]]]) -> str:
    """The column of metrics.csv to plot each run's rows against: steps, if an epoch has several of them."""
    crowded = any(len({row["epoch"] for row in rows}) < len(rows) for rows in runs)
    return "step" if crowded else "epoch"


def save_figure(figure: Figure, path: Path) -> None:
    with styled(), replacing(path) as scratch:
        figure.savefig(scratch)
