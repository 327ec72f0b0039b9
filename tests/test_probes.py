"""Each probe on an encoder with a planted answer, and on one that gives noise."""

import random
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from corpora import (
    FILLERS,
    NOUNS,
    SMALL_SCENES,
    load,
    read_table,
    results,
    toy_rows,
    toy_settings,
    write_table,
)

import phonvis
from phonvis.data.corpus import Ratings
from phonvis.data.schema import FIRST, Needs
from phonvis.models.grounding import Grounding
from phonvis.nn.encoders import Encoder, States
from phonvis.probes import boundaries
from phonvis.probes.base import Findings, Material, Probe, halves, utterance_states
from phonvis.probes.boundaries import BoundaryProbe
from phonvis.probes.similarity import SimilarityProbe
from phonvis.probes.substrings import SubstringProbe
from phonvis.runs import checkpoint
from phonvis.runs.history import read_history

BOUNDARIES = BoundaryProbe(grid=[0.01, 1, 100], folds=5, ngrams=[1, 3])


class Planted(Encoder):
    """Layer 1 is what `plant` makes of an utterance's phones, and layer 2 is noise."""

    unit, depth, width = "phones", 2, 16

    def __init__(self, schema, plant):
        super().__init__()
        self.symbols, self.plant, self.unused = schema.symbols, plant, torch.nn.Parameter(torch.zeros(1))

    def states(self, tokens, lengths):
        rows = [
            "".join(self.symbols[i - FIRST] for i in row[: n - 1])
            for row, n in zip(tokens.tolist(), lengths, strict=True)
        ]
        for make in (self.plant, noise):
            states = torch.zeros(*tokens.shape, self.width)
            for index, row in enumerate(rows):
                states[index, : len(row) + 1] = torch.as_tensor(make(row))
            yield States(states, states[range(len(rows)), lengths - 1])


def noise(phones):
    return np.random.default_rng(zlib.crc32(phones.encode())).normal(size=(len(phones) + 1, 16))


def material(rows, ratings=None, **settings):
    data = load(path=write_table(rows), **settings)
    data.bind(data.make_schema(Needs()))
    return Material(
        data.subset("val") or data.subset("train"), data.subset("test"), data.word_counts, ratings
    )


def measure(probe, given, plant):
    return probe.measure(Planted(given.fit.schema, plant), given).figures


@pytest.mark.parametrize("at_once", [boundaries.STATES_AT_ONCE, 1])
def test_planted_boundaries_are_found_and_noise_is_at_the_majority(monkeypatch, at_once):
    monkeypatch.setattr(boundaries, "STATES_AT_ONCE", at_once)
    rows = toy_rows(600)
    words = {
        "".join(row["phones"].replace("|", "").split()): row["phones"].replace(" ", "").split("|")
        for row in rows
    }

    def plant(phones):
        states = noise(phones)
        states[np.cumsum([len(word) for word in words[phones]]) - 1, 3] += 50
        return states

    given = material(rows)
    found = measure(BOUNDARIES, given, plant) | BOUNDARIES.baselines(given)
    phones, ends = (
        sum(len(getattr(u.reference, name)) for u in given.test.utterances)
        for name in ("phones", "word_ends")
    )
    assert found["layer_1/items"] == phones and found["majority/accuracy"] == pytest.approx(1 - ends / phones)
    assert found["layer_1/accuracy"] == found["layer_1/precision"] == found["layer_1/recall"] == 1
    assert (
        found["layer_1/selectivity"] == pytest.approx(1 - found["layer_1/control_accuracy"])
        and found["layer_1/selectivity_low"] > 0.15
    )
    assert found["layer_2/accuracy"] == pytest.approx(found["majority/accuracy"], abs=0.01)
    assert found["majority/accuracy"] < found["ngram_1/accuracy"] < 0.95 < found["ngram_3/accuracy"]


def test_ngram_baselines_cannot_look_ahead():
    chance = random.Random(0)  # Each word starts with x, and nothing before that tells where it ends.
    rows = [
        row
        | {
            "gold": "",
            "phones": " | ".join(
                "x" + " a" * np.random.default_rng(chance.randrange(10**6)).geometric(0.25) for _ in range(6)
            ),
        }
        for row in toy_rows(600)
    ]
    found = BOUNDARIES.baselines(material(rows))
    assert found["ngram_3/accuracy"] == pytest.approx(found["majority/accuracy"], abs=0.01)


def test_folds_and_halves_keep_an_images_captions_together():
    given = material([row | {"image": f"{n // 5}.png", "split": "train"} for n, row in enumerate(toy_rows())])
    first, second = halves(given.fit, 100)
    assert len(first) == len(second) == 50 and not set(first.rows.groups) & set(second.rows.groups)
    phones = boundaries.Phones(given.fit)
    assert len(set(zip(phones.groups, BOUNDARIES.split(phones), strict=True))) == 48


def test_planted_similarity_is_found_and_noise_is_near_zero():
    chance = random.Random(0)
    angles = {"".join(chance.choices("abdeiko", k=6)): chance.random() for _ in range(80)}
    words = list(angles)
    pairs = [tuple(chance.sample(words, 2)) for _ in range(900)]
    ratings = Ratings("planted", pairs, [-abs(angles[a] - angles[b]) for a, b in pairs])
    rows = [{"text": " ".join(words[:40] * 2 + words[40:60])}, {"text": " ".join(words[:3])}]
    found = measure(
        SimilarityProbe(frequent=3, known=2),
        material(rows, ratings, language="letters"),
        lambda word: np.tile([np.cos(angles[word]), np.sin(angles[word])], (7, 8)),
    )
    assert found["layer_1/human/rho"] == pytest.approx(1, abs=1e-4)
    assert (
        abs(found["layer_2/human/rho"]) < 0.1
        and found["layer_2/human/rho_low"] < 0 < found["layer_2/human/rho_high"]
    )
    assert abs(found["layer_2/edit_distance/rho"]) < 0.1
    for name, seen in {"human": 80, "human_seen": 60, "human_known": 40, "human_frequent": 3}.items():
        assert found[f"layer_1/{name}/items"] == sum(set(pair) <= set(words[:seen]) for pair in pairs)
    assert "layer_1/human_frequent/rho" not in found


def test_with_no_ratings_edit_distance_runs_on_the_corpuss_words():
    letters = sorted(set("".join([*NOUNS.values(), *FILLERS]).replace(" ", "")))
    turn = np.random.default_rng(0).normal(size=(len(letters), 16))
    given, probe = material(toy_rows()), SimilarityProbe(frequent=100, known=10)
    findings = probe.measure(
        Planted(given.fit.schema, lambda w: np.array([w.count(c) for c in letters]) @ turn), given
    )
    assert findings.figures["layer_1/edit_distance/items"] == 17 * 16 / 2
    assert findings.figures["layer_1/edit_distance/rho_high"] < -0.2
    assert "similarity=FILE" in findings.notes[0] and not any("human" in key for key in findings.figures)


@pytest.mark.parametrize(("shared", "position"), [(slice(-3, None), 1), (slice(0, 3), 5)])
def test_planted_substrings_are_placed_and_noise_is_like_a_random_neighbour(shared, position):
    captions = [[chr(0x4E00 + 7 * n + at) for at in range(7)] for n in range(240)]
    for first, second in zip(captions[::2], captions[1::2], strict=True):
        second[shared] = first[shared]
    rows = [
        {"phones": " ".join(caption), "split": split} for split in ("train", "val") for caption in captions
    ]
    found = measure(SubstringProbe(), material(rows), lambda phones: noise(phones[shared])[0])
    assert (found["layer_1/mean_position"], found["layer_1/items"]) == (position, 240)
    assert "layer_2/mean_position" not in found

    given = material(toy_rows(3000))
    found = measure(SubstringProbe(), given, noise) | SubstringProbe().baselines(given)
    assert found["layer_2/mean_position"] == pytest.approx(found["random_neighbour/mean_position"], abs=0.4)


def test_probing_after_each_epoch_leaves_the_weights_alone_and_reads_no_test_row():
    rows = toy_rows(360)
    other = [row | {"phones": "a | b a", "gold": ""} if row["split"] == "test" else row for row in rows]
    for name, table, more in (
        ("on", rows, {}),
        ("off", rows, {"callbacks__probes": None}),
        ("other", other, {}),
    ):
        phonvis.train(
            name,
            data="table",
            settings=toy_settings(
                table, model__hidden=16, model__loss="infonce", trainer__max_epochs=2, **more
            ),
        )
    on, off = (torch.load(f"{name}/checkpoints/last.ckpt")["state_dict"] for name in ("on", "off"))
    torch.testing.assert_close(on, off, atol=0, rtol=0)
    curves, others = (
        [row for row in read_history(Path(name, "metrics.csv")) if "probe/boundaries/layer_3/accuracy" in row]
        for name in ("on", "other")
    )
    assert [row["epoch"] for row in curves] == [1, 2] and curves == others
    assert {"probe/similarity/layer_1/edit_distance/rho", "probe/substrings/layer_2/mean_position"} <= curves[
        0
    ].keys()
    assert Path("on/figures/boundaries_by_epoch.png").exists()


def test_probe_needs_only_a_checkpoint_and_agrees_with_the_api(cli, trained):
    run = trained("phon_gru")
    before, shown = results(run), cli("probe", f"checkpoint={run}").out
    after = results(run)
    assert after.items() > before.items()
    for key in (
        "boundaries/ngram_4/recall",
        "boundaries/untrained/layer_2/selectivity",
        "similarity/layer_2/human/rho",
    ):
        assert f"{after[f'probe/{key}']:.3f} [{after[f'probe/{key}_low']:.3f}, " in shown
    assert "synthetic known ρ" in shown and "human" not in shown and "4-gram" in shown
    assert "Nearest neighbours" in shown and "looks ahead" not in shown
    assert (
        len(read_table(run / "tables/boundaries.csv")) == 9
        and (run / "figures/similarity_by_layer.png").exists()
    )
    assert phonvis.probe(run) == {key: value for key, value in after.items() if key.startswith("probe/")}

    Path("two.txt").write_text("red blue 3\nstar cross 1\n")
    shown = cli("probe", f"checkpoint={run}", "similarity=two.txt", "probes=[similarity]").out
    assert "not enough data" in shown and "human known" in shown and "synthetic known" not in shown
    assert "probe/similarity/layer_2/human/rho" not in results(
        run
    ) and "probe/boundaries/layer_1/accuracy" in results(run)


def test_the_untrained_baseline_is_the_runs_own_start():
    phonvis.train(
        "run", "word_sum", settings={**SMALL_SCENES, "model.lr": 1e-30, "trainer.max_steps": 1, "seed": 5}
    )
    found = phonvis.probe("run")
    assert (
        found["probe/similarity/layer_1/human/rho"] == found["probe/similarity/untrained/layer_1/human/rho"]
    )


@pytest.mark.parametrize(
    ("model", "line", "status"),
    [
        ("word_gru", "boundaries probe is skipped: this model reads words", 0),
        ("nmt_time", "looks ahead", 0),
        ("smt", "has no encoder", 1),
    ],
)
def test_other_models_are_skipped_or_flagged(cli, trained, model, line, status):
    assert (
        line in cli("probe", f"checkpoint={trained(model)}", "probes.boundaries.grid=[1]", status=status).out
    )


class Normalised(Encoder):
    unit, depth, width = "phones", 1, 8

    def __init__(self, symbols):
        super().__init__()
        self.embedding, self.norm = torch.nn.Embedding(symbols, 8, padding_idx=0), torch.nn.BatchNorm1d(8)

    def states(self, tokens, lengths):
        states = self.norm(self.embedding(tokens).cumsum(1).transpose(1, 2)).transpose(1, 2)
        yield States(states, states[range(len(tokens)), lengths - 1])


class NormalisedModel(Grounding):
    def __init__(self, schema, **settings):
        super().__init__(schema, Normalised(len(schema.vocabulary)), **settings)


class Spread(Probe):
    def measure(self, encoder, material):
        return Findings({"layer_1/sd": utterance_states(encoder, material.fit)[0].std().item()})


def test_a_users_batch_norm_leaks_nothing_into_the_untrained_control():
    found = []
    for epochs in (1, 3):
        settings = toy_settings(model__lr=0.05, trainer__max_epochs=epochs, callbacks__probes=None)
        phonvis.train(run := f"run{epochs}", NormalisedModel, "table", settings)
        found.append(phonvis.probe(run, probes={"spread": Spread()}))
    saved = checkpoint.load(Path(run))
    trained, untrained = saved.model.encoder.norm, saved.untrained().encoder.norm
    assert trained.num_batches_tracked > 0 and trained.running_mean.abs().min() > 0
    torch.testing.assert_close(untrained.state_dict(), torch.nn.BatchNorm1d(8).state_dict(), atol=0, rtol=0)
    for system, same in (("untrained/layer_1", True), ("layer_1", False)):
        assert (found[0][f"probe/spread/{system}/sd"] == found[1][f"probe/spread/{system}/sd"]) == same
