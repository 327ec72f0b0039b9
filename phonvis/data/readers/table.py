"""One TSV or CSV with a header: the way to bring any corpus."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path

from phonvis.data import text as spelling
from phonvis.data.corpus import NULL, SPLITS, Corpus, Utterance, parse
from phonvis.data.delimited import Layout, Row, read_rows
from phonvis.errors import UserError, checked, some

log = logging.getLogger(__name__)

COLUMNS = ("id", "image", "text", "phones", "concepts", "translation", "gold", "split")
LAYOUT = Layout(dict.fromkeys(COLUMNS, ()), required=[["text", "phones"]])
SPLIT_NAMES = {"training": "train", "dev": "val", "valid": "val", "validation": "val", "testing": "test"}
MAX_CONCEPTS = 200


@checked("data")
def read(*, path: Path) -> Corpus:
    rows = list(read_rows(path, LAYOUT))
    if unknown := list(dict.fromkeys(name for row in rows for name in row.cells if name not in COLUMNS)):
        log.info(f"{path}: columns kept but not used: {some(unknown, 20)}. Used: {', '.join(COLUMNS)}.")
    utterances = [_utterance(row, number) for number, row in enumerate(rows, 1)]
    first: dict[str, Utterance] = {}
    for u in utterances:
        if (other := first.setdefault(u.id, u)) is not u:
            raise UserError(f"{u.origin}: the id '{u.id}' is also at {other.origin}. Give each row its own.")
    check_spacing(utterances)
    return Corpus(utterances, [path.parent])


def _utterance(row: Row, number: int) -> Utterance:
    origin, cells = row
    split = cells.get("split", "train").lower()
    utterance = Utterance(
        id=cells.get("id") or f"row {number}",
        origin=origin,
        split=SPLIT_NAMES.get(split, split),
        text=cells.get("text") or None,
        image=cells.get("image", "").replace("\\", "/") or None,
        concepts=check_concepts(typed_concepts(cells), origin)
        if {"concepts", "translation"} & cells.keys()
        else None,
        gold=tuple(cells.get("gold", "").replace("|", " ").split()) or None,
        columns=cells,
    )
    if utterance.split not in SPLITS:
        raise UserError(f"{origin}: the split is '{cells['split']}'. Write train, val or test.")
    if cells.get("phones") or not utterance.text:
        utterance.set_words(parse(cells.get("phones", "")), marked="|" in cells.get("phones", ""))
    if utterance.concepts and (strays := set(utterance.gold or ()) - {NULL, *utterance.concepts}):
        raise UserError(
            f"{origin}: gold has '{min(strays)}', which is neither NULL nor one of the row's concepts."
        )
    return utterance


def typed_concepts(cells: Mapping[str, str]) -> list[str]:
    """A row's concepts in the order of its cell, repeats included."""
    return cells.get("concepts", "").split() or spelling.words(cells.get("translation", ""))


def check_concepts(labels: Iterable[str], origin: str) -> tuple[str, ...]:
    """The labels as a sorted set."""
    concepts = tuple(sorted(set(labels)))
    if NULL in concepts:
        raise UserError(f"{origin}: NULL is reserved for phones of no concept. Rename that concept.")
    if len(concepts) > MAX_CONCEPTS:
        raise UserError(f"{origin}: {len(concepts)} concepts; the limit is {MAX_CONCEPTS}. Split the row.")
    return concepts


def check_spacing(utterances: list[Utterance]) -> None:
    """Refuse a phones column that holds whole words or utterances, each of which would become one phone."""
    counts = Counter(chain.from_iterable(u.phones or () for u in utterances))
    words = sum(len(u.word_ends or ()) for u in utterances)
    most = 1 if words > 4 and words > 0.9 * counts.total() else 3  # Letters. Few words are a single phone.
    long = {phone: count for phone, count in counts.items() if sum(map(str.isalpha, phone)) > most}
    if sum(long.values()) > counts.total() / 5:
        phone, utterance = next((p, u) for u in utterances for p in u.phones or () if p in long)
        raise UserError(
            f"{utterance.origin}: '{phone}' is too long for one phone. Put spaces between the phones, "
            "or name the column text and add data.language=letters."
        )
