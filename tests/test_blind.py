"""No model can reach the reference, and the keys that change an input leave the reference alone."""

import gc
import types
from pathlib import Path

import pytest
import torch
from corpora import load, read_table, results, toy_rows, toy_settings, write_features, write_table
from pytorch_lightning import Callback
from rapidfuzz.distance import Levenshtein
from running import TEXT_MODELS, command, toy, weights

import phonvis
from phonvis import models
from phonvis.data.schema import Needs
from phonvis.data.utterance import Reference, Source, Utterance
from phonvis.metrics import intervals
from phonvis.metrics.segmentation import Segmentation

CODE = (type, types.ModuleType, types.FunctionType, types.MethodType, torch.nn.Module, Callback)


def reachable(root, stops=()):
    seen, waiting = {}, [root]
    while waiting:
        one = waiting.pop()
        if id(one) not in seen and not isinstance(one, (*CODE, *stops)):
            seen[id(one)] = one
            waiting += gc.get_referents(one)
    return seen.values()


@pytest.mark.parametrize("model", TEXT_MODELS)
def test_nothing_that_a_model_is_handed_leads_to_a_reference(model, monkeypatch):
    kind, handed = models.find(model), {}

    def watched(name, method):
        def call(self, given, *more, **named):
            handed.setdefault(name, given)
            if self._trainer is not None:
                handed["datamodule"] = vars(self.trainer.datamodule) | {"trainer": None}
            return method(self, given, *more, **named)

        return call

    for name in ("initialise", "iterate", "validate", "loss", "align", "score", "assess"):
        if hasattr(kind, name):
            monkeypatch.setattr(kind, name, watched(name, getattr(kind, name)))
    rows = [row | {"text": "the secret " + row["concepts"]} for row in toy_rows(60)]
    more = {"model__min_count": 1} if "word" in model else {}
    phonvis.train(
        "run", model, "table", toy(model, rows=rows, trainer__max_epochs=1, callbacks="none", **more)
    )
    assert {"initialise", "datamodule"} <= handed.keys() and len(handed) >= 5
    found = list(reachable(handed))
    assert not any(isinstance(one, Utterance | Source | Reference) for one in found)
    assert "word" in model or not any(isinstance(one, str) and "secret" in one for one in found)
    assert all(row.word_ends is None for row in handed["initialise"].inputs)


@pytest.mark.parametrize("model", [name for name in TEXT_MODELS if "word" not in name])
def test_a_model_learns_the_same_without_the_reference(model):
    rows = toy_rows(60)
    bare = [row | {"gold": "", "phones": row["phones"].replace("| ", "")} for row in rows]
    for name, table in (("full", rows), ("bare", bare)):
        phonvis.train(name, model, "table", toy(model, rows=table, trainer__max_epochs=2, callbacks="none"))
    torch.testing.assert_close(
        *(weights(f"{run}/checkpoints/best.ckpt") for run in ("full", "bare")), atol=0, rtol=0
    )


def test_fractions_are_nested_and_hold_out_the_same_rows():
    path = write_table(
        [row | {"image": f"{n // 2}.png"} for n, row in enumerate(toy_rows(320))], without=["split"]
    )
    ids = {}
    for fraction in (0.1, 0.5, 1):
        data = load(path=path, fraction=fraction, needs=Needs(splits=("val", "test")))
        ids[fraction] = [{u.id for u in data.utterances(split)} for split in ("train", "val", "test")]
    assert [len(ids[fraction][0]) for fraction in ids] == [24, 120, 240]
    assert ids[0.1][0] < ids[0.5][0] < ids[1][0] and ids[0.1][1:] == ids[0.5][1:] == ids[1][1:]


def test_a_fraction_also_thins_the_validation_rows_that_are_fitted():
    data = load(path=write_table(toy_rows()), fraction=0.25, fit_on="train_val")
    assert len(data.fitted_utterances()) == 40 + 10 and len(data.utterances("val")) == 40


def test_noise_has_its_rate_and_leaves_the_reference_alone():
    path = write_table(toy_rows(600))
    clean, noisy = (load(path=path, noise=rate).corpus.utterances for rate in (0, 0.1))
    assert [u.reference for u in noisy] == [u.reference for u in clean]
    errors = sum(Levenshtein.distance(u.phones, u.reference.phones) for u in noisy)
    assert errors / sum(len(u.phones) for u in clean) == pytest.approx(0.1, abs=0.012)
    lengths = {
        (len(u.phones) > len(u.reference.phones)) - (len(u.phones) < len(u.reference.phones)) for u in noisy
    }
    assert lengths == {-1, 0, 1}
    assert [u.phones for u in load(path=path, noise=0.1).corpus.utterances] == [u.phones for u in noisy]


def test_under_noise_the_true_cut_is_scored_as_right():
    utterances = load(path=write_table(toy_rows(600)), noise=0.1).corpus.utterances
    metric = Segmentation()
    metric.update(
        intervals.words(*zip(*((u.phones, u.true_ends(), u.times) for u in utterances), strict=True)),
        intervals.words(
            *zip(*((u.reference.phones, u.reference.word_ends) for u in utterances), strict=True)
        ),
    )
    assert metric.compute()["token_f1"] > 0.995  # A word can lose all its phones.


def test_noise_lowers_an_aligners_figures_on_the_same_rows():
    clean, noisy = (
        phonvis.train(str(rate), "smt", "table", toy_settings(data__noise=rate)) for rate in (0, 0.4)
    )
    assert noisy["all/discovery/f1"] < clean["all/discovery/f1"] - 0.05
    assert noisy["all/discovery/all_null/accuracy"] == clean["all/discovery/all_null/accuracy"]
    assert [row["gold"] for row in read_table(Path("0.4/alignments.tsv"))] == [r["gold"] for r in toy_rows()]


def test_noisy_copies_of_an_utterance_stay_one_item_of_the_gallery():
    rows = [row | {"id": f"{row['id']}-{copy}", "image": ""} for row in toy_rows(60) for copy in range(4)]
    figures = phonvis.train("run", "smt", "table", {"data.path": write_table(rows), "data.noise": 0.2})
    assert figures["test/from_concepts/gallery_size"] == 10


def test_held_out_rows_have_the_same_noise_at_every_fraction():
    path = write_table(toy_rows())
    few, every = (load(path=path, noise=0.2, fraction=share).utterances("test") for share in (0.25, 1))
    assert [u.phones for u in few] == [u.phones for u in every]


def test_a_sweep_over_fractions_is_compared_on_its_test_rows(cli):
    shown = cli(*command("smt"), "data.fraction=0.1,1", "logger=none", "output_dir=s", "-m").out
    summary = shown[shown.index("\nDiscovery\n") :]
    assert f"{results('s/0')['test/discovery/f1']:.3f}" in summary and "test rows' figures" in summary


def test_other_data_gets_no_fraction_and_other_noise_keeps_the_splits(cli):
    settings = toy("phon_gru", callbacks="none", trainer__max_epochs=1, data__fraction=0.25)
    write_table(toy_rows(), without=["split"])
    figures = phonvis.train("run", "phon_gru", "table", settings)
    noisy = phonvis.evaluate("run", {"noise": 0.3}, "noisy")
    assert noisy["test/gallery_size"] == figures["test/gallery_size"] == 30
    assert noisy["test/loss"] != figures["test/loss"]
    others = [row | {"image": f"new{row['image']}"} for row in toy_rows(80, seed=1)]
    other = {
        "path": write_table(others, "new.tsv", without=["split"]),
        "features": write_features(others, "n.npz"),
    }
    assert phonvis.evaluate("run", other, "other")["test/gallery_size"] == 80
    error = cli(
        "predict", "checkpoint=run", "input=new.tsv", "output=v.npz", "data.fraction=0.5", status=1
    ).err
    assert "is for training" in error
