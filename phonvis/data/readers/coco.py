"""MS COCO (Lin et al. 2014), in its 2014 or 2017 layout."""

import json
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from phonvis.data.corpus import Corpus
from phonvis.data.delimited import read_text
from phonvis.data.readers.download import Download
from phonvis.data.splits import hold_out, shuffled_groups
from phonvis.data.utterance import Source, Utterance
from phonvis.errors import UserError

HELD_OUT = 5000
# Outlines make up most of an instances file, so each record is cut down to these as it is parsed.
KEPT = {"images", "annotations", "categories", "id", "file_name", "image_id", "category_id", "name"}


def read(*, path: Path, year: Literal[2014, 2017] | None) -> Corpus:
    """With both years at hand and no `year`, it is 2014, which Gelderloos and Chrupała used."""
    download = Download(path)
    if year is None:
        download.require("captions_train2014.json", "captions_train2017.json")
        year = 2014 if download.file("captions_train2014.json") else 2017
    parts = (f"train{year}", f"val{year}")
    train, val = (_read_captions(download.require(f"captions_{part}.json")) for part in parts)
    corpus = Corpus(train, download.folders(*parts) or [download.root / part for part in parts])
    images = shuffled_groups(val)
    if year == 2014:
        size = min(HELD_OUT, len(images) // 2)
        splits = dict.fromkeys(images[:size], "val") | dict.fromkeys(images[size : 2 * size], "test")
        corpus.notes = [f"COCO 2014: val and test are two fixed samples of {size:,} val2014 images."]
    else:
        hold_out(corpus, ["val"], HELD_OUT)
        splits = dict.fromkeys(images, "test")
        corpus.notes.insert(0, "COCO 2017: test is val2017, and validation uses held-out training images.")
    for utterance in val:
        if utterance.group in splits:
            utterance.split = splits[utterance.group]
            corpus.utterances.append(utterance)

    def add_concepts() -> None:
        first, second = (_read_concepts(download.require(f"instances_{part}.json")) for part in parts)
        concepts = first | second
        for utterance in corpus.utterances:
            utterance.source.concepts = tuple(concepts[utterance.group])

    corpus.add_concepts = add_concepts
    return corpus


def _read_captions(path: Path) -> list[Utterance]:
    content, origin = _load(path), f"{path}, caption "
    try:
        images = {image["id"]: image["file_name"] for image in content["images"]}
        return [
            Utterance(
                str(record["id"]),
                Source(
                    f"{origin}{record['id']}",
                    text=" ".join(record["caption"].split()),
                    image=images[record["image_id"]],
                ),
            )
            for record in content["annotations"]
        ]
    except (KeyError, TypeError) as error:
        raise UserError(f"{path} is not a COCO captions file: it lacks {error}.") from None


def _read_concepts(path: Path) -> defaultdict[str, set[str]]:
    content = _load(path, lambda record: {key: record[key] for key in record.keys() & KEPT})
    concepts = defaultdict(set)
    try:
        names = {category["id"]: category["name"].replace(" ", "_") for category in content["categories"]}
        images = {image["id"]: image["file_name"] for image in content["images"]}
        for record in content["annotations"]:
            concepts[images[record["image_id"]]].add(names[record["category_id"]])
    except (KeyError, TypeError) as error:
        raise UserError(f"{path} is not a COCO instances file: it lacks {error}.") from None
    return concepts


def _load(path: Path, cut_down: Callable[[dict], dict] | None = None) -> Any:
    try:
        return json.loads(read_text(path), object_hook=cut_down)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{path}, line {error.lineno}: broken JSON ({error.msg}). Download it again."
        ) from None
