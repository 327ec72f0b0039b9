"""A table of text, for the console, the report and files."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from phonvis.data.delimited import write_cells


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        """For its files."""
        return re.sub(r"\W+", "_", self.title.partition(":")[0].lower())

    def save(self, path: Path) -> None:
        write_cells(path, [self.header, *self.rows])
