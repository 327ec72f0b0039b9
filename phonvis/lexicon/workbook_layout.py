"""How the sheets of lexicon.xlsx look, on a screen and on paper."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.dimensions import RowDimension

from phonvis.data.delimited.workbook import stored

TEXT = "@"  # The number format under which what is typed stays as typed: -ka is no formula, and 1/2 no date.
HEADER_FILL = PatternFill("solid", fgColor="FFE3E8EE")
TYPING_FILL = PatternFill("solid", fgColor="FFFFF8DC")
LINE_HEIGHT = 15  # Points.
HIGHEST_ROW = 409  # Excel's limit.
Value = str | float | None


class Column(NamedTuple):
    name: str
    width: int  # In characters.
    bold: bool = False
    centred: bool = False
    typed_in: bool = False
    hidden: bool = False
    number_format: str = TEXT


class _FittedRow(RowDimension):
    """A height to open with. The spreadsheet still fits the row to its text when that changes."""

    @property
    def customHeight(self) -> bool:
        return False


class Sheet:
    """One sheet of a write-only workbook. Set up `worksheet` before the first row is added."""

    def __init__(self, worksheet: Any, columns: Sequence[Column]) -> None:
        self.worksheet, self.columns = worksheet, columns
        self.letters = {column.name: get_column_letter(number) for number, column in enumerate(columns, 1)}
        self._n_rows = 0
        # A row is written out as it is added, so one styled cell serves for all of a column's rows.
        self._cells = [_styled(WriteOnlyCell(worksheet), column) for column in columns]
        for column in columns:  # The rows that the user adds take the whole column's style.
            whole = _styled(worksheet.column_dimensions[self.letters[column.name]], column)
            whole.width, whole.hidden = column.width, column.hidden
        worksheet.page_setup.orientation = "landscape"
        worksheet.page_setup.fitToHeight = 0  # As many pages down as it takes, and one across.
        worksheet.sheet_properties.pageSetUpPr.fitToPage = True
        margins = worksheet.page_margins
        margins.left, margins.right, margins.top, margins.bottom, margins.footer = 0.4, 0.4, 0.4, 0.6, 0.3

    def add_header(self) -> None:
        """It heads each printed page."""
        self.worksheet.print_title_rows = "1:1"
        cells = []
        for column in self.columns:
            look = column._replace(bold=True, number_format=TEXT)
            cells.append(cell := _styled(WriteOnlyCell(self.worksheet), look))
            cell.fill = HEADER_FILL
        self._append(cells, [column.name for column in self.columns], least_lines=2)

    def add_row(self, values: Mapping[str, Value]) -> None:
        self._append(self._cells, [values.get(column.name) for column in self.columns], least_lines=1)

    def _append(self, cells: Sequence[Any], values: Iterable[Value], least_lines: int) -> None:
        lines = least_lines
        for cell, value, column in zip(cells, values, self.columns, strict=True):
            cell.value = stored(value)
            if isinstance(cell.value, str):
                cell.data_type = "s"  # openpyxl takes "=..." for a formula, and "#N/A" for an error.
                lines = lines if column.hidden else max(lines, _lines(cell.value, column.width))
        self._n_rows += 1
        height = min(lines * LINE_HEIGHT + 3, HIGHEST_ROW)  # LibreOffice does not work it out on opening.
        self.worksheet.row_dimensions[self._n_rows] = _FittedRow(self.worksheet, self._n_rows, ht=height)
        self.worksheet.append(cells)


def _lines(text: str, width: int) -> int:
    """About how many it takes when it is wrapped."""
    return sum(math.ceil(len(line) / width) for line in text.split("\n"))


def _styled(target: Any, column: Column) -> Any:
    """Give a cell, or a whole column, the column's look."""
    target.font = Font(name="Calibri", size=11, bold=column.bold)
    target.number_format = column.number_format
    if not column.hidden:  # Wrapped, a hidden cell would still make its row tall.
        across = "center" if column.centred else "general"
        target.alignment = Alignment(horizontal=across, vertical="top", wrap_text=True)
    if column.typed_in:
        target.fill = TYPING_FILL
    return target
