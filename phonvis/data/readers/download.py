"""Finding a corpus's files in a download, however its archives were unpacked."""

import os
import shutil
import zipfile
from pathlib import Path

from phonvis.data.cache import cache_folder, file_digests, locked
from phonvis.errors import UserError

DEPTH = 3


class Download:
    """A folder, a zip (unpacked into the cache), or with `or_file` one `given` file in its folder."""

    def __init__(self, path: Path, key: str = "data.path", or_file: bool = False) -> None:
        if not path.exists():
            raise UserError(f"{key}={path}: no such file or folder. Check the path.")
        self.setting = f"{key}={path}"
        self.root = path if path.is_dir() else _unpack(path) if zipfile.is_zipfile(path) else path.parent
        self.given = path if path.parent == self.root else None
        if self.given and not or_file:
            raise UserError(f"{self.setting} is a file. Give the folder or the zip, as downloaded.")
        self.entries: list[Path] = []
        level = [self.root]
        for _ in range(DEPTH):
            found = [entry for folder in level for entry in _list(folder)]
            self.entries += found
            level = [entry for entry in found if entry.is_dir()]

    def file(self, *names: str) -> Path | None:
        """The shallowest file that has one of these names, in any letter case."""
        return next((entry for entry in self._named(names) if entry.is_file()), None)

    def folders(self, *names: str) -> list[Path]:
        return [entry for entry in self._named(names) if entry.is_dir()]

    def require(self, *names: str) -> Path:
        if found := self.file(*names):
            return found
        raise UserError(f"{self.setting} has no {' or '.join(names)}. Give the folder as downloaded.")

    def _named(self, names: tuple[str, ...]) -> list[Path]:
        wanted = {name.lower() for name in names}
        return [entry for entry in self.entries if entry.name.lower() in wanted]


def _list(folder: Path) -> list[Path]:
    if not os.access(folder, os.R_OK | os.X_OK):
        return []
    skipped = (".jpg", ".xml", ".wav", "__MACOSX")  # Corpora hold these by the hundred thousand.
    with os.scandir(folder) as entries:
        return sorted(Path(e.path) for e in entries if not e.name.endswith(skipped) and e.name[0] != ".")


def _unpack(archive: Path) -> Path:
    folder = cache_folder() / "archives" / file_digests([archive])[0]
    with locked(folder):
        if not folder.exists():
            scratch = folder.with_suffix(".partial")
            shutil.rmtree(scratch, ignore_errors=True)
            try:
                with zipfile.ZipFile(archive) as file:
                    file.extractall(scratch)
            except zipfile.BadZipFile as error:
                raise UserError(f"{archive} is damaged ({error}). Download it again.") from None
            scratch.rename(folder)
    return folder
