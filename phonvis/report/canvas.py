"""What all figures share: the style, the colours and how they are saved."""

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
STYLE: Any = {
    "font.family": "DejaVu Sans",  # It ships with matplotlib, and has the IPA.
    "font.size": 9,
    "text.parse_math": False,  # A $ in a caption is text.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 130,
    "pdf.fonttype": 42,
}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def line(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index // len(COLOURS) % len(DASHES)]}


def time_axis(runs: Iterable[Sequence[Mapping[str, float]]]) -> str:
    """The column of metrics.csv to plot each run's rows against: steps, if an epoch has several of them."""
    crowded = any(len({row["epoch"] for row in rows}) < len(rows) for rows in runs)
    return "step" if crowded else "epoch"


def save_figure(figure: Figure, path: Path) -> None:
    with styled(), replacing(path) as scratch:
        figure.savefig(scratch)
