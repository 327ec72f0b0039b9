"""`phonvis lexicon` on text: its routes, its wording, and that it loses no work and serves none stale."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from corpora import read_table, write_table
from field_files import recording, write
from filelock import FileLock
from glossed_corpora import NOUNS, field_rows

import phonvis
from phonvis.tasks.lexicon import folder

OUTPUTS = {"words.tsv", "lexicon.tsv", "lexicon.xlsx", "lexicon.lift", "dictionary.html"}
JARGON = re.compile(r"epoch|concept|W&B|wandb|checkpoint|hydra|converge", re.IGNORECASE)


@pytest.fixture
def lexicon(cli, tmp_path):
    """Runs the command on corpus/, and returns all that it prints."""

    def run(*words, rows=None, status=0):
        if rows is not None:
            Path("corpus").mkdir(exist_ok=True)
            write_table(rows, "corpus/texts.tsv")
        said = cli("lexicon", "corpus", "output_dir=draft", *words, status=status)
        printed = (said.out + said.err).replace(f"{tmp_path}/", "")
        assert not JARGON.search(printed), printed
        return printed

    return run


def glosses(draft="draft"):
    """Each headword's likeliest."""
    return {row["headword"].lower(): row["concept"] for row in reversed(read_table(f"{draft}/lexicon.tsv"))}


def fill_in(path, headword, **cells):
    """As a user would, in the first row that has this headword."""
    book = openpyxl.load_workbook(path)
    header, *rows = book.worksheets[0].iter_rows()
    columns = {cell.value.replace(" ", "_").partition("_(")[0]: at for at, cell in enumerate(header)}
    row = next(row for row in rows if row[columns["headword"]].value.lower() == headword)
    for name, value in cells.items():
        row[columns[name]].value = value
    book.save(path)


def unspaced(rows):
    return [row | {"text": row["text"].replace(" ", "")} for row in rows]


def test_every_row_is_learned_from_and_nothing_is_logged(lexicon, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "online")
    monkeypatch.setattr("wandb.init", lambda **_: pytest.fail("It logs to W&B"))
    rows = [row | {"split": "test" if "dog" in row["translation"].lower() else "val"} for row in field_rows()]
    printed = lexicon(rows=rows)
    assert "150 sentences with text, all with spaces" in printed and "takes about" in printed
    assert {path.name for path in Path("draft").glob("[!.]*")} == OUTPUTS | {"work"}
    assert all(glosses()[word] == meaning for meaning, word in NOUNS.items())
    typed = [word for row in rows for word in row["text"].rstrip(".").split()]
    assert [row["word"] for row in read_table("draft/words.tsv")] == typed


def test_sentences_without_spaces_are_cut_like_the_others(lexicon):
    rows = field_rows()
    assert "40 of them with spaces" in lexicon(rows=rows[:40] + unspaced(rows[40:]))
    found = [row["word"] for row in read_table("draft/words.tsv") if row["id"] >= "040"]
    typed = [word for row in rows[40:] for word in row["text"].rstrip(".").split()]
    assert found.count("mbwa") >= 0.8 * typed.count("mbwa") > 0 and glosses()["mbwa"] == "dog"


def test_too_little_gives_the_users_own_words_and_no_guesses(lexicon):
    rows = field_rows(3) + unspaced(field_rows(5)[3:])
    printed = lexicon(rows=rows)
    assert "too little to learn meanings" in printed and "at least 20" in printed and "You have 5" in printed
    assert "too little text" in printed
    words = read_table("draft/words.tsv")
    assert [row["word"] for row in words] == [w for row in rows for w in row["text"].rstrip(".").split()]
    assert {row["concept"] for row in words} == {"NULL"}
    assert glosses().keys() == {row["word"].lower() for row in words}
    page = Path("draft/dictionary.html").read_text()
    assert "too little to learn meanings" in page and rows[0]["translation"] in page


def test_a_word_list_is_not_cut(lexicon):
    words = [(f"{a}{b}lar", f"{x}{y}") for x, a in NOUNS.items() for y, b in NOUNS.items()]
    rows = [{"text": word, "translation": gloss} for word, gloss in words] * 2
    assert "looks like a word list" in lexicon(rows=rows)
    assert glosses() == dict(words)


def test_a_draft_is_reused_until_the_corpus_or_a_setting_changes(lexicon):
    rows = field_rows(60)
    lexicon(rows=rows)
    first = Path("draft/words.tsv").read_text()
    Path("draft/words.tsv").unlink()
    assert "Step 1" not in lexicon() and Path("draft/words.tsv").read_text() == first
    lexicon(rows=[row | {"translation": row["translation"].lower().replace("dog", "hound")} for row in rows])
    assert glosses()["mbwa"] == "hound"
    for listed, phones in (("mb", "mb w a"), ("bw", "m bw a")):
        Path("corpus/letters.txt").write_text(listed)
        lexicon("data.inventory=corpus/letters.txt")
        assert phones in [row["phones"] for row in read_table("draft/lexicon.tsv")]


def test_corrections_last_from_round_to_round(lexicon):
    again = "data.known=draft/lexicon.xlsx"
    lexicon(rows=field_rows(60))
    fill_in("draft/lexicon.xlsx", "mbwa", corrected_gloss="jackal")
    edited = Path("draft/lexicon.xlsx").read_bytes()
    lexicon(again)
    assert glosses()["mbwa"] == "jackal" and Path("draft/corrections/01-lexicon.xlsx").read_bytes() == edited
    assert "no new corrections" in (printed := lexicon(again)) and "Step 1" not in printed

    fill_in("draft/lexicon.xlsx", "paka", corrected_gloss="leopard")
    lexicon(again)
    Path("list.csv").write_text("word,gloss\nbuzi,antelope\n")
    lexicon("data.known=list.csv")
    assert [glosses()[word] for word in ("mbwa", "paka", "buzi")] == ["jackal", "leopard", "antelope"]
    Path("list.csv").unlink()
    assert "list.csv is gone" in lexicon()
    assert [glosses()[word] for word in ("mbwa", "paka", "buzi")] == ["jackal", "leopard", "goat"]

    fill_in("draft/lexicon.xlsx", "mbwa", confirm=None)
    lexicon(again)
    assert [glosses()[word] for word in ("mbwa", "paka")] == ["dog", "leopard"]
    assert not list(Path("draft").glob("*.new*"))
    lexicon("data.known=null")
    assert glosses()["paka"] == "cat" and len(list(Path("draft/corrections").iterdir())) == 3


def test_tiers_words_and_letters_are_remembered_and_read_anew(lexicon, tmp_path, monkeypatch):
    records = (f"\\t {row['text']}\n\\fe {row['translation']}\n\\fn lain sekali\n" for row in field_rows(40))
    write("corpus/story.txt", "\n".join(records))
    write("corpus/list.csv", "word,gloss\nbuzi,antelope\n"), write("letters.txt", "mb")
    lexicon("data.tiers.translation=fe", "data.known=corpus/list.csv", "data.inventory=letters.txt")
    assert "Step 1" not in (printed := lexicon()) and "As last time: data.tiers.translation=fe" in printed

    shutil.copytree(".", tmp_path / "moved", ignore=shutil.ignore_patterns("moved"))
    monkeypatch.chdir(tmp_path / "moved")
    write("corpus/list.csv", "word,gloss\nbuzi,antelope\npaka,lynx\n")
    fill_in("draft/lexicon.xlsx", "mbwa", corrected_gloss="jackal")
    lexicon("data.known=draft/lexicon.xlsx")
    assert [glosses()[word] for word in ("mbwa", "paka", "buzi")] == ["jackal", "lynx", "antelope"]
    assert "mb w a" in [row["phones"] for row in read_table("draft/lexicon.tsv")]

    assert "It is not clear which tier" in lexicon("data.tiers.translation=null", status=1)
    lexicon("data.known=null", "data.inventory=null")
    assert "m b w a" in [row["phones"] for row in read_table("draft/lexicon.tsv")]
    assert glosses()["buzi"] == "goat" and "data.known" not in lexicon().splitlines()[0]


def test_sound_that_nobody_has_annotated_is_announced_and_can_be_kept_out_for_good(lexicon):
    recording("corpus/private.wav")
    assert "whoever gets the dictionary can play it" in lexicon(rows=field_rows(5))
    assert len(list(Path("draft/dictionary-audio").iterdir())) == 1
    for words in (["data.unannotated=skip"], []):
        assert "no recordings" in lexicon(*words)
        assert not list(Path("draft").glob("dictionary-audio/*"))


def test_a_no_takes_a_word_out_of_a_word_list(lexicon):
    lexicon(rows=[{"text": "mbwa ehh anakula"}, {"text": "paka ehh analala"}])
    fill_in("draft/lexicon.xlsx", "ehh", confirm="no")
    for _ in range(2):
        lexicon("data.known=draft/lexicon.xlsx")
        assert set(glosses()) == {"mbwa", "anakula", "paka", "analala"}
    fill_in("draft/lexicon.xlsx", "ehh", confirm=None)
    lexicon("data.known=draft/lexicon.xlsx")
    assert "ehh" in glosses()


def test_a_row_that_no_model_takes_does_not_stop_the_others(lexicon):
    rows = field_rows(40)
    rows[0]["text"] = "mbwa " * 600
    rows[1]["translation"] = " ".join(f"word{number}" for number in range(201))
    rows[2]["translation"] = "สุนัขกำลังวิ่งอยู่ในสวนหลังบ้านของเรา"
    printed = lexicon(rows=rows)
    assert all(f"texts.tsv, line {line}: the t" in printed for line in (2, 3, 4))
    assert {row["id"] for row in read_table("draft/words.tsv")} == {row["id"] for row in rows[1:]}
    assert glosses()["mbwa"] == "dog" and "word200" in Path("draft/dictionary.html").read_text()


def test_an_edited_output_that_is_not_given_back_is_left_alone(lexicon):
    lexicon(rows=field_rows(30))
    for name, beside in (("lexicon.xlsx", "lexicon.new.xlsx"), ("lexicon.new.xlsx", "lexicon.new2.xlsx")):
        fill_in(f"draft/{name}", "mbwa", notes=f"Ask again, says {name}")
        edited = Path("draft", name).read_bytes()
        assert f"You have changed draft/{name}" in lexicon() or name != "lexicon.xlsx"
        assert Path("draft", name).read_bytes() == edited and Path("draft", beside).exists()
    lexicon("data.known=draft/lexicon.xlsx")
    assert Path("draft/lexicon.new.xlsx").read_bytes() == edited
    assert not Path("draft/lexicon.new2.xlsx").exists()


def test_a_refused_correction_is_kept_and_not_remembered(lexicon):
    lexicon(rows=field_rows(30))
    words = read_table("draft/words.tsv")
    write_table([words[0] | {"word": "nowhere"}, *words[1:]], "draft/words.tsv")
    assert "'nowhere' is not in corpus/texts.tsv, line 2" in lexicon("data.known=draft/words.tsv", status=1)
    assert "You have changed draft/words.tsv" in lexicon()
    assert read_table("draft/words.tsv")[0]["word"] == "nowhere"


@pytest.mark.parametrize("files_written", [0, 2, 4, 7, 9, 11, 14, 17, 20])
def test_it_goes_on_after_being_stopped_between_any_two_files(lexicon, monkeypatch, files_written, _rounds):
    """The round that takes back a workbook, where a stop could cost the corrections."""
    shutil.copytree(_rounds / "before", ".", dirs_exist_ok=True)
    replace, count = Path.replace, iter(range(1000))

    def stopping(path, target):
        if Path.cwd() in Path(target).parents and next(count) == files_written:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        patch.setattr(Path, "replace", stopping)
        lexicon("data.known=draft/lexicon.xlsx")
    assert "You have changed" not in lexicon("data.known=draft/lexicon.xlsx")
    for name in ("words.tsv", "lexicon.tsv"):
        assert Path("draft", name).read_text() == (_rounds / "after/draft" / name).read_text()
    assert glosses()["mbwa"] == "jackal"


@pytest.fixture(scope="module")
def _rounds(tmp_path_factory):
    base = tmp_path_factory.mktemp("rounds")
    (base / "before/corpus").mkdir(parents=True)
    write_table(field_rows(30), base / "before/corpus/texts.tsv")
    phonvis.draft_lexicon(base / "before/corpus", base / "before/draft")
    fill_in(base / "before/draft/lexicon.xlsx", "mbwa", corrected_gloss="jackal")
    after = shutil.copytree(base / "before", base / "after")
    phonvis.draft_lexicon(after / "corpus", after / "draft", {"data.known": after / "draft/lexicon.xlsx"})
    return base


def test_any_name_is_a_path_and_a_draft_inside_the_corpus_is_not_read(cli, monkeypatch):
    corpus = Path("mes données, [v=2] ${x}")
    corpus.mkdir()
    write_table(field_rows(25), corpus / "a=b.tsv")
    known = corpus / "[mots, connus].csv"
    known.write_text("word,gloss\nmbwa,jackal\n")
    for draft in (corpus / "ébauche (1), x=y", corpus / "ébauche (1), x=y", corpus / "second"):
        assert "25 sentences" in cli("lexicon", corpus, f"output_dir={draft}", f"data.known={known}").out
        assert glosses(draft)["mbwa"] == "jackal"
    monkeypatch.chdir(corpus)
    assert "25 sentences" in cli("lexicon", "a=b.tsv").out and Path("a=b-draft/dictionary.html").exists()


def test_a_folder_that_is_not_its_own_or_is_in_use_is_refused(lexicon, cli):
    Path("draft").mkdir()
    Path("draft/lexicon.xlsx").write_text("mine")
    assert "is not a draft" in lexicon(rows=field_rows(5), status=1)
    assert [path.name for path in Path("draft").iterdir()] == ["lexicon.xlsx"]
    assert "holds your own corpus" in cli("lexicon", "corpus", "output_dir=corpus", status=1).err
    Path("draft/lexicon.xlsx").unlink()
    with FileLock(f"draft/{folder.RECORD}.lock"):
        assert "Another phonvis lexicon is at work" in lexicon(status=1)


@pytest.mark.parametrize(
    ("word", "advice"),
    [
        ("known=x", "Did you mean data.known?"),
        ("logger=wandb", "is not a setting of phonvis lexicon"),
        ("data.known=gone.csv", "no such file"),
        ("data.known=corpus/texts.tsv", "found no header"),
        ("data.boundaries=yes", "choose from given, hidden, all"),
        ("my", "put quotes around a name"),
        ("output_dir=other", "given twice"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(lexicon, word, advice):
    assert advice in lexicon(word, rows=field_rows(5), status=1) and not Path("draft").exists()


def test_help_and_refusals_do_not_wait_for_torch():
    long = " ".join(f"word{number}" for number in range(201))
    write_table([{"text": "mbwa", "translation": long}], "long.tsv")
    program = (
        "import sys; from phonvis.cli.main import main; "
        "print(main(['lexicon', '--help']), main(['lexicon', 'long.tsv']), 'torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("0 1 False\n") and "data.tiers.text" in done.stdout
    assert "long.tsv, line 2: the translation has" in done.stderr and not JARGON.search(done.stderr)
