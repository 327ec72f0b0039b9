"""Image files as people have them: grey, CMYK, transparent, turned by EXIF, or misnamed."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from phonvis.errors import UserError, some

UNREADABLE = (OSError, SyntaxError, ValueError)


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


def read_picture(path: Path) -> Image.Image | None:
    """Upright RGB on white, or None for a file that is no image or is past Pillow's limit on pixels."""
    try:
        with Image.open(path) as file:
            image = ImageOps.exif_transpose(file)
            if image.mode.startswith("I;16"):  # `convert` would clip 16-bit greys, not scale them.
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            if image.has_transparency_data:
                image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
            return image.convert("RGB")
    except (*UNREADABLE, Image.DecompressionBombError):
        return None
