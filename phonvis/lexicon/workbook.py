"""lexicon.xlsx, to go through with a speaker. `data/known_workbook.py` reads it back."""

from collections.abc import Sequence
from pathlib import Path

from openpyxl import Workbook
from openpyxl.worksheet.datavalidation import DataValidation

from phonvis.data.delimited.workbook import MOST_ROWS
from phonvis.data.known_files import CONFIRM, NEW_GLOSS, NEW_HEADWORD
from phonvis.data.known_workbook import Decision
from phonvis.errors import UserError
from phonvis.files import replacing
from phonvis.lexicon.draft import Draft, DraftEntry
from phonvis.lexicon.exported import one_line
from phonvis.lexicon.workbook_layout import Column, Sheet, Value
from phonvis.lexicon.workbook_rows import examples_cell, workbook_rows

# The hidden ones are not last, so that they move with their rows when the user selects some and sorts them.
COLUMNS = (
    Column("headword", 15, bold=True),
    Column("gloss", 13),
    Column("confidence", 12, centred=True, number_format="0.00"),
    Column("phones", 12, hidden=True),
    Column("translations", 12, hidden=True),
    Column("more forms", 12, hidden=True),
    Column("checksum", 12, hidden=True),
    Column(CONFIRM, 10, centred=True, typed_in=True),
    Column(NEW_GLOSS, 12, typed_in=True),
    Column(NEW_HEADWORD, 12, typed_in=True),
    Column("ruled out", 11),
    Column("forms", 24),
    Column("examples", 48),
    Column("notes", 13, typed_in=True),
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
    ("An apostrophe", "A spreadsheet drops one that you type at the start of a cell. Type two to keep one."),
    ("To add a word", "Write its headword, and its gloss or a yes, in an empty row of the Lexicon sheet."),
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
    lexicon = Sheet(book.create_sheet("Lexicon"), columns)
    _set_up(lexicon, len(rows))
    lexicon.add_header()
    for decision, entry in rows:
        lexicon.add_row(_values(draft, decision, entry))

    instructions = Sheet(book.create_sheet("How to use"), [Column("on", 22, bold=True), Column("text", 100)])
    for heading, text in (("Lexicon of", draft.title), *INSTRUCTIONS, *(("Note", n) for n in draft.notes)):
        instructions.add_row({"on": heading, "text": one_line(text)})
    with replacing(path) as scratch:
        book.save(scratch)


def _values(draft: Draft, decision: Decision, entry: DraftEntry | None) -> dict[str, Value]:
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


def _set_up(lexicon: Sheet, n_rows: int) -> None:
    sheet, marks = lexicon.worksheet, lexicon.letters[CONFIRM]
    sheet.freeze_panes = "C2"
    sheet.auto_filter.ref = f"A1:{lexicon.letters[COLUMNS[-1].name]}{n_rows + 1}"
    choices = DataValidation(type="list", formula1='"yes,no,?"', allow_blank=True, showErrorMessage=False)
    choices.add(f"{marks}2:{marks}{MOST_ROWS}")
    sheet.data_validations.append(choices)
    sheet.print_options.gridLines = True
    sheet.oddFooter.left.text = "A draft made by a computer. Write yes or no, or correct the row."
    sheet.oddFooter.right.text = "&P / &N"
