"""A table with its figures and its words, and the files that it is saved as for a paper."""

import base64
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from phonvis.data.delimited import read_text
from phonvis.files import write_text
from phonvis.report.canvas import save_figure, styled
from phonvis.report.cells import ScoreTable
from phonvis.report.latex import latex, latex_document
from phonvis.table import Table

LONGEST_NAME = 100  # Bytes of a file's name that a setting may take, and that a title may.
ALL_TABLES = "tables.tex"


@dataclass
class Exhibit:
    table: Table
    figures: Mapping[str, Figure] = field(default_factory=dict)  # By the name of its file.
    about: Sequence[str] = ()  # What it measures.
    conclusions: Sequence[str] = ()
    name: str | None = None  # Of the table's files, if not its title.
    searched: bool = False  # Whether the page has a box that finds its rows by their first cell.


def file_name(text: str) -> str:
    """`phon_gru lr=0.1` as `phon_gru_lr_0.1`, which a shell, a link and LaTeX all take as it is."""
    name = re.sub(r"[^\w.-]+", "_", text).strip("_.-")
    return name.encode()[:LONGEST_NAME].decode(errors="ignore")


class Exports:
    """Saves what the page shows into a folder as well."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.index = folder, folder / ".written"
        self.taken = {ALL_TABLES}
        self.titles: dict[str, str] = {}  # Of the LaTeX files.
        earlier = read_text(self.index).split() if self.index.is_file() else []
        for path in folder.glob("*"):  # An earlier report's would pass for this one's.
            if path.name in earlier:
                path.unlink()
        write_text(self.index, "")

    def show(self, exhibit: Exhibit, setting: str = "") -> dict[str, Any]:
        """Save it, and give what the page needs."""
        table, name = exhibit.table, exhibit.name or exhibit.table.name
        return {
            "table": table,
            "labels": table.labels if isinstance(table, ScoreTable) else 1,
            "files": {"CSV": self.csv(table, setting, name), "LaTeX": self.tex(table, setting, name)},
            "figures": [self._picture(one, setting, key) for key, one in exhibit.figures.items()],
            "about": exhibit.about,
            "conclusions": exhibit.conclusions,
            "searched": exhibit.searched,
        }

    def csv(self, table: Table, setting: str, name: str) -> str:
        table.save(path := self._path(setting, name, "csv"))
        return path.name

    def tex(self, table: Table, setting: str, name: str) -> str:
        write_text(path := self._path(setting, name, "tex"), latex(table))
        self.titles[path.name] = f"{setting}: {table.title}" if setting else table.title
        return path.name

    def pdf(self, figure: Figure, setting: str, name: str) -> str:
        save_figure(figure, path := self._path(setting, name, "pdf"))
        return path.name

    def finish(self) -> None:
        write_text(self._noted(ALL_TABLES), latex_document(self.titles))

    def _picture(self, figure: Figure, setting: str, name: str) -> dict[str, Any]:
        with styled():
            figure.savefig(buffer := io.BytesIO(), format="png")
            with rc_context({"figure.constrained_layout.use": False}):
                figure.set_layout_engine(None)  # It is laid out now, which takes half of the time.
        return {
            "name": name.replace("_", " "),
            "png": base64.b64encode(buffer.getvalue()).decode(),
            "pixels": (figure.get_size_inches() * figure.dpi).round().astype(int).tolist(),
            "files": {"PDF": self.pdf(figure, setting, name)},
        }

    def _path(self, setting: str, name: str, suffix: str) -> Path:
        """A name that is taken gets a number. Some file systems ignore case."""
        stem = "_".join(filter(None, map(file_name, (setting, name)))) or "table"
        file, number = f"{stem}.{suffix}", 1
        while file.lower() in self.taken:
            number += 1
            file = f"{stem}_{number}.{suffix}"
        self.taken.add(file.lower())
        return self._noted(file)

    def _noted(self, file: str) -> Path:
        with self.index.open("a", encoding="utf-8") as index:
            print(file, file=index)
        return self.folder / file
