"""Tables whose cells read as "0.50 ± 0.02", and whose CSV has each of those numbers in a cell of its own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from phonvis.data.delimited import write_cells
from phonvis.table import Table


class Cell(NamedTuple):
    text: str
    values: Mapping[str, object]  # By their headings in the CSV.


BLANK = Cell("", {})


@dataclass
class ScoreTable(Table):
    labels: int = 1  # How many of the first columns say what a row is.
    cells: list[list[Cell]] = field(default_factory=list)

    def save(self, path: Path) -> None:
        columns = [(place, name) for place in range(len(self.header)) for name in self._headings(place)]
        rows = ([row[place].values.get(heading) for place, heading in columns] for row in self.cells)
        write_cells(path, [[heading for _, heading in columns], *rows])

    def _headings(self, place: int) -> list[str]:
        """Those of one column's values, in the order of its fullest cell."""
        fullest_first = sorted((row[place].values for row in self.cells), key=len, reverse=True)
        return list(dict.fromkeys(heading for values in fullest_first for heading in values))


def tabulate(
    title: str,
    header: Sequence[str],
    rows: Iterable[Sequence[Cell | str | int | float | None]],
    notes: Iterable[str] = (),
    labels: int = 1,
) -> ScoreTable:
    """A float is shown as a rate, and an int as a count."""
    cells = [[_cell(heading, value) for heading, value in zip(header, row, strict=True)] for row in rows]
    texts = [[cell.text for cell in row] for row in cells]
    return ScoreTable(title, list(header), texts, list(notes), labels, cells)


def rate(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def _cell(heading: str, value: Cell | str | int | float | None) -> Cell:
    if isinstance(value, Cell):
        return value
    text = value if isinstance(value, str) else f"{value:,}" if isinstance(value, int) else rate(value)
    return Cell(text, {heading or "system": value})
