"""Image files as people have them: grey, CMYK, transparent, turned by EXIF, or misnamed."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from phonvis.errors import UserError, some

UNREADABLE = (OSError, SyntaxError, ValueError)
TIFF_SAMPLE_FORMAT = 339  # The tag's number.
TIFF_UNSIGNED = (1,)


def check_sizes(paths: Iterable[Path]) -> None:
    """Refuse, from their headers alone, the files that are past Pillow's limit on pixels."""
    huge = []
    with warnings.catch_warnings(action="ignore"):
        for path in paths:
            try:
                Image.open(path).close()
            except Image.DecompressionBombError:
                huge.append(str(path))
            except UNREADABLE:
                pass  # It is named with the others of its kind, once all have been read.
    if huge:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6
        raise UserError(f"These images have over {limit} million pixels: {some(huge, 20)}. Scale them down.")


def has_wide_greys(path: Path) -> bool:
    """Whether Pillow holds its greys in 32 bits, as it does a 16-bit PGM's. Only the header is read."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as file:
            return file.mode in ("I", "F")
    except (*UNREADABLE, Image.DecompressionBombError):
        return False


def read_picture(path: Path) -> Image.Image | None:
    """Upright RGB on white, or None for a file that is no image or is past Pillow's limit on pixels."""
    try:
        with Image.open(path) as file:
            image = ImageOps.exif_transpose(file)
            if image.mode.startswith(("I", "F")):  # `convert` would clip these greys, not scale them.
                image = Image.fromarray(_eight_bits(np.asarray(image), file))
            if image.has_transparency_data:
                image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
            return image.convert("RGB")
    except (*UNREADABLE, Image.DecompressionBombError):
        return None


def _eight_bits(greys: np.ndarray, file: Image.Image) -> np.ndarray:
    """From greys of 16 or 32 bits, whole or floating."""
    if greys.itemsize == 2 or (greys.dtype.kind == "i" and file.format == "PPM"):  # White is 65,535.
        return (greys >> 8).astype(np.uint8)
    whites = [255, 2**16 - 1]  # A wider type does not say what white is, and often holds narrower values.
    if greys.dtype.kind == "f":
        whites.insert(0, 1)
    elif getattr(file, "tag_v2", {}).get(TIFF_SAMPLE_FORMAT, TIFF_UNSIGNED) == TIFF_UNSIGNED:
        greys = greys.view(np.uint32)  # Pillow reads them as signed.
    finite = greys[np.isfinite(greys)]
    black, brightest = float(finite.min(initial=0)), float(finite.max(initial=0))
    # Filters leave floats a little over white, which must not be taken for a dark picture of the next range.
    white = next((white for white in whites if brightest <= 2 * white), brightest)
    white = max(white, brightest)
    shares = (np.nan_to_num(greys.astype(np.float64), nan=black).clip(black, white) - black) / (white - black)
    return (255 * shares).round().astype(np.uint8)
