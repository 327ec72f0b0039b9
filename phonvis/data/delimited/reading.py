"""Reading text files and tables as people save them."""

import csv
import logging
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from phonvis.data.delimited import kinds
from phonvis.data.delimited.workbook import sheet_lines
from phonvis.data.delimited.writing import FORMULA
from phonvis.errors import UserError

log = logging.getLogger(__name__)

SEPARATORS = "\t;,|"
HEADER_WITHIN = 30
WORKBOOKS = (".xlsx", ".xlsm")
LONGEST_CELL = 2**31 - 1  # Characters: the most that the csv module can be told to take.


@dataclass(frozen=True)
class Layout:
    """The columns that a kind of file is expected to have."""

    names: Mapping[str, Sequence[str]]  # Our name for a column, and its other spellings.
    required: Sequence[Sequence[str]]  # A header has one of each of these groups.
    bare: Mapping[str, str] = field(default_factory=dict)  # With no header: each column's pattern, in order.
    sheet_heading: str | None = None  # Of a workbook's several sheets, the one with this heading is read.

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
        kinds.check_not_binary(path)
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if (at := text.find("\0")) >= 0:  # As UTF-16 has, which can pass for UTF-8.
        kinds.check_not_binary(path)
        line = text.count("\n", 0, at) + 1
        raise UserError(
            f"{path}, line {line}: this is not UTF-8 text, as it has a NUL. Save the file as UTF-8."
        )
    return unicodedata.normalize("NFC", text)


def read_rows(path: Path, layout: Layout) -> Iterator[Row]:
    """Yield each row that is not blank. Known columns get our names, and others keep their own."""
    lines = _lines(path, layout)
    start, separator, names = _find_header(path, lines, layout)
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise UserError(f"{path}, line {start}: two columns are named '{repeated[0]}'. Rename one.")
    unnamed = [column for column, name in enumerate(names) if not name]
    longest_heading = len(names[0]) + 4  # With quotes or signs. It spares most rows a slow comparison.
    for origin, cells in _records(path, lines, start, separator, len(names)):
        if not any(cells):
            continue
        if any(cells[len(names) :]):
            raise UserError(
                f"{origin}: {len(cells)} cells, where there are {len(names)} columns. "
                f"Put double quotes around a cell that holds {separator!r}."
            )
        cells += [""] * (len(names) - len(cells))
        if len(cells[0]) <= longest_heading and _repeats_header(cells, names):
            log.info(f"{origin} repeats the header, and is no row.")
            continue
        row = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        row.update({f"column {column + 1}": cells[column] for column in unnamed if cells[column]})
        yield Row(origin, row)


def _repeats_header(cells: Sequence[str], names: Sequence[str]) -> bool:
    """As where files were joined end to end. In a table of one column, its name may be a real cell."""
    pairs = zip(cells, names, strict=False)
    return sum(map(bool, names)) > 1 and all(_plain(cell) == _plain(name) for cell, name in pairs)


def _lines(path: Path, layout: Layout) -> list[str]:
    if path.suffix.lower() in WORKBOOKS and path.is_file():
        return sheet_lines(path, layout.sheet_heading)
    try:
        kinds.check_content(path)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    try:
        return read_text(path).split("\n")
    except UserError:
        if path.is_file():
            kinds.check_suffix(path)
        raise


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _find_header(path: Path, lines: Sequence[str], layout: Layout) -> tuple[int, str, list[str]]:
    """The index of the first line of data, the separator, and the columns' names."""
    top = [index for index, line in enumerate(lines[:1000]) if line.strip(SEPARATORS + " ")][:HEADER_WITHIN]
    headers = []
    for index in top:
        for separator in f"{SEPARATORS} " if layout.bare else SEPARATORS:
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
        kinds.check_suffix(path)
        if top and all(" ||| " in lines[index] for index in top):
            raise UserError(
                f"{path} is in fast_align's format. Put a tab in place of each |||, and add a header line "
                "that names the two columns, text and translation."
            )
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
        limit = csv.field_size_limit(LONGEST_CELL)  # It is one setting for the whole process.
        with suppress(csv.Error):
            cells, used = next(reader), reader.line_num
        csv.field_size_limit(limit)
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
        elif width > 1 and cells and _runs_on(cells[-1], lines, at + 1, separator):
            raise UserError(
                f"{origin}: a quote opens here and seems to close on a later line. Double each quote inside "
                "the cell, or remove its line breaks."
            )
        yield origin, cells
        at += used


def _runs_on(cell: str, lines: Sequence[str], at: int, separator: str) -> bool:
    """Whether a badly quoted cell goes on in the lines from `at`, which would then pass for rows."""
    if not cell.startswith('"') or cell.count('"') % 2 == 0:
        return False
    following = (lines[index] for index in range(at, len(lines)))
    return any(line.count('"') % 2 for line in takewhile(lambda line: separator not in line, following))
