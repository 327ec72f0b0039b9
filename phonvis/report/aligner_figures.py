"""The figures of Wang and Hasegawa-Johnson (2019): heat maps, ROC curves and word lengths."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from phonvis.data.utterance import NULL
from phonvis.report.canvas import COLOURS, blank_figure, line, with_legend
from phonvis.runs.folder import RunFolder

LONGEST = 30
ROW = 0.18  # Inches for a concept in a heat map.
GAP = 0.65  # Inches between heat maps.
QUOTE_THE_CORPUS = ("heat_maps", "roc")


def draw(folder: RunFolder) -> Iterator[tuple[str, Figure]]:
    if examples := soft_alignments(folder):
        yield "heat_maps", heat_maps(examples)
    if curves := folder.read_details("roc"):
        yield "roc", roc(curves)
    if counts := folder.read_details("lengths"):
        yield "word_lengths", lengths(counts)


def soft_alignments(folder: RunFolder) -> list[dict[str, Any]]:
    """The few rows whose probabilities the run kept."""
    return [row for row in folder.read_details("alignments") or () if row["probabilities"]]


def heat_maps(examples: list[dict[str, Any]]) -> Figure:
    # Laid out by hand, in inches: fitting hundreds of labels automatically takes seconds.
    heights = [ROW * (len(row["concepts"]) + 1) for row in examples]
    left = 0.2 + 0.075 * max(len(name) for row in examples for name in (NULL, *row["concepts"]))
    width, top = left + 9, sum(heights) + GAP * len(heights) + 0.6
    figure = Figure((width, top))
    figure.set_layout_engine("none")
    inches = figure.dpi_scale_trans + figure.transFigure.inverted()
    top -= 0.6
    for height, row in zip(heights, examples, strict=True):
        axes = figure.add_axes(Bbox.from_bounds(left, top - height, 8, height).transformed(inches).bounds)
        top -= height + GAP
        labels = [NULL, *row["concepts"]]
        image = axes.imshow(np.transpose(row["probabilities"]), cmap="Blues", vmin=0, vmax=1, aspect="auto")
        turn = 90 if max(map(len, row["phones"])) > 2 else 0
        for at, phone in enumerate(row["phones"]):
            axes.text(
                at, len(labels) - 0.3, phone, ha="center", va="top", rotation=turn, fontsize=7 if turn else 9
            )
        axes.set_xticks([])
        axes.set_yticks(range(len(labels)), labels, fontsize=8)
        axes.tick_params(length=0)
        axes.set_title(row["id"], loc="left", fontsize=8, y=1, pad=3)
        if gold := [
            (at, labels.index(label)) for at, label in enumerate(row["gold"] or ()) if label in labels
        ]:
            axes.plot(*zip(*gold, strict=True), ".", color=COLOURS[4], markersize=4)
    bar = Bbox.from_bounds(left + 8.15, GAP, 0.12, min(2, sum(heights))).transformed(inches)
    figure.colorbar(image, figure.add_axes(bar.bounds), label="probability")
    has_gold = any(row["gold"] for row in examples)
    figure.suptitle("Soft alignments (dots mark the gold labels)" if has_gold else "Soft alignments")
    return figure


def roc(curves: dict[str, Any]) -> Figure:
    figure = blank_figure("Phones of the commonest concepts", 3.2)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.8", linewidth=1)
    for index, (concept, curve) in enumerate(curves.items()):
        axes.plot(curve["false"], curve["true"], label=f"{concept} ({curve['auc']:.2f})", **line(index))
    axes.set(xlabel="false positive rate", ylabel="true positive rate", aspect="equal")
    return with_legend(figure, "concept (AUC)")


def lengths(counts_by_kind: dict[str, list[int]]) -> Figure:
    figure = blank_figure("Word lengths", 2.4)
    axes = figure.subplots()
    for index, (name, counts) in enumerate(counts_by_kind.items()):
        shares = np.bincount(np.minimum(range(len(counts)), LONGEST), counts, LONGEST + 1) / sum(counts)
        mean = np.average(range(len(counts)), weights=counts)
        label = f"{name} (mean {mean:.1f})"
        axes.stairs(shares[1:], np.arange(LONGEST + 1) + 0.5, label=label, linewidth=1.6, **line(index))
    axes.set(xlabel=f"length in phones ({LONGEST} stands for {LONGEST} or more)", ylabel="share")
    return with_legend(figure)
