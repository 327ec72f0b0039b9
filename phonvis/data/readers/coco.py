"""MS COCO (Lin et al. 2014), in its 2014 or 2017 layout."""

import json
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from phonvis.data.corpus import Corpus
from phonvis.data.delimited import read_text
from phonvis.data.readers.download import Download
from phonvis.data.readers.spoken_captions import add_recordings
from phonvis.data.splits import hold_out, shuffled_groups
from phonvis.data.utterance import Source, Utterance
from phonvis.errors import UserError

HELD_OUT = 5000
# Outlines make up most of an instances file, so each record is cut down to these as it is parsed.
KEPT = {"images", "annotations", "categories", "id", "file_name", "image_id", "category_id", "name"}


def read(*, path: Path, year: Literal[2014, 2017] | None, audio: Path | None = None) -> Corpus:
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
    if audio:
        add_recordings(corpus, audio)

    def add_concepts() -> None:
        first, second = (_read_concepts(download.require(f"instances_{part}.json")) for part in parts)
        concepts = first | second
        for utterance in corpus.utterances:
            utterance.source.concepts = tuple(concepts[utterance.group])

    corpus.add_concepts = add_concepts
    return corpus


def _read_captions(path: Path) -> list[Utterance]:
    content = _load(path)
    images = _names(path, content, "images", "file_name")
    utterances: dict[str, Utterance] = {}
    for number, record in enumerate(_records(path, content, "annotations"), 1):
        key = _id(record.get("id"))
        if key is None:
            raise UserError(f"{path}: annotation {number} has {_shown(record, 'id')}. Give it a number.")
        origin, caption = f"{path}, caption {key}", record.get("caption")
        if not isinstance(caption, str):
            raise UserError(f"{origin} has {_shown(record, 'caption')}. Give it text, or remove it.")
        if key in utterances:
            raise UserError(f"{origin}: two captions have this id. Give each its own.")
        image = _named(images, record, "image_id", origin)
        utterances[key] = Utterance(key, Source(origin, text=" ".join(caption.split()), image=image))
    return list(utterances.values())


def _read_concepts(path: Path) -> defaultdict[str, set[str]]:
    content = _load(path, lambda record: {key: record[key] for key in record.keys() & KEPT})
    images = _names(path, content, "images", "file_name")
    categories = _names(path, content, "categories", "name")
    labels = {key: "_".join(name.split()) for key, name in categories.items()}
    concepts, origin = defaultdict(set), f"{path}, instance "
    for record in _records(path, content, "annotations"):
        instance = f"{origin}{record.get('id')}"
        image = _named(images, record, "image_id", instance)
        concepts[image].add(_named(labels, record, "category_id", instance))
    return concepts


def _records(path: Path, content: Any, section: str) -> list[dict[str, Any]]:
    records = content.get(section) if isinstance(content, dict) else None
    if not isinstance(records, list):
        raise UserError(f"{path} is not a COCO file: it lacks a list of '{section}'.")
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise UserError(f"{path}: item {number} of '{section}' is not a record. Remove it.")
    return records


def _names(path: Path, content: Any, section: str, field: str) -> dict[str, str]:
    """The `field` of each of a section's records, by its id."""
    names: dict[str, str] = {}
    for number, record in enumerate(_records(path, content, section), 1):
        key, name = _id(record.get("id")), record.get(field)
        if key is None:
            raise UserError(f"{path}: item {number} of '{section}' has {_shown(record, 'id')}. Give it one.")
        if not isinstance(name, str) or not name.strip():
            raise UserError(f"{path}: id {key} of '{section}' has {_shown(record, field)}. Give it text.")
        if names.setdefault(key, name) != name:
            raise UserError(
                f"{path}: the {section} {names[key]} and {name} both have the id {key}. Give each its own."
            )
    return names


def _named(names: dict[str, str], record: dict[str, Any], field: str, origin: str) -> str:
    """The name of what a record refers to."""
    key = _id(record.get(field))
    if key is None or key not in names:
        raise UserError(f"{origin} has {_shown(record, field)}, which the file does not list. Correct it.")
    return names[key]


def _id(value: Any) -> str | None:
    """One spelling for 7, 7.0 and "7", which other programs write for each other. None if it is no id."""
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    return value.strip() or None if isinstance(value, str) else None


def _shown(record: dict[str, Any], field: str) -> str:
    return f"the {field} {json.dumps(record[field]):.40}" if field in record else f"no {field}"


def _load(path: Path, cut_down: Callable[[dict], dict] | None = None) -> Any:
    try:
        return json.loads(read_text(path), object_hook=cut_down)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{path}, line {error.lineno}: broken JSON ({error.msg}). Download it again."
        ) from None
