"""One run of a draft. It is `phonvis.train` on a table, and is kept until what it learned from changes."""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import phonvis
from phonvis.data.cache import digest, file_digests
from phonvis.data.delimited import write_rows
from phonvis.data.utterance import Utterance
from phonvis.errors import UserError
from phonvis.files import write_text
from phonvis.runs.folder import RunFolder
from phonvis.tasks.lexicon.wording import muted


@dataclass
class Step:
    model: str
    work: Path  # The folder that has the runs, their tables and their keys.
    purpose: str
    seconds: float  # About how long it takes.
    utterances: Sequence[Utterance]
    rows: Sequence[Mapping[str, Any]]  # What the model gets of each.
    settings: Mapping[str, Any]
    depends_on: Sequence[object] = ()  # What else would change the run.
    places: dict[str, Any] = field(default_factory=dict)  # Settings that would not.

    @property
    def run(self) -> Path:
        return self.work / self.model

    @cached_property
    def key(self) -> str:
        """Covers what each file holds, and not where it lies."""
        parts = [part for cells in (*self.rows, self.settings) for part in _parts(cells)]
        files = list(dict.fromkeys(part for part in parts if isinstance(part, Path)))
        contents = dict(zip(files, file_digests(files), strict=True)) if files else {}
        return digest([version("phonvis"), *self.depends_on, *(contents.get(part, part) for part in parts)])

    @property
    def is_done(self) -> bool:
        return self._is_current and RunFolder(self.run).finished

    def carry_out(self) -> None:
        """Go on with the run, or begin it anew."""
        begun = self._is_current and RunFolder(self.run).started
        if not begun:
            self._key_file.unlink(missing_ok=True)  # First, so that no half of a run passes for a whole.
            if self.run.exists():
                shutil.rmtree(self.run)
            write_text(self._key_file, self.key)
        table = self.run.with_suffix(".tsv")
        write_rows(table, self.rows)
        places = {**self.places, "data.path": table}
        try:
            with muted():
                if begun:
                    files = {k: value for k, value in self.settings.items() if isinstance(value, Path | list)}
                    phonvis.resume(self.run, files | places, logger="none")
                else:
                    phonvis.train(self.run, self.model, "table", {**self.settings, **places}, logger="none")
        except UserError as error:  # It must name the user's own file, and not our table.
            line = re.compile(re.escape(str(table)) + r", line (\d+)")
            raise UserError(line.sub(lambda at: self.utterances[int(at[1]) - 2].origin, str(error))) from None

    @property
    def _key_file(self) -> Path:
        return self.run.with_suffix(".key")

    @property
    def _is_current(self) -> bool:
        return self._key_file.is_file() and self._key_file.read_text() == self.key


def _parts(cells: Mapping[str, Any]) -> list[Any]:
    parts: list[Any] = [len(cells)]
    for name, value in cells.items():
        parts += [name, *value] if isinstance(value, list) else [name, value]
    return parts
