"""`segmental` as a whole: words, then phrases over them."""

import numpy as np
import pytest
import torch
from corpora import compose, toy_rows

from phonvis import UserError, models
from phonvis.data.batching import Rows
from phonvis.data.schema import UNK, Schema
from phonvis.data.segments import join, parse
from phonvis.data.utterance import Input
from phonvis.em import threads
from phonvis.em.words import network, segmenter

TABLE = toy_rows(120)
PHONES, ENDS = zip(*(join(parse(row["phones"])) for row in TABLE), strict=True)
CONCEPTS = [tuple(sorted(row["concepts"].split())) for row in TABLE]
SCHEMA = Schema("phones", tuple(sorted(set().union(*PHONES))), tuple(sorted(set().union(*CONCEPTS))))
ROWS = Rows([Input(p, concepts=c) for p, c in zip(PHONES, CONCEPTS, strict=True)], SCHEMA)


def build(**settings):
    config = compose("segmental", "scenes", {f"model.{key}": value for key, value in settings.items()})
    return models.build(config["model"], SCHEMA, seed=1)


def fit(model, rows, epochs):
    return [model.iterate(rows) for _ in range(epochs)]


def test_new_rows_get_their_words_and_concepts_from_a_reloaded_model():
    model, reloaded = build(), build()
    fit(model, ROWS.select(range(100)), 12)
    reloaded.load_state_dict(model.state_dict())
    found = reloaded.align(ROWS.select(range(100, 120)))
    assert np.mean([tuple(a.word_ends) == ends for a, ends in zip(found, ENDS[100:], strict=True)]) >= 0.9
    named = [
        ("NULL", *concepts)[label] == gold
        for alignment, concepts, row in zip(found, CONCEPTS[100:], TABLE[100:], strict=True)
        for label, gold in zip(alignment.labels * alignment.naming, row["gold"].split(), strict=True)
    ]
    assert np.mean(named) > 0.95
    assert fit(reloaded, ROWS.select(range(100)), 2) == fit(model, ROWS.select(range(100)), 2)


def test_the_result_is_the_same_to_the_last_bit_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(network, "FEWEST_GAPS_IN_A_BLOCK", 100)
    monkeypatch.setattr(segmenter, "BATCH_PHONES", 200)
    monkeypatch.setattr(threads.in_blocks, "__defaults__", (8,))

    def results(count):
        monkeypatch.setattr(torch, "get_num_threads", lambda: count)
        model = build(sample_phones=1000)
        objectives = fit(model, ROWS, 9)
        model.fit_glosser(ROWS)
        found = [vars(alignment) for alignment in model.find_words(ROWS)]
        return (
            objectives,
            model.phrases.state(),
            model.glosser.state(),
            found,
            model.score(ROWS, ROWS.concepts).numpy(),
        )

    np.testing.assert_equal(results(3), results(1))


def test_each_unseen_concept_of_a_row_can_have_a_phrase():
    unseen = len(SCHEMA.concepts)
    sets = [np.array(ids, np.int32) for ids in ([UNK, 7, UNK], [], [7], [UNK])]
    assert [ids.tolist() for ids in build()._apart(sets)] == [
        [unseen + 1, 7, unseen + 2],
        [],
        [7],
        [unseen + 1],
    ]


def test_other_rows_start_the_fit_afresh():
    used = build()
    fit(used, ROWS.select(range(40)), 2)
    assert fit(used, ROWS, 2) == fit(build(), ROWS, 2)


def test_a_length_penalty_sets_the_length_of_words():
    counts = []
    for penalty in (0.0, 0.5):
        model = build(length_penalty=penalty)
        fit(model, ROWS, 4)
        counts.append(sum(len(alignment.word_ends) for alignment in model.align(ROWS)))
    assert counts[0] != counts[1]
    with pytest.raises(UserError, match="20 at most"):
        build(length_penalty=0.1, longest=21)
