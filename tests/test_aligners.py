"""The aligners: their equations, what they must not read, and what they write."""

import math
import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from corpora import NOUNS, SCENES, read_table, results, toy_rows, toy_settings, write_table
from test_grounding import built

import phonvis
from phonvis.data.batching import Rows
from phonvis.data.utterance import Input
from phonvis.models.aligner import Alignment
from phonvis.models.nmt import _slots
from phonvis.nn.attention import Attention

NMT = ["nmt_time", "nmt_concept"]
ALIGNERS = ["smt", *NMT, "segmental"]


def train(model, folder="run", rows=None, epochs=2, **more):
    neural = {"model__hidden": 32, "model__lr": 0.01, "trainer__max_epochs": epochs} if model in NMT else {}
    return phonvis.train(folder, model, "table", toy_settings(rows, callbacks__probes=None, **neural | more))


def as_rows(model, pairs):
    return Rows(
        [Input(tuple(p.split()), concepts=tuple(c.split())) for p, c in pairs],
        model.schema,
    )


def literal_ibm1(pairs, iterations):
    table = defaultdict(dict)
    for phones, concepts in pairs:
        for concept in concepts:
            table[concept] |= dict.fromkeys(phones, 1.0)
    for _ in range(iterations + 1):
        old = {y: {x: n / sum(row.values()) for x, n in row.items()} for y, row in table.items()}
        table = defaultdict(lambda: defaultdict(float))
        for phones, concepts in pairs:
            for x in phones:
                for y in concepts:
                    table[y][x] += old[y][x] / sum(old[other][x] for other in concepts)
    return old


@pytest.mark.parametrize("scoring", ["equation", "authors"])
def test_smt_follows_ibm_model_1_and_equation_8(scoring):
    rows = toy_rows(18)
    train("smt", rows=rows, trainer__max_epochs=4, data__fit_on="all", model__scoring=scoring)
    pairs = [
        (row["phones"].replace("|", "").split(), ["NULL", *sorted(row["concepts"].split())]) for row in rows
    ]
    table, run = literal_ibm1(pairs, 4), phonvis.load("run")
    (aligned,) = run.align(phones=[pairs[0][0]], concepts=[pairs[0][1][1:]])
    expected = np.array([[table[y][x] for y in pairs[0][1]] for x in pairs[0][0]])
    np.testing.assert_allclose(aligned.probabilities, expected / expected.sum(1, keepdims=True))

    sets, phones = [["cat", "dog"], [], ["dog", "unicorn"]], ["m", "b", "?", "m"]
    scores = run.model.score(
        as_rows(run, [(" ".join(phones), "")]), [np.array(run.schema.concepts.encode(s), int) for s in sets]
    )
    for concepts, score in zip(sets, scores[0], strict=True):
        chances = [[max(1e-12, table.get(y, {}).get(x, 0)) for y in ["NULL", *concepts]] for x in phones]
        join = np.mean if scoring == "equation" else min if "unicorn" in concepts else max
        assert score.item() == pytest.approx(sum(math.log(join(row)) for row in chances))

    ids, x = np.array(run.schema.concepts.encode(["cat", "dog"])), pairs[0][0][0]
    weighted = run.model.score_weighted(as_rows(run, [(x, "")]), ids, np.array([[0.5, 1.5]]))
    mean = (table["NULL"][x] + 0.5 * table["cat"].get(x, 0) + 1.5 * table["dog"].get(x, 0)) / 3
    assert weighted.item() == pytest.approx(math.log(mean))


def test_ties_go_to_null_and_then_to_the_first_concept():
    alignment = Alignment.by_runs(np.array([[0.4, 0.4, 0.2], [0.2, 0.4, 0.4], [0.2, 0.4, 0.4]]))
    assert alignment.labels.tolist() == [0, 1, 1] and alignment.word_ends == [1, 3]


@pytest.mark.parametrize("model", ALIGNERS)
def test_each_aligner_learns_a_toy_language(model):
    figures = train(model, rows=toy_rows(480), epochs=14)
    assert figures["all/discovery/f1"] > figures["all/discovery/random/f1"] + 0.05
    assert figures["test/from_concepts/recall_at_10"] > 0.6 and figures["test/from_pixels/recall_at_10"] > 0.5
    assert figures["all/discovery/all_null/precision"] < 0.15 and "test/recall_at_10" not in figures
    assert {"heat_maps.png", "roc.png", "word_lengths.png"} <= {
        path.name for path in Path("run/figures").iterdir()
    }
    assert phonvis.evaluate("run") | {"best_epoch": figures["best_epoch"]} == figures


@pytest.mark.parametrize("model", ALIGNERS)
def test_gold_boundaries_and_the_order_of_concepts_change_no_prediction(model):
    rows, chance = toy_rows(90), random.Random(0)
    bare = [
        row
        | {
            "gold": "",
            "phones": row["phones"].replace("| ", ""),
            "concepts": " ".join(chance.sample(row["concepts"].split(), len(row["concepts"].split()))),
        }
        for row in rows
    ]
    train(model, "full", rows)
    figures = train(model, "bare", bare)
    first, second = (
        [(row["predicted"], row["segmented"]) for row in read_table(f"{run}/alignments.tsv")]
        for run in ("full", "bare")
    )
    assert first == second and len(first) == 90
    assert "test/from_concepts/recall_at_5" in figures and not any(key.startswith("all/") for key in figures)


@pytest.mark.parametrize("model", NMT)
def test_nmt_attention_is_normalised_as_named_and_scores_are_its_loss(model, monkeypatch):
    monkeypatch.setattr("phonvis.nn.softmax.INPUTS_AT_ONCE", 3)
    train(model)
    network = phonvis.load("run", "cpu").model
    rows = as_rows(
        network, [("m b w a n a p a k a", "cat dog"), ("m t i", "tree"), ("s o", ""), ("p a", "cat")]
    )
    together = network.align(rows)
    for index, alignment in enumerate(together):
        np.testing.assert_allclose(
            network.align(rows.select([index]))[0].probabilities, alignment.probabilities, atol=1e-5
        )
        np.testing.assert_allclose(alignment.evidence.sum(0 if model == "nmt_time" else 1), 1, atol=1e-5)
        np.testing.assert_allclose(
            alignment.probabilities, alignment.evidence / alignment.evidence.sum(1, keepdims=True)
        )
        loss = network.validate(rows.select([index]))["loss"]
        assert network.score(rows, rows.concepts)[index, index] == pytest.approx(
            -loss / (len(rows.concepts[index]) + 1), abs=1e-4
        )


@pytest.mark.parametrize("scale", [1, 50])  # The second takes exponentials out of float32's range.
@pytest.mark.parametrize("model", NMT)
def test_nmt_scores_are_its_loss_and_the_bounds_change_no_rank(model, scale, monkeypatch):
    monkeypatch.setattr("phonvis.nn.softmax.LIKELY_CLASSES", 6)
    monkeypatch.setattr("phonvis.models.nmt.SCORED_BATCH", 4)
    network, data = built(model)
    with torch.no_grad():
        network.attention.energy.weight *= 4 * scale
        network.output.weight *= 50 * scale
    rows = data.fitted_rows().select(range(12))
    exact = network.score(rows, rows.concepts)
    for index, row in enumerate(rows.inputs[:3]):
        for other, against in enumerate(rows.inputs):
            pair = Rows([replace(row, concepts=against.concepts)], rows.schema)
            expected = -network.validate(pair)["loss"] / (len(against.concepts) + 1)
            assert exact[index, other] == pytest.approx(expected, rel=1e-3)

    torch.set_num_threads(2)
    try:
        bounded = network.score_to_rank(rows, rows.concepts, range(12))
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)
    is_beaten = exact < exact.diag()[:, None] - 1e-4 * exact.abs()
    torch.testing.assert_close(bounded[~is_beaten], exact[~is_beaten], rtol=1e-4, atol=0)
    assert (bounded < bounded.diag()[:, None])[is_beaten].all()
    assert scale > 1 or (bounded > exact + 0.01).any()


@pytest.mark.parametrize("scale", [1, 100])
def test_attention_follows_its_equation(scale):
    attention, queries, keys = Attention(6), scale * torch.randn(4, 6), scale * torch.randn(5, 6)
    expected = attention.energy((queries[:, None] + keys).tanh())[..., 0]
    torch.testing.assert_close(attention.over_one(queries)(keys), expected)
    torch.testing.assert_close(attention(queries, keys[None], torch.zeros(4, dtype=torch.long)), expected)


def test_concepts_are_shuffled_in_training_with_end_last():
    torch.manual_seed(0)
    slots = _slots(torch.tensor([[5, 6, 0]] * 50), torch.tensor([2] * 50), shuffle=True)
    assert set(map(tuple, slots.tolist())) == {(5, 6, 2, 0), (6, 5, 2, 0)}


def test_nmt_concept_cannot_copy_its_query():
    """With one phone there is nothing to choose from, so only a copy could tell the queries apart."""
    chance = random.Random(0)
    rows = [
        row | {"phones": "a", "gold": "", "concepts": chance.choice(sorted(NOUNS))} for row in toy_rows(480)
    ]
    train("nmt_concept", rows=rows, epochs=6)
    network = phonvis.load("run", "cpu").model
    assert network.validate(as_rows(network, [("a", name) for name in NOUNS]))["loss"] > math.log(len(NOUNS))


def test_alignments_keep_every_row_and_column_and_partial_gold_is_counted(caplog):
    rows = [row | {"speaker": "=1+1"} for row in toy_rows(60)]
    rows[0] |= {"phones": "", "gold": ""}
    rows[1] |= {"concepts": "", "gold": ""}
    figures = train("smt", rows=rows)
    written = read_table("run/alignments.tsv")
    assert [{key: row[key] for key in rows[0]} for row in written] == [
        row | {"speaker": "'=1+1"} for row in rows
    ]
    assert written[0]["predicted"] == "" and set(written[1]["predicted"].split()) == {"NULL"}
    assert written[2]["segmented"].replace("| ", "") == rows[2]["phones"].replace("| ", "")
    assert figures["all/discovery/utterances"] == 58 and "1 rows have no gold" in caplog.text


@pytest.mark.parametrize("model", ALIGNERS)
def test_predict_repeats_the_runs_alignments_and_takes_what_it_never_saw(cli, model):
    rows = toy_rows(90)
    train(model, rows=rows)
    Path("corpus.tsv").unlink()
    new = [
        rows[3],
        rows[3] | {"id": "a", "phones": "ʘ m b w a", "concepts": "unicorn dog angel"},
        rows[3] | {"id": "b", "phones": ""},
    ]
    write_table(new, "new.tsv", without=["gold"])
    shown = cli(
        "predict", "checkpoint=run", "input=new.tsv", "output=out.csv", "soft=soft.tsv", "pharaoh=pairs.txt"
    )
    first, second, _ = read_table("out.csv")
    assert first["predicted"] == read_table("run/alignments.tsv")[3]["predicted"] and "ʘ" in shown.out
    pairs = [
        f"{i}-{['unicorn', 'dog', 'angel'].index(label)}"
        for i, label in enumerate(second["predicted"].split())
        if label != "NULL"
    ]
    assert Path("pairs.txt").read_text().split("\n")[1:] == [" ".join(pairs), "", ""]
    (aligned,) = phonvis.load("run").align(phones=["ʘ m b w a"], concepts=["unicorn dog angel"])
    soft = [float(row["probability"]) for row in read_table("soft.tsv") if row["id"] == "a"]
    np.testing.assert_allclose(soft, aligned.probabilities.ravel(), atol=1e-5)
    assert aligned.labels == second["predicted"].split() and sum(soft) == pytest.approx(5, abs=1e-4)
    assert (
        "would overwrite" in cli("predict", "checkpoint=run", "input=new.tsv", "output=new.tsv", status=1).err
    )


def test_the_aligners_sweep_on_scenes(cli):
    shown = cli(
        "train",
        f"model={','.join(ALIGNERS)}",
        "-m",
        *SCENES,
        "data.small.max_epochs=1",
        "data.small.hidden=8",
        "output_dir=s",
    )
    assert [row["model"] for row in read_table("s/summary.csv")] == ALIGNERS
    assert "does not compare with pixels" in shown.out and "all NULL" in shown.out
    assert results("s/0")["all/discovery/f1"] > 0.4 and "all/segmentation/token_f1" in results("s/0")
