"""lexicon.xlsx, and its way back as data.known."""

import csv
from contextlib import chdir
from pathlib import Path

import openpyxl
import pytest
from corpora import load, read_table, write_table
from glossed_corpora import field_rows

import phonvis
from phonvis.data.known_files import CONFIRM, NEW_GLOSS, NEW_HEADWORD
from phonvis.data.known_workbook import read_decisions
from phonvis.data.schema import Needs
from phonvis.errors import UserError
from phonvis.lexicon.draft import Draft, DraftEntry, Sentence, Token
from phonvis.lexicon.draft_reading import read_draft
from phonvis.lexicon.workbook import write_workbook

BOOK = Path("lexicon.xlsx")


def drafted(folder, known=None):
    data = {"path": write_table(field_rows()), "language": "letters", "boundaries": "given", "known": known}
    phonvis.train(folder, "segmental", "table", {f"data.{key}": value for key, value in data.items()})
    return read_draft(Path(folder))


def taught(*files, **settings):
    needs = Needs(concepts=True, takes_known=True)
    settings |= {"path": write_table(field_rows()), "language": "letters", "known": [*map(str, files)]}
    return load(needs=needs, **settings).known


def glosses_in(*files):
    return {word.spelling: [gloss.text for gloss in word.glosses] for word in taught(*files) if word.vouched}


def rejections_in(*files):
    return {word.spelling: set(word.rejected) for word in taught(*files) if word.rejected}


def rows_of(path=BOOK):
    header, *lines = openpyxl.load_workbook(path).worksheets[0].values
    return [dict(zip(header, line, strict=True)) for line in lines]


def fill_in(path=BOOK, added=(), **changes):
    """`changes` has the cells to type under each gloss."""
    book = openpyxl.load_workbook(path)
    header, *lines = book.worksheets[0].iter_rows()
    rows = [{name.value: cell for name, cell in zip(header, line, strict=True)} for line in lines]
    for gloss, cells in changes.items():
        row = next(row for row in rows if row["gloss"].value == gloss)
        for name, value in cells.items():
            row[name].value = value
    for cells in added:
        book.worksheets[0].append([cells.get(name.value) for name in header])
    book.save(path)
    return path


def as_csv(rows, name="lexicon.csv", without=()):
    """As a spreadsheet in a French setting saves it."""
    names = [name for name in rows[0] if name not in without]
    with Path(name).open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, names, delimiter=";", extrasaction="ignore")
        writer.writeheader()
        for row in rows:
            shown = f"{row['confidence']:.2f}".replace(".", ",") if row["confidence"] else ""
            writer.writerow(row | {"confidence": shown})
    return Path(name)


@pytest.fixture(scope="module")
def draft(tmp_path_factory, private_cache):
    with chdir(tmp_path_factory.mktemp("workbook")):
        return drafted("run")


@pytest.fixture
def book(draft):
    write_workbook(draft, BOOK)
    return BOOK


def test_each_entry_has_a_row_with_its_forms_and_examples(draft, book):
    rows = rows_of()
    assert [(row["headword"], row["gloss"]) for row in rows] == [(e.headword, e.gloss) for e in draft.entries]
    dog = next(row for row in rows if row["gloss"] == "dog")
    assert 0.5 < dog["confidence"] < 1 and "mbwalar (" in dog["forms"]
    text, translation = dog["examples"].split("\n")[:2]
    assert (text, translation.strip(" ‘’")) in {(row["text"], row["translation"]) for row in field_rows()}
    assert "mbwa" in text.lower()
    sheet = openpyxl.load_workbook(book).worksheets[0]
    assert sheet.freeze_panes == "C2" and sheet.auto_filter.ref == sheet.dimensions
    assert not taught(book)


def test_every_string_is_text_and_comes_back_unchanged():
    strings = [
        "=1+1",
        "-ka",
        "'=ku",
        "@x",
        "#N/A",
        "1/2",
        "007",
        "TRUE",
        "no",
        "a_x0041_",
        "a\x00\x0b\ufffe",
        "𐐀" * 20_000,
    ]
    sentences = [Sentence(text, "", text, text, tokens=[Token(text, text, 0.5)]) for text in strings]
    entries = [
        DraftEntry(text, text, 0.5, [(text, 1)], [(text, 1)], [(number, 0)])
        for number, text in enumerate(strings)
    ]
    write_workbook(Draft("=title", entries, sentences, notes=["=note"]), BOOK)
    book = openpyxl.load_workbook(BOOK)
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row if cell.value != 0.5]
    assert {cell.data_type for cell in cells if cell.value} == {"s"}
    assert {cell.number_format for cell in cells} == {"@"}
    assert max(len((cell.value or "").encode("utf-16-le")) // 2 for cell in cells) <= 32_767
    assert book.worksheets[0].column_dimensions["A"].number_format == "@"
    assert [row["headword"] for row in rows_of()][:9] == strings[:9]
    assert read_decisions(BOOK) == []


def test_a_word_needs_no_gloss_and_no_spelling(caplog):
    sentences = [
        Sentence(
            "a", "", "", "The dog.", audio=Path("/field/story.wav"), tokens=[Token("", "dog", 0.5, 65.23)]
        ),
        Sentence("b", "", "Paka so.", tokens=[Token("Paka", None, 0), Token("so", None, 0)]),
    ]
    entries = [
        DraftEntry("", "dog", 0.5, occurrences=[(0, 0)]),
        DraftEntry("", "goat", 0.4),
        DraftEntry("paka", None, 0, [("paka", 1)], occurrences=[(1, 0)]),
        DraftEntry("so", None, 0, [("so", 1)], occurrences=[(1, 1)]),
    ]
    write_workbook(Draft("", entries, sentences), BOOK)
    rows = rows_of()
    assert rows[0]["examples"] == "[story.wav at 1:05.2]\n    ‘The dog.’"
    assert (rows[2]["gloss"], rows[2]["confidence"], rows[2]["examples"]) == (None, None, "Paka so.")
    assert not taught(BOOK)
    typed = [{NEW_HEADWORD: "mbwa"}, {CONFIRM: "yes"}, {NEW_GLOSS: "cat"}, {CONFIRM: "yes"}]
    edited = as_csv([row | cells for row, cells in zip(rows, typed, strict=True)])
    assert glosses_in(edited) == {"mbwa": ["dog"], "paka": ["cat"], "so": []}
    assert "1 rows have no headword" in caplog.text


def test_only_what_the_user_decided_is_learned_however_it_is_saved(book):
    fill_in(
        cat={CONFIRM: "yes"},
        dog={NEW_GLOSS: "hound; cur"},
        goat={CONFIRM: "no"},
        bird={NEW_HEADWORD: "degé"},
        child={NEW_HEADWORD: "tot", NEW_GLOSS: "?"},
        fish={CONFIRM: "?"},
        father={"gloss": "dad"},
        woman={"notes": "ask again"},
        added=[{"headword": "so", "gloss": "no", "confidence": 1}, {"headword": "-lar", "gloss": "PL"}],
    )
    assert glosses_in(book) == {
        **{"paka": ["cat"], "mbwa": ["hound", "cur"], "degé": ["bird"]},
        **{"tot": [], "šubo": ["dad"], "so": ["no"]},
    }
    wrong = {"mbwa": {"dog", "dogs"}, "buzi": {"goat", "goats"}, "šubo": {"father", "fathers"}}
    assert rejections_in(book) == wrong | {f"{word}lar": glosses for word, glosses in wrong.items()}
    kept = [row for row in reversed(rows_of()) if not row["headword"].startswith("hor")]
    assert len(kept) < len(rows_of()) and taught(as_csv(kept)) == taught(book)


@pytest.mark.parametrize(
    ("mark", "meaning"),
    [
        *((mark, "yes") for mark in ("y", " Yes. ", "OK", "✓", "✔️", "oui", "SÍ", "да", 1, True)),
        *((mark, "no") for mark in ("n", "NO", "non", "✗", "нет", 0, False)),
    ],
)
def test_marks_are_read_as_people_type_them(book, mark, meaning):
    (decision,) = read_decisions(fill_in(dog={CONFIRM: mark}))
    assert (decision.headword, decision.gloss, decision.mark) == ("mbwa", "dog", meaning)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({CONFIRM: "X"}, r"\(mbwa\), under 'confirm \(yes/no\)': 'X' may mean right or wrong"),
        ({CONFIRM: "hound"}, "'hound' is neither yes nor no"),
        ({NEW_GLOSS: "no"}, "under 'corrected gloss': 'no' may be a mark or a correction"),
        ({NEW_HEADWORD: "✓"}, "under 'corrected headword': '✓' may be a mark"),
        ({"gloss": "ok"}, "under 'gloss': 'ok' may be a mark"),
        ({"checksum": None}, "may be yours or a guess"),
        ({NEW_GLOSS: "#NAME?"}, "took this for a formula"),
        ({CONFIRM: "yes", "phones": "? b w a"}, "saved without its special letters"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cell(book, cells, message):
    line = 2 + [row["gloss"] for row in rows_of()].index("dog")
    with pytest.raises(UserError, match=f"line {line}.*{message}"):
        read_decisions(fill_in(dog=cells))


def test_a_confirmed_word_is_read_with_a_new_inventory(book):
    letters = sorted({letter for row in field_rows() for letter in row["text"].lower() if letter.isalpha()})
    Path("letters.txt").write_text("\n".join([*letters, "mb"]), encoding="utf-8")
    (word,) = taught(fill_in(dog={CONFIRM: "yes"}), inventory="letters.txt")
    assert word.phones == ("mb", "w", "a")


def test_a_word_may_mean_no(book):
    assert glosses_in(fill_in(dog={CONFIRM: "no", NEW_GLOSS: "no"})) == {"mbwa": ["no"]}


@pytest.mark.parametrize(
    "lost", [[CONFIRM], ["checksum"], ["phones", "translations", "more forms", "checksum"]]
)
def test_guesses_are_not_learned_from_a_workbook_that_lost_columns(book, lost):
    with pytest.raises(UserError, match=r"without its .* column"):
        taught(as_csv(rows_of(), without=lost))


def test_a_sort_of_some_columns_is_refused(book):
    rows = rows_of()
    moved = [{name: row[name] for name in ("headword", "gloss")} for row in reversed(rows)]
    with pytest.raises(UserError, match="Only some columns were sorted"):
        taught(as_csv([row | cells for row, cells in zip(rows, moved, strict=True)]))


def test_a_total_and_a_sheet_of_notes_are_not_words(book):
    edited = openpyxl.load_workbook(fill_in(dog={CONFIRM: "yes"}, added=[{"headword": "Total"}]))
    edited.create_sheet("Notes", 0).append(["word", "gloss"])
    edited.save(book)
    assert glosses_in(book) == {"mbwa": ["dog"]}
    edited.copy_worksheet(edited["Lexicon"])
    edited.save(book)
    with pytest.raises(UserError, match="several sheets: Lexicon, Lexicon Copy"):
        read_decisions(book)


def test_an_emptied_row_rejects_nothing_and_an_emptied_gloss_does(book):
    fill_in(dog={"headword": None, "gloss": None}, goat={"gloss": None})
    assert set(rejections_in(book)) == {"buzi", "buzilar"} and not glosses_in(book)


def test_the_newest_workbook_holds_every_decision(book):
    fill_in(
        cat={CONFIRM: "y", "notes": "also a lynx"},
        dog={NEW_GLOSS: "hound; cur"},
        goat={CONFIRM: "n"},
        bird={NEW_HEADWORD: "nde ge"},
        fish={CONFIRM: "?"},
        added=[{"headword": "kešu", "gloss": "old"}, {"headword": "-lar", "gloss": "PL"}],
    )
    before = taught(book)
    second = drafted("second", known=book)
    found = {(row["word"].lower(), row["concept"]) for row in read_table("second/words.tsv")}
    assert ("mbwalar", "hound") in found and not {("buzi", "goat"), ("buzilar", "goats")} & found
    write_workbook(second, book, [book])
    assert taught(book) == before
    marked = {(row["headword"], row["gloss"]): row for row in rows_of() if row[CONFIRM]}
    assert {sense: row[CONFIRM] for sense, row in marked.items()} == {
        **dict.fromkeys([("paka", "cat"), ("mbwa", "hound; cur"), ("nde ge", "bird")], "yes"),
        **{("kešu", "old"): "yes", ("-lar", "PL"): "yes", ("buzi", "goat"): "no", ("lemri", "fish"): "?"},
    }
    assert marked["paka", "cat"]["notes"] == "also a lynx" and marked["paka", "cat"]["confidence"] == 1
    assert marked["mbwa", "hound; cur"]["ruled out"] == "dog; dogs"

    fill_in(cat={CONFIRM: None}, goat={CONFIRM: "yes"}, old={NEW_GLOSS: "new"})  # A change of mind.
    glosses = glosses_in(book)
    assert "paka" not in glosses and (glosses["buzi"], glosses["kešu"]) == (["goat"], ["new"])
    assert set(rejections_in(book)) == {"mbwa", "mbwalar", "kešu"}


def test_two_workbooks_become_one(draft):
    first, second = Path("first.xlsx"), Path("second.xlsx")
    for path in (first, second):
        write_workbook(draft, path)
    fill_in(first, dog={NEW_GLOSS: "hound"}, cat={CONFIRM: "yes"}, goat={CONFIRM: "no"})
    fill_in(second, dog={NEW_GLOSS: "cur"}, bird={CONFIRM: "yes"})
    write_workbook(draft, BOOK, [first, second])
    assert glosses_in(BOOK) == {"mbwa": ["cur"], "paka": ["cat"], "ndege": ["bird"]}
    assert taught(BOOK) == taught(first, second)
