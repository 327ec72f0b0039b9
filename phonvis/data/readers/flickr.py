"""What the Flickr corpora share: their caption files and their lists of splits."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from phonvis.data.corpus import Corpus
from phonvis.data.delimited import Layout, read_rows
from phonvis.data.readers.download import Download
from phonvis.data.splits import hold_out
from phonvis.data.utterance import Source, Utterance
from phonvis.errors import UserError, some

CAPTIONS = Layout(
    names={"image": ["image_name", "filename"], "caption": ["comment"], "number": ["comment_number"]},
    required=[["image"], ["caption"]],
    bare={"image": r"[^\s,;|]+\.(?i:jpe?g|png)[^\s,;|]*", "caption": ".+"},
)
NAMES = Layout({"image": ["filename", "id"]}, [["image"]], bare={"image": r"[^\s,;|]+\.(?i:jpe?g|png)|\d+"})
FLICKR8K_LISTS = {
    "train": "Flickr_8k.trainImages.txt",
    "val": "Flickr_8k.devImages.txt",
    "test": "Flickr_8k.testImages.txt",
}
FLICKR8K_IMAGES = ("Flicker8k_Dataset", "Flickr8k_Dataset", "Images")
FLICKR30K_IMAGES = ("flickr30k-images", "flickr30k_images", "Images")
FLICKR30K_LISTS = {"train": "train.txt", "val": "val.txt", "test": "test.txt"}


def read_captions(path: Path, own_numbers: bool = False) -> list[Utterance]:
    """Either `image#0 <tab> caption` with no header, or one of Kaggle's tables.

    An id counts the image's captions in the file's order or, with `own_numbers`, as the file numbers them.
    """
    seen: Counter[str] = Counter()
    numbered: dict[tuple[str, str], str] = {}
    utterances = []
    for origin, cells in read_rows(path, CAPTIONS):
        image, _, number = cells["image"].partition("#")
        number = number or cells.get("number", "")
        if number and (first := numbered.get((image, number))):
            raise UserError(f"{origin}: {image}#{number} is also at {first}. Remove one of them.")
        numbered[image, number] = origin
        # One row of Kaggle's results.csv lacks the separator between the number and the caption.
        text = cells["caption"] or re.sub(r"^\d+\s*", "", cells.get("number", ""))
        place = number if own_numbers and number.isdigit() else seen[image]
        utterances.append(Utterance(f"{image}#{place}", Source(origin, text=text, image=image)))
        seen[image] += 1
    return utterances


def read_lists(download: Download, lists: Mapping[str, str]) -> dict[str, str]:
    """The split of each listed image file. It is empty where the download has none of the lists."""
    if not download.file(*lists.values()):
        return {}
    splits: dict[str, str] = {}
    for split, name in lists.items():
        for origin, cells in read_rows(download.require(name), NAMES):
            image = cells["image"] + ".jpg" * cells["image"].isdigit()
            if splits.setdefault(image, split) != split:
                raise UserError(f"{origin}: {image} is also listed for {splits[image]}. Keep it in one list.")
    return splits


def apply_lists(corpus: Corpus, splits: Mapping[str, str]) -> None:
    """Keep the listed images, each in its split. With no lists, draw the splits."""
    if not splits:
        hold_out(corpus, ["val", "test"])
        corpus.notes.append("No split lists were found, so figures do not compare with published ones.")
        return
    images = dict.fromkeys(u.source.image or "" for u in corpus.utterances)
    if unlisted := [image for image in images if image not in splits]:
        corpus.notes.append(f"{len(unlisted):,} images are in no split list: {some(unlisted, 2)}.")
    if unseen := [image for image in splits if image not in images]:
        corpus.notes.append(f"{len(unseen):,} listed images have no captions: {some(unseen)}.")
    corpus.utterances = [u for u in corpus.utterances if u.source.image in splits]
    for utterance in corpus.utterances:
        utterance.split = splits[utterance.source.image or ""]
