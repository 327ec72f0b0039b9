"""Image features, memory-mapped, and the .npz files in which users bring or keep them."""

import unicodedata
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from phonvis.data.cache import cached, file_digests
from phonvis.errors import UserError, some
from phonvis.files import replacing


@dataclass(frozen=True)
class ImageFeatures:
    matrix: np.ndarray
    rows: Mapping[str, int]
    digest: str  # Of all that the features were made from.
    backbone: str | None  # None for the user's own features.

    @property
    def size(self) -> int:
        return self.matrix.shape[1]

    def __getitem__(self, images: Sequence[str]) -> torch.Tensor:
        return torch.from_numpy(self.matrix[[self.rows[image] for image in images]]).float()

    def save(self, path: Path) -> None:
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez(file, ids=np.array(list(self.rows)), features=self.matrix[list(self.rows.values())])


def read_npz(path: Path, images: Sequence[str] | None = None) -> ImageFeatures:
    """The features of those `images` that the file has. An image in a subfolder may be listed without it."""
    if not path.is_file():
        raise UserError(f"data.features={path}: no such file. Give an .npz with 'ids' and 'features'.")
    ids = _array(path, "ids")
    if ids.ndim != 1 or ids.dtype.kind not in "US":
        raise UserError(f"{path}: 'ids' must list the images' file names, but holds {ids.dtype} {ids.shape}.")
    names = [unicodedata.normalize("NFC", name) for name in ids.astype(str).tolist()]  # As tables are read.
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"{path}: 'ids' repeats {some(repeated)}. Keep one row for each image.")

    def write(target: Path) -> None:
        matrix = _array(path, "features")
        if matrix.ndim != 2 or len(matrix) != len(names) or matrix.dtype.kind not in "fiub":
            raise UserError(
                f"{path}: 'features' must have a row of numbers for each of the {len(names):,} ids, "
                f"but holds {matrix.dtype} {matrix.shape}."
            )
        matrix = np.ascontiguousarray(matrix, np.float16 if matrix.dtype == np.float16 else np.float32)
        if broken := [names[row] for row in np.flatnonzero(~np.isfinite(matrix).all(axis=1))]:
            raise UserError(f"{path}: the features of {some(broken)} are not finite. Compute them again.")
        np.save(target, matrix)

    (key,) = file_digests([path])
    listed = {name: row for row, name in enumerate(names)}
    images = names if images is None else images
    short = {image: image.rpartition("/")[2] for image in images}
    uses = Counter(short.values())
    rows = {image: listed[name] for image, name in short.items() if name in listed and uses[name] == 1}
    rows.update({image: listed[image] for image in images if image in listed})
    return ImageFeatures(np.load(cached(f"features/{key}.npy", write), mmap_mode="r"), rows, key, None)


def _array(path: Path, name: str) -> np.ndarray:
    if not zipfile.is_zipfile(path):
        raise UserError(f"{path} is not an .npz. Write it with numpy.savez(path, ids=..., features=...).")
    try:
        with np.load(path) as file:
            if name not in file:
                raise UserError(f"{path} has no array '{name}', only {some(file.files)}. Rename it.")
            return file[name]
    except (ValueError, zipfile.BadZipFile) as error:
        raise UserError(f"{path}: cannot read '{name}' ({error}). Save it as a plain array.") from None
