"""A run's folder, read as a draft."""

import shutil
from collections import Counter
from pathlib import Path

import pytest
from corpora import NOUNS, read_table, toy_rows, write_table

import phonvis
from phonvis.errors import UserError
from phonvis.lexicon.draft_reading import read_draft

SETTINGS = {"data.language": "letters", "data.boundaries": "given", "data.backbone": None}


def written_rows():
    """Each sentence opens with a capital, and every third has `bi` before its nouns, and plurals for them."""
    rows = []
    for number, row in enumerate(toy_rows(120)):
        prefix, ending = ("bi", "s") if number % 3 == 0 else ("", "")
        words = [prefix * (w in NOUNS.values()) + w.replace(" ", "") for w in row["phones"].split(" | ")]
        translation = " ".join(concept + ending for concept in row["concepts"].split())
        rows.append(
            {
                "id": row["id"],
                "document": f"story {number // 60}",
                "text": " ".join(words).capitalize() + ".",
                "translation": translation.capitalize() + ".",
                "audio": "sound/a b.wav",
                "start": f"0:{number % 60},5",
                "end": "1:01",
            }
        )
    return rows


@pytest.fixture(scope="module")
def run(tmp_path_factory, private_cache):
    home = tmp_path_factory.mktemp("draft")
    table = write_table(written_rows(), home / "tales.tsv")
    phonvis.train(home / "run", "segmental", "table", SETTINGS | {"data.path": table})
    table.unlink()
    return home / "run"


def tokens_of(draft, entry):
    return [draft.sentences[sentence].tokens[word] for sentence, word in entry.occurrences]


def check_links(draft):
    for number, entry in enumerate(draft.entries):
        tokens = tokens_of(draft, entry)
        assert len(tokens) == int(entry.row["count"])
        assert Counter(t.form.lower() for t in tokens) == {form.lower(): n for form, n in entry.forms}
        assert {token.entry for token in tokens} == {number}


def test_each_entry_has_its_words_in_all_their_spellings(run):
    draft = read_draft(run)
    check_links(draft)
    bird = next(entry for entry in draft.entries if entry.gloss == "bird")
    assert {token.form for token in tokens_of(draft, bird)} == {"ndege", "Ndege", "bindege", "Bindege"}
    assert draft.sentences[bird.occurrences[0][0]].id == bird.row["example_id"]
    assert (draft.title, draft.language, draft.gloss_language) == ("tales", None, "en")


def test_sentences_are_the_corpus_s_with_exact_recordings(run):
    for sentence, row in zip(read_draft(run).sentences, written_rows(), strict=True):
        assert (sentence.id, sentence.document, sentence.text) == (row["id"], row["document"], row["text"])
        assert " ".join(token.form for token in sentence.tokens) + "." == row["text"]
        assert (sentence.translation, sentence.audio) == (row["translation"], run.parent / "sound/a b.wav")
        assert (sentence.start, sentence.end) == (int(row["id"][1:]) % 60 + 0.5, 61)


def test_tables_may_be_sorted_and_saved_with_decimal_commas(run):
    copy = Path(shutil.copytree(run, "copy"))
    for name in ("words.tsv", "lexicon.tsv"):
        rows = [row | {"confidence": row["confidence"].replace(".", ",")} for row in read_table(copy / name)]
        write_table(rows[::-1], copy / name)
    before, after = read_draft(run), read_draft(copy)
    check_links(after)
    assert [e.confidence for e in after.entries] == [e.confidence for e in before.entries]
    assert [t.form for s in after.sentences for t in s.tokens] == [
        t.form for s in before.sentences for t in s.tokens
    ]
    write_table([rows[0] | {"confidence": "high"}], copy / "lexicon.tsv")
    with pytest.raises(UserError, match=r"lexicon\.tsv, line 2: confidence is 'high'"):
        read_draft(copy)


def test_without_translations_it_is_a_word_list():
    table = write_table(written_rows(), without=["translation"])
    phonvis.train("run", "segmental", "table", SETTINGS | {"data.path": table, "data.concepts": "none"})
    draft = read_draft(Path("run"))
    due = Counter(word for row in written_rows() for word in row["text"].lower().strip(".").split())
    assert {entry.headword.lower(): len(entry.occurrences) for entry in draft.entries} == due
    assert draft.entries[0].forms[0][1] == max(due.values()) and "No meanings" in draft.notes[0]


@pytest.mark.parametrize(("phones", "headword"), [("m b w a", "mbwa"), ("mb w a", "mb w a")])
def test_typed_phones_lose_their_spaces_if_each_is_one_letter(phones, headword):
    rows = [row | {"phones": row["phones"].replace("m b w a", phones)} for row in toy_rows(60)]
    settings = SETTINGS | {"data.path": write_table(rows, without=["gold", "split"])}
    phonvis.train("run", "smt", "table", settings)
    draft = read_draft(Path("run"))
    check_links(draft)
    assert next(entry.headword for entry in draft.entries if entry.gloss == "dog") == headword
    assert any(headword in sentence.text for sentence in draft.sentences)


def test_a_run_of_format_1_has_its_words_in_its_alignments(run):
    old = Path(shutil.copytree(run, "old"))
    (old / "words.tsv").unlink()
    shutil.rmtree(old / "details")
    entry = {"concept": "dog", "phones": "m b w a", "count": 1, "confidence": 0.5, "example_id": "a"}
    write_table([entry], old / "lexicon.tsv")
    row = {"id": "a", "segmented": "n a | m b w a", "predicted": "NULL NULL dog dog dog dog"}
    write_table([row, row | {"id": "b", "predicted": "cat " * 6}], old / "alignments.tsv")
    (dog,) = read_draft(old).entries[:1]
    assert (dog.headword, dog.gloss, dog.occurrences) == ("mbwa", "dog", [(0, 1)])
