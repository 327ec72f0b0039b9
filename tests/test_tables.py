"""Delimited files as people save them."""

import unicodedata
from pathlib import Path

import openpyxl
import pytest
from corpora import load, read_table
from hypothesis import given
from hypothesis import strategies as st

from phonvis import UserError
from phonvis.data.delimited import Layout, read_rows, write_rows
from phonvis.data.ratings import read_ratings

CLEAN = 'id\tphones\tconcepts\tsplit\nNA\tS s | é\tnull nan\ttrain\n2\tm a | t a\t"big" dog\ttest\n'
SAVED = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "commas": 'id,phones,concepts,split\nNA,S s | é,null nan,train\n2,m a | t a,"""big"" dog",test\n',
    "semicolons": CLEAN.replace("\t", ";"),
    "other case": CLEAN.replace("id\tphones", " ID \tPhones").replace("train", "Train"),
    "other order": 'split\tid\tconcepts\tphones\ntrain\tNA\tnull nan\tS s | é\ntest\t2\t"big" dog\tm a | t a',
    "extra column": CLEAN.replace("\n", "\tspeaker\n"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\t\t\t\n\n"),
    "title": "Recordings of May, with phones\t\t\n\n" + CLEAN,
    "decomposed": unicodedata.normalize("NFD", CLEAN),
}


def saved(text, name="t.tsv"):
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return Path(name)


@pytest.mark.parametrize("text", [CLEAN, *SAVED.values()], ids=["clean", *SAVED])
def test_a_table_reads_the_same_however_it_was_saved(text):
    rows = [
        (u.id, u.phones, u.reference.word_ends, u.input.concepts, u.split)
        for u in load(path=saved(text)).corpus.utterances
    ]
    assert rows == [
        ("NA", ("S", "s", "é"), (2, 3), ("nan", "null"), "train"),
        ("2", ("m", "a", "t", "a"), (2, 4), ('"big"', "dog"), "test"),
    ]


def test_stray_quotes_swallow_no_rows():
    path = saved('id\ttext\n1\t"a dog\n2\ta cat\n3\ta 5" nail"\n')
    assert [u.source.text for u in load(path=path, language="letters").corpus.utterances] == [
        '"a dog',
        "a cat",
        'a 5" nail"',
    ]


@pytest.mark.parametrize(
    ("text", "texts"),
    [
        ('id,text,note\n1,"a dog\nwhite, too",x\n2,a cat,y\n', ["a dog\nwhite, too", "a cat"]),
        ('id\ttext\tnote\n1\t"a dog\tx\n2\ta cat\t5"\n', ['"a dog', "a cat"]),
    ],
)
def test_a_quote_spans_lines_only_where_that_gives_the_row_its_columns(text, texts):
    assert [u.source.text for u in load(path=saved(text), language="letters").corpus.utterances] == texts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id\tphones\n1\ta\n2\té\n".encode("latin-1"), "line 3: this is not UTF-8"),
        ("phones\tconcepts\tgold\na b\tx\tx\n", "line 2: gold has 1 labels for 2 phones"),
        ("phones\tconcepts\tgold\na b\tx\tx y\n", "line 2: gold has 'y'"),
        ("id\tphones\n1\ta\n\n1\tb\n", "line 4: the id '1' is also at .*line 2"),
        ("image\tphones\tsplit\nx\ta\ttrain\nx\tb\ttest\n", "line 3: x is in test here"),
        ("id\tphones\n1\ta\n".encode("utf-16-le"), "line 1: this is not UTF-8"),
        ('text,translation\nmbwa,"a dog\nwhite, too"\n', "line 2: a quote opens here and closes on line 3"),
        ('id\ttext\tnote\n1\t"a dog\n2\ta cat\n3\ta nail"\n', "line 2: a quote opens here"),
        ("phones\nðə | dɒɡ | ɪz | ɪn | ðə | bɒks\n", "line 2: 'ðə' is too long"),
        ("phones\nmbwanapaka\n", "line 2: .* Put spaces between the phones"),
        ("phones\tsplit\na\ttrian\n", "line 2: the split is 'trian'"),
        ("phones\tconcepts\na\tNULL\n", "line 2: NULL is reserved"),
        ("id,text\n1,a dog, a cat\n", "line 2: 3 cells"),
        ("id\tcaption\n1\ta\n", "no header that names text or phones"),
        ("text\na dog\n", "Add data.language="),
        ("phones\n" + "a " * 2001, "line 2: 2,001 phones; the limit is 2,000"),
        ("phones\tconcepts\na\t" + " ".join(map(str, range(201))), "line 2: 201 concepts"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else None,
)
def test_what_is_wrong_is_named_with_its_line(text, message):
    with pytest.raises(UserError, match=message):
        load(path=saved(text))


def test_a_translation_gives_its_words_as_concepts():
    path = saved("text\ttranslation\nmbwa\tThe dog, the DOG's bone.\n")
    assert load(path=path, language="letters").corpus.utterances[0].input.concepts == (
        "bone",
        "dog",
        "dog's",
        "the",
    )


def test_no_cell_becomes_a_formula():
    write_rows(Path("out.csv"), [{"text": "=1+1", "number": -1.5}])
    assert read_table("out.csv") == [{"text": "'=1+1", "number": "-1.5"}]


@given(
    st.lists(st.text("a='\",;\t|@- ", min_size=1).map(str.strip).filter(bool), min_size=1),
    st.sampled_from(["csv", "tsv"]),
)
def test_what_is_written_reads_back(tmp_path_factory, cells, suffix):
    path, rows = (
        tmp_path_factory.mktemp("rows") / f"t.{suffix}",
        [{"id": "1", "text": cell} for cell in cells],
    )
    write_rows(path, rows)
    assert [row.cells for row in read_rows(path, Layout({"id": (), "text": ()}, [["text"]]))] == rows


@pytest.mark.parametrize(
    "text",
    [
        "sun moon 7.500000\ncar road 2.000000\n",
        "sun-n moon-n 7.500000\ncar-n road-n 2.000000\n",
        "word1\tword2\tPOS\tSimLex999\tconc(w1)\nsun\tmoon\tN\t7.5\t4.1\ncar\troad\tN\t2\t3.3\n",
        "Word 1,Word 2,Human (mean),1,2\nsun,moon,7.5,7,8\ncar,road,2,1,3\n",
        "# A comment, with commas\n# Word 1\tWord 2\tHuman (mean)\nsun\tmoon\t7.5\ncar\troad\t2\n",
        "Wort A;Wort B;Urteil\r\nsun;moon;7,5\r\n;;\r\ncar;road;2\r\n",
        'sun,moon,"7,5"\ncar,road,2\n',
        "\ufeffSCORE;Word2;Word1\n7,5;moon;sun\n2;road;car\n",
    ],
)
def test_ratings_load_as_published(text):
    ratings = read_ratings(saved(text))
    assert (ratings.pairs, ratings.scores) == ([("sun", "moon"), ("car", "road")], [7.5, 2])


@pytest.mark.parametrize("score", ["high", "nan", ""])
def test_a_rating_that_is_no_number_is_refused(score):
    with pytest.raises(UserError, match="line 2: the score"):
        read_ratings(saved(f"a\tb\t1\nc\td\t{score}\n"))


def test_a_first_row_with_a_cell_too_many_is_not_taken_for_a_title():
    with pytest.raises(UserError, match="line 1: 4 cells"):
        read_ratings(saved("sun,moon,7,5\ncar,road,2\n"))


def test_an_excel_workbook_is_a_table():
    book = openpyxl.Workbook()
    for row in (["Recordings"], [], ["ID", "Phones", "concepts"], [7, "m a |\nt a", '"big" dog'], [7, "a"]):
        book.active.append(row)
    book.save("t.xlsx")
    with pytest.raises(UserError, match=r"line 5: the id '7' is also at .*t\.xlsx, line 4"):
        load(path="t.xlsx")
    book.active.delete_rows(5)
    book.create_sheet("Empty")
    book.save("t.xlsx")
    (row,) = load(path="t.xlsx").corpus.utterances
    assert (row.id, row.phones, row.input.concepts) == ("7", ("m", "a", "t", "a"), ('"big"', "dog"))
    book["Empty"].append(["phones"])
    book.save("t.xlsx")
    with pytest.raises(UserError, match="several sheets"):
        load(path="t.xlsx")
