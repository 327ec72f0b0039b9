"""A corpus with its word boundaries: scoring cuts by them, and Morfessor as a rival."""

import random
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

from benchmarks.glossed import read
from phonvis.data.delimited import write_cells
from phonvis.data.segments import join, parse, spans

# Morfessor's main setting, the weight of the corpus against the lexicon. Higher values give longer words.
CORPUS_WEIGHTS = (0.5, 0.7, 1.0, 2.0)
# It starts from cuts at this share of the gaps. From whole utterances, it hardly finds a first cut.
FIRST_SPLITS = 0.3
ACUTE = "\u0301"

Ends = Sequence[int]


@dataclass
class Row:
    cells: dict[str, str]
    phones: tuple[str, ...]
    ends: tuple[int, ...]


def read_segmented(corpus: Path) -> list[Row]:
    return [Row(cells, *join(parse(cells["phones"]))) for cells in read(corpus, "phones")]


def without_tones(rows: Sequence[Row]) -> list[Row]:
    """Mboshi marks a high tone with an acute accent."""

    def plain(text: str) -> str:
        return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).replace(ACUTE, ""))

    return [
        replace(
            row,
            cells=row.cells | {"phones": plain(row.cells["phones"])},
            phones=tuple(map(plain, row.phones)),
        )
        for row in rows
    ]


def write_segmented(path: Path, rows: Sequence[Row], n_marked: int) -> Path:
    """Only the first `n_marked` rows keep their boundaries."""
    cells = [
        row.cells if index < n_marked else row.cells | {"phones": " ".join(row.phones)}
        for index, row in enumerate(rows)
    ]
    write_cells(path, [list(cells[0]), *(list(of_row.values()) for of_row in cells)])
    return path


def found_ends(rows: Sequence[Row], run: Path) -> list[Ends]:
    """From the run's words.tsv."""
    ends: dict[str, list[int]] = {}
    for word in read(run / "words.tsv", "word"):
        ends.setdefault(word["id"], []).append(int(word["to"]))
    return [ends[row.cells["id"]] for row in rows]


def token_f(rows: Sequence[Row], found: Iterable[Ends]) -> float:
    """Over all these rows, those of one word too."""
    right = total = 0
    for row, ends in zip(rows, found, strict=True):
        right += len(set(spans(row.ends)) & set(spans(ends)))
        total += len(row.ends) + len(ends)
    return 2 * right / total


def morfessor_ends(fitted: Sequence[Row], rows: Sequence[Row], corpus_weight: float) -> list[Ends]:
    """Morfessor Baseline, with each distinct utterance as one compound. Its Viterbi search cuts the rows."""
    import morfessor

    morfessor.utils.show_progress_bar = False
    symbols = {phone: chr(0x4E00 + i) for i, phone in enumerate(sorted({p for r in rows for p in r.phones}))}

    def spell(row: Row) -> str:
        return "".join(symbols[phone] for phone in row.phones)

    compounds = dict.fromkeys(map(spell, fitted))
    random.seed(0)
    model = morfessor.BaselineModel(corpusweight=corpus_weight)
    model.load_data(((1, compound) for compound in compounds), init_rand_split=FIRST_SPLITS)
    model.train_batch()
    return [list(accumulate(map(len, model.viterbi_segment(spell(row))[0]))) for row in rows]
