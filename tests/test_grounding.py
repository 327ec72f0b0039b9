"""The grounding models and their losses."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch
from corpora import compose, results, toy_settings

import phonvis
from phonvis import models
from phonvis.data.datamodule import ShuffledBatches
from phonvis.data.schema import UNK
from phonvis.nn.losses import Cosine, InfoNCE
from phonvis.nn.product import has_bfloat16
from phonvis.runs.history import read_history
from phonvis.tasks.prepare import prepare

GROUNDING = ["phon_gru", "phon_transformer", "word_gru", "word_sum", "phon_contrastive"]


def built(model, **settings):
    config = compose(model, "table", toy_settings(model__hidden=16, **settings))
    data = prepare(config)
    network = models.build(config["model"], data.schema, 1)
    network.initialise(data.fitted_rows())
    return network.eval(), data


@pytest.mark.parametrize("loss", ["cosine", "infonce"])
@pytest.mark.parametrize("model", GROUNDING)
def test_each_model_learns_a_toy_language(model, loss):
    settings = toy_settings(
        model__hidden=32, model__lr=0.01, model__loss=loss, trainer__max_epochs=8, data__batch_size=16
    )
    figures = phonvis.train("run", model, "table", settings | {"callbacks.probes": None})
    assert figures["test/chance_at_5"] == pytest.approx(5 / 40)
    assert figures["test/recall_at_5"] > 0.6
    assert figures["test/image_to_caption/recall_at_5"] > 0.6
    assert results("run") == figures


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        *((model, {}) for model in GROUNDING),
        ("phon_gru", {"model__cell": "gru"}),
        ("word_gru", {"model__cell": "lstm"}),
        ("phon_transformer", {"model__causal": False}),
    ],
)
def test_a_captions_output_does_not_depend_on_its_batch(model, settings):
    network, data = built(model, **settings)
    rows = data.validation_rows()
    alone = torch.cat([network.embed_captions(rows.select([index])) for index in range(len(rows))])
    torch.testing.assert_close(network.embed_captions(rows), alone, atol=1e-5, rtol=1e-4)


def test_the_defaults_are_the_papers_and_only_scenes_shrink_them():
    paper, small = compose("phon_gru", "coco", {"data.path": "."}), compose("phon_gru", "scenes", {})
    assert [paper["model"][key] for key in ("layers", "hidden", "lr", "clip_norm", "slope", "clip")] == [
        3,
        1024,
        2e-4,
        5,
        3.75,
        5,
    ]
    assert (paper["trainer"]["max_epochs"], paper["data"]["batch_size"]) == (9, 64)
    assert small["model"]["hidden"] < 1024


def test_targets_are_z_scored_by_training_images_and_a_constant_feature_is_off():
    network, data = built("word_sum")
    rows = data.fitted_rows()
    targets = network.embed_images(rows.image_features(rows.groups))
    torch.testing.assert_close(targets.mean(0), torch.zeros(13), atol=1e-5, rtol=0)
    torch.testing.assert_close(targets.std(0, correction=0), torch.tensor([1.0] * 12 + [0]))


def test_rare_words_become_unk():
    _, data = built("word_sum", model__min_count=50)  # Only the five fillers are that common.
    assert len(data.schema.symbols) == 5
    assert all((tokens == UNK).sum() >= 2 for tokens in data.fitted_rows().tokens)


def test_the_cosine_loss():
    loss = Cosine(2, 2)(torch.tensor([[1.0, 0], [0, 2]]), torch.tensor([[3.0, 0], [1, 0]]), torch.arange(2))
    assert loss.item() == pytest.approx(0.5)


def test_captions_of_one_image_are_not_each_others_negatives():
    vectors = torch.tensor([[1.0, 0], [1, 0], [0, 1]])
    loss = InfoNCE(2, 2, 2, 0, temperature=0.5)(vectors, vectors, torch.tensor([7, 7, 8]))
    assert loss.item() == pytest.approx((2 * math.log(1 + math.exp(-2)) + math.log(1 + 2 * math.exp(-2))) / 3)


def test_the_order_of_batches_follows_from_the_seed_and_the_epoch():
    rows = built("word_sum")[1].fitted_rows()

    def order(seed, epoch):
        return np.concatenate(
            [batch.indices for batch in ShuffledBatches(rows, 64, seed, lambda: (epoch, 0))]
        ).tolist()

    assert sorted(order(0, 0)) == list(range(len(rows)))
    assert order(0, 1) == order(0, 1) != order(0, 0) != order(1, 0)


@pytest.mark.parametrize("model", [*GROUNDING, "nmt_time", "nmt_concept"])
@pytest.mark.parametrize(
    "accelerator",
    ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))],
)
def test_each_neural_model_trains_in_bfloat16(model, accelerator, monkeypatch):
    if "nmt" in model and accelerator == "cpu" and not has_bfloat16():
        pytest.skip("torch's LSTM cannot imitate bfloat16")
    monkeypatch.setattr("phonvis.tasks.training.has_bfloat16", lambda: True)  # Imitated, if need be.
    settings = toy_settings(
        model__hidden=16, model__lr=0.01, trainer__max_epochs=2, trainer__accelerator=accelerator
    )
    phonvis.train("run", model, "table", settings | {"trainer.precision": "bf16-mixed"})
    first, second = (
        row["train/loss"] for row in read_history(Path("run/metrics.csv")) if "train/loss" in row
    )
    assert second < first


def test_a_processor_without_bfloat16_trains_in_float32_and_says_so(monkeypatch, caplog):
    monkeypatch.setattr("phonvis.tasks.training.has_bfloat16", lambda: False)
    settings = toy_settings(model__hidden=16, trainer__max_epochs=1, trainer__accelerator="cpu")
    asked = phonvis.train("a", "word_sum", "table", settings | {"trainer.precision": "bf16-mixed"})
    assert asked == phonvis.train("b", "word_sum", "table", settings) and "ran as 32-true" in caplog.text
    assert "precision: 32-true" in Path("a/config.yaml").read_text()
