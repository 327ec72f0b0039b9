"""Files that are slow to make, kept under a key that covers all that they were made from."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from phonvis.files import discard_scratch, replacing
from phonvis.progress import progress

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("PHONVIS_CACHE") or platformdirs.user_cache_dir("phonvis")).expanduser()


def digest(parts: Iterable[object]) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(f"{part}\0".encode())
    return hashed.hexdigest()[:32]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only process that writes `path`. The system frees the lock if its holder is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(path.name + ".lock"))
    try:
        lock.acquire(timeout=2)
    except Timeout:
        log.info(f"Waiting for another job that is filling {path}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def cached(name: str, write: Callable[[Path], object]) -> Path:
    """The cache's file of this name. If it is missing, one process has `write` make it."""
    path = cache_folder() / name
    if not path.exists():
        with locked(path):
            if not path.exists():
                discard_scratch(path.parent, path.name)
                with replacing(path) as scratch:
                    write(scratch)
    return path


def file_digests(paths: Sequence[Path]) -> list[str]:
    """A digest of each file's content. The files are read again only when one of them has been touched."""

    def write(target: Path) -> None:
        with target.open("w") as out, progress("Checking files", len(paths)) as advance:
            for path in paths:
                with path.open("rb") as file:
                    print(hashlib.file_digest(file, "sha256").hexdigest()[:32], file=out)
                advance(1)

    stats = ((path, path.stat()) for path in paths)
    key = digest((path, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in stats)
    return cached(f"digests/{key}.txt", write).read_text().split()
