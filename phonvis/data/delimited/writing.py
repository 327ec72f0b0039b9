"""Writing a table in the format that its name asks for. Text never turns into a formula."""

import csv
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from phonvis.data.delimited.workbook import write_sheet
from phonvis.errors import UserError
from phonvis.files import replacing

SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": "\t", "": "\t"}
# A spreadsheet runs a cell that starts so as a formula, unless an apostrophe comes first or it is a number.
FORMULA = re.compile(r"(?!-[\d.]+$)'*[=+\-@]")


@dataclass
class Streamed:
    """Rows too many to hold. `cells()` makes each as it is written, in the order of the table's columns."""

    cells: Callable[[], Iterable[Sequence[object]]]


TableRows = Iterable[Mapping[str, object]] | Streamed


def check_table_name(path: Path) -> None:
    """Refuse a name whose suffix promises another format. A command calls this before its slow work."""
    if path.suffix.lower() not in (*SEPARATORS, ".xlsx"):
        raise UserError(f"{path}: a table is not written as {path.suffix}. End it in .tsv, .csv or .xlsx.")


def write_rows(path: Path, rows: TableRows, columns: Sequence[str] = ()) -> None:
    if isinstance(rows, Streamed):
        write_cells(path, chain([columns], rows.cells()))
        return
    rows = list(rows)
    names = list(dict.fromkeys([*columns, *(name for row in rows for name in row)]))
    write_cells(path, chain([names], ([row.get(name) for name in names] for row in rows)))


def write_cells(path: Path, rows: Iterable[Sequence[object]]) -> None:
    check_table_name(path)
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        write_sheet(path, rows)
        return
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=SEPARATORS[suffix], lineterminator="\n")
        for cells in rows:
            writer.writerow([f"'{c}" if isinstance(c, str) and FORMULA.match(c) else c for c in cells])
