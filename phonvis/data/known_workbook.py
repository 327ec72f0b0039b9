"""lexicon.xlsx on its way back: what the user has decided in each of its rows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path

from phonvis.data import known_checksums as checksums
from phonvis.data.delimited import Row
from phonvis.data.delimited.writing import FORMULA
from phonvis.data.known_files import CONFIRM, NEW_GLOSS, NEW_HEADWORD, Kind, read_known
from phonvis.data.known_marks import NO, UNSURE, YES, is_ambiguous, mark_in
from phonvis.data.known_words import senses
from phonvis.errors import UserError

SPREADSHEET_ERROR = re.compile(r"#(N/A|[^\W\d]+(/0)?[?!])|Err:\d+")  # Such as #NAME?, in any language.


@dataclass(frozen=True, order=True)
class Decision:
    """A row as it stands once its corrections are made. So written in the next workbook, it says the same."""

    headword: str
    gloss: str
    mark: str = ""  # YES, NO, UNSURE, or nothing.
    phones: str = ""  # Of the headword, unless the user has spelled it.
    forms: str = ""  # Such as `went (12); go (3)`.
    more_forms: str = ""  # The rarer ones, which the workbook hides.
    translations: str = ""  # The gloss as the sentences have it, counted like the forms.
    ruled_out: str = ""  # The glosses that the present one has corrected.
    notes: str = ""
    origin: str = field(default="", compare=False)

    @property
    def rejected(self) -> list[str]:
        """The glosses that none of its forms has."""
        own = [*senses(self.gloss), *checksums.COUNTED.findall(self.translations)] if self.mark == NO else []
        return list(dict.fromkeys([*senses(self.ruled_out), *own]))

    @property
    def checksum(self) -> str:
        return checksums.checksum(*self.checked_cells)

    @property
    def checked_cells(self) -> list[str]:
        """Without the apostrophes that keep a cell from being a formula, which come and go in saving."""
        cells = (self.headword, self.gloss, self.phones, self.translations)
        return [cell.lstrip("'") if FORMULA.match(cell) else cell for cell in cells]


def read_decisions(path: Path) -> list[Decision]:
    """Those of a workbook, or of the same saved as CSV. Any other file of known words has none."""
    kind, rows = read_known(path)
    return decisions_in(rows) if kind is Kind.WORKBOOK else []


def decisions_in(rows: Sequence[Row]) -> list[Decision]:
    """Of the rows that the user has written in, in an order that does not depend on theirs."""
    drafted = {"-".join(row.cells["checksum"].split("-")[:2]) for row in rows}
    decisions = (_decision(row, drafted) for row in rows)
    return sorted(decision for decision in decisions if decision and (decision.mark or decision.notes))


def _decision(row: Row, drafted: set[str]) -> Decision | None:
    """`drafted` has the checksum of each headword with its gloss, as the file's rows were written."""
    cells = row.cells
    found = Decision(
        cells["headword"],
        cells["gloss"],
        _mark(row),
        cells["phones"],
        cells.get("forms", ""),
        cells.get("more forms", ""),
        cells["translations"],
        cells.get("ruled out", ""),
        cells.get("notes", ""),
        row.origin,
    )
    headword, gloss = cells.get(NEW_HEADWORD, ""), cells.get(NEW_GLOSS, "")
    if not (found.headword or found.gloss or headword):
        return None  # The user has emptied the row.
    _check_typed(row, found.mark, (NEW_GLOSS, NEW_HEADWORD))
    is_answered = bool(found.mark or headword or gloss)
    if not cells["checksum"]:
        if not is_answered and (found.phones or checksums.COUNTED.match(found.forms)):
            raise UserError(
                f"{_place(row, 'checksum')}: this hidden cell is empty, so the row may be yours or a guess. "
                f"Write yes or no under '{CONFIRM}', or delete the row."
            )
        return _corrected(_added(row, found), headword, gloss)

    new_headword, new_gloss, *damaged = checksums.changed(cells["checksum"], *found.checked_cells)
    if not (is_answered or new_headword or new_gloss):
        return found
    if new_headword and new_gloss and checksums.checksum(found.headword, found.gloss) in drafted:
        raise UserError(
            f"{_place(row, 'headword')}: this entry stands beside the hidden cells of another. Only some "
            "columns were sorted or moved. Undo that, and sort with the buttons in the header."
        )
    if any(damaged):
        raise UserError(
            f"{row.origin}: the hidden cells under phones or translations have changed, as they do when a "
            "file is saved without its special letters. Give the .xlsx, or save it as CSV in UTF-8."
        )
    return _corrected(_typed_over(row, found, new_headword, new_gloss), headword, gloss)


def _typed_over(row: Row, found: Decision, new_headword: bool, new_gloss: bool) -> Decision:
    """What was typed over the draft's own cells is a correction too."""
    _check_typed(row, found.mark, compress(("headword", "gloss"), (new_headword, new_gloss)))
    if new_headword and found.headword:
        if new_gloss:  # A copy of a row, made over for another word.
            return _added(row, found)
        return replace(found, phones="", mark=YES)
    if not new_gloss:
        return found
    if found.gloss:
        return _corrected(replace(found, gloss=""), "", found.gloss)
    # The gloss was cleared. With a yes, the word itself still stands.
    return replace(_with_gloss(found, ""), mark=YES if found.mark == YES else NO)


def _corrected(found: Decision, headword: str, gloss: str) -> Decision:
    """A row with a correction is right as corrected, whatever its mark. A gloss of ? says nothing."""
    if gloss == UNSURE:
        found = replace(found, gloss="", translations="") if headword else replace(found, mark=UNSURE)
    elif gloss:
        found = _with_gloss(found, gloss)
    if headword:
        phones = found.phones if headword == found.headword else ""
        found = replace(found, headword=headword, phones=phones, mark=YES)
    return found


def _with_gloss(found: Decision, gloss: str) -> Decision:
    rejected = [text for text in replace(found, mark=NO).rejected if text not in senses(gloss)]
    return replace(found, gloss=gloss, mark=YES, translations="", ruled_out="; ".join(rejected))


def _added(row: Row, found: Decision) -> Decision:
    _check_errors(row, ("headword", "gloss"))
    mark = found.mark or (YES if found.gloss else UNSURE)  # A lone word may be a heading, or a total.
    return Decision(found.headword, found.gloss, mark, notes=found.notes, origin=row.origin)


def _mark(row: Row) -> str:
    if not (cell := row.cells[CONFIRM]):
        return ""
    if mark := mark_in(cell):
        return mark
    if is_ambiguous(cell):
        raise UserError(f"{_place(row, CONFIRM)}: '{cell}' may mean right or wrong. Write yes or no.")
    raise UserError(
        f"{_place(row, CONFIRM)}: '{cell}' is neither yes nor no. Write one of those, and put a meaning "
        f"under '{NEW_GLOSS}' or a remark under 'notes'."
    )


def _check_typed(row: Row, mark: str, columns: Iterable[str]) -> None:
    """A word may well mean "no", or be spelled "ya". Only the user can tell that from a stray mark."""
    for column in columns:
        _check_errors(row, [column])
        cell = row.cells.get(column, "")
        if mark != NO and (mark_in(cell) in (YES, NO) or is_ambiguous(cell)):
            raise UserError(
                f"{_place(row, column)}: '{cell}' may be a mark or a correction. If it is a mark, move it to "
                f"'{CONFIRM}'. If it is the correction, leave it and write no under '{CONFIRM}'."
            )


def _check_errors(row: Row, columns: Iterable[str]) -> None:
    for column in columns:
        if SPREADSHEET_ERROR.fullmatch(cell := row.cells.get(column, "")):
            raise UserError(
                f"{_place(row, column)}: the spreadsheet took this for a formula, and left {cell}. "
                "Type it again with an apostrophe before it."
            )


def _place(row: Row, column: str) -> str:
    name = row.cells["headword"] or row.cells["gloss"]
    return f"{row.origin} ({name}), under '{column}'"
