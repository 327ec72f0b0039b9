"""spotter and speech_contrastive, their probes, and their use on new recordings."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from corpora import read_table, results, words, write_table
from pytorch_lightning import Callback
from running import weights
from spoken_corpus import FRENCH, spoken_rows, spoken_settings
from test_guides import follow  # noqa: F401

import phonvis
from phonvis.data.schema import FIRST
from phonvis.data.speech import audio
from phonvis.data.speech.layers import frames_by_layer
from phonvis.data.speech.network import Network
from phonvis.data.timing import Timing
from phonvis.errors import UserError
from phonvis.lexicon.draft_reading import read_draft
from phonvis.models.spots import alignment_of
from phonvis.nn.averaging_encoder import AveragingEncoder
from phonvis.probes.windows import Windows
from phonvis.tasks.reopen import reopen

SMALL_BAG = {"model.width": 48, "model.detectors": 32, "model.joint": 32, "model.members": 2}
MORE = {
    "spotter": {"data.fit_on": "train", "model.kernel": 3, "trainer.max_epochs": 30},
    "speech_contrastive": SMALL_BAG,
}


def trained_on_speech(folder, model):
    phonvis.train(folder / "run", model, "table", spoken_settings(folder) | MORE[model])
    return folder / "run"


@pytest.fixture(scope="module")
def spotter(tmp_path_factory):
    return trained_on_speech(tmp_path_factory.mktemp("spotter"), "spotter")


@pytest.fixture(scope="module")
def grounded(tmp_path_factory):
    return trained_on_speech(tmp_path_factory.mktemp("grounded"), "speech_contrastive")


@pytest.fixture(scope="module")
def data(spotter):
    return reopen(spotter, {}, None).data


def test_a_spotter_s_run_is_a_draft_of_words_that_can_be_played(spotter):
    draft = read_draft(spotter)
    assert [s.translation for s in draft.sentences] == [row["translation"] for row in spoken_rows()]
    assert draft.entries
    for entry in draft.entries:
        assert not entry.headword and len(entry.occurrences) == int(entry.row["count"])
        number, word = entry.occurrences[0]
        sentence = draft.sentences[number]
        assert sentence.id == entry.row["example_id"] and sentence.audio.is_file()
        assert sentence.start <= sentence.tokens[word].start < sentence.end


def span(utterance):
    return utterance.source.audio, utterance.source.start, utterance.source.end


def recordings_table(utterances):
    return write_table(
        [dict(zip(("id", "audio", "start", "end"), (u.id, *span(u)), strict=True)) for u in utterances]
    )


def french_at(utterance, start, end):
    """For the word that is truly said in the middle of these seconds of the recording."""
    middle = (float(start) + float(end)) / 2 - utterance.source.start
    times = zip(utterance.source.text.split(), utterance.reference.timing.word_seconds(), strict=True)
    return next((FRENCH[word] for word, (first, last) in times if first <= middle <= last), None)


def test_a_step_is_the_mean_of_its_frames_in_any_batch():
    torch.manual_seed(0)
    encoder = AveragingEncoder(
        6, 8, layers=1, kernel=3, pooled=4, centred=False, stretch=0.2, dropout=0.5
    ).eval()
    tokens, lengths = torch.randn(2, 14, 6).half(), torch.tensor([14, 5])
    steps = encoder.standardised(tokens, lengths)
    due = [
        part.float().mean(0) for clip, n in zip(tokens, lengths, strict=True) for part in clip[:n].split(4)
    ]
    torch.testing.assert_close(steps.values, torch.stack(due), atol=2e-3, rtol=0)
    *_, together = encoder.states(tokens, lengths)
    *_, alone = encoder.states(tokens[1:, :5], lengths[1:])
    assert together.tokens.shape == (2, 14, 8)
    torch.testing.assert_close(together.tokens[1, :5], alone.tokens[0])


def test_the_likelier_word_keeps_its_span_and_an_unlikely_one_gets_none():
    by_step = np.zeros((20, 3))
    by_step[10, 0], by_step[6, 1], by_step[17, 2] = 0.6, 0.9, 0.01
    alignment = alignment_of(by_step, pooled=4, frames=80)
    assert alignment.labels.tolist() == [0] * 14 + [2] * 24 + [1] * 16 + [0] * 26
    assert alignment.word_ends == [14, 38, 54, 80]
    assert alignment.probabilities[[0, 20, 40]] == pytest.approx(
        np.array([[1, 0, 0, 0], [0.1, 0, 0.9, 0], [0.4, 0.6, 0, 0]])
    )


def test_the_spotters_loss_follows_its_equations(spotter, data):
    model, rows = phonvis.load(spotter).model.eval(), data.subset("test").rows.select(range(6))

    def mass(row, word):
        batch = rows.batch(np.array([row]))
        steps = model.encoder.steps(model.encoder.standardised(batch.tokens, batch.lengths)).values
        first = next(i for i, name in enumerate(model.schema.concept_names) if model.lemma_of(name) == word)
        return (torch.cosine_similarity(steps, model.vectors[FIRST + first]) / model.temperature).exp().sum()

    logs = [
        (mass(row, word) / torch.stack([mass(other, word) for other in range(6)]).mean()).log()
        for row in range(6)
        for word in {model.lemma_of(concept) for concept in rows.inputs[row].concepts}
    ]
    torch.testing.assert_close(
        model.loss(rows.batch(np.arange(6))), -torch.stack(logs).mean(), atol=1e-4, rtol=0
    )


def test_the_spotter_finds_the_words_and_their_times_in_unheard_voices(spotter, data):
    figures, test = results(spotter), {u.id: u for u in data.utterances("test")}
    assert figures["test/from_concepts/recall_at_1"] > 0.6 > 0.1 > figures["test/from_concepts/chance_at_1"]
    words = read_table(spotter / "words.tsv")
    assert list(words[0]) == ["id", "from", "to", "start", "end", "word", "concept", "confidence"]
    nouns = [word for word in words if word["id"] in test and word["concept"] != "Le"]
    right = [french_at(test[w["id"]], w["start"], w["end"]) == w["concept"].removesuffix("s") for w in nouns]
    assert sum(right) > 0.7 * 3 * len(test)
    for first, second in pairwise(words):
        assert first["id"] != second["id"] or float(first["end"]) <= float(second["start"])


def test_the_lexicon_joins_a_words_forms_and_its_best_clips_say_it(spotter, data):
    entries, by_id = read_table(spotter / "lexicon.tsv"), {u.id: u for u in data.corpus.utterances}
    assert {entry["concept"] for entry in entries[:10]} == set(FRENCH.values())
    assert all(f"{entry['concept']}s (" in entry["translations"] for entry in entries[:10])
    clips = [clip for clip in read_table(spotter / "clips.tsv") if clip["concept"] != "le"]
    assert len(clips) == 50
    assert sum(french_at(by_id[c["id"]], c["start"], c["end"]) == c["concept"] for c in clips) >= 45


def test_predict_spots_words_in_recordings_with_no_translation(spotter, data, cli):
    test = {u.id: u for u in data.utterances("test")}
    given = f"checkpoint={spotter}", f"input={recordings_table(test.values())}"
    cli("predict", *given, "output=out.tsv", "words=times.tsv")
    nouns = [word for word in read_table("times.tsv") if word["concept"] != "le"]
    right = sum(french_at(test[w["id"]], w["start"], w["end"]) == w["concept"] for w in nouns)
    assert right > 0.7 * len(nouns) > len(test)
    assert sum(len(row["spotted"].split()) for row in read_table("out.tsv")) == len(read_table("times.tsv"))

    first, second = (entry["concept"] for entry in read_table(spotter / "lexicon.tsv")[:2])
    cli("predict", *given, "output=found.tsv", f"find=['{first.title()}s','{second}']", "top=2")
    said = [french_at(test[clip["id"]], clip["start"], clip["end"]) for clip in read_table("found.tsv")]
    assert said == [first, first, second, second]
    assert "Did you mean lapin?" in cli("predict", *given, "output=x.tsv", "find=lapon", status=1).err


def test_the_api_finds_a_word(spotter, data):
    test, model = data.utterances("test"), phonvis.load(spotter)
    (best,) = model.find(["jardin"], audio=list(map(span, test)), top=1)["jardin"]
    assert french_at(test[int(best.id)], best.start, best.end) == "jardin"
    (clips,) = model.spot([span(test[0])], translations=[test[0].source.translation])
    assert {clip.concept for clip in clips} <= set(test[0].source.translation.strip(".").split())
    assert any(french_at(test[0], clip.start, clip.end) == clip.concept for clip in clips)
    with pytest.raises(UserError, match="Use spot"):
        model.align(audio=[span(test[0])], translations=["jardin"])


def test_a_spoken_caption_in_an_unheard_voice_finds_its_image(grounded, data, cli):
    assert results(grounded)["test/recall_at_5"] > 0.8 > 0.3 > results(grounded)["test/chance_at_5"]
    test, gallery = data.utterances("test"), grounded.parent / "features.npz"
    table = recordings_table(test)
    cli(
        "predict", f"checkpoint={grounded}", f"input={table}", "output=out.tsv", f"gallery={gallery}", "top=1"
    )
    best = [row["image"] for row in read_table("out.tsv")]
    assert best == [
        m.image for (m,) in phonvis.load(grounded).search(audio=list(map(span, test)), gallery=gallery, top=1)
    ]
    shown = {row["image"]: set(row["text"].split()) for row in spoken_rows()}
    assert (
        np.mean([len(shown[image] & shown[u.source.image]) for image, u in zip(best, test, strict=True)]) > 2
    )


class Interrupt(Callback):
    def on_train_batch_end(self, trainer, *args):
        if trainer.current_epoch == 1:
            raise ZeroDivisionError


@pytest.mark.parametrize("model", MORE)
def test_a_resumed_run_ends_as_an_unbroken_one(model, cli, tmp_path):
    settings = spoken_settings(tmp_path) | MORE[model] | {"trainer.max_epochs": 2}
    whole = phonvis.train("whole", model, "table", settings)
    with pytest.raises(ZeroDivisionError):
        phonvis.train("broken", model, "table", settings, [Interrupt()])
    cli("train", "resume=broken")
    assert results("broken") == whole
    last = (weights(f"{run}/checkpoints/last.ckpt") for run in ("whole", "broken"))
    torch.testing.assert_close(*last, atol=0, rtol=0)


def test_a_spotter_is_the_same_however_seldom_it_is_validated(tmp_path):
    settings = spoken_settings(tmp_path) | {"trainer.max_epochs": 1}
    phonvis.train("often", "spotter", "table", settings)
    phonvis.train("never", "spotter", "table", settings | {"trainer.check_val_every_n_epoch": 2})
    assert results("never") == results("often")
    assert Path("never/words.tsv").read_text() == Path("often/words.tsv").read_text()


def test_a_recogniser_trains_on_two_processes(tmp_path):
    rows = [row | {"split": "train"} if number > 20 else row for number, row in enumerate(spoken_rows(40))]
    settings = {"trainer.max_epochs": 1, "trainer.devices": 2, "trainer.accelerator": "cpu"}
    figures = phonvis.train("two", "recognizer", "table", spoken_settings(tmp_path, rows) | settings)
    assert phonvis.evaluate("two")["test/phone_error_rate"] == figures["test/phone_error_rate"]


def test_the_page_on_spoken_captions(follow):  # noqa: F811
    smaller = {"train": ["data.scenes=40", "data.speech_layer=1", "trainer.max_epochs=1", *words(SMALL_BAG)]}
    follow("spoken-captions.md", lambda line: smaller.get(line.split()[1], ["probes.boundaries.grid=[0.1]"]))
    assert {"test/recall_at_5", "probe/phones/frozen_layer_2/items"} <= results("spoken").keys()


def test_the_spotter_learns_the_same_from_recordings_with_no_text(data, tmp_path):
    settings = spoken_settings(tmp_path) | {"trainer.max_epochs": 1}
    phonvis.train("written", "spotter", "table", settings)
    names = "id", "split", "translation", "audio", "start", "end"
    cells = [(u.id, u.split, u.source.translation, *span(u)) for u in data.corpus.utterances]
    table = write_table([dict(zip(names, row, strict=True)) for row in cells], "heard.tsv")
    phonvis.train("heard", "spotter", "table", settings | {"data.path": table, "data.features": None})
    assert Path("heard/words.tsv").read_text() == Path("written/words.tsv").read_text()


def test_a_window_is_a_boundary_if_a_word_starts_in_it(data):
    subset = data.subset("test").select([0])
    (utterance,) = subset.utterances
    seconds = np.array([[0.10, 0.33], [0.33, 0.50], [0.57, 0.81]])
    true_timing, utterance.reference.timing = (
        utterance.reference.timing,
        Timing(tuple("abc"), (1, 2, 3), seconds),
    )
    windows = Windows(subset)
    utterance.reference.timing = true_timing
    assert windows.spans[0].tolist() == [2, 3, 4, 5, 6, 7, 8, 9]
    assert windows.spans[0][windows.ends].tolist() == [4, 7]
    assert windows.states([torch.arange(60.0)[:, None]])[:2, 0].tolist() == [9.5, 13.5]


def test_the_frames_of_other_layers_are_the_networks(data):
    utterances, speech = data.utterances("test")[:2], data.schema.speech
    first, second = frames_by_layer(utterances, speech, [1, 2])
    assert np.array_equal(second[1], utterances[1].input.frames)
    assert np.array_equal(first[1], Network(speech.name, 1)(audio.read(*span(utterances[1])), [1])[0])


def test_probes_read_the_trained_and_the_frozen_layers(grounded, cli):
    probes = "probes=[boundaries,similarity,substrings,phones]", "probes.boundaries.grid=[0.1]"
    shown = cli("probe", f"checkpoint={grounded}", *probes, "frozen_layers=[1,2]", "output_dir=probed")
    assert "substrings probe is skipped" in shown.out + shown.err
    figures = results("probed")
    for layer in ("layer_1", "frozen_layer_1", "frozen_layer_2"):
        assert figures[f"probe/phones/{layer}/accuracy"] > 3 * figures["probe/phones/majority/accuracy"]
        assert figures[f"probe/boundaries/{layer}/recall"] > 0.2
        assert figures[f"probe/similarity/{layer}/edit_distance/items"] == 45
    assert (
        "are 1 to 4"
        in cli("probe", f"checkpoint={grounded}", "probes=phones", "frozen_layers=[9]", status=1).err
    )
