"""Each corpus's layouts, written small."""

import json
import re
import shutil
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from corpora import compose, load, picture, toy_rows, write_features, write_table

from phonvis import UserError
from phonvis.data.dataset import Dataset
from phonvis.data.readers import coco
from phonvis.data.schema import Needs
from phonvis.runs.checkpoint import row_keys
from phonvis.runs.migrations import FORMAT_1_DATA

IMAGES = [f"{number}_ab.jpg" for number in range(10, 26)]
CAPTIONS = [(image, number, f'A "dog" , number {number} .') for image in IMAGES for number in range(2)]


def write(path, lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(f"{line}\n" for line in lines))


def write_lists(folder):
    for name, images in {"train": IMAGES[:10], "dev": IMAGES[10:12], "test": IMAGES[12:15]}.items():
        write(f"{folder}/Flickr_8k.{name}Images.txt", images)


def sizes(data):
    return Counter(u.split for u in data.corpus.utterances)


@pytest.mark.parametrize("zipped", [False, True])
def test_flickr8k_as_its_authors_give_it(zipped):
    rows = [*CAPTIONS, ("99_ab.jpg.1", 0, "No such image .")]
    write("f/Flickr8k_text/Flickr8k.token.txt", [f"{image}#{number}\t{text}" for image, number, text in rows])
    write_lists("f/Flickr8k_text")
    picture(f"f/Flicker8k_Dataset/{IMAGES[0]}")
    data = load("flickr8k", path=shutil.make_archive("f", "zip", "f") if zipped else "f")
    assert sizes(data) == {"train": 20, "val": 4, "test": 6}
    assert data.corpus.utterances[1].source.text == 'A "dog" , number 1 .'
    assert list(data.image_files(IMAGES)) == IMAGES[:1]
    assert data.corpus.notes[0].startswith("2 images are in no split list")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\t", ";"),
        lambda text: "Exported in May\n\n" + text.replace("\n", "\n\t\n\n"),
        lambda text: "Notes\tImage\tCAPTION\n" + re.sub("(?m)^(?=.)", "x\t", text),
        lambda text: unicodedata.normalize("NFD", text),
    ],
    ids=["bom and crlf", "semicolons", "title and blank rows", "header and extra column", "decomposed"],
)
def test_captions_and_lists_read_the_same_however_they_were_saved(save):
    write("f/Flickr8k.token.txt", [f"{image}#{number}\t{text} café" for image, number, text in CAPTIONS])
    write_lists("f")
    clean = load("flickr8k", path="f").fingerprint()
    for path in Path("f").iterdir():
        path.write_bytes(save(path.read_text()).encode())
    assert load("flickr8k", path="f").fingerprint() == clean


def test_flickr8k_from_kaggle_draws_splits_and_says_so():
    write("f/captions.txt", ["image,caption", *(f'{image},"A dog , a cat"' for image, _, _ in CAPTIONS)])
    picture(f"f/Images/{IMAGES[0]}")
    data = load("flickr8k", path="f")
    assert sizes(data) == {"train": 24, "val": 4, "test": 4} and list(data.image_files(IMAGES)) == IMAGES[:1]
    assert "do not compare with published" in data.corpus.notes[-1]


def test_a_repeated_caption_id_and_an_image_in_two_lists_are_refused():
    lines = [f"{image}#{number}\t{text}" for image, number, text in CAPTIONS]
    write("f/Flickr8k.token.txt", lines * 2)
    with pytest.raises(UserError, match=r"line 33: 10_ab\.jpg#0 is also at .*line 1\."):
        load("flickr8k", path="f")
    write("f/Flickr8k.token.txt", lines)
    write_lists("f")
    write("f/Flickr_8k.testImages.txt", IMAGES[:1])
    with pytest.raises(UserError, match=r"line 1: 10_ab\.jpg is also listed for train"):
        load("flickr8k", path="f")


def test_image_names_match_with_either_kind_of_accent():
    rows = [toy_rows(1)[0] | {"image": unicodedata.normalize("NFD", "café.png")}]
    file = picture(rows[0]["image"])
    data = load(needs=Needs(features=True), path=write_table(rows), features=write_features(rows))
    assert data.features.rows == {"café.png": 0} and data.image_files(["café.png"])["café.png"].samefile(file)


def test_flickr30k_reads_alike_in_both_layouts():
    write("a/results_20130124.token", [f"{image}#{number}\t{text}" for image, number, text in CAPTIONS])
    lines = [f"{image}| {number}| {text}" for image, number, text in CAPTIONS]
    lines[3] = lines[3].replace("1| A", "1   A")  # As one row of Kaggle's file is.
    write("b/flickr30k_images/results.csv", ["image_name| comment_number| comment", *lines])
    first, second = (
        [(u.id, u.source.text, u.split) for u in load("flickr30k", path=p).corpus.utterances] for p in "ab"
    )
    assert first == second and len(first) == len(CAPTIONS)


def write_coco(year):
    for part, ids in (("train", range(16)), ("val", range(100, 110))):
        images = [{"id": i, "file_name": f"{i}.jpg"} for i in ids]
        captions = [
            {"id": 10 * i + n, "image_id": i, "caption": f"dog\n{i}"} for n in range(6) for i in reversed(ids)
        ]
        instances = [{"image_id": i, "category_id": 7, "segmentation": [[0]]} for i in ids if i % 2]
        categories = [{"id": 7, "name": "hot dog"}]
        for name, records in (("captions", captions), ("instances", instances)):
            content = {"images": images, "annotations": records, "categories": categories}
            write(f"coco/annotations/{name}_{part}{year}.json", [json.dumps(content)])


def test_coco_2014_takes_two_samples_of_val2014(monkeypatch):
    monkeypatch.setattr(coco, "HELD_OUT", 3)
    write_coco(2014)
    data = load("coco", Needs(concepts=True), path="coco")
    assert sizes(data) == {"train": 96, "val": 18, "test": 18}
    for u in data.corpus.utterances:
        number = int(u.source.image.removesuffix(".jpg"))
        assert (u.source.text, u.input.concepts) == (f"dog {number}", ("hot_dog",) * (number % 2))
        assert (u.split == "train") == (number < 100)


def test_coco_2017_tests_on_val2017_and_says_so():
    write_coco(2017)
    data = load("coco", path="coco")
    assert sizes(data) == {"train": 84, "val": 12, "test": 60}
    assert "test is val2017" in data.corpus.notes[0]


def test_drawn_splits_keep_images_whole_and_ignore_the_order_of_rows():
    rows = [{"id": str(n), "image": f"{n // 3}.png", "phones": "a b"} for n in range(96)]
    drawn = [
        {
            (u.source.image, u.split)
            for u in load(needs=Needs(splits=("val", "test")), path=write_table(order)).corpus.utterances
        }
        for order in (rows, rows[::-1])
    ]
    assert drawn[0] == drawn[1]
    assert Counter(split for _, split in drawn[0]) == {"train": 24, "val": 4, "test": 4}


def test_missing_images_are_named_and_too_many_are_refused(caplog):
    rows = toy_rows()
    data = load(needs=Needs(features=True), path=write_table(rows), features=write_features(rows[1:]))
    assert sizes(data)["train"] == 159
    assert "1 of 160 train captions have no image" in caplog.text and "0.png" in caplog.text
    with pytest.raises(UserError, match=r"2 of 160 train .* over 1%"):
        load(needs=Needs(features=True), path="corpus.tsv", features=write_features(rows[2:]))


def test_features_that_are_not_finite_are_named():
    np.savez("f.npz", ids=["0.png", "1.png"], features=[[1.0], [np.nan]])
    with pytest.raises(UserError, match=r"1\.png are not finite"):
        load(path=write_table(toy_rows(2)), features="f.npz")


@pytest.mark.parametrize(
    ("needs", "message"),
    [
        (Needs(features=True), "learns from images"),
        (Needs(concepts=True), "has none"),
        (Needs("words"), "reads words"),
    ],
)
def test_a_corpus_that_lacks_what_the_model_needs_is_refused(needs, message):
    with pytest.raises(UserError, match=message):
        load(needs=needs, path=write_table([{"phones": "a b"}]))


@pytest.fixture
def entities():
    write(
        "wn/index.noun",
        ["  1 A licence line", "boy n 2 1 @ 2 0 001 002", "dog n 1 0 1 0 003", "foot n 1 0 1 0 004"],
    )
    write(
        "wn/data.noun",
        [f"00{i} 18 n 01 {name} 0" for i, name in enumerate(["Male_child", "son", "dog", "foot"], 1)],
    )
    write("wn/noun.exc", ["feet foot"])
    for image in IMAGES:
        first = "[/EN#1/people/other Two boys playing] see [/EN#0/notvisual a dog] , "
        first += "[/EN#2/animals dogs] and [/EN#3/x feet] ."
        write(f"e/Sentences/{image[:2]}.txt", [first, "[/EN#1/people A boy] runs ."])
        boxed = "".join(f"<name>{name}</name>" for name in ("013" if image == IMAGES[0] else "01"))
        objects = f"<object>{boxed}<bndbox/></object><object><name>2</name><nobndbox>1</nobndbox></object>"
        write(f"e/Annotations/{image[:2]}.xml", [f"<annotation>{objects}</annotation>"])
    write_lists("lists")
    return lambda **more: load(
        "flickr30k_entities", Needs(concepts=True), **{"path": "e", "wordnet": "wn", **more}
    )


def test_entities_give_whole_boxed_phrases_to_their_concepts(entities):
    data = entities(lists="lists")
    first = data.corpus.utterances[0]
    assert sizes(data) == {"train": 10, "val": 2, "test": 3}
    assert (first.source.image, first.input.concepts) == (IMAGES[0], ("foot", "male_child"))
    assert first.phones[:5] == ("T", "UW1", "B", "OY1", "Z")
    assert first.reference.gold == ("male_child",) * 10 + ("NULL",) * 13 + ("foot",) * 3


def test_entities_without_lists_from_a_zip_with_a_least_count(entities):
    data = entities(path=shutil.make_archive("annotations", "zip", "e"), min_count=2, language="en-gb")
    assert len(data.corpus.utterances) == 32
    assert {u.input.concepts for u in data.corpus.utterances} == {("male_child",)}


def test_entities_say_how_to_get_wordnet(entities):
    with pytest.raises(UserError, match="apt install wordnet-base"):
        entities(wordnet="nowhere")


def test_a_file_given_as_the_path_is_the_one_that_is_read():
    write("f/Flickr8k.token.txt", [f"{image}#0\tno" for image in IMAGES])
    write("f/mine.txt", [f"{image}#0\tyes" for image in IMAGES])
    assert {u.source.text for u in load("flickr8k", path="f/mine.txt").corpus.utterances} == {"yes"}
    with pytest.raises(UserError, match="is a file"):
        load("coco", path="f/mine.txt")


def test_what_runs_of_format_1_know_their_data_by_stays_as_it_is():
    """A change here would make them refuse their own corpus."""
    path = write_table([{"phones": "a b | é", "concepts": "x", "gold": "x x NULL"}])
    data = Dataset(**compose("smt", "table", {"data.path": path})["data"] | FORMAT_1_DATA)
    data.load(Needs())
    assert data.fingerprint() == "af3934ebe0ebf6f8e20f25893ca665f2"
    assert row_keys(data.corpus.utterances).item() == 1132818195490163156
