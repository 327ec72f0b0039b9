"""The kinds of file that `data.known` takes, and how each is told by its columns."""

from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path

from phonvis.data import known_checksums as checksums
from phonvis.data.delimited import Layout, Row, read_rows
from phonvis.data.known_lift import is_lift
from phonvis.errors import UserError

CONFIRM = "confirm (yes/no)"
NEW_GLOSS = "corrected gloss"
NEW_HEADWORD = "corrected headword"
RUN_COLUMNS = (
    *("id", "from", "to", "headword", "phones", "concept", "confidence", "forms", "translations"),
    *("segmented", checksums.LEXICON_COLUMN, checksums.ALIGNMENTS_COLUMN),
    *(NEW_GLOSS, NEW_HEADWORD, "more forms", "ruled out", "notes"),
)
LAYOUT = Layout(
    {"word": ("words",), "gloss": ("glosses",), CONFIRM: ("confirm",)} | dict.fromkeys(RUN_COLUMNS, ()),
    required=[["word", "headword", "phones", "segmented"]],
    sheet_heading="headword",
)


class Kind(Enum):
    LIST = auto()  # The user's own words and glosses.
    LIFT = auto()
    WORKBOOK = auto()
    LEXICON = auto()
    WORDS = auto()
    ALIGNMENTS = auto()


NEEDED = {
    Kind.WORKBOOK: ["headword", "gloss", CONFIRM, checksums.LEXICON_COLUMN, "phones", "translations"],
    Kind.LEXICON: ["concept", "confidence"],
    Kind.WORDS: ["id", "concept", "confidence"],
    Kind.ALIGNMENTS: ["id", checksums.ALIGNMENTS_COLUMN],
}


def read_known(path: Path) -> tuple[Kind, list[Row]]:
    """A LIFT file is no table, and has no rows."""
    if is_lift(path):
        return Kind.LIFT, []
    rows = _rows(path, path.read_bytes()) if path.is_file() else list(read_rows(path, LAYOUT))
    if not rows:
        raise UserError(f"{path} has a header and no words. Add some, or leave data.known out.")
    kind = _kind(path, rows[0].cells)
    if missing := [name for name in NEEDED.get(kind, ()) if name not in rows[0].cells]:
        hidden = ", hidden or not" if kind is Kind.WORKBOOK else ""
        raise UserError(
            f"{path} is a draft's table without its {missing[0]} column, so your changes cannot be told from "
            f"the guesses. Keep all its columns{hidden}, or list what you know under word and gloss."
        )
    return kind, rows


@lru_cache(maxsize=1)
def _rows(path: Path, content: bytes) -> list[Row]:
    """A command reads a workbook several times, and a large one takes seconds. `content` is only the key."""
    return list(read_rows(path, LAYOUT))


def _kind(path: Path, names: Iterable[str]) -> Kind:
    columns = set(names)
    if "segmented" in columns:
        return Kind.ALIGNMENTS
    if {"word", "from", "to"} <= columns or {"word", "concept", "confidence"} <= columns:
        return Kind.WORDS
    if "concept" not in columns and (
        columns & {CONFIRM, NEW_GLOSS, NEW_HEADWORD, "more forms"}
        or {"headword", "gloss", "confidence"} <= columns
    ):
        return Kind.WORKBOOK
    if columns & {"example_id", checksums.LEXICON_COLUMN} or {"concept", "confidence"} <= columns:
        return Kind.LEXICON
    if "word" in columns or not columns & {"text", "concepts", "translation"}:
        return Kind.LIST
    raise UserError(f"{path} looks like a corpus. data.known takes a table with a word column.")
