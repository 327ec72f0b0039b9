"""What the report shows of one run, beyond its scores. Each figure comes with the table of its numbers."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from phonvis.data.utterance import NULL
from phonvis.lexicon.draft import DraftEntry
from phonvis.report import aligner_figures, conclusions, explanations, probe_figures
from phonvis.report.canvas import COLOURS, blank_figure
from phonvis.report.cells import Cell, tabulate
from phonvis.report.exhibits import Exhibit
from phonvis.report.probe_curves import curves_of
from phonvis.report.probe_tables import Probed
from phonvis.runs.folder import RunFolder
from phonvis.table import Table

ERROR_BANDS = 10  # Between a phone error rate of 0 and one of 1.


def of_probe(probed: Probed, detailed: bool) -> Iterator[Exhibit]:
    figures = dict(probe_figures.by_layer(probed)) if detailed else {}
    yield Exhibit(probed.table(), figures, explanations.of_probe(probed), conclusions.of_probe(probed))
    if not detailed:
        return
    for table in probed.extra_tables():
        yield Exhibit(table, name=f"{probed.name}_{table.name}")
    if probed.details["view"] == "nearest_words" and (nearest := probed.details["examples"]):
        rows = [[word, *map(", ".join, layers)] for word, layers in nearest.items()]
        header = ["word", *(f"layer {number}" for number in range(1, len(rows[0])))]
        about = "The commonest words, each with those whose states are nearest to its own."
        yield Exhibit(Table("Nearest words", header, rows), about=[about], searched=True)


def of_training(run: RunFolder) -> Iterator[Exhibit]:
    for curves in curves_of(run):
        about = "The full probe on each saved checkpoint. Bands are 95% intervals."
        yield Exhibit(curves.table(), dict(probe_figures.over_training(curves)), [about])
    for name, table, figure in probe_figures.by_epoch(run):
        about = "A quick form of the probe, run at each validation with no controls."
        yield Exhibit(table, {name: figure}, [about], name=name)


def of_aligner(run: RunFolder) -> Iterator[Exhibit]:
    if curves := run.read_details("roc"):
        rows = [[concept, curve["utterances"], curve["auc"]] for concept, curve in curves.items()]
        about = (
            "How well the aligner's scores tell a concept's phones from the others, in the rows that have "
            "it. AUC is the area under the curve: 0.5 is chance, and 1 is perfect."
        )
        table = tabulate("ROC curves", ["concept", "utterances", "AUC"], rows)
        yield Exhibit(table, {"roc": aligner_figures.roc(curves)}, [about], name="roc")
    if counts := run.read_details("lengths"):
        lengths = enumerate(zip_longest(*counts.values(), fillvalue=0))
        rows = [[length, *row] for length, row in lengths if any(row)]
        table = tabulate("Word lengths", ["phones", *counts], rows)
        yield Exhibit(table, {"word_lengths": aligner_figures.lengths(counts)})


def of_recogniser(run: RunFolder) -> Iterator[Exhibit]:
    """Whether its errors are spread over the utterances, or lie in a few."""
    split = "test" if run.read_details("test_phone_errors") else "val"
    if not (by_row := run.read_details(f"{split}_phone_errors")):
        return
    bands = np.minimum(ERROR_BANDS * np.array(by_row["edits"]) // by_row["phones"], ERROR_BANDS)
    counts = np.bincount(bands, minlength=ERROR_BANDS + 1).tolist()
    rows: list[list[Cell | float]] = []
    for band, count in enumerate(counts):
        low, high = band / ERROR_BANDS, (band + 1) / ERROR_BANDS if band < ERROR_BANDS else None
        text = f"{low:.1f} to under {high:.1f}" if high else f"{low:.1f} or more"
        rows.append([Cell(text, {"from": low, "to under": high}), count, count / len(bands)])
    title = f"Phone errors by {split} utterance"
    figure = blank_figure(title, 2.2)
    axes = figure.subplots()
    starts = np.arange(len(counts)) / ERROR_BANDS
    axes.bar(starts, counts, 0.95 / ERROR_BANDS, align="edge", color=COLOURS[0])
    axes.set(xlabel="phone error rate", ylabel="utterances")
    table = tabulate(title, ["phone error rate", "utterances", "share"], rows)
    yield Exhibit(table, {"phone_errors": figure}, name="phone_errors")


def soft_alignment_table(examples: Sequence[Mapping[str, Any]]) -> Table:
    rows = [
        [row["id"], place, phone, concept, probability]
        for row in examples
        for place, (phone, own) in enumerate(zip(row["phones"], row["probabilities"], strict=True))
        for concept, probability in zip((NULL, *row["concepts"]), own, strict=True)
    ]
    return tabulate("Soft alignments", ["id", "place", "phone", "concept", "probability"], rows)


def shortest_alignment_table(examples: Sequence[Mapping[str, Any]]) -> Table:
    """One heat map as numbers, to fit a page."""
    row = min(examples, key=lambda row: len(row["phones"]))
    rows = [[phone, *map(float, own)] for phone, own in zip(row["phones"], row["probabilities"], strict=True)]
    return tabulate(f"Soft alignment of {row['id']}", ["phone", NULL, *row["concepts"]], rows)


def entry_table(title: str, entries: Sequence[DraftEntry]) -> Table:
    rows: list[list[str | float]] = [
        [
            entry.headword,
            entry.gloss or "",
            int(entry.row.get("count") or len(entry.occurrences)),
            entry.confidence,
        ]
        for entry in entries
    ]
    return tabulate(title, ["headword", "gloss", "count", "confidence"], rows)
