"""A recogniser from end to end, on a toy language that eSpeak speaks, so that the true times are known."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
import yaml
from corpora import read_table, results, toy_rows, words, write_table
from pytorch_lightning import Callback
from pytorch_lightning.callbacks import EarlyStopping
from rapidfuzz.distance import Levenshtein
from running import weights
from test_guides import follow  # noqa: F401

import phonvis
from phonvis.data.speech import synthesis
from phonvis.data.utterance import Source, Utterance

TINY = {"data.speech_encoder": "openai/whisper-tiny", "data.speech_layer": 2}
SMALL = TINY | {"model.hidden": 48, "model.layers": 1, "model.lr": 0.005, "trainer.precision": "32-true"}
SMALL |= {"model.self_training_from": 3, "trainer.max_epochs": 3}
TRANSCRIBED = 60


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """The rows, of which only some in train have text, and the true start of each word of each."""
    rows = toy_rows(120)
    texts = [row["phones"].replace(" ", "").replace("|", " ") for row in rows]
    spoken = [Utterance(row["id"], Source("", text=text)) for row, text in zip(rows, texts, strict=True)]
    synthesis.speak(spoken, "sw", [170])
    table = [
        {"id": u.id, "split": row["split"].replace("val", "train"), "audio": u.source.audio}
        | {"start": u.source.start, "end": u.source.end, "translation": row["concepts"]}
        | {"text": u.source.text if number < TRANSCRIBED or row["split"] == "test" else ""}
        for number, (row, u) in enumerate(zip(rows, spoken, strict=True))
    ]
    return table, {u.id: u.source.start + u.reference.timing.word_seconds()[:, 0] for u in spoken}


@pytest.fixture(scope="module")
def asr(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("speech")
    data = {"data.path": write_table(corpus[0], folder / "field.tsv"), "data.language": "letters"}
    phonvis.train(folder / "asr", "recognizer", "table", SMALL | data)
    return folder / "asr"


def segmental(cli, rows, recognizer, *more, folder="draft", status=0):
    given = [f"data.path={write_table(rows)}", f"data.recognizer={recognizer}", f"output_dir={folder}"]
    return cli("train", "model=segmental", "data=table", "logger=none", *given, *more, status=status)


def test_the_error_rate_is_that_of_what_predict_hears(asr, corpus, cli):
    tested = [row for row in corpus[0] if row["split"] == "test"]
    write_table(tested, "new.tsv", without=["text", "split"])
    cli("predict", f"checkpoint={asr}", "input=new.tsv", "output=heard.tsv")
    heard = [row["recognized"].split() for row in read_table("heard.tsv")]
    due = [list(row["text"].replace(" ", "")) for row in tested]
    rate = sum(map(Levenshtein.distance, heard, due)) / sum(map(len, due))
    assert results(asr)["test/phone_error_rate"] == pytest.approx(rate) and rate < 0.3
    clip = tested[0]
    (phones,) = phonvis.load(asr).recognize([(clip["audio"], clip["start"], clip["end"])])
    assert [phone.text for phone in phones] == heard[0]
    assert clip["start"] <= phones[0].start < phones[-1].end <= clip["end"]


def test_forced_alignment_finds_the_true_starts(asr, corpus, cli):
    rows, starts = corpus
    cli("predict", f"checkpoint={asr}", f"input={write_table(rows)}", "output=heard.tsv", "words=times.tsv")
    found, written = read_table("times.tsv"), [row for row in rows if row["text"]]
    assert [row["word"] for row in found] == [word for row in written for word in row["text"].split()]
    errors = np.array([float(row["start"]) for row in found]) - np.concatenate(
        [starts[r["id"]] for r in written]
    )
    assert abs(np.median(errors)) < 0.015 and np.mean(abs(errors) < 0.05) > 0.85
    first = written[0]
    (timed,) = phonvis.load(asr).time_words(
        [first["text"]], audio=[(first["audio"], first["start"], first["end"])]
    )
    assert [word.start for word in timed] == [float(row["start"]) for row in found[: len(timed)]]


def test_what_cannot_be_timed_is_named(asr, corpus, cli):
    row, command = corpus[0][0], ("predict", f"checkpoint={asr}", "output=heard.tsv", "words=times.tsv")
    done = cli(*command, f"input={write_table([row | {'split': 'test', 'text': 'ж ж'}])}")
    assert "100.0% of the phones are unknown" in done.out + done.err
    done = cli(*command, f"input={write_table([row | {'text': ''}])}")
    assert "times.tsv has no words" in done.out + done.err
    model = phonvis.load(asr)
    for audio in ((row["audio"], 0, 1), [(row["audio"], "0", "1")], [np.zeros(3)]):
        with pytest.raises(phonvis.UserError, match="neither a file nor"):
            model.recognize(audio)
    with pytest.raises(phonvis.UserError, match="time_words"):
        model.align([row["text"]], audio=[row["audio"]])


def test_a_model_of_phones_hears_through_its_own_copy(asr, corpus, cli):
    rows = corpus[0]
    segmental(cli, rows, shutil.copytree(asr, "gone"), "data.boundaries=given")
    shutil.rmtree("gone")
    found = {row["id"]: [] for row in rows}
    for word in read_table("draft/words.tsv"):
        found[word["id"]].append(word)
    clips = [(row["audio"], row["start"], row["end"]) for row in rows]
    for row, heard in zip(rows, phonvis.load(asr).recognize(clips), strict=True):
        spelled, times = [w["word"] for w in found[row["id"]]], [float(w["start"]) for w in found[row["id"]]]
        if row["split"] == "train" and row["text"]:
            assert spelled == row["text"].split()
        else:
            assert "".join(spelled) == "".join(phone.text for phone in heard)
        assert row["start"] <= times[0] and times == sorted(times) and times[-1] < row["end"]
    figures = results("draft")
    assert figures["test/segmentation/token_f1"] > 0.4 and figures["all/segmentation/utterances"] == 20
    assert figures["test/from_concepts/gallery_size"] == 20
    assert phonvis.evaluate("draft").items() <= figures.items()
    (aligned,) = phonvis.load("draft").align(audio=clips[-1:], translations=[rows[-1]["translation"]])
    assert ["".join(word) for word in aligned.words] == [word["word"] for word in found[rows[-1]["id"]]]
    # As other data, with no splits, every row is a test row: none may keep its transcript.
    bare = [row for row in rows if not row["text"]][:3]  # The recogniser has trained itself on these.
    write_table([*rows[:8], *bare, rows[8] | {"audio": ""}], "other.tsv", without=["split"])
    scored = cli("evaluate", "checkpoint=draft", "data.path=other.tsv", "output_dir=other")
    assert "recogniser was fitted on 10 of the 11 rows" in scored.out + scored.err
    assert rows[8]["id"] not in {word["id"] for word in read_table("other/words.tsv")}


def test_rows_that_the_recogniser_was_fitted_on_are_announced(asr, corpus, cli):
    rows = [row | {"split": "test"} if number < 3 else row for number, row in enumerate(corpus[0])]
    rows.append(rows[0] | {"id": "unheard", "audio": ""})
    segmental(cli, rows, asr, "trainer.max_epochs=1")
    assert "unheard" not in {word["id"] for word in read_table("draft/words.tsv")}
    write_table(rows[:2] + rows[5:6] + [row for row in rows if not row["text"]][:1], "fitted.tsv", ["split"])
    cli("evaluate", f"checkpoint={asr}", "data.path=fitted.tsv", "output_dir=again", status=1)
    notes = yaml.safe_load(Path("draft/config.yaml").read_text())["run"]["notes"]
    assert any("fitted on 3 of the 23 rows" in note for note in notes)
    assert "same data.language" in segmental(cli, rows, asr, "data.language=sw", folder="b", status=1).err
    assert "Give a run of model=recognizer" in segmental(cli, rows, "draft", folder="c", status=1).err


def test_fitted_sound_is_known_in_a_copied_file_and_under_other_spans(asr, corpus, cli):
    shutil.copy(corpus[0][0]["audio"], "copy.flac")
    moved = [row | {"id": "", "audio": "copy.flac", "start": row["start"] + 0.05} for row in corpus[0]]
    fitted, tested = ([row for row in moved if row["split"] == split][:3] for split in ("train", "test"))

    def evaluate(rows, folder, status=0):
        table = write_table(rows, without=["split"])
        done = cli(
            "evaluate", f"checkpoint={asr}", f"data.path={table}", f"output_dir={folder}", status=status
        )
        return done.out + done.err

    assert "3 of its rows repeat" in evaluate(fitted, "a", status=1)
    assert "1 of 4 test rows repeat" in evaluate(fitted[:1] + tested, "b")
    assert "repeat" not in evaluate(tested, "c")  # Each has fitted rows as its neighbours in the file.


def test_it_resumes_exactly_and_the_text_of_test_rows_changes_nothing(corpus):
    rows = corpus[0][:6] + corpus[0][-6:]
    other = [row | {"text": "zzz qqq"} if row["split"] == "test" else row for row in rows]
    settings = SMALL | {"data.language": "letters", "data.fit_on": "all", "model.self_training_from": 2}
    phonvis.train("whole", "recognizer", "table", settings | {"data.path": write_table(rows, "a.tsv")})
    settings |= {"data.path": write_table(other, "b.tsv")}
    with pytest.raises(ZeroDivisionError):
        phonvis.train("parts", "recognizer", "table", settings, [Crash()])
    with pytest.raises(phonvis.UserError, match="no times yet"):
        phonvis.load("parts").recognize([(rows[0]["audio"], 0, 1)])
    phonvis.resume("parts")
    whole, parts = (weights(f"{run}/checkpoints/best.ckpt") for run in ("whole", "parts"))
    torch.testing.assert_close(whole, parts, rtol=0, atol=0)


def test_a_short_run_that_is_stopped_early_has_times_and_doubts_them(corpus, caplog):
    rows = corpus[0][:3]
    settings = SMALL | {"data.language": "letters", "data.fit_on": "all", "data.path": write_table(rows)}
    phonvis.train(
        "run", "recognizer", "table", settings, [EarlyStopping("train/loss", stopping_threshold=1e9)]
    )
    assert results("run")["best_epoch"] == 1
    row = rows[0]
    assert phonvis.load("run").time_words([row["text"]], audio=[(row["audio"], row["start"], row["end"])])[0]
    assert f"only {sum(len(row['text'].replace(' ', '')) for row in rows)} phones" in caplog.text


class Crash(Callback):
    def on_train_batch_start(self, trainer, *args):
        if trainer.current_epoch == 2:
            raise ZeroDivisionError


def test_the_guide(corpus, follow):  # noqa: F811
    sound, rate = soundfile.read(corpus[0][0]["audio"], 35 * 16_000)
    soundfile.write("story.wav", sound, rate)
    write_table(corpus[0][:12] + corpus[0][-12:], "field.tsv", without=["split"])
    write_table([{"audio": "story.wav"}], "new.tsv")
    follow("guides/speech.md", lambda line: words(SMALL) if "model=recognizer" in line else [])
    assert "val/phone_error_rate" in results("asr") and read_table("draft/lexicon.tsv")
    pieces = read_table("heard.tsv")
    assert len(pieces) > 2 and all(
        float(row["end"]) > float(row["start"]) and row["recognized"] for row in pieces
    )
    assert all(row["start"] for row in read_table("times.tsv") + read_table("draft/words.tsv"))
