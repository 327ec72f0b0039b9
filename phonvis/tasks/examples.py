"""A bounded sample of captions beside the images that a grounding model ranks first, for reports."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np

from phonvis.data.dataset import Dataset
from phonvis.data.images.pictures import read_picture
from phonvis.data.subset import Subset
from phonvis.models.grounding import Grounding, nearest_images

EACH = 8
TOP = 5
SIDE = 112


def retrieval_examples(model: Grounding, data: Dataset, subset: Subset, ranks: list[float]) -> dict[str, Any]:
    """Evenly spaced hits and misses, so that none is chosen for looking good. Thumbnails need the files."""
    rows, hits = subset.rows, np.array(ranks) <= TOP
    chosen = [i for kind in (hits, ~hits) for i in np.flatnonzero(kind)[:: -(-kind.sum() // EACH) or 1]]
    images = model.embed_images(rows.image_features(rows.groups))
    places = nearest_images(model.embed_captions(rows.select(chosen)), images, TOP)[1].tolist()
    captions = [
        {
            "caption": u.caption,
            "image": u.group,
            "rank": ranks[i],
            "top": [rows.groups[p] for p in top],
        }
        for i, u, top in zip(chosen, subset.select(chosen).utterances, places, strict=True)
    ]
    shown = {rows.groups[p] for top in places for p in top} | {subset.utterances[i].group for i in chosen}
    files = data.image_files(sorted(shown))
    return {"captions": captions, "thumbnails": {name: _thumbnail(path) for name, path in files.items()}}


def _thumbnail(path: Path) -> str | None:
    """A JPEG in base 64."""
    if (picture := read_picture(path)) is None:
        return None
    picture.thumbnail((SIDE, SIDE))
    picture.save(buffer := io.BytesIO(), "JPEG", quality=80)
    return base64.b64encode(buffer.getvalue()).decode()
