"""The logger that writes metrics.csv."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import Logger

from phonvis.data.delimited import write_rows
from phonvis.runs.history import read_history


class History(Logger):
    """Unlike Lightning's CSVLogger, it keeps the rows that a resumed run has behind it."""

    name = version = ""

    def __init__(self, path: Path, step: int = 0, epoch: int = 0) -> None:
        """`step` and `epoch` are those of the checkpoint that the run goes on from."""
        self.path = path
        self.columns = ["step", "epoch"]
        self.rows: list[Mapping[str, Any]] = [
            row for row in read_history(path) if _precedes(row, step, epoch)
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


def _precedes(row: Mapping[str, float], step: int, epoch: int) -> bool:
    """A row's step counts those that were done when it was logged. The final figures have no epoch."""
    if row["step"] != step:
        return row["step"] < step
    return 0 < row.get("epoch", 0) <= epoch and "train/step_loss" not in row
