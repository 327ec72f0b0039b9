"""The segmenter's kernels against their equations, and the segmenter on planted languages."""

import itertools

import numpy as np
import pytest

from phonvis.em.words import spelling, unigram
from phonvis.em.words.evidence import vowel_scores
from phonvis.em.words.known import Occurrences
from phonvis.em.words.segmenter import Segmenter, Settings
from phonvis.em.words.spans import MIN_PROBABILITY, Spans
from phonvis.em.words.text import UNSEEN, Text

SETTINGS = Settings(cut_above=0.5, longest=None, known_bonus=2.0, sample_phones=500_000)


def arrays(*texts):
    return [np.array([ord(letter) for letter in text]) for text in texts]


class Language:
    """Random words in random order, some far more frequent than others."""

    def __init__(self, lengths, inventory=20, n_words=60, n_rows=300, seed=0):
        rng = np.random.default_rng(seed)
        self.lexicon = [rng.integers(inventory, size=rng.choice(lengths)) for _ in range(n_words)]
        weights = 1 / np.arange(3, n_words + 3)
        rows = [rng.choice(n_words, rng.integers(2, 7), p=weights / weights.sum()) for _ in range(n_rows)]
        self.phones = [np.concatenate([self.lexicon[word] for word in row]) for row in rows]
        self.ends = [np.cumsum([len(self.lexicon[word]) for word in row]).tolist() for row in rows]


def fit(phones, given=(), known=(), **settings):
    given = [*given, *[None] * (len(phones) - len(given))]
    return Segmenter.fit(SETTINGS._replace(**settings), phones, given, known)


def ends_of(segmenter, phones):
    return [words.ends.tolist() for words in segmenter.words(phones)]


def token_f(found, true):
    found, true = (
        {(i, *s) for i, e in enumerate(x) for s in itertools.pairwise([0, *e])} for x in (found, true)
    )
    return 2 * len(found & true) / (len(found) + len(true))


@pytest.fixture(scope="module")
def language():
    return Language([3, 4, 5])


@pytest.fixture(scope="module")
def fitted(language):
    return fit(language.phones)


def test_equal_strings_share_a_number_within_and_across_texts():
    text = Text(arrays("abcabcabd", "cab"))
    other = Text(arrays("xab"), numbered_as=text)
    assert text.ids[0, 2] == text.ids[3, 2] == text.ids[10, 2] == other.ids[1, 2] != text.ids[1, 2]
    assert text.ids[8, 2] == other.ids[0, 1] == UNSEEN  # across two utterances, and never met


def test_spelling_follows_its_equation():
    text = Text(arrays("ab", "abb", "ba"))
    found = spelling.Spelling(
        text, Spans.of(text.with_edges(0.0)), np.zeros(text.table_size), 1
    ).probabilities()

    def smooth(count, total, prior):
        return (count + spelling.SMOOTHING * prior) / (total + spelling.SMOOTHING)

    # Less the b of "ab", there are 9 events, 3 of them b. After a there are one b and one end.
    assert found.goes_on[1, 1] == pytest.approx(smooth(1, 2, smooth(3, 9, (1 - spelling.PRIOR_END) / 2)))


def test_the_posterior_matches_enumeration():
    rng = np.random.default_rng(0)
    text = Text(arrays("abab", "babba"))
    counts, own = rng.random(text.table_size) + 1, Spans.of(text.with_edges(rng.random(len(text.inner))))
    counts[UNSEEN] = 0
    events = spelling.Events(*rng.random((2, len(text.ids), 3)))
    by_count, by_spelling = rng.random((2, len(unigram.LENGTHS)))
    cuts, found = unigram.posterior(text, counts, own, events, by_count, by_spelling)
    starts, lengths = np.indices(text.ids.shape).reshape(2, -1)
    own, spans = (one.between(starts, starts + lengths).reshape(text.ids.shape) for one in (own, found))

    def weight(start, end):
        n = end - start
        count = counts[text.ids[start, n]] - own[start, n]
        spelled = (
            np.prod([events.goes_on[start + k, min(k, 2)] for k in range(n)]) * events.ends[end, min(n, 2)]
        )
        return by_count[n] * count**2 / (count + unigram.DISCOUNT) + by_spelling[n] * spelled

    expected = np.zeros(spans.shape)
    for is_cut in itertools.product([False, True], repeat=4):
        words = list(itertools.pairwise([4, *itertools.compress(range(5, 9), is_cut), 9]))
        for start, end in words:
            expected[start, end - start] += np.prod([weight(*word) for word in words])
    expected /= expected[4].sum()
    np.testing.assert_allclose(spans[4:], expected[4:], atol=MIN_PROBABILITY)
    np.testing.assert_allclose(cuts[4:9], expected[4:9].sum(axis=1), rtol=1e-5)


def test_vowels_are_told_from_consonants():
    rng = np.random.default_rng(0)
    rows = [
        "".join(rng.choice(list("ptkmns")) + rng.choice(list("aiu")) for _ in range(6)) for _ in range(50)
    ]
    assert list(vowel_scores(Text(arrays(*rows))) > 0) == [letter in "aiu" for letter in "".join(rows)]


def test_a_known_word_multiplies_its_odds():
    text = Text(arrays("xaby", "a", "b"))
    found = Occurrences.find(arrays("ab", "q"), text.phones, text.is_edge)
    assert found.starts.tolist() == [1]  # not across two utterances
    # One of the 8 ways to cut "xaby" has the word, and now weighs 3^2.
    np.testing.assert_allclose(found.favour(text.with_edges(0.5), 3.0)[1:4], [12 / 16, 4 / 16, 12 / 16])


@pytest.mark.parametrize(("lengths", "inventory"), [([2, 3, 4], 30), ([8, 10, 12], 20), ([2], 5000)])
def test_finds_the_length_of_words_itself(lengths, inventory):
    language = Language(lengths, inventory)
    assert token_f(ends_of(fit(language.phones), language.phones), language.ends) > 0.95


def test_rows_beyond_the_sample_and_new_rows_are_cut_alike(language):
    segmenter = fit(language.phones[:250], sample_phones=2500)
    assert len(segmenter.state["taught"]) <= 2501 < len(segmenter.state["is_cut"])
    found = ends_of(segmenter, language.phones)
    assert token_f(found[:250], language.ends[:250]) > 0.93
    assert token_f(found[250:], language.ends[250:]) > 0.93
    reloaded = Segmenter(SETTINGS, segmenter.state)
    assert [ends_of(reloaded, [row])[0] for row in language.phones[245:]] == found[245:]


@pytest.mark.parametrize("n_given", [30, 250])
def test_given_rows_are_kept_and_teach_their_convention(language, n_given):
    """Here the user writes the last phone of each word apart, which nothing in the phones suggests."""
    ends = [sorted({*row, *(end - 1 for end in row)}) for row in language.ends]
    found = ends_of(fit(language.phones[:250], ends[:n_given]), language.phones)
    assert found[:n_given] == ends[:n_given]
    assert token_f(found[n_given:], ends[n_given:]) > 0.8 > token_f(language.ends, ends)


def test_known_words_come_back_whole(language, fitted):
    first, ends = language.phones[0], language.ends[0]
    pair = first[: ends[1]]  # Two words, which the model would part.

    def words(segmenter):
        rows = zip(language.phones, ends_of(segmenter, language.phones), strict=True)
        return {tuple(word) for row, ends in rows for word in np.split(row, ends[:-1])}

    assert tuple(pair) not in words(fitted)
    assert {tuple(pair), tuple(language.lexicon[5])} <= words(
        fit(language.phones, known=[pair, language.lexicon[5]])
    )


def test_names_and_copies_change_nothing(language, fitted):
    renamed = [3 * (19 - row) for row in language.phones]
    assert ends_of(fit(renamed + renamed[:50]), renamed) == ends_of(fitted, language.phones)


def test_longest_limits_words(language):
    found = ends_of(fit(language.phones[:100], longest=3), language.phones)
    assert max(np.diff(ends, prepend=0).max() for ends in found) == 3


@pytest.mark.parametrize("rows", [["a"], ["a", "b"], ["aa"], ["ab" * 3000], ["a" * 100, "b"]])
def test_degenerate_corpora_give_probabilities(rows):
    asked = arrays(*rows, "z", "zabz" * 500)
    for phones, words in zip(asked, fit(arrays(*rows)).words(asked), strict=True):
        assert words.ends[-1] == len(phones)
        assert ((words.cuts >= 0) & (words.cuts <= 1)).all()


def test_a_known_word_that_is_often_found_is_not_cut_out_of_a_longer_one():
    """The word 1 2 stands alone 200 times, and once ends 0 1 2. The word 3 4 only ends 0 3 4."""
    rows = [[1, 2]] * 200 + [[0, 1, 2], [0, 3, 4]]
    is_edge = np.isin(np.arange(407), np.cumsum([0, *map(len, rows)]))
    cuts = np.where(is_edge, 1, 0.05)
    cuts[[401, 404]] = 0.3
    listed = Occurrences.find([np.array([1, 2]), np.array([3, 4])], np.concatenate(rows), is_edge)
    favoured = listed.favour_rare(cuts, 2.0)
    assert favoured[401] < 0.32 and favoured[404] > 0.55


def test_transcripts_are_cut_alone_and_then_teach_recognised_rows():
    language, rng = Language([4, 5, 6, 7], inventory=12, n_words=120, n_rows=240), np.random.default_rng(1)
    written, recognized = language.phones[:120], [index >= 120 for index in range(240)]

    def heard():
        return [
            np.where(rng.random(len(r)) < 0.2, rng.integers(12, size=len(r)), r)
            for r in language.phones[120:]
        ]

    first, second = heard(), heard()
    taught, other = (
        Segmenter.fit(SETTINGS, written + rows, [None] * 240, recognized=recognized)
        for rows in (first, second)
    )
    found = ends_of(taught, written)
    assert found == ends_of(other, written) and token_f(found, language.ends[:120]) > 0.7
    assert ends_of(taught, first) == ends_of(fit(written + first, found), first)
    doubts = np.concatenate([words.cuts for words in taught.words(written)])
    assert ((doubts > 0.1) & (doubts < 0.9)).any()  # A transcript's cuts are still guesses.
