"""words.tsv, the lexicon as a view of it, and what a user can teach through either."""

import csv
import shutil
from collections import Counter
from contextlib import chdir
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from corpora import load, read_table, toy_rows, write_table
from glossed_corpora import field_rows, sentences

import phonvis
from phonvis.data.alignment import Alignment, Gloss
from phonvis.data.known import Correction
from phonvis.data.schema import Needs
from phonvis.data.text.transcriber import Transcriber
from phonvis.data.utterance import Source, Utterance
from phonvis.em.glossing.lemmas import Lemmas
from phonvis.errors import UserError
from phonvis.lexicon.confidence import GLOSSER
from phonvis.lexicon.entries import entries_of
from phonvis.lexicon.table import lexicon_table
from phonvis.lexicon.words import words_of

TEACHABLE = Needs(concepts=True, takes_known=True)


def train(folder, model="segmental", rows=None, **data):
    settings = {"path": write_table(rows or field_rows()), "language": "letters", **data}
    return phonvis.train(folder, model, "table", {f"data.{key}": value for key, value in settings.items()})


def taught(*known, rows=None):
    """The data alone, which is quicker than a run."""
    path = write_table(rows or field_rows())
    return load(needs=TEACHABLE, path=path, language="letters", known=list(map(str, known)))


def glosses_of(data):
    return {"".join(word.phones): [g.text for g in word.glosses] for word in data.known if word.vouched}


def entry(rows, concept):
    return next(row for row in rows if row["concept"] == concept)


def as_spreadsheets_save(rows, name):
    """Numbers become numbers, so 007 is 7. A .csv has semicolons and decimal commas."""
    table = [list(rows[0]), *([_typed(cell) for cell in row.values()] for row in rows)]
    if name.endswith(".xlsx"):
        book = openpyxl.Workbook()
        for cells in table:
            book.active.append(cells)
        book.save(name)
    else:
        with Path(name).open("w", encoding="utf-8-sig", newline="") as file:
            cells = ([str(c).replace(".", ",") if isinstance(c, float) else c for c in row] for row in table)
            csv.writer(file, delimiter=";").writerows(cells)
    return name


def _typed(cell):
    return int(cell) if cell.isdigit() else float(cell) if cell.replace(".", "", 1).isdigit() else cell


@pytest.fixture(scope="module")
def run(tmp_path_factory, private_cache):
    with chdir(folder := tmp_path_factory.mktemp("lexicon")):
        train("run", boundaries="given")
    return folder / "run"


def test_words_are_in_the_users_spelling_with_their_own_concepts(run):
    words = read_table(run / "words.tsv")
    assert list(words[0]) == ["id", "from", "to", "start", "end", "word", "concept", "confidence"]
    due = []
    for row, (forms, _, meanings) in zip(field_rows(), sentences(), strict=True):
        ends = np.cumsum([len(form) for form in forms])
        for index, (form, meaning, end) in enumerate(zip(forms, meanings, ends, strict=True)):
            cased = str.capitalize if index == 0 else str
            due.append(
                [row["id"], str(end - len(form)), str(end), "", "", cased(form), cased(meaning or "NULL")]
            )
    assert [list(word.values())[:7] for word in words] == due
    assert all(0.5 < float(word["confidence"]) < 1 for word in words)


def test_the_lexicon_has_one_entry_for_each_stem(run):
    lexicon, words = read_table(run / "lexicon.tsv"), read_table(run / "words.tsv")
    assert list(lexicon[0])[:6] == ["concept", "phones", "count", "confidence", "example_id", "example"]
    assert len(lexicon) == len({row["concept"] for row in lexicon}) == 12
    assert sum(int(row["count"]) for row in lexicon) == sum(word["concept"] != "NULL" for word in words)
    child, counts = entry(lexicon, "child"), Counter(word["word"].lower() for word in words)
    assert (child["headword"], child["phones"]) == ("toto", "t o t o")
    assert child["forms"] == f"toto ({counts['toto']}); totolar ({counts['totolar']})"
    assert child["translations"] == f"child ({counts['toto']}); children ({counts['totolar']})"
    verb = next(row for row in lexicon if row["stem"] == "vuf")
    assert verb["concept"] in ("sees", "saw") and verb["forms"].count(";") == 3


def test_an_ending_makes_no_entry_and_a_faint_guess_gets_none():
    glossed = [("ikin", "went"), ("bikin", "gone"), ("ikin", "gone"), ("ikix", "go"), ("roqnosi", "go")]
    glossed += [("elaynosi", "go"), *((f"{a}u{b}nosi", f"{a}{b}") for a in "bcdfgh" for b in "jlmpt")]
    aligned, transcriber = [], Transcriber("letters")
    for number, (word, concept) in enumerate([*glossed, ("xu", "go")]):
        utterances = [Utterance(str(number), Source("", text=word, translation=concept))]
        transcriber.transcribe(utterances)
        transcriber.read_concepts(utterances)
        alignment = Alignment.by_runs(np.eye(2)[[1] * len(word)])
        alignment.glosses = [Gloss(concept, 0.1 if word == "xu" else 0.9)]
        aligned.append((utterances[0], alignment))
    words = words_of(aligned, transcriber)
    table = lexicon_table(entries_of(words, Lemmas("en")), words, GLOSSER)
    found = [(row["forms"], row["stem"]) for row in table if row["concept"] in ("go", "went", "gone")]
    grouped = ("ikin (2); bikin (1); ikix (1)", "iki")
    assert sorted(found) == [("elaynosi (1)", "elaynosi"), grouped, ("roqnosi (1)", "roqnosi")]


def test_an_aligner_of_phones_keeps_given_words():
    rows = toy_rows(120)
    phonvis.train(
        "run",
        "smt",
        "table",
        {"data.path": write_table(rows), "data.boundaries": "given", "data.fit_on": "all"},
    )
    words = read_table("run/words.tsv")
    assert [word["word"] for word in words] == [word for row in rows for word in row["phones"].split(" | ")]
    assert (
        Counter(word["concept"] for word in words if word["word"] == "v u f u").most_common(1)[0][0] == "road"
    )


def test_predict_glosses_new_rows_and_repeats_the_runs_words(cli, run):
    new = {"id": "new", "text": "Buzilar ndegeni yahorin!", "translation": "Goats found the Bird."}
    write_table([*field_rows()[:5], new], "new.tsv")
    cli("predict", f"checkpoint={run}", "input=new.tsv", "output=out.tsv", "words=words.tsv")
    words = read_table("words.tsv")
    assert words[:-3] == read_table(run / "words.tsv")[: len(words) - 3]
    found = [(word["word"], word["concept"]) for word in words[-3:]]
    assert found == [("Buzilar", "Goats"), ("ndegeni", "Bird"), ("yahorin", "found")]
    assert phonvis.load(run).segment(["mb wapaka"]) == [[tuple("mb"), tuple("wapaka")]]


def test_known_words_are_kept_announced_and_remembered(cli, caplog):
    listed = [("Mbwa", "hound"), ("pakalar", "cat"), ("so", ""), ("kešu", "old woman"), ("-lar", "PL")]
    write_table([{"Word": word, "Gloss": gloss} for word, gloss in listed], "known.tsv")
    figures = train("run", known="known.tsv")
    lexicon = {(row["headword"], row["concept"]): row for row in read_table("run/lexicon.tsv")}
    for pair in (("Mbwa", "hound"), ("pakalar", "cat"), ("kešu", "old woman")):
        assert float(lexicon[pair]["confidence"]) == 1
    assert lexicon["kešu", "old woman"]["count"] == "0" and "so" in {headword for headword, _ in lexicon}
    words = [word for forms, _, _ in sentences() for word in forms]
    share = sum(word in ("mbwa", "pakalar", "so") for word in words) / len(words)
    assert figures["all/segmentation/known_share"] == pytest.approx(share)
    assert "4 known words" in Path("run/config.yaml").read_text() and "1 rows are affixes" in caplog.text

    write_table([{"word": "mbwa", "gloss": "dog"}], "known.tsv")
    assert "changed" in cli("evaluate", "checkpoint=run", status=1).err
    Path("known.tsv").unlink()
    write_table([{"text": "pakalar mbwa vufa", "translation": "cats sees dog"}], "new.tsv")
    cli("predict", "checkpoint=run", "input=new.tsv", "output=o.tsv", "words=w.tsv", "data.boundaries=given")
    assert [word["concept"] for word in read_table("w.tsv")] == ["cats", "hound", "sees"]


def test_known_words_are_read_as_the_corpus_is():
    rows = [{"phones": "mb w a | n a | AH0 t", "concepts": "Canis_lupus x"}]
    write_table([{"word": "Mbwa", "gloss": "Canis_lupus"}, {"word": "AH0 t", "gloss": "x; y"}], "known.tsv")
    known = taught("known.tsv", rows=rows).known
    found = [(word.phones, [gloss.concept for gloss in word.glosses]) for word in known]
    assert found == [(("AH0", "t"), ["x", "y"]), (("mb", "w", "a"), ["Canis_lupus"])]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_only_what_the_user_changed_is_learned(run, suffix):
    tables = {name: read_table(run / f"{name}.tsv") for name in ("lexicon", "words", "alignments")}

    def saved():
        return taught(*(as_spreadsheets_save(rows[::-1], name + suffix) for name, rows in tables.items()))

    untouched = saved()
    assert not untouched.known and not any(
        u.input.corrections or u.input.word_ends for u in untouched.corpus.utterances
    )
    entry(tables["lexicon"], "dog")["concept"] = "hound"
    entry(tables["lexicon"], "cat")["confidence"] = "1"
    entry(tables["lexicon"], "bird")["confidence"] = ""
    tables["lexicon"].append(dict.fromkeys(tables["lexicon"][0], "") | {"headword": "Kešu", "concept": "old"})
    word = next(word for word in tables["words"] if word["word"] == "buzilar")
    word["word"] = "buzi lar"
    row = tables["alignments"][7]
    row["segmented"] = row["segmented"].replace(" |", "")
    data = saved()
    assert glosses_of(data) == {"mbwa": ["hound"], "paka": ["cat"], "buzi": [], "lar": [], "kešu": ["old"]}
    inputs, start = {u.id: u.input for u in data.corpus.utterances}, int(word["from"])
    corrected = {name: one.corrections for name, one in inputs.items() if one.corrections}
    assert corrected == {
        word["id"]: (Correction(start, start + 4, None), Correction(start + 4, start + 7, None))
    }
    assert {name: one.word_ends for name, one in inputs.items() if one.word_ends} == {
        "007": (len(inputs["007"].phones),)
    }


def test_corrections_are_kept_and_pass_on_to_the_run_after(run):
    lexicon, words, rows = (read_table(run / f"{name}.tsv") for name in ("lexicon", "words", "alignments"))
    entry(lexicon, "dog")["concept"] = "hound"
    entry(lexicon, "goat")["concept"] = ""
    words[0] |= {"word": words[0]["word"] + words.pop(1)["word"], "concept": "both"}
    rows[1]["segmented"] = " | ".join(rows[1]["segmented"].replace("|", "").split())
    next(word for word in words[20:] if word["word"] == "paka")["concept"] = "kitty"
    files = [str(write_table(table, f"{n}.tsv")) for n, table in enumerate((lexicon, words, rows))]
    train("next", boundaries="given", known=files)
    found = read_table("next/words.tsv")
    assert (found[0]["word"].replace(" ", ""), found[0]["concept"]) == (words[0]["word"], "both")
    assert read_table("next/alignments.tsv")[1]["segmented"] == rows[1]["segmented"]
    assert {word["concept"] for word in found if word["word"].lower() in ("mbwa", "mbwalar")} == {"hound"}
    assert {word["concept"] for word in found if word["word"].lower() in ("buzi", "buzilar")} == {"NULL"}
    assert [word["concept"] for word in found].count("kitty") == 1
    assert "mbwalar" in entry(read_table("next/lexicon.tsv"), "hound")["forms"]

    after = taught(*(f"next/{name}.tsv" for name in ("lexicon", "words", "alignments")))
    assert glosses_of(after) == {"mbwa": ["hound"], words[0]["word"].lower(): [], "paka": []}
    assert [u.id for u in after.corpus.utterances if u.input.corrections or u.input.word_ends][:2] == [
        "000",
        "001",
    ]


def test_a_later_file_wins(run):
    lexicon = read_table(run / "lexicon.tsv")
    dog = entry(lexicon, "dog")
    for name, concept in (("first", "zebra"), ("second", "horse"), ("cleared", "")):
        write_table([dog | {"concept": concept}], f"{name}.tsv")
    assert glosses_of(taught("first.tsv", "second.tsv")) == {"mbwa": ["horse"]}
    assert glosses_of(taught("first.tsv", "cleared.tsv")) == {"mbwa": []}


def test_to_move_a_boundary_does_not_confirm_the_concept(run):
    word = next(word for word in read_table(run / "words.tsv") if word["word"] == "buzilar")
    write_table([word | {"word": "buzi"}], "words.tsv")
    write_table([entry(read_table(run / "lexicon.tsv"), "dog") | {"headword": "mbw"}], "lexicon.tsv")
    data = taught("words.tsv", "lexicon.tsv")
    assert glosses_of(data) == {"buzi": [], "mbw": []}
    assert [c.gloss for u in data.corpus.utterances for c in u.input.corrections] == [None]


def test_a_faint_link_has_a_faint_confidence():
    faint, sure = GLOSSER.of_glosses([Gloss("dog", 0.002), Gloss("dog", 0.9)], [True, True])
    assert faint < 0.02 and sure > 0.8


def test_corrected_rows_are_not_scored_and_held_out_ones_not_learned(run, caplog):
    rows = read_table(run / "alignments.tsv")
    for row in rows[:3]:
        row["segmented_checksum"] = ""
    corpus = [row | {"split": "test" if row["id"] == "000" else "train"} for row in field_rows()]
    figures = train("next", rows=corpus, known=write_table(rows, "mine.tsv"), fit_on="train")
    assert figures["all/segmentation/utterances"] == len(corpus) - 2 and "1 rows are held out" in caplog.text


@pytest.mark.parametrize(
    ("table", "change", "message"),
    [
        ("words", {"confidence": "0.97"}, "line 2: the confidence 0.97 has lost the last digits"),
        ("words", {"confidence": "yes"}, "line 2: the confidence is 'yes'"),
        ("words", {"confidence": ""}, "line 2: the confidence is ''"),
        ("words", {"concept": None}, "without its concept column"),
        ("words", {"word": "xyz"}, "line 2: 'xyz' is not in .*corpus.tsv, line 2"),
        ("words", {"confidence": None}, "without its confidence column"),
        ("alignments", {"segmented": "x | y"}, "line 2: segmented has other phones"),
        ("alignments", {"segmented_checksum": None}, "without its segmented_checksum column"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused(run, table, change, message):
    row = read_table(run / f"{table}.tsv")[0] | change
    write_table([row], "mine.tsv", without=[name for name in change if change[name] is None])
    with pytest.raises(UserError, match=message):
        taught("mine.tsv")


def test_a_lexicon_of_format_1_is_shown_and_teaches_only_what_is_confirmed(cli, run):
    rows = [dict(list(row.items())[:6]) for row in read_table(run / "lexicon.tsv")]
    entry(rows, "dog")["confidence"] = "1"
    write_table(rows, shutil.copytree(run, Path("old")) / "lexicon.tsv")
    assert glosses_of(taught("old/lexicon.tsv")) == {"mbwa": ["dog"]}
    cli("report", "old")
    assert '"m b w a"' in Path("old/report.html").read_text()
    assert ("m b w a", "dog") in {
        (e["headword"], e["gloss"]) for e in read_table("old/report/segmental_lexicon.csv")
    }
