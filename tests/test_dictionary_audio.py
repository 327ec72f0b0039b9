"""The dictionary's clips, and their playing in a real browser."""

import base64
import io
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
# The browser renders the next click's sound into `heard`, in place of a loudspeaker.
LISTEN = """() => {
  const [tape, { start }] = [new OfflineAudioContext(1, 32000, 16000), AudioBufferSourceNode.prototype];
  tape.resume = () => {};
  window.AudioContext = function () { return tape; };
  window.heard = new Promise((resolve) => {
    AudioBufferSourceNode.prototype.start = function (...times) {
      start.apply(this, times);
      tape.startRendering().then((sound) => resolve([...sound.getChannelData(0)]));
    };
  });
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
    samples, rate = soundfile.read(io.BytesIO(base64.b64decode(clip.read_text().split('"')[1])))
    assert samples.shape == (1.5 * rate,)
    return np.flatnonzero(np.abs(samples) > 0.2)[[0, -1]] / rate


def heard(page, button):
    """The seconds at which the tone starts and ends in what the button plays, if it is there."""
    page.reload()
    page.evaluate(LISTEN)
    button.press("Enter")
    loud = np.flatnonzero(np.abs(page.evaluate("window.heard")) > 0.2)
    return list(loud[[0, -1]] / 16_000) if len(loud) else []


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
    whole, first = (page.locator(".entry").get_by_label(f"Play {name}") for name in ("the sentence", "wa"))
    second = page.locator(".entries").get_by_label("Play máa")
    whole.click()
    first.click()
    expect(page.locator(".playing")).to_have_count(0)
    expect(page.get_by_role("alert")).to_be_empty()
    assert heard(page, whole) == pytest.approx([0.5, 0.9], abs=0.002)
    assert heard(page, second) == pytest.approx([0, 0.4], abs=0.002)
    assert heard(page, first) == []  # It ends just where the tone starts.


def test_a_word_with_no_spelling_is_found_by_its_gloss_and_heard(open_page):
    write_dictionary(spoken(record("a.wav"), "=il =eau"), PAGE)
    page = open_page(PAGE, fragment="#q=eau")
    assert heard(page, page.get_by_label("Play the word for eau")) == pytest.approx([0, 0.4], abs=0.002)
    expect(page.get_by_text("it is not the chance of being right")).to_be_visible()


def test_a_missing_recording_is_named(open_page, caplog):
    write_dictionary(spoken(record("a.wav")), PAGE)
    shutil.rmtree(CLIPS)
    page = open_page(PAGE)
    page.get_by_role("button", name="Play wa").click()
    expect(page.get_by_role("alert")).to_contain_text("is missing or damaged: dictionary-audio/")
    page.problems[:] = [problem for problem in page.problems if "ERR_FILE_NOT_FOUND" not in str(problem)]

    write_dictionary(spoken(Path("lost.wav").absolute()), PAGE)
    page = open_page(PAGE, fragment="#entry=wa:il")
    assert "lost.wav is missing" in caplog.text and not page.locator(".play").count()
    expect(page.locator(".caution")).to_contain_text("lost.wav is missing")
    expect(page.locator(".entry .sentence")).to_contain_text("recording missing")
