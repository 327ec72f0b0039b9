"""Figures as tables of text, for the console and for files."""

import math
from collections.abc import Mapping

from phonvis.metrics import CUTOFFS, ranks_images
from phonvis.report.cells import Cell, rate, tabulate
from phonvis.table import Table

DIRECTIONS = {
    "": "caption to image",
    "image_to_caption/": "image to caption",
    "from_concepts/": "from concepts",
    "from_pixels/": "from pixels",
}
CONCEPTS_NOTE = (
    "From concepts, an utterance picks out its own labels or translation among those of its split."
)
PIXELS_NOTE = "Retrieval from concepts is given each image's own labels. It does not compare with pixels."
PHONE_ERRORS_NOTE = (
    "The phones that are changed, dropped or added, as a share of those in the transcripts. Lower is better."
)
DISCOVERY = {
    "accuracy": "accuracy",
    "recall": "recall",
    "precision": "precision",
    "f1": "F",
    "iou": "word IoU",
}


def retrieval_table(figures: Mapping[str, float]) -> Table:
    header = ["split", "query", "gallery", *(f"R@{k} (chance)" for k in CUTOFFS), "median rank"]
    rows: list[list[Cell | str | int]] = []
    for direction, name in DIRECTIONS.items():
        for split in ("val", "test"):
            at = f"{split}/{direction}"
            if f"{at}gallery_size" in figures:
                size, median = round(figures[f"{at}gallery_size"]), figures[f"{at}median_rank"]
                recalls = [_recall(figures, at, k) for k in CUTOFFS]
                rows.append([split, name, size, *recalls, Cell(f"{median:g}", {"median rank": median})])
    table = tabulate("Retrieval", header, rows, labels=2)
    if any("-" in row for row in table.rows):
        table.notes.append("A gallery of k items or fewer has no recall at k.")
    if any("from_concepts" in key for key in figures):
        table.notes.append(concepts_note(figures))
    if is_near_chance(figures):
        pairs = "captions go with their images"
        if not ranks_images(figures):
            pairs = "utterances go with their concepts"
        table.notes.append(
            "Retrieval is near chance: this run shows little or no learning. Try more epochs "
            "(trainer.max_epochs), another model.lr or more data, and check with `phonvis prepare` "
            f"that the {pairs}."
        )
    return table


def _recall(figures: Mapping[str, float], at: str, k: int) -> Cell:
    if f"{at}recall_at_{k}" not in figures:
        return Cell("-", {})
    recall, chance = figures[f"{at}recall_at_{k}"], figures[f"{at}chance_at_{k}"]
    return Cell(f"{rate(recall)} ({rate(chance)})", {f"R@{k}": recall, f"R@{k} chance": chance})


def concepts_note(figures: Mapping[str, float]) -> str:
    return PIXELS_NOTE if ranks_images(figures) else CONCEPTS_NOTE


def discovery_table(figures: Mapping[str, float]) -> Table:
    rows: list[list[str | float]] = [
        [split, label, round(figures[f"{at}utterances"]), *(float(figures[at + name]) for name in DISCOVERY)]
        for split in _splits(figures, "discovery")
        for system, label in (("", "this model"), ("all_null/", "all NULL"), ("random/", "random"))
        for at in [f"{split}/discovery/{system}"]
    ]
    return tabulate("Word discovery", ["rows", "labels", "utterances", *DISCOVERY.values()], rows, labels=2)


def segmentation_table(figures: Mapping[str, float]) -> Table:
    kinds = ("boundary", "token", "type")
    rows: list[list[Cell | str | int]] = []
    for split in _splits(figures, "segmentation"):
        at = f"{split}/segmentation/"
        rows.append([split, round(figures[f"{at}utterances"]), *(_f_score(figures, at, k) for k in kinds)])
    note = "An utterance's edges are not counted as boundaries."
    return tabulate("Segmentation: F (precision / recall)", ["rows", "utterances", *kinds], rows, [note])


def _f_score(figures: Mapping[str, float], at: str, kind: str) -> Cell:
    f, precision, recall = (figures[f"{at}{kind}_{name}"] for name in ("f1", "precision", "recall"))
    values = {f"{kind} F": f, f"{kind} precision": precision, f"{kind} recall": recall}
    return Cell(f"{rate(f)} ({rate(precision)} / {rate(recall)})", values)


def recognition_table(figures: Mapping[str, float]) -> Table:
    rows: list[list[str | float]] = [
        [split, round(figures[f"{split}/transcribed_utterances"]), figures[f"{split}/phone_error_rate"]]
        for split in ("val", "test")
        if f"{split}/phone_error_rate" in figures
    ]
    return tabulate("Recognition", ["split", "utterances", "phone error rate"], rows, [PHONE_ERRORS_NOTE])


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
        return [tabulate("Figures", ["figure", "value"], [[key, figures[key]] for key in keys])]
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
