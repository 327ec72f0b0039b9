"""Finding the files of a corpus's images."""

import unicodedata
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Literal

from phonvis.errors import UserError

# Names are read with composed accents, and a folder from a Mac may have them decomposed.
FORMS: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")


def image_folders(own: Sequence[Path], given: Path | None) -> Sequence[Path]:
    """Where to look: in the corpus's `own` folders or, with `data.images`, in and under that."""
    if given is None:
        return own
    return [given, *(given / folder.name for folder in own)]


def check_folder(given: Path | None) -> None:
    if given and not given.is_dir():
        raise UserError(f"data.images={given}: no such folder. Check the path.")


def image_files(images: Sequence[str], folders: Sequence[Path]) -> dict[str, Path]:
    """The files of those images that are at hand."""
    files: dict[str, Path] = {}
    for form, folder in product(FORMS, folders):
        paths = ((i, folder / unicodedata.normalize(form, i)) for i in images if i not in files)
        files |= {image: path for image, path in paths if path.is_file()}
    return files
