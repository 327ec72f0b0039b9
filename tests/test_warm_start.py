"""`init=RUN`."""

from pathlib import Path

import numpy as np
import pytest
from corpora import results, toy_rows
from running import toy

import phonvis
from phonvis.runs.folder import RunFolder
from phonvis.tasks.objective import objective

STILL = {"model__lr": 1e-30, "trainer__max_steps": 1, "callbacks": "none", "seed": 2, "init": "first"}
PHONES = ["m b w a n a", "p a k a s o m t i"]


def with_new_symbols(rows):
    """The new phone sorts first, so every old one would move."""
    return [
        row | {"phones": f"0 | {row['phones']}", "concepts": f"aardvark {row['concepts']}", "gold": ""}
        for row in rows
    ]


@pytest.mark.parametrize("model", ["phon_gru", "nmt_time"])
def test_old_symbols_keep_their_weights_on_a_corpus_with_new_ones(model):
    phonvis.train("first", model, "table", toy(model, callbacks="none"))
    phonvis.train("second", model, "table", toy(model, rows=with_new_symbols(toy_rows()), **STILL))
    first, second = phonvis.load("first"), phonvis.load("second")
    assert "0" in second.schema.symbols
    for old, new in zip(
        first.states(phones=PHONES, layer=1), second.states(phones=PHONES, layer=1), strict=True
    ):
        np.testing.assert_allclose(new, old, atol=1e-6)


def test_phon_contrastive_keeps_the_substrings_that_both_corpora_have():
    sizes = {"model__pieces": 1000, "model__joint": 16, "model__members": 1, "trainer__max_epochs": 6}
    first = phonvis.train("first", "phon_contrastive", "table", toy(**sizes, callbacks="none"))
    settings = toy(rows=with_new_symbols(toy_rows()), **sizes | STILL)
    second = phonvis.train("second", "phon_contrastive", "table", settings)
    assert second["test/recall_at_5"] > first["test/recall_at_5"] - 0.15 > 0.5


def test_what_the_first_run_was_fitted_on_is_not_held_out_of_the_second():
    phonvis.train("first", "word_sum", "table", toy(data__fit_on="train_val", callbacks="none"))
    phonvis.train("second", "word_sum", "table", toy(**STILL))
    assert "val/recall_at_5" not in results("second")
    assert objective(RunFolder(Path("second")), None, None) is None
    assert results("second")["test/recall_at_5"] == results("first")["test/recall_at_5"]


def test_other_sizes_are_refused_and_more_layers_are_named(caplog):
    phonvis.train("first", "phon_gru", "table", toy(model__layers=1, trainer__max_steps=1, callbacks="none"))
    with pytest.raises(phonvis.UserError, match=r"has the shape \(48, \d+\) there, and \(24, \d+\) here"):
        phonvis.train("narrow", "phon_gru", "table", toy(model__hidden=8, **STILL))
    phonvis.train("deep", "phon_gru", "table", toy(model__layers=2, **STILL))
    assert "start at random: encoder.layers.1." in caplog.text
