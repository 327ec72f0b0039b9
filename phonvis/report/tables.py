"""Figures as tables of text, for the console and for files."""

import math
from collections.abc import Mapping

from phonvis.metrics import CUTOFFS
from phonvis.table import Table

DIRECTIONS = {
    "": "caption to image",
    "image_to_caption/": "image to caption",
    "from_concepts/": "from concepts",
    "from_pixels/": "from pixels",
}
CONCEPTS_NOTE = "Retrieval from concepts is given each image's own labels. It does not compare with pixels."
DISCOVERY = {
    "accuracy": "accuracy",
    "recall": "recall",
    "precision": "precision",
    "f1": "F",
    "iou": "word IoU",
}


def rate(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def retrieval_table(figures: Mapping[str, float]) -> Table:
    header = ["split", "query", "gallery", *(f"R@{k} (chance)" for k in CUTOFFS), "median rank"]
    table = Table("Retrieval", header, [])
    for direction, name in DIRECTIONS.items():
        for split in ("val", "test"):
            at = f"{split}/{direction}"
            if f"{at}gallery_size" in figures:
                recalls = [
                    f"{rate(figures[key])} ({rate(figures[f'{at}chance_at_{k}'])})" if key in figures else "-"
                    for k in CUTOFFS
                    for key in [f"{at}recall_at_{k}"]
                ]
                size, median = figures[f"{at}gallery_size"], figures[f"{at}median_rank"]
                table.rows.append([split, name, f"{size:,.0f}", *recalls, f"{median:g}"])
    if any("-" in row for row in table.rows):
        table.notes.append("A gallery of k items or fewer has no recall at k.")
    if any("from_concepts" in key for key in figures):
        table.notes.append(CONCEPTS_NOTE)
    if is_near_chance(figures):
        table.notes.append(
            "Retrieval is near chance: this run shows little or no learning. Try more epochs "
            "(trainer.max_epochs), another model.lr or more data, and check with `phonvis prepare` "
            "that the captions go with their images."
        )
    return table


def discovery_table(figures: Mapping[str, float]) -> Table:
    table = Table("Word discovery", ["rows", "labels", "utterances", *DISCOVERY.values()], [])
    for split in _splits(figures, "discovery"):
        for system, label in (("", "this model"), ("all_null/", "all NULL"), ("random/", "random")):
            at = f"{split}/discovery/{system}"
            count = f"{figures[f'{at}utterances']:,.0f}"
            table.rows.append([split, label, count, *(rate(figures[at + name]) for name in DISCOVERY)])
    return table


def segmentation_table(figures: Mapping[str, float]) -> Table:
    kinds = ("boundary", "token", "type")
    table = Table("Segmentation: F (precision / recall)", ["rows", "utterances", *kinds], [])
    for split in _splits(figures, "segmentation"):
        at = f"{split}/segmentation/"
        cells = (
            "{} ({} / {})".format(
                *(rate(figures[f"{at}{kind}_{name}"]) for name in ("f1", "precision", "recall"))
            )
            for kind in kinds
        )
        table.rows.append([split, f"{figures[f'{at}utterances']:,.0f}", *cells])
    table.notes.append("An utterance's edges are not counted as boundaries.")
    return table


def recognition_table(figures: Mapping[str, float]) -> Table:
    rows = [
        [
            split,
            f"{figures[f'{split}/transcribed_utterances']:,.0f}",
            rate(figures[f"{split}/phone_error_rate"]),
        ]
        for split in ("val", "test")
        if f"{split}/phone_error_rate" in figures
    ]
    note = "The phones that are changed, dropped or added, as a share of those in the transcripts."
    return Table("Recognition", ["split", "utterances", "phone error rate"], rows, [note])


def _splits(figures: Mapping[str, float], kind: str) -> list[str]:
    """All rows, and the test rows where they are only a part. The other splits are in results.json."""
    counts = {split: figures.get(f"{split}/{kind}/utterances") for split in ("all", "test")}
    return [split for split, count in counts.items() if count and (split == "all" or count < counts["all"])]  # type: ignore[operator]


def plain_keys(figures: Mapping[str, float]) -> list[str]:
    """The figures of a model of a new kind. There are none where one of the other tables suits the run."""
    if _known_tables(figures):
        return []
    return [key for key in figures if key != "best_epoch" and not key.startswith("probe/")]


def result_tables(figures: Mapping[str, float]) -> list[Table]:
    if keys := plain_keys(figures):
        cells = (f"{figures[k]:,}" if isinstance(figures[k], int) else rate(figures[k]) for k in keys)
        return [Table("Figures", ["figure", "value"], list(map(list, zip(keys, cells, strict=True))))]
    return _known_tables(figures)


def _known_tables(figures: Mapping[str, float]) -> list[Table]:
    makers = (recognition_table, discovery_table, segmentation_table, retrieval_table)
    return [table for make in makers if (table := make(figures)).rows]


def is_near_chance(figures: Mapping[str, float]) -> bool:
    """Whether the widest recall is within three standard errors of chance, or under twice a small chance."""
    for at in ("test/", "val/", "test/from_concepts/", "val/from_concepts/"):
        for k in reversed(CUTOFFS):
            chance = figures.get(f"{at}chance_at_{k}", 1)
            if chance <= 0.5:
                error = math.sqrt(chance * (1 - chance) / figures[f"{at}gallery_size"])
                return figures[f"{at}recall_at_{k}"] < chance + max(3 * error, min(chance, 0.1))
    return False
