import numpy as np
import pytest
import soundfile
from corpora import load, write_table

from phonvis.data.corpus import Corpus
from phonvis.data.schema import Needs
from phonvis.data.speech import synthesis
from phonvis.data.text.transcriber import Transcriber
from phonvis.data.timing import Timing
from phonvis.data.utterance import Source, Utterance
from phonvis.errors import UserError


def spoken(texts, language="en-gb", rates=(200,), splits=("train",)):
    utterances = [
        Utterance(str(number), Source(f"row {number}", text=text), splits[number % len(splits)])
        for number, text in enumerate(texts)
    ]
    corpus = Corpus(utterances)
    synthesis.synthesise(corpus, language, rates)
    return corpus


def samples(utterance):
    source = utterance.source
    first, last = (round(time * synthesis.SAMPLE_RATE) for time in (source.start, source.end))
    return soundfile.read(source.audio, start=first, stop=last)[0]


@pytest.mark.parametrize(
    ("language", "text"),
    [("en-gb", "A dog in front of a door."), ("fr-fr", "Les enfants jouent au football")],
)
def test_the_timed_phones_are_the_transcript(language, text):
    (utterance,) = spoken([text], language).utterances
    Transcriber(language).transcribe([utterance])
    timing, reference = utterance.reference.timing, utterance.reference
    assert (timing.phones, timing.word_ends) == (reference.phones, reference.word_ends)
    assert (np.diff(timing.seconds.ravel()) >= 0).all()


def test_sound_starts_and_ends_with_the_timed_words():
    """Commas make pauses, so each word stands alone in silence."""
    errors = []
    for utterance in spoken(["all, are, in"] * 12).utterances:
        loud = np.flatnonzero(abs(samples(utterance)) > 0.03) / synthesis.SAMPLE_RATE
        for start, end in utterance.reference.timing.word_seconds():
            near = loud[(loud > start - 0.05) & (loud < end + 0.05)]
            errors.append((near[0] - start, near[-1] - end))
    assert len(errors) == 36
    assert (abs(np.median(errors, axis=0)) < 0.02).all()


def test_no_two_splits_share_a_voice_and_the_notes_say_synthetic():
    corpus = spoken(["a red star"] * 90, splits=("train", "val", "test"))
    train, val, test = (
        {u.source.speaker for u in corpus.utterances if u.split == split}
        for split in ("train", "val", "test")
    )
    assert min(map(len, (train, val, test))) > 3
    assert not train & val and not train & test and not val & test
    assert "synthetic" in corpus.notes[0]


def test_every_voice_has_a_sound_of_its_own():
    """eSpeak would take a variant that it does not know for the plain voice, in silence."""
    variants = ["", *(variant for voices in synthesis.VOICES.values() for variant in voices)]
    sounds = {synthesis._say([synthesis.Line("ah", v, 200)], "gmw/en")[0].tobytes() for v in variants}
    assert len(sounds) == len(variants)


def test_a_faster_rate_gives_a_shorter_clip():
    slow, fast = (spoken(["a big red star and a box"], rates=(rate,)).utterances[0] for rate in (130, 260))
    assert 1.5 < len(samples(slow)) / len(samples(fast)) < 2.5


def test_the_sound_is_the_same_in_another_cache_and_is_made_once(tmp_path, monkeypatch):
    texts = ["six sheep", "fresh fish"]
    first = samples(spoken(texts).utterances[1])
    monkeypatch.setenv("PHONVIS_CACHE", str(tmp_path))
    assert np.array_equal(samples(spoken(texts).utterances[1]), first)
    monkeypatch.delattr(synthesis, "Synthesiser")
    assert np.array_equal(samples(spoken(texts).utterances[1]), first)


def test_a_text_with_nothing_to_say_gets_no_clip():
    assert [u.source.audio is None for u in spoken(["...", "yes"]).utterances] == [True, False]


def test_letters_cannot_be_spoken():
    with pytest.raises(UserError, match=r"names none.*eSpeak voice"):
        load(needs=Needs(unit="frames"), path=write_table([{"text": "mbwa"}]), language="letters")


def test_a_time_in_a_pause_has_no_phone():
    timing = Timing(("a", "b", "c"), (2, 3), np.array([[0.1, 0.2], [0.2, 0.3], [0.5, 0.6]]))
    assert timing.phones_at(np.array([0.05, 0.1, 0.25, 0.4, 0.55, 0.6])).tolist() == [-1, 0, 1, -1, 2, -1]
    assert timing.word_seconds().tolist() == [[0.1, 0.3], [0.5, 0.6]]


def test_a_model_of_speech_gets_frames_of_a_table_of_text_in_the_voices_of_drawn_splits():
    path = write_table([{"text": f"{number} stars"} for number in range(8)])
    needs = Needs(unit="frames", splits=("val", "test"))
    data = load(
        needs=needs, path=path, language="en-gb", speech_encoder="openai/whisper-tiny", speech_layer=1
    )
    for split, voices in synthesis.VOICES.items():
        utterances = data.utterances(split)
        assert utterances
        for u in utterances:
            assert u.source.speaker.removeprefix("espeak+") in voices
            assert len(u.input.frames) == len(samples(u)) // 320
            assert not u.input.phones


def test_a_table_that_is_only_scored_is_spoken_in_test_voices():
    path = write_table([{"text": f"{number} stars"} for number in range(4)])
    data = load(
        needs=Needs(unit="frames"),
        path=path,
        language="en-gb",
        speech_encoder="openai/whisper-tiny",
        speech_layer=1,
    )
    data.bind(data.make_schema(Needs(unit="frames")))
    data.restore_splits()
    assert len(data.utterances("test")) == 4
    for u in data.utterances("test"):
        assert u.source.speaker.removeprefix("espeak+") in synthesis.VOICES["test"]
        assert len(u.input.frames) == len(samples(u)) // 320
