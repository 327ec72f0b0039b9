"""The glosser: its equations, and what it makes of planted evidence."""

import itertools
import random

import numpy as np
import pytest
from glossed_corpora import NOUNS, sentences

from phonvis.em.glossing import hmm, stems
from phonvis.em.glossing.bitext import Sentence
from phonvis.em.glossing.glosser import Glosser
from phonvis.em.glossing.lemmas import Lemmas
from phonvis.em.glossing.listed import gloss


def sentence(words, translation, ordered=True):
    return Sentence([tuple(word) for word in words], translation, ordered)


def corpus(count=150):
    return [sentence(words, translation) for words, translation, _ in sentences(count)]


def concepts(glosser, *given):
    return [[found.concept for found in of_row] for of_row in gloss(glosser, given, ())]


@pytest.fixture(scope="module")
def glosser():
    return Glosser.fit(corpus(), {})


def test_the_hmm_sums_over_every_alignment():
    """Eight targets, so that some jumps are beyond its reach."""
    chance, words, targets = np.random.default_rng(0), 3, 8
    ratios, unlinked = chance.random((words, targets)), chance.random(words)
    fertility, jumps = chance.random(targets), chance.random(hmm.JUMPS)

    def jump(state, target):
        return np.clip(target + 1 - state, -hmm.REACH, hmm.REACH) + hmm.REACH

    due, due_tally, total = np.zeros((words, targets)), np.zeros((2, hmm.JUMPS)), 0
    for links in itertools.product([None, *range(targets)], repeat=words):
        weight, state, tally = 1.0, 0, np.zeros((2, hmm.JUMPS))
        for word, target in enumerate(links):
            if target is None:
                weight *= unlinked[word]
                continue
            kinds = jump(state, np.arange(targets))
            moves = jumps[kinds] * fertility / (jumps[kinds] * fertility).sum()
            weight *= moves[target] * ratios[word, target]
            tally[0, kinds[target]] += 1
            np.add.at(tally[1], kinds, moves)
            state = target + 1
        total, due_tally = total + weight, due_tally + weight * tally
        for word, target in enumerate(links):
            if target is not None:
                due[word, target] += weight
    tally = np.zeros((2, hmm.JUMPS))
    np.testing.assert_allclose(hmm.posteriors(ratios, unlinked, fertility, jumps, tally), due / total)
    np.testing.assert_allclose(tally, due_tally / total)


def test_what_relatives_say_follows_the_equation():
    words, longest = ["kid", "kidbe", "akid", "nobe", "xo", "bebe"], 3
    counts = np.random.default_rng(0).random((len(words), 3)) * [3, 1, 0]
    votes = counts / (1 + counts.sum(1, keepdims=True))
    base = (votes.sum(0) + stems.BASE_COUNT) / (votes.sum() + 3 * stems.BASE_COUNT)
    pieces = [
        {f"#{word}#"[at : at + n] for n in (2, longest) for at in range(len(word) + 3 - n)} for word in words
    ]
    due = np.zeros_like(counts)
    for word, own in enumerate(pieces):
        says, estimates = [], []
        for piece in own:
            others = [votes[w] for w in range(len(words)) if w != word and piece in pieces[w]]
            agreed = sum(a @ b for a, b in itertools.permutations(others, 2))
            compared = sum(a.sum() * b.sum() for a, b in itertools.permutations(others, 2))
            agreement = (agreed + stems.AGREEMENT_PER_SYMBOL * len(piece)) / (compared + 1)
            says.append(agreement**2 * np.sum(others) / (np.sum(others) + 1))
            estimates.append((sum(others) + base) / (np.sum(others) + 1))
        due[word] = np.average(estimates, 0, says) if sum(says) else base
    pairs = stems.Pairs.of(*np.indices(counts.shape).reshape(2, -1), 3)
    found = stems.by_relatives(stems.pieces_of(words, longest), pairs, counts.ravel(), 3)
    np.testing.assert_allclose(found.reshape(counts.shape), due)


def test_each_word_gets_its_own_concept_and_a_particle_none(glosser):
    assert concepts(glosser, *corpus()) == [meanings for _, _, meanings in sentences()]
    assert glosser.lemmatise.language == "en"


@pytest.mark.parametrize("pattern", ["{}ƛox", "ƛox{}", "ƛo{}xu"])
def test_a_new_form_is_known_by_its_stem(glosser, pattern):
    names = ["bird", "dog", "fish", "goat"]
    words = [pattern.format(NOUNS[name]) for name in reversed(names)]
    assert concepts(glosser, sentence(words, names, ordered=False)) == [names[::-1]]


def test_a_new_translation_is_known_by_its_stem(glosser):
    translation = ["birdling", "goatling", "subfather"]
    found = concepts(glosser, sentence(["šubo", "ndege", "buzi"], translation, ordered=False))
    assert found == [["subfather", "birdling", "goatling"]]


def test_the_order_of_a_translation_is_evidence_and_that_of_concepts_is_not():
    chance = random.Random(0)
    names = [chance.sample(sorted(NOUNS), 4) for _ in range(100)]
    in_order = Glosser.fit([sentence([NOUNS[name] for name in row], row) for row in names], {})
    words, translation = ["mbwa", "ƛaƛa", "xoxo", "paka"], ["dog", "if", "up", "cat"]
    swapped = ["dog", "up", "if", "cat"]
    assert concepts(in_order, sentence(words, translation), sentence(words, swapped)) == [
        translation,
        swapped,
    ]
    one, other = in_order.guess([sentence(words, bag, ordered=False) for bag in (translation, swapped)], {})
    assert [chance for _, chance in one] == pytest.approx([chance for _, chance in other])
    assert one[1][1] < 0.3


def test_names_are_known_by_their_looks_in_any_script(glosser):
    found = concepts(glosser, sentence(["тимур", "марина"], ["marina", "timur"], ordered=False))
    assert found == [["timur", "marina"]]


def test_a_sentence_is_no_evidence_for_itself():
    """Two words that are met once, with two concepts that are met once, could be either way round."""
    riddle = sentence(["ƛaƛa", "xoxo"], ["if", "up"], ordered=False)
    fitted = Glosser.fit([*corpus(), *[riddle] * 20], {})
    assert all(chance < 0.3 for _, chance in fitted.guess([riddle], {})[0])


def test_a_tie_and_a_row_with_no_concepts_give_null_with_no_confidence(glosser):
    rows = [sentence(["ƛaƛa", "xoxo"], ["if", "up"], ordered=False), sentence(["mbwa"], [])]
    assert {found[:2] for of_row in gloss(glosser, rows, ()) for found in of_row} == {(None, 0)}


def test_order_repeats_and_company_change_nothing(glosser):
    rows = corpus()
    again = Glosser.from_state(Glosser.fit([*reversed(rows), *rows[:40]], {}).state())
    assert again.guess(rows, {}) == glosser.guess(rows, {})
    new = [sentence(["mbwaƛox", "xoxo"], ["if", "dog"]), sentence(["xoxo"], []), sentence(["ƛa"], ["up"])]
    for row, together in zip(new, glosser.guess([*new, *rows], {}), strict=False):
        assert dict(glosser.guess([row], {})[0]) == pytest.approx(dict(together))


def test_a_listed_gloss_teaches_forms_that_share_its_stem():
    riddle = sentence(["ƛaƛaru", "xoxoni"], ["stone", "water"], ordered=False)
    for concept, other in (("stone", "water"), ("water", "stone")):
        fitted = Glosser.fit([*corpus(), riddle], {tuple("ƛaƛa"): [concept]})
        assert concepts(fitted, riddle) == [[concept, other]]


@pytest.mark.parametrize(
    ("text", "language", "word", "lemma"),
    [
        ("les filles sont allées chercher de l'eau à la rivière", "fr", "filles", "fille"),
        ("c1 c2 c3 c17 n0123", None, "dogs", "dogs"),
    ],
)
def test_the_language_is_found_and_labels_have_none(text, language, word, lemma):
    lemmatise = Lemmas.of(text.split())
    assert (lemmatise.language, lemmatise(word)) == (language, lemma)


def test_a_listed_word_leaves_its_concept_to_a_synonym_too():
    rows = corpus()
    renamed = [
        row._replace(words=[tuple("xoq") if word == tuple("mbwa") else word for word in row.words])
        for row in rows[::2]
    ]
    both = sentence(["xoq", "mbwa"], ["dog"])
    listed = {tuple("mbwa"): ["dog"]}
    ((synonym, known),) = Glosser.fit([*rows[1::2], *renamed], listed).guess([both], listed)
    assert known[0] == synonym[0] == "dog" and synonym[1] > 0.1
