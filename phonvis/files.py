"""Writing files so that a reader, or a kill, never meets half of one."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

SCRATCH = ".partial-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write. It takes the place of `path` once the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{SCRATCH}{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.filename in (None, str(scratch)):  # A full disk names no file, and numpy not even the cause.
            raise OSError(
                error.errno, error.strerror or f"not written in full ({error})", str(path)
            ) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def discard_scratch(folder: Path, name: str = "*") -> None:
    """Delete what killed writers left of files of this name. Hold the lock that all their writers take."""
    for path in folder.glob(f"{SCRATCH}*.{name}"):
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any, indent: int | None = None) -> None:
    write_text(path, json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")
