"""No row is lost or invented, and a file that is not read is called what it is."""

import csv
import gzip
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from corpora import load
from PIL import Image

from phonvis import UserError
from phonvis.data.delimited import read_rows, write_rows
from phonvis.data.images.pictures import read_picture
from phonvis.data.readers import coco, table


def texts(name):
    return [u.source.text for u in table.read(path=Path(name)).utterances]


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


@pytest.mark.parametrize("size", ["A1:B3", "A1", "B2:B4"])
def test_a_sheet_that_states_a_wrong_size_loses_no_row(size):
    workbook(["id", "text"], *([n, f"row_x000D_\n{n}"] for n in range(30)))
    with zipfile.ZipFile("t.xlsx") as old, zipfile.ZipFile("stale.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb'(?<=dimension ref=")[^"]+', size.encode(), old.read(name)))
    assert texts("stale.xlsx") == [f"row {n}" for n in range(30)]


@pytest.mark.parametrize(
    ("cell", "message"), [("=ku ona", "cell A3: .* formula"), ("#NAME?", "line 3: text")]
)
def test_a_cell_that_a_spreadsheet_took_for_a_formula_is_refused(cell, message):
    with pytest.raises(UserError, match=message):
        texts(workbook(["text"], ["mbwa"], [cell]))


def test_a_long_quoted_cell_is_one_cell():
    limit = csv.field_size_limit()
    Path("t.tsv").write_text(f'text\tnote\nmbwa\t"{"la " * limit}\nthe end"\npaka\tx\n')
    assert texts("t.tsv") == ["mbwa", "paka"] and csv.field_size_limit() == limit


def test_a_badly_quoted_cell_invents_no_row():
    Path("t.tsv").write_text('text\tnote\nmbwa\t"she said "no"\nand left"\npaka\tx\n')
    with pytest.raises(UserError, match="line 2: a quote opens"):
        texts("t.tsv")


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("t.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", "old Excel workbook"),
        ("t.ods", b"PK\x03\x04\xff", "OpenDocument"),
        ("t.docx", b"PK\x03\x04docProps/\xff", "Word document"),
        ("t.numbers", b"PK\x03\x04\xff", "Numbers"),
        ("t.csv", b"PK\x03\x04\xff xl/workbook.xml", "Excel workbook"),
        ("t.tsv", b"%PDF-1.4\n", "PDF"),
        ("t.tsv.gz", gzip.compress(b"text\na\n"), "gzip"),
        ("t.wav", b"RIFF\0\0\0\0WAVE", "audio"),
        ("t.m4a", b"\0\0\0 ftyp", "audio"),
        ("t.json", b'[\n {\n  "text": "",\n  "id": 1\n }\n]', "JSON"),
        ("t.eaf", b'<?xml version="1.0"?>\n<ANNOTATION_DOCUMENT>', "ELAN"),
        ("t.TextGrid", 'File type = "ooTextFile"\n'.encode("utf-16"), "TextGrid"),
        ("t.txt", b"\\_sh v3.0\n\\t mbwa\n", "Toolbox"),
        ("t.txt", b"mbwa ||| dog\npaka ||| cat\n", "fast_align"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_called_that(name, content, kind):
    Path(name).write_bytes(content)
    with pytest.raises(UserError, match=f"{name} is .*{kind}"):
        texts(name)


def test_a_folder_is_called_that_and_a_misnamed_table_is_read():
    with pytest.raises(UserError, match="is a folder"):
        texts(".")
    Path("t.xls").write_text("text\nmbwa\n")
    assert texts("t.xls") == ["mbwa"]


def test_a_workbook_is_written_in_which_text_stays_text():
    cells = ["=1+1", "007", "#N/A", "-ni", "a\x07b", "_x000D_"]
    write_rows(Path("out.XLSX"), [{"text": text, "score": np.float32(0.5)} for text in cells])
    sheet = openpyxl.load_workbook("out.XLSX").active
    assert [(text.data_type, score.value) for text, score in sheet.iter_rows(min_row=2)] == [("s", 0.5)] * 6
    assert [row.cells["text"] for row in read_rows(Path("out.XLSX"), table.LAYOUT)] == cells


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [("out.json", "a", r"not written as \.json"), ("out.xlsx", "a" * 40_000, "row 2: a cell is too long")],
    ids=["suffix", "cell"],
)
def test_what_cannot_be_written_is_refused(name, text, message):
    with pytest.raises(UserError, match=message):
        write_rows(Path(name), [{"text": text}])
    assert not Path(name).exists()


def read_coco(kind="captions", section="annotations", **changes):
    """Four images in each part. The `changes` are to one record of one file."""
    for part, first in (("train2017", 0), ("val2017", 4)):
        ids = range(first, first + 4)
        for name, fields in (("captions", {"caption": "a dog"}), ("instances", {"category_id": 1})):
            content = {
                "images": [{"id": n, "file_name": f"{n}.jpg"} for n in ids],
                "annotations": [{"id": n, "image_id": n, **fields} for n in ids],
                "categories": [{"id": 1, "name": "hot dog"}, {"id": 2, "name": "cat"}],
            }
            if (name, part) == (kind, "train2017"):
                content[section][1] |= changes
            Path(f"{name}_{part}.json").write_text(json.dumps(content))
    corpus = coco.read(path=Path.cwd(), year=None)
    corpus.add_concepts()
    return [(u.id, u.source.image, u.source.concepts) for u in corpus.utterances]


@pytest.mark.parametrize("kind", ["captions", "instances"])
@pytest.mark.parametrize("one", ["1", 1.0])
def test_an_id_joins_whatever_its_type(kind, one):
    assert read_coco(kind, image_id=one, id=one) == [(str(n), f"{n}.jpg", ("hot_dog",)) for n in range(8)]


@pytest.mark.parametrize(
    ("where", "changes", "message"),
    [
        (("captions",), {"caption": None}, "caption 1 has the caption null"),
        (("captions",), {"caption": ["a", "dog"]}, "caption 1 has the caption"),
        (("captions",), {"id": "0"}, "caption 0: two captions"),
        (("captions",), {"id": None}, "annotation 2 has the id null"),
        (("captions",), {"image_id": 99}, "caption 1 has the image_id 99"),
        (("captions",), {"image_id": True}, "caption 1 has the image_id true"),
        (("captions", "images"), {"id": 0}, "0.jpg and 1.jpg both have the id 0"),
        (("captions", "images"), {"file_name": 7}, "id 1 of 'images' has the file_name 7"),
        (("instances",), {"category_id": [1]}, "instance 1 has the category_id"),
        (("instances", "categories"), {"id": 1}, "hot dog and cat both have the id 1"),
        (("instances", "categories"), {"name": None}, "id 2 of 'categories' has the name null"),
    ],
)
def test_a_bad_record_is_named(where, changes, message):
    with pytest.raises(UserError, match=message):
        read_coco(*where, **changes)


@pytest.mark.parametrize(
    ("name", "kind", "white"),
    [
        ("g.pgm", np.uint16, 65535),
        ("g.png", np.uint16, 65535),
        ("g.tif", np.int32, 255),
        ("g.tif", np.int32, 65535),
        ("g.tif", np.int32, 2**31 - 1),
        ("g.tif", np.float32, 1),
        ("g.tif", np.float32, 255),
    ],
)
def test_deep_greys_keep_their_levels(name, kind, white):
    ramp = np.linspace(0, 1, 64)
    Image.fromarray(np.tile(ramp * white, (4, 1)).astype(kind)).save(name)
    np.testing.assert_allclose(np.asarray(read_picture(Path(name)))[0, :, 0], 255 * ramp, atol=1)


def test_features_are_saved_only_under_a_name_that_says_what_they_are(cli):
    assert "saved as an .npz" in cli("prepare", "output=features.xlsx", status=1).err


def test_captions_of_two_files_that_share_an_id_stay_two_rows():
    read_coco(id=5)
    ids = [u.id for u in load("coco", path=Path.cwd()).corpus.utterances]
    assert ids == ["0", "5", "2", "3", "4", "test/5", "6", "7"]
