"""A saved model's output for a table of new utterances, as files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from phonvis.data.batching import Rows
from phonvis.data.corpus import NULL, SPLITS, Utterance, spell
from phonvis.data.datamodule import DataModule
from phonvis.data.delimited import write_cells, write_rows
from phonvis.data.readers.table import typed_concepts
from phonvis.errors import UserError
from phonvis.files import replacing, write_text
from phonvis.models.aligner import Aligner, Alignment
from phonvis.tasks.compatible import check_symbols
from phonvis.tasks.discover import alignment_table
from phonvis.tasks.reopen import INHERITED, bring_data
from phonvis.tasks.trained import Trained


def read_input(trained: Trained, path: Path, changes: Mapping[str, Any], aligns: bool) -> DataModule:
    """Read a table as the run's own data was read, but with no splits drawn and no images unless needed."""
    settings = {key: trained.saved.card.data[key] for key in INHERITED}
    settings |= {
        "name": "table",
        "path": path,
        "images": None,
        "features": None,
        "inventory": None,
        **changes,
    }
    if settings["concepts"] != "imagenet":
        settings["backbone"] = None
    data = bring_data(
        trained.saved, settings, replace(trained.model.needs, features=False, concepts=aligns, splits=())
    )
    if not data.utterances(*SPLITS):
        raise UserError(f"{path} has no row with phones.")
    check_symbols(trained.schema, data.utterances(*SPLITS))
    return data


def write_alignments(
    model: Aligner, data: DataModule, output: Path, soft: Path | None, pharaoh: Path | None
) -> None:
    rows = data.rows(*SPLITS)
    alignments = model.align(rows)
    write_rows(output, alignment_table(data.corpus.utterances, rows, alignments))
    if soft:
        write_cells(soft, _soft_rows(rows.utterances, alignments))
    if pharaoh:
        lines = {u.id: _pharaoh(u, a) for u, a in zip(rows.utterances, alignments, strict=True)}
        write_text(pharaoh, "".join(f"{lines.get(u.id, '')}\n" for u in data.corpus.utterances))


def write_matches(trained: Trained, rows: Rows, gallery: Path, top: int, output: Path) -> None:
    cells = [
        (u.id, u.text or spell(u.phones or (), u.word_ends), rank, image, round(cosine, 6))
        for u, matches in zip(rows.utterances, trained.search_rows(rows, gallery, top), strict=True)
        for rank, (image, cosine) in enumerate(matches, 1)
    ]
    write_cells(output, [("id", "utterance", "rank", "image", "cosine"), *cells])


def write_vectors(trained: Trained, rows: Rows, layer: int | None, output: Path) -> None:
    arrays: dict[str, Any] = {"ids": np.array([u.id for u in rows.utterances])}
    if not isinstance(trained.model, Aligner):
        arrays["embeddings"] = trained.embed_rows(rows)
    if layer is not None:
        states = trained.states_of_rows(rows, layer)
        arrays |= {"states": np.concatenate(states), "offsets": np.cumsum([0, *map(len, states)])}
    with replacing(output) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def _soft_rows(
    utterances: Sequence[Utterance], alignments: Sequence[Alignment]
) -> Iterator[Sequence[object]]:
    yield "id", "position", "phone", "concept", "probability"
    for u, alignment in zip(utterances, alignments, strict=True):
        for position, (phone, row) in enumerate(
            zip(u.phones or (), alignment.probabilities.tolist(), strict=True)
        ):
            for concept, probability in zip((NULL, *(u.concepts or ())), row, strict=True):
                yield u.id, position, phone, concept, round(probability, 6)


def _pharaoh(utterance: Utterance, alignment: Alignment) -> str:
    """Phone i goes with concept j, both counted from 0 in the order of the row's own cells."""
    concepts, typed = utterance.concepts or (), typed_concepts(utterance.columns or {})
    order = typed if set(typed) == set(concepts) else concepts
    return " ".join(
        f"{i}-{order.index(concepts[label - 1])}" for i, label in enumerate(alignment.labels) if label
    )
