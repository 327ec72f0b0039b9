"""`phonvis lexicon` on recordings of a toy language that eSpeak speaks, so that the true times are known."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from corpora import read_table, toy_rows
from field_files import recording
from rapidfuzz.distance import Levenshtein
from test_lexicon_command import glosses, lexicon  # noqa: F401

import phonvis
from phonvis.data.speech import synthesis
from phonvis.data.speech.encoder import SpeechEncoder
from phonvis.data.speech.frames import Recordings
from phonvis.data.text.transcriber import Transcriber
from phonvis.data.utterance import Source, Utterance
from phonvis.lexicon.draft import Sentence, Token
from phonvis.tasks.lexicon import route, steps
from phonvis.tasks.lexicon.settings import Settings
from phonvis.tasks.lexicon.survey import Survey, screen, survey

TINY = ["data.speech_encoder=openai/whisper-tiny", "data.speech_layer=2"]
SMALL = {"model.hidden": 48, "model.layers": 1, "model.lr": 0.005, "trainer.precision": "32-true"}
TRANSCRIBED = 60


@pytest.fixture(autouse=True)
def small_models(monkeypatch):
    """A language of a few words is learned from less, and by less, than a real one."""
    monkeypatch.setattr(route, "FEWEST_SECONDS_TRANSCRIBED", 30)
    short = {"trainer.max_epochs": 3, "model.self_training_from": 3}
    monkeypatch.setitem(steps.RECIPES, "recognizer", SMALL | short)
    monkeypatch.setitem(steps.RECIPES, "spotter", SMALL | {"trainer.max_epochs": 20})


@pytest.fixture(scope="module")
def spoken():
    """The rows, and the true start of each word of each."""
    rows = toy_rows(120)
    texts = [row["phones"].replace(" ", "").replace("|", " ") for row in rows]
    said = [Utterance(row["id"], Source("", text=text)) for row, text in zip(rows, texts, strict=True)]
    synthesis.speak(said, "sw", [170])
    table = [
        {"id": u.id, "split": row["split"], "audio": u.source.audio, "start": u.source.start}
        | {"end": u.source.end, "text": u.source.text, "translation": row["concepts"]}
        for row, u in zip(rows, said, strict=True)
    ]
    return table, {u.id: u.source.start + u.reference.timing.word_seconds()[:, 0] for u in said}


def transcribed(rows, count):
    return rows[:count] + [row | {"text": ""} for row in rows[count:]]


def words_by_id():
    found = {}
    for word in read_table("draft/words.tsv"):
        found.setdefault(word["id"], []).append(word)
    return found


def test_some_transcripts_serve_for_all_the_recordings(lexicon, spoken, monkeypatch):  # noqa: F811
    truth, starts = spoken
    rows = transcribed(truth, TRANSCRIBED)
    replace, saves = Path.replace, iter(range(100))

    def stopping(path, target):
        done = replace(path, target)
        if Path(target).name == "last.ckpt" and next(saves) == 1:
            raise KeyboardInterrupt
        return done

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        patch.setattr(Path, "replace", stopping)
        lexicon(*TINY, rows=rows)
    begun = re.search(r"\n  id: .*", Path("draft/work/recognizer/config.yaml").read_text())[0]
    printed = lexicon(*TINY)
    assert "Write down the recordings" in printed and "Do not trust" not in printed
    assert begun in Path("draft/work/recognizer/config.yaml").read_text()

    found = words_by_id()
    assert any(row["split"] == "test" for row in rows[:TRANSCRIBED])
    errors = []
    for row in rows[:TRANSCRIBED]:
        assert [word["word"] for word in found[row["id"]]] == row["text"].split()
        errors += [float(w["start"]) - t for w, t in zip(found[row["id"]], starts[row["id"]], strict=True)]
    assert np.median(np.abs(errors)) < 0.05
    heard = "".join(word["word"] for row in rows[TRANSCRIBED:] for word in found[row["id"]])
    said = "".join(row["text"] for row in truth[TRANSCRIBED:]).replace(" ", "")
    assert Levenshtein.normalized_distance(heard, said) < 0.3 and glosses()["mbwa"] == "dog"

    # Neither a new translation nor a move of the recordings is anything to the recogniser.
    moved = {row["audio"]: f"{number}.flac" for number, row in enumerate(rows)}
    for old, new in moved.items():
        shutil.copy(old, Path("corpus", new))
    rows = [r | {"audio": moved[r["audio"]], "translation": r["translation"] + " too"} for r in rows]
    printed = lexicon(*TINY, rows=rows)
    assert "sounds (done already)" in printed and "Step 1 of 1" in printed
    monkeypatch.setattr(steps.Step, "carry_out", lambda step: None)  # Only the plan matters here.
    rows[0]["text"] += " na"
    assert "Step 2 of 2" in lexicon(*TINY, rows=rows)


def test_with_few_transcripts_the_other_recordings_are_searched_by_sound(lexicon, spoken):  # noqa: F811
    truth, _ = spoken
    Path("corpus").mkdir()
    soundfile.write("corpus/dead.wav", np.zeros(32_000), 16_000)
    dead = truth[-1] | {"id": "dead", "audio": "dead.wav", "start": 0.5, "end": 2}
    printed = lexicon(*TINY, rows=transcribed([*truth, dead], 5))
    assert "line 122: corpus/dead.wav from 0.5 s to 2 s is silent" in printed
    assert (
        "too little transcribed speech" in printed and "most words that are found by their sound" in printed
    )
    found = words_by_id()
    assert [word["word"] for word in found[truth[0]["id"]]] == truth[0]["text"].split()
    spotted = [(row, word) for row in truth[5:] for word in found.get(row["id"], ())]
    assert len(spotted) > 50 and glosses()[""] != "NULL"
    for row, word in spotted:
        assert not word["word"] and word["concept"] in row["translation"].split()
        assert row["start"] - 0.01 <= float(word["start"]) < float(word["end"]) <= row["end"] + 0.05

    draft = phonvis.draft_lexicon("corpus", "draft", dict(word.split("=") for word in TINY))
    assert [sentence.id for sentence in draft.sentences] == [*(row["id"] for row in truth), "dead"]
    for number, entry in enumerate(draft.entries):
        tokens = [draft.sentences[at].tokens[word] for at, word in entry.occurrences]
        assert {(token.entry, token.form) for token in tokens} == {(number, entry.headword)}


def test_recordings_that_were_heard_before_take_no_time_to_hear(tmp_path, monkeypatch):
    monkeypatch.setenv("PHONVIS_CACHE", str(tmp_path / "cache"))
    encoder = SpeechEncoder("tiny", "tiny", 1, 1, 1)
    monkeypatch.setattr(Settings, "encoder", encoder)
    spans = [Source("", audio=recording("a.wav"), start=at, end=at + 2) for at in (0, 4)]
    said = [Utterance(str(source.start), source) for source in spans]
    store, key = encoder.store(), Recordings(said, encoder)._clips[0].key
    store.complete([key], lambda _: store.append({key: np.zeros(100)}))
    found = survey(said, Settings())
    planner = steps.Planner(route.Route(spotted=said), found, Settings(), tmp_path)
    before = planner.steps([])[0].seconds
    screen(found, said, encoder)
    assert before - planner.steps([])[0].seconds == pytest.approx(2 * steps.FRAMES_A_SECOND_HEARD)


@pytest.mark.parametrize(("heard", "doubted"), [("mbwa", True), ("mbwa na", False)])
def test_a_recogniser_that_writes_far_too_little_is_not_trusted(heard, doubted):
    def sentence(name, text, **more):
        return Sentence(name, "story", text, tokens=[Token(form, None, 0) for form in text.split()], **more)

    sentences = [
        sentence("typed", "mbwa na paka"),
        sentence("long#1", heard, recognized=True, start=7, end=9),
    ]
    found = Survey([], Transcriber(), {"typed": 2.0, "long": 600.0})
    assert bool(route.doubts_about(sentences, found)) == doubted


def test_too_little_speech_is_played_and_no_speech_model_is_loaded(lexicon, spoken):  # noqa: F811
    rows = transcribed(spoken[0][:8], 4)
    rows[1]["audio"], rows[2]["end"] = "gone.wav", rows[2]["start"] + 0.05
    printed = lexicon("data.speech_encoder=/no/such/model", rows=rows)
    assert "too little transcribed speech" in printed and "at least 100 recorded sentences" in printed
    assert "line 3: corpus/gone.wav is missing" in printed and "lasts only 0.05 s" in printed
    words = read_table("draft/words.tsv")
    assert [word["word"] for word in words] == " ".join(row["text"] for row in rows).split()
    assert not any(word["start"] for word in words)
    assert len(list(Path("draft/dictionary-audio").iterdir())) == 7


def test_a_recording_alone_is_too_little(lexicon):  # noqa: F811
    Path("corpus").mkdir()
    soundfile.write("corpus/story.wav", np.sin(np.arange(32_000) / 9), 16_000)
    printed = lexicon()
    assert "no transcribed speech" in printed and "Step 1" not in printed
    assert not read_table("draft/words.tsv") and len(list(Path("draft/dictionary-audio").iterdir())) == 1
    assert Path("draft/annotated/story.eaf").is_file()
    Path("corpus/story.wav").rename("corpus/tale.wav")
    lexicon()
    assert [path.name for path in Path("draft/annotated").iterdir()] == ["tale.eaf"]
