"""Image files as people have them: grey, CMYK, transparent, turned by EXIF, or misnamed."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps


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
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return None
