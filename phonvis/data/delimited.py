"""The one reader and the one writer of delimited files."""

import csv
import logging
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from phonvis.errors import UserError
from phonvis.files import replacing

log = logging.getLogger(__name__)

SEPARATORS = "\t;,|"
HEADER_WITHIN = 30
WORKBOOKS = (".xlsx", ".xlsm")
# A spreadsheet runs a cell that starts so as a formula, unless an apostrophe comes first or it is a number.
FORMULA = re.compile(r"(?!-[\d.]+$)'*[=+\-@]")


@dataclass(frozen=True)
class Layout:
    """The columns that a kind of file is expected to have."""

    names: Mapping[str, Sequence[str]]  # Our name for a column, and its other spellings.
    required: Sequence[Sequence[str]]  # A header has one of each of these groups.
    bare: Mapping[str, str] = field(default_factory=dict)  # With no header: each column's pattern, in order.

    def rename(self, cell: str) -> str:
        for name, others in self.names.items():
            if _plain(cell) in map(_plain, (name, *others)):
                return name
        return cell


class Row(NamedTuple):
    origin: str
    cells: dict[str, str]


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if (at := text.find("\0")) >= 0:  # As UTF-16 has, which can pass for UTF-8.
        line = text.count("\n", 0, at) + 1
        raise UserError(
            f"{path}, line {line}: this is not UTF-8 text, as it has a NUL. Save the file as UTF-8."
        )
    return unicodedata.normalize("NFC", text)


def read_rows(path: Path, layout: Layout) -> Iterator[Row]:
    """Yield each row that is not blank. Known columns get our names, and others keep their own."""
    lines = _sheet_lines(path) if path.suffix.lower() in WORKBOOKS else read_text(path).split("\n")
    start, separator, names = _find_header(path, lines, layout)
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise UserError(f"{path}, line {start}: two columns are named '{repeated[0]}'. Rename one.")
    unnamed = [column for column, name in enumerate(names) if not name]
    for origin, cells in _records(path, lines, start, separator, len(names)):
        if not any(cells):
            continue
        if any(cells[len(names) :]):
            raise UserError(
                f"{origin}: {len(cells)} cells, where there are {len(names)} columns. "
                f"Put double quotes around a cell that holds {separator!r}."
            )
        cells += [""] * (len(names) - len(cells))
        row = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        row.update({f"column {column + 1}": cells[column] for column in unnamed if cells[column]})
        yield Row(origin, row)


def write_rows(path: Path, rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()) -> None:
    rows = list(rows)
    names = list(dict.fromkeys([*columns, *(name for row in rows for name in row)]))
    write_cells(path, chain([names], ([row.get(name) for name in names] for row in rows)))


def write_cells(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write a .csv with commas, and anything else with tabs. Text never turns into a formula."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="," if path.suffix == ".csv" else "\t", lineterminator="\n")
        for cells in rows:
            writer.writerow(f"'{c}" if isinstance(c, str) and FORMULA.match(c) else c for c in cells)


def _sheet_lines(path: Path) -> list[str]:
    """An Excel workbook's one sheet as the lines of a TSV, so that a line's number is its row's."""
    import openpyxl

    try:
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            sheets = {
                sheet.title: list(sheet.iter_rows(min_row=1, values_only=True)) for sheet in book.worksheets
            }
    except (zipfile.BadZipFile, KeyError):
        raise UserError(f"{path} is damaged, or is no Excel workbook. Save it again as .xlsx.") from None
    filled = {name: rows for name, rows in sheets.items() if any(map(any, rows))}
    if len(filled) > 1:
        raise UserError(
            f"{path} has several sheets: {', '.join(filled)}. Save the one to read as a file of its own."
        )
    lines = []
    for row in next(iter(filled.values()), ()):
        cells = (" ".join(str("" if cell is None else cell).split()).replace('"', '""') for cell in row)
        lines.append(unicodedata.normalize("NFC", "\t".join(f'"{cell}"' if cell else "" for cell in cells)))
    return lines


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _find_header(path: Path, lines: Sequence[str], layout: Layout) -> tuple[int, str, list[str]]:
    """The index of the first line of data, the separator, and the columns' names."""
    top = [index for index, line in enumerate(lines[:1000]) if line.strip(SEPARATORS + " ")][:HEADER_WITHIN]
    headers = []
    for index in top:
        for separator in SEPARATORS + " " * bool(layout.bare):
            cells = _cells(lines[index], separator)
            names = [layout.rename(cell) for cell in cells]
            if all(set(group) & set(names) for group in layout.required):
                headers.append((sum(name in layout.names for name in names), index + 1, separator, names))
            elif not headers and _is_bare_row(cells, layout):
                first = next(at for at in top if _starts_as_data(lines[at], separator, layout))
                if first != top[0]:
                    log.info(f"{path}: the data starts on line {first + 1}; what is above is a title.")
                return first, separator, list(layout.bare)
    if not headers:
        wanted = " and ".join(" or ".join(group) for group in layout.required)
        bare = f", nor rows of {', '.join(layout.bare)} without one" if layout.bare else ""
        raise UserError(f"{path}: found no header that names {wanted}{bare}. Add a header line.")
    return max(headers, key=lambda header: header[0])[1:]


def _starts_as_data(line: str, separator: str, layout: Layout) -> bool:
    return _is_bare_row(_cells(line, separator)[: len(layout.bare)], layout)


def _is_bare_row(cells: Sequence[str], layout: Layout) -> bool:
    return 0 < len(cells) == len(layout.bare) and all(map(re.fullmatch, layout.bare.values(), cells))


def _cells(line: str, separator: str) -> list[str]:
    """Those of one line, up to the last that is filled."""
    cells = _record([line], 0, separator)[0]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _record(lines: Sequence[str], at: int, separator: str) -> tuple[list[str], int]:
    """The cells that begin at this line, and how many lines they take.

    A quote that is not well-formed CSV quoting is part of the text.
    """
    cells, used = lines[at].split(None if separator == " " else separator), 1
    if '"' in lines[at]:
        rest = (lines[index] + "\n" for index in range(at, len(lines)))
        reader = csv.reader(rest, delimiter=separator, strict=True, skipinitialspace=True)
        with suppress(csv.Error):
            cells, used = next(reader), reader.line_num
    cells = [cell.strip() for cell in cells]
    return [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in cells], used


def _records(
    path: Path, lines: Sequence[str], at: int, separator: str, width: int
) -> Iterator[tuple[str, list[str]]]:
    """Yield each row's origin and cells."""
    while at < len(lines):
        origin, (cells, used) = f"{path}, line {at + 1}", _record(lines, at, separator)
        if used > 1:  # Two stray quotes can look like one cell that swallows the rows between them.
            spanned = [line for line in lines[at : at + used] if line.strip()]
            fewest = min(line.count(separator) + 1 for line in spanned)
            if fewest >= width != len(cells):
                cells, used = _record([lines[at]], 0, separator)
            elif fewest >= min(width, len(cells)) and all(
                len(_cells(s, separator)) <= width for s in spanned
            ):
                raise UserError(
                    f"{origin}: a quote opens here and closes on line {at + used}, so this may be one row or "
                    "several. Remove the line breaks from the cell, or else one of the quotes."
                )
        yield origin, cells
        at += used
