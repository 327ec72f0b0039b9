"""Excel workbooks of one sheet. openpyxl is imported only when one is met."""

import math
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any

from phonvis.errors import UserError
from phonvis.files import replacing

MOST_ROWS = 1_048_576
MOST_CHARACTERS_IN_A_CELL = 32_767
# A workbook holds a character that XML cannot as _xHHHH_, and so too the underscore of text that looks so.
TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
DAMAGED = (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, ValueError, OSError)


def sheet_lines(path: Path, heading: str | None = None) -> list[str]:
    """The one sheet as the lines of a TSV, so that a line's number is its row's."""
    from openpyxl.utils.escape import unescape

    sheets = written = _sheets(path, computed=False)
    if any(cell.data_type == "f" for rows in written.values() for row in rows for cell in row):
        sheets = _sheets(path, computed=True)
        _check_formulas(path, written, sheets)
    filled = {name: rows for name, rows in sheets.items() if any(cell.value for row in rows for cell in row)}
    if heading:
        filled = {name: rows for name, rows in filled.items() if _has_heading(rows, heading)} or filled
    if len(filled) > 1:
        raise UserError(
            f"{path} has several sheets: {', '.join(filled)}. Save the one to read as a file of its own."
        )
    lines = []
    for row in next(iter(filled.values()), ()):
        texts = ("" if cell.value is None else unescape(str(cell.value)) for cell in row)
        cells = (" ".join(text.split()).replace('"', '""') for text in texts)
        lines.append(unicodedata.normalize("NFC", "\t".join(f'"{cell}"' if cell else "" for cell in cells)))
    return lines


def write_sheet(path: Path, rows: Iterable[Sequence[object]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    values = [[stored(value) for value in row] for row in islice(rows, MOST_ROWS + 1)]
    if len(values) > MOST_ROWS:
        raise UserError(f"{path}: a sheet holds only {MOST_ROWS:,} rows. End the name in .tsv.")
    for number, row in enumerate(values, 1):
        if any(isinstance(value, str) and len(value) > MOST_CHARACTERS_IN_A_CELL for value in row):
            raise UserError(f"{path}, row {number}: a cell is too long for a workbook. End the name in .tsv.")

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in values:
        cells = [WriteOnlyCell(sheet, value) for value in row]
        for cell in cells:
            if isinstance(cell.value, str):
                cell.data_type = "s"  # openpyxl takes "=..." for a formula, and "#N/A" for an error.
                cell.number_format = "@"  # It stays text when someone edits it.
        sheet.append(cells)
    with replacing(path) as scratch:
        book.save(scratch)


def stored(value: Any) -> Any:
    """What to put in a cell so that it shows this value."""
    if value is None or (isinstance(value, Real) and math.isfinite(value)):
        return value
    return TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", str(value)) or None


def _has_heading(rows: Sequence[Any], heading: str) -> bool:
    return any(str(cell.value).strip().casefold() == heading for row in rows for cell in row)


def _sheets(path: Path, computed: bool) -> dict[str, list[Any]]:
    """Each sheet's rows of cells. A formula's cell holds its last result if `computed`, or else itself."""
    import openpyxl

    try:
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=computed)) as book:
            sheets: list[Any] = book.worksheets
            for sheet in sheets:
                sheet.reset_dimensions()  # Some programs state a wrong size, and rows past it would be lost.
            return {sheet.title: list(sheet.iter_rows(min_row=1)) for sheet in sheets}
    except DAMAGED:
        raise UserError(f"{path} is damaged, or is no Excel workbook. Save it again as .xlsx.") from None


def _check_formulas(path: Path, written: dict[str, list[Any]], computed: dict[str, list[Any]]) -> None:
    """A formula that no spreadsheet has computed yet would pass for an empty cell."""
    for name, rows in written.items():
        for row, results in zip(rows, computed[name], strict=True):
            for cell, result in zip(row, results, strict=True):
                if cell.data_type == "f" and result.value is None and result.data_type == "n":
                    raise UserError(
                        f"{path}, cell {cell.coordinate}: this is a formula with no result. "
                        "Make the cell text, or open the workbook in a spreadsheet and save it."
                    )
