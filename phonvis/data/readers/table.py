"""One TSV or CSV with a header: the way to bring any corpus."""

import logging
import re
import sys
from pathlib import Path

from phonvis.data.corpus import SPLITS, Corpus
from phonvis.data.delimited import Layout, Row, read_rows
from phonvis.data.speech.spans import add_spans
from phonvis.data.utterance import Reference, Source, Utterance
from phonvis.errors import UserError, some

log = logging.getLogger(__name__)

COLUMNS = ("id", "image", "text", "phones", "concepts", "translation", "gold", "split")
SPEECH_COLUMNS = ("audio", "start", "end", "speaker")
LAYOUT = Layout(dict.fromkeys(COLUMNS + SPEECH_COLUMNS, ()), required=[["text", "phones", "audio"]])
SPLIT_NAMES = {"training": "train", "dev": "val", "valid": "val", "validation": "val", "testing": "test"}
# What a spreadsheet leaves of a cell that it took for a formula, such as "-ni" or "=ku".
SPREADSHEET_ERRORS = {"#NAME?", "#REF!", "#VALUE!", "#N/A", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!"}
SPREADSHEET_DATE = re.compile(r"\d{4}-\d\d-\d\d 00:00:00")  # What a workbook holds of "mar5" or "sep21".


def read(*, path: Path) -> Corpus:
    rows = list(read_rows(path, LAYOUT))
    used = COLUMNS + SPEECH_COLUMNS if rows and "audio" in rows[0].cells else COLUMNS
    if unknown := list(dict.fromkeys(name for row in rows for name in row.cells if name not in used)):
        log.info(f"{path}: columns kept but not used: {some(unknown, 20)}. Used: {', '.join(used)}.")
    utterances = [_utterance(row, number) for number, row in enumerate(rows, 1)]
    add_spans(utterances, path.parent)
    first: dict[str, Utterance] = {}
    for u in utterances:
        if (other := first.setdefault(u.id, u)) is not u:
            raise UserError(f"{u.origin}: the id '{u.id}' is also at {other.origin}. Give each row its own.")
    return Corpus(utterances, [path.parent])


def _utterance(row: Row, number: int) -> Utterance:
    origin, cells = row
    for name in ("text", "phones", "concepts", "translation"):
        if cells.get(name) in SPREADSHEET_ERRORS:
            raise UserError(f"{origin}: {name} is a spreadsheet's error, {cells[name]}. Type it as text.")
        if SPREADSHEET_DATE.fullmatch(cells.get(name, "")):
            raise UserError(
                f"{origin}: a spreadsheet has made {name} a date, {cells[name]}. Type it as text."
            )
    split = cells.get("split", "train").lower()
    split = SPLIT_NAMES.get(split, split)
    if split not in SPLITS:
        raise UserError(f"{origin}: the split is '{cells['split']}'. Write train, val or test.")
    source = Source(
        origin,
        text=cells.get("text") or None,
        phones=cells.get("phones") or None,
        translation=cells.get("translation"),
        concepts=cells["concepts"].split() if "concepts" in cells else None,
        image=cells.get("image", "").replace("\\", "/") or None,
        columns=cells,
    )
    gold = tuple(map(sys.intern, cells.get("gold", "").replace("|", " ").split())) or None
    return Utterance(cells.get("id") or f"row {number}", source, split, Reference(gold=gold))
