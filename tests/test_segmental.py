"""The dynamic programs against enumeration, and the aligner on a planted language."""

import copy
import itertools
from collections.abc import Iterator

import numpy as np
import pytest
from corpora import compose
from numba import njit
from scipy import sparse

from phonvis.em.numbering import ABSENT, number
from phonvis.em.packed import Packed
from phonvis.em.segmental import counts, lexicon, passes
from phonvis.em.segmental.decoding import Decoded, decode
from phonvis.em.segmental.grammar import EDGE, HEAD, MODIFIER, N_CLASSES, OPENER, phrase_transitions
from phonvis.em.segmental.lattice import Posterior, forward_backward, links_and_log_weight, new_chart
from phonvis.em.segmental.parts import Parts
from phonvis.em.segmental.phrases import PhraseModel
from phonvis.em.segmental.settings import Settings
from phonvis.em.segmental.tokens import Tokens

Arrays = list[np.ndarray]
N_CONCEPTS = 12
BY_HAND = {"model.length_penalty": 0.18, "model.longest": 12}
SETTINGS = Settings(*(compose("segmental", "scenes", BY_HAND)["model"][name] for name in Settings._fields))


def segmentations(start: int, end: int, longest: int) -> Iterator[list[tuple[int, int]]]:
    if start == end:
        yield []
    for length in range(1, min(longest, end - start) + 1):
        for rest in segmentations(start + length, end, longest):
            yield [(start, length), *rest]


def test_dynamic_programs_match_enumeration():
    n_phones, longest, n_concepts = 4, 3, 2
    rng = np.random.default_rng(0)
    transitions = phrase_transitions()
    emissions = rng.random((n_phones, longest, N_CLASSES))
    by_concept = rng.random((n_phones, longest, n_concepts))
    emissions[:, :, HEAD] = by_concept.sum(axis=2)
    shares = by_concept / by_concept.sum(axis=2, keepdims=True)

    total, words, links = 0.0, np.zeros_like(emissions), np.zeros((n_phones + 1, EDGE + 1, EDGE + 1))
    labels = np.zeros((n_phones, 1 + n_concepts))
    for spans in segmentations(0, n_phones, longest):
        for classes in itertools.product(range(N_CLASSES), repeat=len(spans)):
            path = [(start, length - 1, k) for (start, length), k in zip(spans, classes, strict=True)]
            before, after = [EDGE, *classes], [*classes, EDGE]
            weight = transitions[before, after].prod() * np.prod([emissions[word] for word in path])
            total += weight
            links[[*(start for start, _ in spans), n_phones], before, after] += weight
            null = label = np.eye(1 + n_concepts)[0]
            for start, j, k in reversed(path):
                if k not in (OPENER, MODIFIER):
                    label = np.append(0, shares[start, j]) if k == HEAD else null
                words[start, j, k] += weight
                labels[start : start + j + 1] += weight * label

    chart, found_words = new_chart(n_phones), np.zeros_like(emissions)
    forward_backward(emissions, transitions, chart, found_words)
    found_links, log_weight = links_and_log_weight(chart, transitions)
    assert log_weight == pytest.approx(np.log(total))
    np.testing.assert_allclose(found_words, words / total)
    np.testing.assert_allclose(found_links, links / total)
    posterior = Posterior(found_words, found_words[:, :, [HEAD]] * shares, found_links, log_weight)
    decoded = Decoded.blank(Packed.of([np.zeros(n_phones)]), Packed.of([np.ones(n_concepts)]))
    decode(posterior, decoded, 0)
    np.testing.assert_allclose(decoded.alignment(0, False).probabilities, labels / total)


class Toy:
    """Phrases of `opener [modifier] noun`, with a linking word between each two."""

    def __init__(self, size: int = 200) -> None:
        rng = np.random.default_rng(0)
        openers, modifiers, linkers, nouns = (
            [rng.integers(20, size=length).tolist() for _ in range(count)]
            for count, length in [(2, 2), (5, 4), (6, 3), (N_CONCEPTS, 4)]
        )
        self.nouns = dict(enumerate(nouns, start=1))
        self.phones, self.concepts, self.labels = [], [], []
        for _ in range(size):
            concepts = rng.choice(N_CONCEPTS, size=rng.integers(2, 4), replace=False) + 1
            phones, labels = [], []
            for concept in concepts:
                linker = linkers[rng.integers(6)] if phones else []
                modifier = modifiers[rng.integers(5)] if rng.random() < 0.5 else []
                phrase = openers[rng.integers(2)] + modifier + self.nouns[concept]
                phones += linker + phrase
                labels += [0] * len(linker) + [concept] * len(phrase)
            self.phones.append(np.array(phones))
            self.concepts.append(np.sort(concepts))
            self.labels.append(np.array(labels))


def fit(phones: Arrays, concepts: Arrays) -> PhraseModel:
    aligner = PhraseModel(SETTINGS)
    for _ in range(24):
        aligner.step(phones, concepts)
        if aligner.converged:
            break
    return aligner


def probabilities(aligner: PhraseModel, phones: Arrays, concepts: Arrays) -> np.ndarray:
    return np.concatenate([found.probabilities.ravel() for found in aligner.align(phones, concepts)])


@pytest.fixture(scope="module")
def toy() -> Toy:
    return Toy()


@pytest.fixture(scope="module")
def fitted(toy: Toy) -> PhraseModel:
    return fit(toy.phones, toy.concepts)


@pytest.mark.parametrize("direction", [1, -1])
def test_recovers_phrases_and_lexicon_in_either_word_order(toy, direction):
    phones = [utterance[::direction] for utterance in toy.phones]
    aligner = fit(phones, toy.concepts)
    alignments = aligner.align(phones, toy.concepts)
    assert aligner.head_initial == (direction == -1)
    labels = [np.append(0, ids)[found.labels] for ids, found in zip(toy.concepts, alignments, strict=True)]
    assert np.mean(np.concatenate([row[::direction] for row in labels]) == np.concatenate(toy.labels)) > 0.95
    named = [
        utterance[found.naming & (found.labels == column)][::direction].tolist() == toy.nouns[concept]
        for utterance, concepts, found in zip(phones, toy.concepts, alignments, strict=True)
        for column, concept in enumerate(concepts, 1)
    ]
    assert np.mean(named) > 0.9


@pytest.mark.parametrize("steps", [0, 1, 4, 7, 9])
def test_resuming_equals_an_unbroken_fit(toy, steps):
    phones = [utterance[::-1] for utterance in toy.phones]
    unbroken, resumed = PhraseModel(SETTINGS), PhraseModel(SETTINGS)
    for _ in range(steps):
        unbroken.step(phones, toy.concepts)
    resumed.load(unbroken.state())
    resumed.align(phones, toy.concepts)
    for _ in range(2):
        assert resumed.step(phones, toy.concepts) == unbroken.step(phones, toy.concepts)
    np.testing.assert_equal(resumed.state(), unbroken.state())


def test_an_utterance_is_left_out_as_if_its_tokens_were_not_counted():
    """Each word has one token in all, so that no parent's count is held down to 1."""
    tokens = Tokens(
        *map(
            np.array,
            (
                [0, 0, 1, 2],
                [0, 1, 0, 0],
                [1] * 4,
                [HEAD, OPENER, HEAD, HEAD],
                [1, 0, 1, 2],
                [0.9, 0.4, 0.7, 0.5],
            ),
        )
    )
    table = counts.count(tokens, np.arange(4), np.array([0, 1, 0]), discount=2.5)
    alone = counts.count(
        tokens._replace(weight=tokens.weight * [0, 0, 1, 0]), np.arange(4), np.arange(3), 2.5
    )
    sums = table.sums.copy()
    counts.leave_out(table, 0, sums)
    for found, due in zip(sums, alone.sums, strict=True):
        np.testing.assert_allclose(found, due, atol=1e-12)
    counts.put_back(table, 0, sums)
    np.testing.assert_equal(tuple(sums), tuple(table.sums))


def test_the_cached_kernels_are_those_of_the_source(toy, fitted, monkeypatch):
    def results():
        model, phones, concepts = copy.deepcopy(fitted), toy.phones[:3], toy.concepts[:3]
        return (
            probabilities(model, phones, concepts),
            model.score(phones, concepts),
            model.step(phones, concepts),
        )

    compiled = results()
    for name in ("_expect", "_align", "_ratios"):
        monkeypatch.setattr(passes, name, getattr(passes, name).py_func)
    monkeypatch.setattr(lexicon, "read_spans", njit(lexicon.read_spans))  # Its keys overflow, as they should.
    for found, due in zip(compiled, results(), strict=True):
        np.testing.assert_allclose(found, due, atol=1e-9, err_msg="See the top of passes.py.")


def test_keys_are_numbered_as_they_come():
    keys = np.random.default_rng(0).integers(-3000, 3000, size=5000) << 32
    numbering, numbers = number(keys)
    assert numbering.keys.tolist() == list(dict.fromkeys(keys.tolist())) == keys[numbering.firsts].tolist()
    np.testing.assert_equal(numbering.keys[numbers], keys)
    assert numbering.find(np.append(keys, 1)).tolist() == [*numbers, ABSENT]


def test_renaming_changes_nothing(toy, fitted):
    phones = [3 * (19 - utterance) for utterance in toy.phones]
    concepts = [2 * (N_CONCEPTS + 1 - ids) for ids in toy.concepts]
    expected = probabilities(fitted, toy.phones, toy.concepts)
    np.testing.assert_allclose(probabilities(fit(phones, concepts), phones, concepts), expected, atol=1e-5)


def test_duplicates_change_nothing(toy, fitted):
    doubled = fit(toy.phones + toy.phones[:50], toy.concepts + toy.concepts[:50])
    expected = probabilities(fitted, toy.phones, toy.concepts)
    np.testing.assert_allclose(probabilities(doubled, toy.phones, toy.concepts), expected, atol=1e-5)


def test_result_does_not_depend_on_the_batch(toy, fitted):
    alone = fitted.align(toy.phones[-1:], toy.concepts[-1:])[0]
    np.testing.assert_equal(vars(fitted.align(toy.phones, toy.concepts)[-1]), vars(alone))


@pytest.mark.parametrize(("n_phones", "n_concepts"), [(1, 0), (1, 200), (2000, 0), (2000, 200)])
def test_extreme_sizes_and_unseen_ids(fitted, n_phones, n_concepts):
    phones, concepts = np.random.default_rng(0).integers(60, size=n_phones), np.arange(1, n_concepts + 1)
    (found,) = fitted.align([phones], [concepts])
    assert found.probabilities.shape == (n_phones, 1 + n_concepts)
    np.testing.assert_allclose(found.probabilities.sum(axis=1), 1)
    assert found.word_ends[-1] == n_phones
    assert np.isfinite(fitted.score([phones], [concepts])).all()


@pytest.mark.parametrize("concepts", [np.array([], int), np.array([1])])
def test_fits_a_corpus_of_one_phone(concepts):
    phones = [np.array([0])]
    assert np.isfinite(probabilities(fit(phones, [concepts]), phones, [concepts])).all()


def test_scores_named_concepts_highest(toy, fitted):
    scores = fitted.score(toy.phones, [np.array([concept]) for concept in toy.nouns])
    for row, concepts in zip(scores, toy.concepts, strict=True):
        assert set(np.argsort(-row)[: len(concepts)] + 1) == set(concepts)


def test_the_parts_of_a_new_word_name_its_concept():
    def spelled(word):
        return np.array([ord(letter) for letter in word], np.int32).tobytes()

    heads = sparse.csr_array([[0, 3.0, 0], [0, 0, 1.0]])
    parts = Parts([spelled("mbwa"), spelled("paka")], np.array([4.0, 2.0]), heads)
    (ratios,) = parts.ratios([[spelled("mbwe"), spelled("zu")]], np.array([1, 2, 7]))
    chance, prior = 3**2 / (3 + 1) / (4 + 2), (3 + 0.5) / 4
    assert ratios == pytest.approx([chance / prior / (1 + 2), 0, 0])
