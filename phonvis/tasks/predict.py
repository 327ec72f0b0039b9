"""A saved model's output for a table of new utterances, as files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from phonvis.data.corpus import SPLITS
from phonvis.data.dataset import Dataset
from phonvis.data.delimited import write_cells, write_rows
from phonvis.data.subset import Subset
from phonvis.data.utterance import NULL, Utterance
from phonvis.errors import UserError
from phonvis.files import replacing, write_text
from phonvis.lexicon.words import WORD_COLUMNS, word_table, words_of
from phonvis.models.aligner import Aligner, Alignment
from phonvis.models.recognizer import Recognizer
from phonvis.tasks.compatible import check_symbols
from phonvis.tasks.discover import Aligned, alignment_table, calibration_of
from phonvis.tasks.reopen import UNCHANGED, inherited, load_data
from phonvis.tasks.trained import Trained


def read_input(trained: Trained, path: Path, changes: Mapping[str, Any], aligns: bool) -> Dataset:
    """Read a table as the run's own data was read, but with no splits drawn and no images unless needed."""
    settings = inherited(trained.saved.metadata.data)
    settings |= {
        "name": "table",
        "path": path,
        "images": None,
        "features": None,
        "inventory": None,
        **UNCHANGED,
        **changes,
    }
    if ignored := [key for key in ("fraction", "noise") if key in changes]:
        raise UserError(f"data.{ignored[0]} is for training. predict takes every row as it is.")
    if settings["known"]:
        raise UserError(
            "data.known: a saved model has the words that it was trained with. Train again to add more."
        )
    if settings["boundaries"] == "given":
        settings["fit_on"] = "all"  # So that each row keeps those that it has, whatever its split.
    if settings["concepts"] != "imagenet":
        settings["backbone"] = None
    data = load_data(
        trained.saved,
        settings,
        replace(trained.saved.needs, features=False, concepts=aligns, splits=()),
        trained.model.device,
    )
    if not data.utterances(*SPLITS):
        raise UserError(f"{path} has no row with phones, or with a recording for a model of speech.")
    check_symbols(trained.schema, data.utterances(*SPLITS))
    return data


def write_alignments(
    model: Aligner, data: Dataset, output: Path, words: Path | None, soft: Path | None, pharaoh: Path | None
) -> None:
    subset = data.subset(*SPLITS)
    aligned = list(zip(subset.utterances, model.find_words(subset.rows), strict=True))
    write_rows(output, alignment_table(data.corpus.utterances, aligned))
    if words:
        write_rows(
            words,
            word_table(words_of(aligned, data.transcriber), calibration_of(model, aligned)),
            WORD_COLUMNS,
        )
    if soft:
        write_cells(soft, _soft_rows(aligned))
    if pharaoh:
        lines = {u.id: _pharaoh(u, a) for u, a in aligned}
        write_text(pharaoh, "".join(f"{lines.get(u.id, '')}\n" for u in data.corpus.utterances))


def write_matches(trained: Trained, subset: Subset, gallery: Path, top: int, output: Path) -> None:
    cells = [
        (u.id, u.caption, rank, image, round(cosine, 6))
        for u, matches in zip(subset.utterances, trained.search_rows(subset.rows, gallery, top), strict=True)
        for rank, (image, cosine) in enumerate(matches, 1)
    ]
    write_cells(output, [("id", "utterance", "rank", "image", "cosine"), *cells])


def write_vectors(trained: Trained, subset: Subset, layer: int | None, output: Path) -> None:
    arrays: dict[str, Any] = {"ids": np.array([u.id for u in subset.utterances])}
    if not isinstance(trained.model, Aligner | Recognizer):
        arrays["embeddings"] = trained.embed_rows(subset.rows)
    if layer is not None:
        states = trained.states_of_rows(subset.rows, layer)
        arrays |= {"states": np.concatenate(states), "offsets": np.cumsum([0, *map(len, states)])}
    with replacing(output) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def _soft_rows(aligned: Aligned) -> Iterator[Sequence[object]]:
    yield "id", "position", "phone", "concept", "probability"
    for u, alignment in aligned:
        for position, (phone, row) in enumerate(zip(u.phones, alignment.probabilities.tolist(), strict=True)):
            for concept, probability in zip((NULL, *(u.input.concepts or ())), row, strict=True):
                yield u.id, position, phone, concept, round(probability, 6)


def _pharaoh(utterance: Utterance, alignment: Alignment) -> str:
    """Phone i goes with concept j, both counted from 0 in the order of the row's own cells."""
    concepts = utterance.input.concepts or ()
    typed = utterance.input.translation or utterance.source.concepts or ()
    order = typed if set(typed) == set(concepts) else concepts
    return " ".join(
        f"{i}-{order.index(concepts[label - 1])}" for i, label in enumerate(alignment.labels) if label
    )
