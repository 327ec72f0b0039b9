"""Recordings, the frozen encoders' frames, their store, and the encoder that is trained on them."""

from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import soxr
import torch
from corpora import load, write_table

from phonvis.data.schema import Needs
from phonvis.data.speech import audio, network
from phonvis.data.speech.network import Network
from phonvis.errors import UserError
from phonvis.nn.frame_encoder import FrameEncoder

TINY = "openai/whisper-tiny"


def chirp(seconds, rate=16_000, low=200):
    """Its pitch keeps rising, so a span that is read from the wrong place does not match."""
    time = np.arange(round(seconds * rate)) / rate
    return (0.3 * np.sin(2 * np.pi * (low + 1000 * time / seconds) * time)).astype(np.float32)


def write_m4a(path, samples, rate):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])


@pytest.fixture(scope="module")
def wav2vec(tmp_path_factory):
    return random_encoder(tmp_path_factory.mktemp("wav2vec"), "Wav2Vec2")


def random_encoder(folder, family, **more):
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 32}
    config = getattr(transformers, f"{family}Config")(**sizes, conv_dim=[8] * 7, **more)
    getattr(transformers, f"{family}Model")(config).save_pretrained(folder)
    return str(folder)


def hear(rows, encoder, needs=None, **settings):
    needs = needs or Needs(unit="frames")
    data = load(needs=needs, path=write_table(rows), speech_encoder=encoder, **settings)
    data.bind(data.make_schema(needs))
    return data


@pytest.mark.parametrize(
    ("name", "subtype", "rate"),
    [
        ("a.wav", "PCM_U8", 8_000),
        ("a.wav", "PCM_24", 44_100),
        ("a.wav", "FLOAT", 96_000),
        ("a.flac", "PCM_16", 22_050),
        ("a.mp3", "MPEG_LAYER_III", 44_100),
        ("a.ogg", "VORBIS", 32_000),
        ("a.ogg", "OPUS", 48_000),
        ("a.m4a", None, 44_100),
    ],
)
def test_a_span_of_any_format_is_the_same_sound(name, subtype, rate):
    samples = chirp(4, rate)
    if subtype:
        soundfile.write(name, np.column_stack([samples, samples]), rate, subtype)
    else:
        write_m4a(name, samples, rate)
    assert audio.duration(Path(name)) == pytest.approx(4, abs=0.06)
    for start, end in ((0, 1), (2.5, 3.25)):
        span, due = audio.read(Path(name), start, end), chirp(4)[round(start * 16_000) : round(end * 16_000)]
        assert len(span) == len(due) and np.corrcoef(span, due)[0, 1] > 0.97


def test_spans_of_an_mp3_are_read_in_silence(capfd):
    sound = np.random.default_rng(0).normal(0, 0.1, 6 * 16_000) * np.abs(chirp(6))
    soundfile.write("a.mp3", sound, 16_000, bitrate_mode="CONSTANT", compression_level=0.9)
    whole = soundfile.read("a.mp3")[0]
    for first in range(16_000, 80_000, 4_000):
        span = audio.read(Path("a.mp3"), first / 16_000, first / 16_000 + 0.5)
        np.testing.assert_allclose(span, whole[first : first + 8_000], atol=1e-4)
    assert not capfd.readouterr().err


def test_a_recorders_mp3_needs_no_header():
    with av.open("piece.mp3", "w", options={"write_xing": "0", "id3v2_version": "0"}) as container:
        stream = container.add_stream("libmp3lame", rate=44_100, layout="mono", bit_rate=64_000)
        frame = av.AudioFrame.from_ndarray(chirp(4, 44_100)[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = 44_100, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    Path("a.mp3").write_bytes(Path("piece.mp3").read_bytes() * 50)
    piece = audio.read(Path("piece.mp3"))
    seconds = len(piece) / 16_000
    assert audio.duration(Path("a.mp3")) == pytest.approx(50 * seconds, abs=0.05)
    span = audio.read(Path("a.mp3"), 49 * seconds + 1, 49 * seconds + 2)
    lag = np.correlate(piece[15_900:32_100], span).argmax() - 100
    assert abs(lag) <= 50 and np.corrcoef(span, piece[16_000 + lag :][: len(span)])[0, 1] > 0.95


def test_channels_in_opposite_phase_do_not_cancel():
    soundfile.write("a.wav", np.column_stack([chirp(1), -chirp(1)]), 16_000)
    assert audio.read(Path("a.wav")).std() == pytest.approx(chirp(1).std(), rel=0.01)


def test_all_faults_are_named_at_once(wav2vec):
    soundfile.write("good.wav", chirp(2), 16_000)
    soundfile.write("quiet.wav", np.zeros(16_000), 16_000)
    Path("empty.wav").touch()
    Path("page.mp3").write_text("<html>Not found</html>")
    Path("half.wav").write_bytes(Path("good.wav").read_bytes()[:30_000])
    soundfile.write("good.mp3", chirp(9), 16_000)
    Path("half.mp3").write_bytes(Path("good.mp3").read_bytes()[:4000])
    faults = {
        ("gone.wav", "", "", ""): "gone.wav is missing",
        ("empty.wav", "", "", ""): "empty.wav is empty",
        ("quiet.wav", "", "", ""): "quiet.wav is silent",
        ("page.mp3", "", "", ""): "page.mp3 is damaged, or is no recording",
        ("half.wav", "", "", ""): "half.wav is cut short",
        ("half.mp3", "", "", ""): "half.mp3 is cut short, or has no true length in its header",
        ("good.wav", "1", "5", ""): "good.wav from 1 s to 5 s lies outside the file, which lasts 2.00 s",
        ("good.wav", "1", "0.5", ""): "good.wav from 1 s to 0.5 s lasts -0.50 s",
        ("good.wav", "", "0.2", "a" * 30): "good.wav to 0.2 s lasts 0.20 s, too short for the 30 phones",
    }
    rows = [dict(zip(("audio", "start", "end", "text"), cells, strict=True)) for cells in faults]
    with pytest.raises(UserError) as error:
        hear(rows, wav2vec, language="letters")
    for line, fault in enumerate(faults.values(), 2):
        assert f"line {line}: {Path.cwd()}/{fault}" in str(error.value)


def test_a_cell_that_is_no_time_stops_only_a_model_that_hears(wav2vec):
    soundfile.write("a.wav", chirp(1), 16_000)
    rows = [{"audio": "a.wav", "start": "NA", "text": "ab"}]
    assert load(path=write_table(rows), language="letters").corpus.utterances[0].phones == ("a", "b")
    with pytest.raises(UserError, match="line 2: the start or end of 'row 1' is not in seconds"):
        hear(rows, wav2vec)


def test_a_long_recording_is_cut_at_its_pauses(wav2vec):
    spans = [(1, 4), (5, 5.5), (9, 16), (17, 38)]
    sound = np.random.default_rng(0).normal(0, 0.001, 40 * 8_000)
    for start, end in spans:
        sound[round(start * 8_000) : round(end * 8_000)] += chirp(end - start, 8_000)
    soundfile.write("story.flac", sound, 8_000)
    found = hear([{"id": "story", "audio": "story.flac"}], wav2vec).corpus.utterances
    assert [u.id for u in found[:2]] == ["story#1", "story#2"]
    times = np.array([(u.source.start, u.source.end) for u in found])
    np.testing.assert_allclose(times[:3], np.add(spans[:3], (-0.2, 0.2)), atol=0.03)
    # The last stretch has no pause, and is parted all the same, with nothing lost.
    assert np.diff(times).max() <= 15 and np.diff(times[3:]).sum() == pytest.approx(21.4, abs=0.05)


def test_whisper_gives_what_transformers_gives_for_30_seconds():
    import transformers

    samples = np.random.default_rng(0).normal(size=480_000).astype(np.float32) + 9 * chirp(30)
    (frames,) = Network(TINY, 1)(samples, [1])
    scaled = (network.LOUDNESS * (samples - samples.mean()) / samples.std())[160:]
    mel = transformers.WhisperFeatureExtractor()(scaled, sampling_rate=16_000, return_tensors="pt")
    encoder = transformers.WhisperModel.from_pretrained(TINY).encoder
    del encoder.layers[2:]
    with torch.no_grad():
        due = encoder(mel.input_features, output_hidden_states=True).hidden_states[1][0].numpy()
    assert np.linalg.norm(frames[:-5] - due[:-5]) < 0.03 * np.linalg.norm(due)


@pytest.mark.parametrize(
    ("family", "more"), [("Wav2Vec2", {"do_stable_layer_norm": True}), ("Hubert", {}), ("WavLM", {})]
)
def test_the_wav2vec_family_gives_its_own_hidden_states(family, more):
    import transformers

    folder, samples = random_encoder(Path("model").absolute(), family, **more), chirp(1)
    (frames,) = Network(folder, 2)(samples, [2])
    values = torch.from_numpy(np.pad((samples - samples.mean()) / samples.std(), 40))[None]
    with torch.no_grad():
        due = transformers.AutoModel.from_pretrained(folder)(values, output_hidden_states=True).hidden_states[
            2
        ]
    assert frames.shape == (50, 32) and np.linalg.norm(frames - due[0].numpy()) < 0.05 * due.norm()


def test_a_clip_longer_than_a_window_keeps_its_times(monkeypatch):
    whisper, samples = Network(TINY, 1), chirp(6)
    samples[50_000:60_000] = np.random.default_rng(0).normal(0, 0.2, 10_000)
    monkeypatch.setattr(
        whisper.model.embed_positions.weight, "data", 0 * whisper.model.embed_positions.weight
    )
    (whole,) = whisper(samples, [1])
    monkeypatch.setattr(network, "WINDOW_FRAMES", 120)
    monkeypatch.setattr(network, "CONTEXT_FRAMES", 20)
    (joined,) = whisper(samples, [1])
    errors = [np.abs(np.roll(joined, shift, 0) - whole).mean(dtype=float) for shift in (-1, 0, 1)]
    assert joined.shape == whole.shape and np.argmin(errors) == 1


def test_frames_resume_and_do_not_depend_on_other_clips_or_gain(wav2vec, monkeypatch):
    monkeypatch.setenv("PHONVIS_CACHE", "cache")
    soundfile.write("a.wav", chirp(6), 16_000, "FLOAT")
    soundfile.write("b.wav", soxr.resample(chirp(6) / 50, 16_000, 48_000), 48_000, "FLOAT")
    rows = [{"audio": "a.wav", "start": start, "end": f"0:0{start + 1},5"} for start in range(4)]
    first = [u.input.frames.copy() for u in hear(rows, wav2vec).corpus.utterances]
    (index,) = Path("cache").glob("frames/*/index.txt")
    index.write_bytes(index.read_bytes()[:-50])  # As a kill would leave it: two clips, and half a line.
    heard, call = [], Network.__call__
    monkeypatch.setattr(Network, "__call__", lambda *given: heard.append(1) or call(*given))
    again = [u.input.frames for u in hear(rows[::-1], wav2vec).corpus.utterances][::-1]
    assert len(heard) == 2 and first[0].shape == (75, 32)
    np.testing.assert_array_equal(first, again)
    (quiet,) = hear([rows[0] | {"audio": "b.wav"}], wav2vec).corpus.utterances
    assert np.corrcoef(quiet.input.frames.ravel(), first[0].ravel())[0, 1] > 0.99


@pytest.mark.parametrize("transcripts", [False, True])
def test_only_the_text_of_train_rows_can_reach_a_model(wav2vec, transcripts):
    soundfile.write("a.wav", chirp(4), 16_000)
    cells = [("train", "ab"), ("train", ""), ("val", "cd"), ("test", "ef")]
    rows = [{"audio": "a.wav", "start": n, "split": s, "text": text} for n, (s, text) in enumerate(cells)]
    data = hear(
        rows, wav2vec, Needs(unit="frames", transcripts=transcripts), language="letters", fit_on="all"
    )
    given = [("a", "b") if transcripts else (), (), (), ()]
    assert [row.phones for row in data.fitted_rows().inputs] == given and data.schema.symbols == given[0]
    batch = data.fitted_rows().batch(np.array([0, 3]))
    assert batch.tokens.shape == (2, 200, 32) and batch.lengths.tolist() == [200, 50]
    assert batch.phone_counts.tolist() == [len(given[0]), 0]


def test_a_bad_encoder_is_refused(wav2vec):
    soundfile.write("a.wav", chirp(1), 16_000)
    with pytest.raises(UserError, match=r"speech_layer=4: the layers of .* are 1 to 3"):
        hear([{"audio": "a.wav"}], wav2vec, speech_layer=4)
    Path("text").mkdir()
    Path("text/config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(UserError, match="is a bert model"):
        hear([{"audio": "a.wav"}], "text")


@pytest.mark.parametrize("stride", [1, 3])
def test_the_frame_encoder_gives_a_clip_the_same_states_in_any_batch(stride):
    torch.manual_seed(0)
    encoder = FrameEncoder(6, hidden=8, layers=2, kernel=5, stride=stride, dropout=0.1).eval()
    tokens, lengths = torch.randn(3, 140, 6), torch.tensor([140, 1, 17])
    for row, length in enumerate(lengths):
        alone = encoder.states(tokens[row : row + 1, :length], lengths[row : row + 1])
        for own, shared in zip(alone, encoder.states(tokens, lengths), strict=True):
            torch.testing.assert_close(own.tokens[0], shared.tokens[row, :length], atol=1e-5, rtol=0)
            torch.testing.assert_close(own.utterance[0], shared.utterance[row], atol=1e-5, rtol=0)
