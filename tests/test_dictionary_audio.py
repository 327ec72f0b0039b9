"""The dictionary's clips, and their playing in a real browser."""

import shutil
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from browser import chromium, open_page  # noqa: F401
from dictionary_drafts import draft_of
from playwright.sync_api import expect

from phonvis.report import dictionary_audio
from phonvis.report.dictionary import write_dictionary

# ruff: noqa: F811
RATE = 48_000
PAGE, CLIPS = Path("draft/dictionary.html"), Path("draft/dictionary-audio")
# Whenever the sound stops, this keeps the stretch that was played.
LISTEN = """() => {
  const audio = document.querySelector("audio");
  audio.addEventListener("pause", () => (window.heard = [audio.played.start(0), audio.currentTime]));
}"""


def record(name, subtype=None, channels=1, at=3.0):
    """Five seconds, with a tone for 0.4 s."""
    time = np.arange(5 * RATE) / RATE
    sound = (0.5 * np.sin(2 * np.pi * 440 * time) * (time >= at) * (time < at + 0.4)).astype("float32")
    if name.endswith(".m4a"):
        with av.open(name, "w") as file:
            stream = file.add_stream("aac", RATE, layout="mono")
            frame = av.AudioFrame.from_ndarray(sound[None], "fltp", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            file.mux(stream.encode(frame) + stream.encode(None))
    else:
        soundfile.write(name, np.tile(sound[:, None], channels), RATE, subtype)
    return Path(name).absolute()


def spoken(recording, words="wa=il máa=eau"):
    """The sentence is from 2.5 to 4 s, and its second word is the tone."""
    draft = draft_of([(words, "Il a de l’eau.")])
    (sentence,) = draft.sentences
    sentence.audio, sentence.start, sentence.end = recording, 2.5, 4.0
    for token, times in zip(sentence.tokens, [(2.6, 3.0), (3.0, 3.4)], strict=True):
        token.start, token.end = times
    return draft


def tone_in_the_clip():
    (clip,) = CLIPS.iterdir()
    samples, rate = soundfile.read(clip)
    assert (soundfile.info(clip).subtype, samples.shape) == ("PCM_16", (1.5 * rate,))
    return np.flatnonzero(np.abs(samples) > 0.2)[[0, -1]] / rate


def heard(page, button):
    page.evaluate("window.heard = null")
    button.press("Enter")
    return page.wait_for_function("() => window.heard").json_value()


@pytest.mark.parametrize(
    ("name", "subtype", "channels"),
    [
        ("a #1 50%.wav", "PCM_24", 4),
        ("é.flac", None, 2),
        ("a.mp3", None, 1),
        ("a.ogg", "OPUS", 1),
        ("a.m4a", None, 1),
    ],
)
def test_a_clip_is_the_sentence_s_span_of_any_recording(name, subtype, channels, monkeypatch):
    monkeypatch.setattr(dictionary_audio, "SECONDS_DECODED_AT_ONCE", 0.75)
    write_dictionary(spoken(record(name, subtype, channels)), PAGE)
    assert tone_in_the_clip() == pytest.approx([0.5, 0.9], abs=0.01)


def test_clips_follow_their_recordings():
    draft = spoken(recording := record("a.wav"))
    write_dictionary(draft, PAGE)
    (clip,) = CLIPS.iterdir()
    made = clip.stat().st_ino
    write_dictionary(draft, PAGE)
    assert clip.stat().st_ino == made
    record("a.wav", at=3.5)
    write_dictionary(draft, PAGE)
    assert tone_in_the_clip() == pytest.approx([1.0, 1.4], abs=0.01)
    recording.unlink()
    write_dictionary(draft, PAGE)
    assert clip.exists()
    (own := CLIPS / "mine.wav").touch()
    write_dictionary(draft_of([("wa=il", "Il.")]), PAGE)
    assert list(CLIPS.iterdir()) == [own]


def test_a_click_plays_the_word_or_the_sentence_wherever_the_folder_goes(open_page):
    write_dictionary(spoken(recording := record("a.flac")), PAGE)
    recording.unlink()
    page = open_page(Path(shutil.move("draft", "sent #2, 100%")) / PAGE.name, fragment="#entry=máa:eau")
    page.evaluate(LISTEN)
    sentence = page.locator(".entry .sentence")
    assert heard(page, sentence.get_by_role("button", name="Play the sentence")) == pytest.approx([0, 1.5])
    # A busy machine stops late, but a word must not run on to the end of its sentence.
    start, end = heard(page, sentence.get_by_role("button", name="Play wa"))
    assert start == pytest.approx(0.1, abs=0.001) and 0.495 < end < 1.2
    start, end = heard(page, page.locator(".entries").get_by_role("button", name="Play máa"))
    assert start == pytest.approx(0.5, abs=0.001) and 0.895 < end < 1.5


def test_a_word_with_no_spelling_is_found_by_its_gloss_and_heard(open_page):
    write_dictionary(spoken(record("a.wav"), "=il =eau"), PAGE)
    page = open_page(PAGE, fragment="#q=eau")
    page.evaluate(LISTEN)
    assert heard(page, page.get_by_role("button", name="Play the word for eau"))[0] == pytest.approx(0.5)
    expect(page.get_by_text("it is not the chance of being right")).to_be_visible()


def test_a_missing_recording_is_named(open_page, caplog):
    write_dictionary(spoken(record("a.wav")), PAGE)
    shutil.rmtree(CLIPS)
    page = open_page(PAGE)
    page.get_by_role("button", name="Play wa").click()
    expect(page.get_by_role("alert")).to_contain_text("The recording is missing: dictionary-audio/")
    page.problems[:] = [problem for problem in page.problems if "ERR_FILE_NOT_FOUND" not in str(problem)]

    write_dictionary(spoken(Path("lost.wav").absolute()), PAGE)
    page = open_page(PAGE, fragment="#entry=wa:il")
    assert "lost.wav is missing" in caplog.text and not page.locator(".play").count()
    expect(page.locator(".caution")).to_contain_text("lost.wav is missing")
    expect(page.locator(".entry .sentence")).to_contain_text("recording missing")
