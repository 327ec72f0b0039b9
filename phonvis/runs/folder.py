"""Where each file of a run lies."""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from phonvis.data.delimited import read_text, write_rows
from phonvis.data.delimited.writing import TableRows
from phonvis.errors import UserError
from phonvis.files import discard_scratch, write_json, write_text
from phonvis.runs.migrations import migrate_config

log = logging.getLogger(__name__)

RUN_FILES = (
    "config.yaml",
    "results.json",
    "metrics.csv",
    "alignments.tsv",
    "words.tsv",
    "lexicon.tsv",
    "clips.tsv",
    "utterances.tsv",
    "checkpoints",
)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def best(self) -> Path:
        return self.path / "checkpoints" / "best.ckpt"

    @property
    def last(self) -> Path:
        return self.path / "checkpoints" / "last.ckpt"

    @property
    def earlier_best(self) -> Path:
        """The best of the validations on schedule, kept for a resume if the one at a stop has beaten it."""
        return self.path / "checkpoints" / ".best-before-stop"

    def step_checkpoint(self, step: int) -> Path:
        return self.path / "checkpoints" / f"step_{step:08}.ckpt"

    def step_checkpoints(self) -> list[Path]:
        """Those of `checkpoints=all`, in order."""
        return sorted((self.path / "checkpoints").glob("step_*.ckpt"))

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.csv"

    @property
    def figures(self) -> Path:
        return self.path / "figures"

    @property
    def tables(self) -> Path:
        return self.path / "tables"

    @property
    def started(self) -> bool:
        return (self.path / "config.yaml").is_file()

    @property
    def finished(self) -> bool:
        return (self.path / "results.json").is_file()

    def jobs(self) -> list["RunFolder"]:
        """The runs of a sweep, in the order in which they were launched."""
        folders = [config.parent for config in self.path.glob("*/config.yaml")]
        return [RunFolder(folder) for folder in sorted(folders, key=lambda f: (len(f.name), f.name))]

    def check_unused(self) -> None:
        if self.started or self.finished or self.jobs():
            resume = f", or go on with resume={self.path}" if self.started and not self.finished else ""
            raise UserError(f"{self.path} already holds a run. Choose another output_dir{resume}.")
        if taken := [name for name in RUN_FILES if (self.path / name).exists()]:
            raise UserError(f"A run would overwrite {self.path / taken[0]}. Choose another output_dir.")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Be the only job that trains into this folder."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise UserError(f"Another job is training into {self.path}. Choose another output_dir.") from None
        with held:
            for folder in (self.path, self.last.parent, self.figures, self.tables, self.path / "details"):
                discard_scratch(folder)
            yield

    def read_config(self) -> dict[str, Any]:
        if not self.started:
            raise UserError(f"{self.path} is not a run folder: it has no config.yaml. Check the path.")
        try:
            return migrate_config(yaml.safe_load(read_text(self.path / "config.yaml")))
        except yaml.YAMLError as error:
            raise UserError(
                f"{self.path / 'config.yaml'} is damaged: {' '.join(str(error).split())}"
            ) from None

    def write_config(self, config: dict[str, Any]) -> None:
        write_text(self.path / "config.yaml", yaml.safe_dump(config, allow_unicode=True, sort_keys=False))

    def read_results(self) -> dict[str, float]:
        return _read_json(self.path / "results.json") if self.finished else {}

    def write_results(self, figures: dict[str, float]) -> None:
        write_json(self.path / "results.json", dict(sorted(figures.items())), indent=1)

    def reopen(self) -> None:
        """Make a finished run an unfinished one, with no trace of the figures of its old best epoch."""
        (self.path / "results.json").unlink(missing_ok=True)
        for name in (name.removeprefix("probe_") for name in self.read_probes()):
            details = self.path / "details" / f"probe_{name}.json"
            for stale in (details, self.tables / f"{name}.csv", self.figures / f"{name}_by_layer.png"):
                stale.unlink(missing_ok=True)
            shutil.rmtree(self.tables / name, ignore_errors=True)  # The probe's extra tables.

    def read_details(self, name: str) -> Any:
        """What a task left for reports under this name, or None."""
        path = self.path / "details" / f"{name}.json"
        return _read_json(path) if path.is_file() else None

    def read_probes(self) -> dict[str, Any]:
        return {path.stem: _read_json(path) for path in sorted(self.path.glob("details/probe_*.json"))}

    def write_details(self, details: dict[str, Any]) -> None:
        for name, content in details.items():
            write_json(self.path / "details" / f"{name}.json", content)

    def write_table(self, name: str, rows: TableRows, columns: Sequence[str]) -> None:
        """Write NAME.tsv. If the user has edited that file, it stays, and this goes in NAME.new.tsv."""
        path, new = self.path / f"{name}.tsv", self.path / f"{name}.new.tsv"
        write_rows(new, rows, columns)
        written = self.read_details("tables") or {}  # The digests of each table as we have written it.
        edited = name in written and path.exists() and _digest(path) not in written[name]
        self.write_details({"tables": written | {name: sorted({*written.get(name, ()), _digest(new)})}})
        if edited:
            log.warning(f"{path} has been edited, and is kept. The model's own table is {new.name}.")
        else:
            new.replace(path)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UserError(
            f"{path}, line {error.lineno}: damaged JSON ({error.msg}). Delete or restore it."
        ) from None
