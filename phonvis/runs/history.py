"""metrics.csv: every number that is logged, one row for each call."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import Logger

from phonvis.data.delimited import Layout, read_rows, write_rows
from phonvis.errors import UserError

LAYOUT = Layout({"step": (), "epoch": ()}, [["step"]])


def read_history(path: Path) -> list[dict[str, float]]:
    rows = list(read_rows(path, LAYOUT)) if path.is_file() else []
    if rows and not path.read_bytes().endswith(b"\n"):
        rows.pop()  # A kill cut it short.
    try:
        return [
            {key: int(c) if c.isdigit() else float(c) for key, c in row.cells.items() if c} for row in rows
        ]
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}. Restore or delete it.") from None


class History(Logger):
    """Unlike Lightning's CSVLogger, it keeps the rows of the `epochs` that a resumed run has behind it."""

    name = version = ""

    def __init__(self, path: Path, epochs: int = 0) -> None:
        self.path = path
        self.columns = ["step", "epoch"]
        # What was logged after the last epoch, such as the test figures, has no epoch and is dropped too.
        self.rows: list[Mapping[str, Any]] = [
            row for row in read_history(path) if 0 < row.get("epoch", 0) <= epochs
        ]
        self._rewrite()

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        row = {"step": step, **metrics}
        self.rows.append(row)
        if row.keys() - set(self.columns):
            self._rewrite()
        else:
            with self.path.open("a", encoding="utf-8", newline="") as file:
                csv.DictWriter(file, self.columns, lineterminator="\n").writerow(row)

    def log_hyperparams(self, *args: Any, **kwargs: Any) -> None:
        """They are in config.yaml."""

    def _rewrite(self) -> None:
        self.columns = list(dict.fromkeys([*self.columns, *(key for row in self.rows for key in row)]))
        write_rows(self.path, self.rows, self.columns)
