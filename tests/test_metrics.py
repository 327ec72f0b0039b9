"""Each metric against its definition."""

from itertools import permutations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from phonvis import UserError
from phonvis.metrics import retrieval
from phonvis.metrics.bootstrap import ratio, spearman
from phonvis.metrics.discovery import Discovery
from phonvis.metrics.intervals import runs, words
from phonvis.metrics.retrieval import Retrieval
from phonvis.metrics.segmentation import Segmentation


def ranked(scores, answers):
    metric = Retrieval(len(scores[0]))
    metric.update(torch.as_tensor(scores, dtype=torch.float), torch.as_tensor(answers))
    return metric


@given(
    st.lists(st.integers(-2, 0), min_size=6, max_size=6), st.sets(st.integers(0, 5), min_size=1, max_size=3)
)
def test_a_tie_counts_as_the_mean_over_all_ways_to_break_it(scores, answers):
    firsts = np.array(
        [
            min(sorted(order, key=lambda i: -scores[i]).index(a) for a in answers) + 1
            for order in permutations(range(6))
        ]
    )
    metric = ranked([scores], [[*answers, -1]])
    assert metric.ranks().item() == pytest.approx(firsts.mean())
    assert [metric.hits(k).item() for k in (1, 3, 5)] == pytest.approx(
        [(firsts <= k).mean() for k in (1, 3, 5)]
    )


def test_constant_scores_are_at_chance():
    figures = ranked(torch.zeros(50, 50), torch.arange(50)).compute()
    assert figures["recall_at_10"] == figures["chance_at_10"] == pytest.approx(0.2)
    assert figures["median_rank"] == 25.5


def test_scores_that_are_not_numbers_are_refused():
    with pytest.raises(UserError, match="not numbers"):
        ranked([[float("nan"), 0]], [0])
    with pytest.raises(UserError, match="not numbers"):
        Retrieval(2).update_cosines(torch.tensor([[torch.inf, 0]]), torch.ones(2, 2), torch.tensor([0]))


def test_a_small_gallery_has_no_recall_at_its_size():
    assert [key for key in ranked(torch.eye(5), torch.arange(5)).compute() if "recall" in key] == [
        "recall_at_1"
    ]


def test_chunks_do_not_change_ranks(monkeypatch):
    monkeypatch.setattr(retrieval, "SCORES_AT_ONCE", 100)
    torch.manual_seed(0)
    queries, gallery, answers = (
        torch.randn(50, 8),
        torch.randn(30, 8) * torch.rand(30, 1),
        torch.randint(30, (50,)),
    )
    metric = Retrieval(30)
    metric.update_cosines(queries, gallery, answers)
    order = torch.cosine_similarity(queries[:, None], gallery, 2).argsort(1, descending=True)
    assert metric.ranks().tolist() == ((order == answers[:, None]).nonzero()[:, 1] + 1).tolist()


def test_discovery_on_the_example_in_the_docs():
    metric = Discovery()
    metric.update(runs(["dd---d"]), runs(["ddd-cc"]))
    recall, precision = (2 / 3 + 1 + 0) / 3, (2 / 3 + 1 / 3 + 0) / 3
    assert metric.compute() == pytest.approx(
        {
            "accuracy": 3 / 6,
            "recall": recall,
            "precision": precision,
            "f1": 2 * recall * precision / (recall + precision),
            "iou": (2 / 3 + 1 / 3 + 1 / 2) / 3,
            "utterances": 1,
        }
    )


def test_discovery_averages_utterances_but_pools_phones_and_runs():
    metric = Discovery()
    metric.update(runs(["a", "abab"]), runs(["a", "cccc"]))
    figures = metric.compute()
    assert (figures["recall"], figures["accuracy"], figures["iou"]) == pytest.approx((1 / 2, 1 / 5, 2 / 5))


def test_discovery_is_in_the_time_of_the_reference():
    """The first input has lost a phone, and gained one that takes no time."""
    metric = Discovery()
    metric.update(runs(["axbb", "ab"], [(0, 2, 2, 3, 4), None]), runs(["aaab", "ab"]))
    first, second = torch.stack(list(metric.by_utterance().values()), 1).tolist()
    assert first == pytest.approx([4, 3, (2 / 3 + 1) / 2, (1 + 1 / 2) / 2, 3, 2 / 3 + 0 + 1 / 2])
    assert second == [2, 2, 1, 1, 2, 2]


def test_segmentation_on_the_example_in_the_docs():
    metric = Segmentation()
    metric.update(words(["ðədɒɡðəkat"], [[2, 5, 10]]), words(["ðədɒɡðəkat"], [[2, 5, 7, 10]]))
    figures = metric.compute()
    for kind, (precision, recall) in {
        "boundary": (1, 2 / 3),
        "token": (2 / 3, 2 / 4),
        "type": (2 / 3, 2 / 3),
    }.items():
        assert (figures[f"{kind}_precision"], figures[f"{kind}_recall"]) == pytest.approx((precision, recall))
    assert figures["boundary_f1"] == pytest.approx(0.8)


def test_weighted_spearman_equals_scipys_on_the_resample():
    chance = np.random.default_rng(0)
    x, y = chance.integers(6, size=40), chance.normal(size=40)
    weights = np.bincount(chance.integers(40, size=40), minlength=40)
    assert spearman(x, y)(weights[None] * 1.0)[0] == pytest.approx(
        spearmanr(x.repeat(weights), y.repeat(weights))[0]
    )


def test_an_interval_counts_groups_and_not_their_copies():
    hits = np.arange(400) % 2
    found = ratio("rate", hits.repeat(25), np.ones(10000), np.arange(400).repeat(25))
    assert found["rate"] == 0.5
    assert found["rate_high"] - found["rate_low"] == pytest.approx(2 * 1.96 * 0.5 / 20, rel=0.12)
