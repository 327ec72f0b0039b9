"""lexicon.xlsx, to go through with a speaker. `data/known_workbook.py` reads it back."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from phonvis.data.delimited.workbook import MOST_ROWS, stored
from phonvis.data.known_files import CONFIRM, INSTRUCTIONS_SHEET, NEW_GLOSS, NEW_HEADWORD
from phonvis.data.known_workbook import Decision
from phonvis.errors import UserError
from phonvis.files import replacing
from phonvis.lexicon.draft import Draft, DraftEntry
from phonvis.lexicon.exported import one_line
from phonvis.lexicon.workbook_rows import examples_cell, workbook_rows

TEXT = "@"  # The number format under which what is typed stays as typed: -ka is no formula, and 1/2 no date.
WRAPPED = Alignment(wrap_text=True, vertical="top")
CENTRED = Alignment(wrap_text=True, vertical="top", horizontal="center")
PLAIN = Font(name="Calibri", size=11)
BOLD = Font(name="Calibri", size=11, bold=True)
HEADER_FILL = PatternFill("solid", fgColor="FFE3E8EE")
TYPING_FILL = PatternFill("solid", fgColor="FFFFF8DC")


class Column(NamedTuple):
    name: str
    width: int  # In characters.
    typed_in: bool = False
    hidden: bool = False


# The hidden ones are not last, so that they move with their rows when the user selects some and sorts them.
COLUMNS = (
    Column("headword", 18),
    Column("gloss", 16),
    Column("confidence", 13),
    Column("phones", 12, hidden=True),
    Column("translations", 12, hidden=True),
    Column("more forms", 12, hidden=True),
    Column("checksum", 12, hidden=True),
    Column(CONFIRM, 11, typed_in=True),
    Column(NEW_GLOSS, 16, typed_in=True),
    Column(NEW_HEADWORD, 16, typed_in=True),
    Column("ruled out", 14),
    Column("forms", 28),
    Column("examples", 60),
    Column("notes", 18, typed_in=True),
)
INSTRUCTIONS = (
    (
        "What this is",
        "A draft made by a computer. Each row is a guess: a word (the headword), and what it means (the "
        "gloss). The surest guesses come first.",
    ),
    ("If a row is right", f"Write yes under “{CONFIRM}”."),
    ("If it is wrong", "Write no. If you are not sure, leave it empty or write ?."),
    (
        "If you know better",
        f"Write the meaning under “{NEW_GLOSS}”, or the word under “{NEW_HEADWORD}”. The whole row then "
        "counts as right, as you corrected it. Put ; between two meanings. If you mend a word and do not "
        "know its meaning, write ? for that.",
    ),
    ("To add a word", "Write its headword and gloss in an empty row at the end."),
    (
        "Confidence",
        "The computer's estimate of the chance that the row is right: 0.80 is 8 times in 10. What you "
        "have confirmed has 1.",
    ),
    (
        "Forms",
        "The shapes that the word has in the texts, each with how often it occurs. A corrected gloss "
        "holds for all of them.",
    ),
    ("You may", "Sort, filter, delete rows and write notes. Keep all the columns, also the hidden ones."),
    (
        "When you are done",
        "Save the file, and run phonvis lexicon again with data.known=THIS_FILE added. Only the rows that"
        " you marked, corrected or added are used. The next workbook keeps them and your notes, with the "
        "rejected rows at its end.",
    ),
)


def write_workbook(draft: Draft, path: Path, known: Sequence[Path] = ()) -> None:
    """`known` are the files that the draft was given as data.known. `path` may be one of them."""
    rows = workbook_rows(draft, known)
    if len(rows) >= MOST_ROWS:
        raise UserError(f"{path}: a sheet cannot hold {len(rows):,} entries. Use lexicon.tsv.")
    has_corrections = any(decision.ruled_out for decision, _ in rows)
    columns = [c._replace(hidden=not has_corrections) if c.name == "ruled out" else c for c in COLUMNS]
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Lexicon")
    _lay_out(sheet, columns, len(rows))
    sheet.append([_text_cell(sheet, column.name, BOLD, HEADER_FILL) for column in columns])
    # A row is written out as it is appended, so each column's one styled cell serves for all its rows.
    cells = {column.name: _styled(WriteOnlyCell(sheet), column) for column in columns}
    for decision, entry in rows:
        for name, value in _values(draft, decision, entry).items():
            _put(cells[name], value)
        sheet.append(list(cells.values()))
    _add_instructions(book.create_sheet(INSTRUCTIONS_SHEET), draft)
    with replacing(path) as scratch:
        book.save(scratch)


def _values(draft: Draft, decision: Decision, entry: DraftEntry | None) -> dict[str, str | float | None]:
    return {
        "headword": decision.headword,
        "gloss": decision.gloss,
        "confidence": round(entry.confidence, 4) if entry and decision.gloss else None,
        "phones": decision.phones,
        "translations": decision.translations,
        "more forms": decision.more_forms,
        "checksum": decision.checksum,
        CONFIRM: decision.mark,
        "ruled out": decision.ruled_out,
        "forms": decision.forms,
        "examples": examples_cell(draft, entry) if entry else "",
        "notes": decision.notes,
    }


def _lay_out(sheet: Any, columns: Sequence[Column], n_rows: int) -> None:
    letters = {column.name: get_column_letter(number) for number, column in enumerate(columns, 1)}
    for column in columns:
        whole = _styled(sheet.column_dimensions[letters[column.name]], column)  # For the rows that are added.
        whole.width, whole.hidden = column.width, column.hidden
    sheet.freeze_panes = "C2"
    table = f"A1:{get_column_letter(len(columns))}{n_rows + 1}"
    sheet.auto_filter.ref = sheet.print_area = table
    choices = DataValidation(type="list", formula1='"yes,no,?"', allow_blank=True, showErrorMessage=False)
    choices.add(f"{letters[CONFIRM]}2:{letters[CONFIRM]}{MOST_ROWS}")
    sheet.data_validations.append(choices)
    _fit_to_page(sheet)
    sheet.print_title_rows = "1:1"
    sheet.print_options.gridLines = True
    sheet.oddFooter.left.text = "A draft made by a computer. Write yes or no, or correct the row."
    sheet.oddFooter.right.text = "&P / &N"


def _fit_to_page(sheet: Any) -> None:
    sheet.page_setup.orientation = "landscape"
    sheet.page_setup.fitToHeight = 0  # As many pages down as it takes, and one across.
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    sheet.page_margins.left = sheet.page_margins.right = sheet.page_margins.top = 0.4
    sheet.page_margins.footer, sheet.page_margins.bottom = 0.3, 0.6


def _add_instructions(sheet: Any, draft: Draft) -> None:
    sheet.column_dimensions["A"].width = 22
    sheet.column_dimensions["B"].width = 100
    _fit_to_page(sheet)
    for heading, text in (
        ("Lexicon of", draft.title),
        *INSTRUCTIONS,
        *(("Note", note) for note in draft.notes),
    ):
        sheet.append([_text_cell(sheet, heading, BOLD), _text_cell(sheet, one_line(text), PLAIN)])


def _styled(target: Any, column: Column) -> Any:
    """Give a cell, or a whole column, the column's look."""
    target.font = BOLD if column.name == "headword" else PLAIN
    target.number_format = "0.00" if column.name == "confidence" else TEXT
    if not column.hidden:  # Wrapped, a hidden cell would still make its row tall.
        target.alignment = CENTRED if column.name in ("confidence", CONFIRM) else WRAPPED
    if column.typed_in:
        target.fill = TYPING_FILL
    return target


def _text_cell(sheet: Any, text: str, font: Font, fill: PatternFill | None = None) -> Any:
    cell = WriteOnlyCell(sheet)
    _put(cell, text)
    cell.font, cell.alignment, cell.number_format = font, WRAPPED, TEXT
    if fill:
        cell.fill = fill
    return cell


def _put(cell: Any, value: str | float | None) -> None:
    cell.value = stored(value)
    if isinstance(cell.value, str):
        cell.data_type = "s"  # openpyxl takes "=..." for a formula, and "#N/A" for an error.
