"""Karpathy and Fei-Fei's JSON files."""

import json
import zipfile
from pathlib import Path

import pytest
from corpora import load, picture

from phonvis import UserError


def records():
    """As in dataset_coco.json. Some copies number every sentence 0."""
    return [
        {
            "filepath": "train2014" if split == "train" else "val2014",
            "filename": f"{split}.jpg",
            "imgid": number,
            "split": split,
            "sentences": [{"raw": raw, "tokens": ["x"], "sentid": 0} for raw in ("A  dog.\n", "Cafe\u0301")],
        }
        for number, split in enumerate(["test", "restval", "train", "val"])
    ]


def write(images, name="download/dataset_coco.json"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(json.dumps({"images": images, "dataset": "coco"}))
    return Path(name).absolute()


def splits(**settings):
    utterances = load("karpathy", language="letters", **settings).corpus.utterances
    return {u.source.image: u.split for u in utterances}


def test_the_file_its_folder_and_its_zip_give_the_same_rows():
    file = write(records())
    with zipfile.ZipFile("captions.zip", "w") as archive:
        archive.write(file, file.name)
    for path in (file, file.parent, Path("captions.zip").absolute()):
        utterances = load("karpathy", path=path, language="letters").corpus.utterances
        assert [(u.id, u.split, u.source.text) for u in utterances[:4]] == [
            ("test.jpg#0", "test", "A dog."),
            ("test.jpg#1", "test", "Café"),
            ("restval.jpg#0", "train", "A dog."),
            ("restval.jpg#1", "train", "Café"),
        ]
        assert len(utterances) == 8


def test_restval_can_be_left_out():
    found = splits(path=write(records()), restval=False)
    assert found == {"test.jpg": "test", "train.jpg": "train", "val.jpg": "val"}


@pytest.mark.parametrize("apart", [False, True])
def test_images_are_found_in_their_filepath(apart):
    root = Path("elsewhere" if apart else "download/images").absolute()
    files = {r["filename"]: picture(root / r["filepath"] / r["filename"]) for r in records()}
    data = load("karpathy", path=write(records()), language="letters", images=root if apart else None)
    assert data.image_files(list(files)) == files


def test_a_download_with_several_files_needs_a_choice():
    write(records())
    flickr = [{key: value for key, value in record.items() if key != "filepath"} for record in records()[2:]]
    folder = write(flickr, "download/dataset_flickr8k.json").parent
    with pytest.raises(UserError, match=r"dataset_coco.json, dataset_flickr8k.json.*data.dataset="):
        splits(path=folder)
    assert splits(path=folder, dataset="flickr8k") == {"train.jpg": "train", "val.jpg": "val"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"filename": "test.jpg"}, r"images\[2\]: test.jpg is also images\[0\]"),
        ({"filename": 7}, r"images\[2\].filename: .*string"),
        ({"split": "dev"}, r"images\[2\].split: .*'restval'"),
        ({"sentences": [{"raw": None}]}, r"images\[2\].sentences\[0\].raw: .*string"),
        ({"sentences": "A dog."}, r"images\[2\].sentences: .*array"),
    ],
)
def test_a_bad_record_is_named(change, message):
    images = records()
    images[2] |= change
    with pytest.raises(UserError, match=f"dataset_coco.json, {message}"):
        splits(path=write(images))


def test_a_file_cut_short_is_refused_with_its_line():
    file = write(records())
    file.write_text(file.read_text()[:90])
    with pytest.raises(UserError, match=r"Invalid JSON.*line 1"):
        splits(path=file)
