"""The folder of a draft. It remembers what it wrote, so that it never replaces what a person has changed."""

import hashlib
import itertools
import json
import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from phonvis.data.delimited import read_text
from phonvis.data.field.files import DRAFT_MARK
from phonvis.errors import UserError
from phonvis.files import SCRATCH, discard_scratch, write_json

log = logging.getLogger(__name__)

RECORD = DRAFT_MARK  # So a search for a corpus's files passes over this folder.
WORKBOOK = "lexicon.xlsx"


class DraftFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.work = path / "work"
        self.corrections = path / "corrections"
        self.record: dict[str, Any] = {
            "written": {},  # For each output, the digests that it has if nobody has changed it.
            "corrections": [],  # Those in use, the oldest first.
            "workbook": WORKBOOK,  # The name of the newest.
            "settings": {},  # Those that the user has given, each as a list.
        }
        self._published: set[Path] = set()

    def check(self, corpus: Sequence[Path]) -> None:
        """Refuse a folder that is somebody else's, and read the record of one that is ours."""
        if inside := [path for path in corpus if self.holds(path)]:
            raise UserError(
                f"output_dir={self.path} holds your own {inside[0].name}. Give the draft a folder to itself."
            )
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"output_dir={self.path} is a file. Give the name of a new folder.")
        if not (self.path / RECORD).is_file() and any(self.path.glob("[!.]*")):
            raise UserError(
                f"output_dir={self.path} has files in it, and is not a draft. Give the name of a new folder."
            )
        self._read_record()

    def holds(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self.path.resolve())

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Be the only command that writes here. The system frees the lock if its holder is killed."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.path / f"{RECORD}.lock").acquire(timeout=0)
        except Timeout:
            raise UserError(
                f"Another phonvis lexicon is at work in {self.path}. Wait, or choose another output_dir."
            ) from None
        with held:
            for folder in (self.path, self.work, self.corrections):
                discard_scratch(folder)
            self._read_record()
            self.save_record()
            yield

    def save_record(self) -> None:
        write_json(self.path / RECORD, self.record, indent=1)

    def copies_in_use(self) -> list[Path]:
        return [self.corrections / one["copy"] for one in self.record["corrections"]]

    def is_output(self, path: Path) -> bool:
        return self.holds(path) and self.name_of(path) in self.record["written"]

    def is_as_written(self, path: Path) -> bool:
        """Whether it is one of the outputs, and nobody has changed it."""
        return self.is_output(path) and content_digest(path) in self.record["written"][self.name_of(path)]

    def name_of(self, path: Path) -> str:
        return path.resolve().relative_to(self.path.resolve()).as_posix()

    @contextmanager
    def staged(self, name: str) -> Iterator[Path]:
        """Yield a path beside the output's own, for a file or a folder that is to be published."""
        scratch = self.path / f"{SCRATCH}{name}"
        _remove(scratch)
        try:
            yield scratch
        finally:
            _remove(scratch)

    def publish(self, scratch: Path, name: str) -> Path:
        """Move a new output into place. If the user has changed the old one, it goes beside that."""
        wanted = self.path / name
        endings = itertools.chain(["", ".new"], (f".new{number}" for number in itertools.count(2)))
        target = next(filter(self._is_free, (wanted.with_stem(wanted.stem + end) for end in endings)))
        name, new = self.name_of(target), content_digest(scratch)
        if target != wanted:
            log.warning(f"You have changed {wanted}, so it is left as it is. The new one is {target.name}.")
        # Until it is replaced, either content is ours, and a kill may leave either.
        old = [content_digest(target)] if target.exists() else []
        self.record["written"][name] = [*old, new]
        self.save_record()
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch.replace(target)
        self.record["written"][name] = [new]
        self._published.add(target)
        return target

    def remove_stale(self) -> None:
        """Delete the outputs of an earlier draft that this one lacks, unless the user has changed them."""
        for name in list(self.record["written"]):
            path = self.path / name
            if path not in self._published and self.holds(path) and self._is_free(path):
                path.unlink(missing_ok=True)
                del self.record["written"][name]
        self.save_record()

    def _is_free(self, path: Path) -> bool:
        """Whether nothing is lost by replacing it."""
        if path in self._published:
            return False
        if not path.is_file():
            return not path.exists()
        return self.is_as_written(path) or content_digest(path) in map(content_digest, self.copies_in_use())

    def _read_record(self) -> None:
        if (path := self.path / RECORD).is_file():
            try:
                self.record |= json.loads(read_text(path))
            except (TypeError, ValueError):
                raise UserError(f"{path} is damaged. Choose another output_dir.") from None


def content_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
