"""The recogniser's counting parts, against their definitions."""

import itertools
from collections import Counter

import numpy as np
import pytest
import torch

from phonvis.data.schema import END, FIRST, Schema
from phonvis.data.speech.mixed_batches import MixedBatches
from phonvis.data.speech.recognition import carried_times
from phonvis.data.speech.rows import FrameRows
from phonvis.data.utterance import Input
from phonvis.em.recognition import chain, language_model
from phonvis.em.recognition.search import BLANK, best_phones
from phonvis.models.phone_timer import PhoneTimer

SYMBOLS = FIRST + 2


def some_text(seed=0):
    chance = np.random.default_rng(seed)
    return [FIRST + (chance.random(chance.integers(1, 7)) < 0.3) for _ in range(12)]


def log_probability(model, phones):
    state, total = model.next_state[0, END], 0.0
    for symbol in (*phones, END):
        total, state = total + model.log_probabilities[state, symbol], model.next_state[state, symbol]
    return total


def test_the_language_model_is_interpolated_kneser_ney():
    transcripts, discount = some_text(), language_model.DISCOUNT
    model = language_model.fit(language_model.text_of(transcripts), SYMBOLS, 3)
    lines = [(END, *ids, END) for ids in transcripts]
    counts = Counter(line[max(0, at - 2) : at + 1] for line in lines for at in range(1, len(line)))
    for length in (3, 2):
        counts.update([gram[1:] for gram in counts if len(gram) == length])

    def probability(context, symbol):
        shorter = probability(context[1:], symbol) if context else 1 / SYMBOLS
        seen = [count for gram, count in counts.items() if gram[:-1] == context]
        own = max(0, counts[(*context, symbol)] - discount)
        return (own + discount * len(seen) * shorter) / sum(seen) if seen else shorter

    for phones in itertools.product(range(FIRST, SYMBOLS), repeat=4):
        line = (END, *phones, END)
        due = sum(np.log(probability(line[max(0, at - 2) : at], line[at])) for at in range(1, len(line)))
        assert log_probability(model, phones) == pytest.approx(due, abs=1e-4)


def test_a_large_language_model_drops_rare_contexts(monkeypatch):
    monkeypatch.setattr(language_model, "MOST_CELLS", 40)
    model = language_model.fit(language_model.text_of(some_text()), SYMBOLS, 6)
    assert 1 < len(model.next_state) <= 8 and model.next_state.max() < len(model.next_state)
    np.testing.assert_allclose(np.exp(model.log_probabilities).sum(1), 1, atol=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_the_best_of_all_strings(seed):
    model = language_model.fit(language_model.text_of(some_text(seed)), SYMBOLS, 3)
    heard = torch.randn(5, SYMBOLS, generator=torch.Generator().manual_seed(seed)).log_softmax(1)

    def score(phones):
        ctc = torch.nn.functional.ctc_loss(
            heard, torch.tensor(phones).long(), [5], [len(phones)], BLANK, "sum"
        )
        return 0.7 * log_probability(model, phones) + 0.9 * len(phones) - ctc

    strings = (phones for n in range(6) for phones in itertools.product(range(FIRST, SYMBOLS), repeat=n))
    assert tuple(best_phones(heard.numpy(), *model, 0.7, 0.9)) == max(strings, key=score)


@pytest.mark.parametrize("word_ends", [None, np.array([2])])
def test_occupancy_is_the_sum_over_all_paths(word_ends):
    scores = np.random.default_rng(0).normal(0, 3, (5, 2 * SYMBOLS)).astype(np.float32)
    sounds, arcs = chain.chain(np.array([FIRST, FIRST + 1]), word_ends)
    due = np.zeros((5, len(sounds)))
    for path in itertools.combinations_with_replacement(range(len(sounds)), 5):
        if path[0] <= 1 and path[-1] >= 4 and max(np.diff(path)) <= 3:
            weight = sum(arcs[b, b - a] for a, b in itertools.pairwise(path)) - chain.SKIP_COST * (
                path[-1] == 4
            )
            due[range(5), path] += np.exp(weight + scores[range(5), sounds[list(path)]].sum())
    found = chain.occupancy(scores, sounds, arcs)
    np.testing.assert_allclose(found, due / due.sum(1, keepdims=True), atol=1e-4)
    assert found[:, 3].any() == (word_ends is None)  # The pause between the two phones.


def test_times_do_not_inherit_the_lateness_of_ctc():
    chance = np.random.default_rng(0)
    sounds, clips, transcripts, heard, starts = chance.normal(size=(FIRST + 5, 400)), [], [], [], []
    for _ in range(60):
        phones, lengths = FIRST + chance.permutation(5), chance.integers(5, 10, 7)
        labels = np.repeat([0, *phones, 0], lengths)
        spikes = np.full((len(labels), FIRST + 5), -9.0, np.float32)
        spikes[:, BLANK], late = 0, lengths.cumsum()[1:-1] - 1  # Each phone's very last frame.
        spikes[late, BLANK], spikes[late, phones] = -9, 0
        clips.append(sounds[labels] + chance.normal(size=(len(labels), 400)))
        transcripts.append(phones), heard.append(spikes), starts.append(0.02 * lengths.cumsum()[:5])
    timer = PhoneTimer(FIRST + 5, 400)
    timer.fit(clips, transcripts, heard)
    errors = np.array([timer(*given)[:, 0] for given in zip(clips, transcripts, strict=True)]) - starts
    assert abs(errors.mean()) < 0.005 and np.mean(abs(errors) < 0.02) > 0.95


@pytest.mark.parametrize(
    ("heard", "times"),
    [
        ("abcd", (0, 1, 2, 3, 4)),
        ("axcd", (0, 1, 2, 3, 4)),
        ("abd", (0, 1, 3, 4)),
        ("cd", (0, 3, 4)),
        ("abxcd", (0, 1, 2, 2, 3, 4)),
    ],
)
def test_recognised_phones_are_carried_to_the_transcript(heard, times):
    assert carried_times(heard, "abcd") == times


def test_batches_mix_both_kinds_of_row_evenly_and_resume():
    frames = np.zeros((3, 2), np.float16)
    inputs = [Input(phones=("a",) if n < 6 else (), clip=str(n), frames=frames) for n in range(46)]
    rows = FrameRows(inputs, Schema("frames", ("a",)))

    def epoch(number, done=0):
        return np.array([batch.indices for batch in MixedBatches(rows, 4, 1, lambda: (number, done))])

    both = np.vstack([epoch(0), epoch(1)])
    assert (both[:, :4] < 6).all() and np.bincount(both.ravel()).tolist() == [20] * 6 + [3] * 40
    np.testing.assert_array_equal(epoch(1, done=9), epoch(1)[9:])
