"""Fitting the links of a corpus, and glossing sentences by them. docs/lexicon.md gives the method."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain, islice
from typing import Any

import numpy as np

from phonvis.em.glossing.bitext import LIKENESS_LEVELS, Bitext, Form, Sentence, encode
from phonvis.em.glossing.hmm import JUMPS
from phonvis.em.glossing.lemmas import Lemmas
from phonvis.em.glossing.linking import Evidence, Own, Side, best_concepts, link
from phonvis.em.glossing.stems import BASE_COUNT, by_relatives
from phonvis.em.threads import in_threads

ITERATIONS_WITHOUT_ORDER = 2
LEAST_JUMP = 0.03  # Of the likeliest jump's weight, so that an unusual order cannot outweigh known words.
FAINTEST_LINK = 1e-3  # Fainter ones are dropped.
LEAST_LEAD = 0.05  # Of its own probability: by how much a word's concept must lead the next.
LEAST_UNLINKED_RATE = 0.02
ALIKE_FROM = 6  # The level of likeness that is favoured at first, before the corpus says how much each is.
ALIKE_FACTOR = 10.0
Listed = Mapping[Form, Collection[str]]  # The concepts that the user gave to forms.
Guess = tuple[
    str | None, float
]  # A word's likeliest concept, unless there is none or a tie, and its probability.


def _no_ids() -> np.ndarray:
    return np.empty(0, np.int64)


def _first_likeness() -> np.ndarray:
    return np.where(np.arange(LIKENESS_LEVELS) >= ALIKE_FROM, ALIKE_FACTOR, 1.0)


@dataclass(frozen=True)
class Settings:
    """The same for every language. `python -m benchmarks.glossing settings` compares others."""

    iterations: int = 10
    longest_piece: int = 5  # Of those by which words share evidence.
    discount: float = 0.5  # A count n is worth n² / (n + this), so that faint links add up to little.
    unlinked: float = 0.1  # The prior odds that an average word has no link.


@dataclass
class Glosser:
    """It keeps each fitted sentence's links, so that no sentence is ever glossed by its own evidence."""

    settings: Settings = field(default_factory=Settings)
    lemmatise: Lemmas = field(default_factory=Lemmas)
    forms: Sequence[Form] = ()
    lemmas: Sequence[str] = ()
    form_counts: np.ndarray = field(default_factory=_no_ids)
    lemma_counts: np.ndarray = field(default_factory=_no_ids)
    # For each link, in the order of the keys: its sentence's key, its pair's code, and its probability.
    keys: np.ndarray = field(default_factory=_no_ids)
    codes: np.ndarray = field(default_factory=_no_ids)
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))
    jumps: np.ndarray = field(default_factory=lambda: np.ones((2, JUMPS)))  # Over concepts, and over words.
    likeness: np.ndarray = field(default_factory=_first_likeness)  # The factor for each level.

    @classmethod
    def fit(
        cls, sentences: Sequence[Sentence], listed: Listed, settings: Settings | None = None
    ) -> "Glosser":
        """A repeated sentence counts once, and the sentences' order changes nothing."""
        settings = settings or Settings()
        lemmatise = Lemmas.of(chain.from_iterable(sentence.concepts for sentence in sentences))
        distinct = {s.key(): s for s in (*_as_sentences(listed), *sentences) if s.words and s.concepts}
        if not distinct:
            return cls()
        text = Bitext([distinct[key] for key in sorted(distinct)], lemmatise, listed, settings.longest_piece)
        cells = text.cells
        glosser = cls(
            settings, lemmatise, text.forms, text.lemmas, np.bincount(cells.forms), np.bincount(cells.lemmas)
        )

        words, concepts = np.diff(cells.word_offsets), np.diff(cells.concept_offsets)
        pairs = glosser._keep(text, np.repeat(1 / (words + concepts), words * concepts))
        meetings = np.bincount(cells.pairs, np.repeat((words * concepts) ** -0.5, words * concepts))
        for iteration in range(settings.iterations):
            evidence, forms, lemmas, own = glosser._evidence(text, pairs)
            probabilities, tallies = link(cells, evidence, forms, lemmas, own, iteration == 0)
            pairs = glosser._keep(text, probabilities)
            if iteration >= ITERATIONS_WITHOUT_ORDER:
                glosser.jumps *= (tallies[:, 0] + 1) / (tallies[:, 1] + 1)
                glosser.jumps = np.maximum(glosser.jumps / glosser.jumps.max(1, keepdims=True), LEAST_JUMP)
            by_chance = meetings * forms.fertility[text.pair_forms] * lemmas.fertility[text.pair_lemmas]
            expected = np.bincount(text.likeness, by_chance, LIKENESS_LEVELS)
            found = np.bincount(text.likeness[pairs], glosser.weights, LIKENESS_LEVELS)
            glosser.likeness = (found + _first_likeness()) / (expected * found.sum() / expected.sum() + 1)
        return glosser

    def guess(self, sentences: Sequence[Sentence], listed: Listed) -> list[list[Guess]]:
        """For each word of each sentence. It learns nothing, so a sentence gets the same in any company."""
        if not len(self.keys) or not sentences:
            return [[(None, 0.0)] * len(sentence.words) for sentence in sentences]
        text = Bitext(
            sentences,
            self.lemmatise,
            listed,
            self.settings.longest_piece,
            self.forms,
            self.lemmas,
            self.codes,
        )
        pairs = np.searchsorted(text.codes, self.codes)
        probabilities, _ = link(text.cells, *self._evidence(text, pairs), False)
        names = np.array([s.concepts.index(concept) for s in sentences for concept in s.concepts], np.int64)
        places, chances, leads = best_concepts(text.cells, probabilities, names)
        tied = (chances > FAINTEST_LINK) & (leads <= LEAST_LEAD * chances)
        found = zip(places.tolist(), chances.tolist(), tied.tolist(), strict=True)
        return [
            [
                (s.concepts[place] if s.concepts and not tie else None, p)
                for place, p, tie in islice(found, len(s.words))
            ]
            for s in sentences
        ]

    def attested(self, listed: Listed) -> set[Form]:
        """The forms that are linked to a listed concept of theirs in some sentence of the corpus."""
        form_ids = {form: index for index, form in enumerate(self.forms)}
        lemma_ids = {lemma: index for index, lemma in enumerate(self.lemmas)}
        in_corpus = ~np.isin(self.keys, [entry.key() for entry in _as_sentences(listed)])
        linked = set(self.codes[in_corpus].tolist())
        return {
            form
            for form, concepts in listed.items()
            for lemma in map(self.lemmatise, concepts)
            if form in form_ids and lemma in lemma_ids and encode(form_ids[form], lemma_ids[lemma]) in linked
        }

    def state(self) -> dict[str, Any]:
        """Arrays and plain values."""
        return vars(self) | {
            "settings": asdict(self.settings),
            "lemmatise": asdict(self.lemmatise),
            "forms": [" ".join(form) for form in self.forms],
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Glosser":
        forms = [tuple(form.split(" ")) for form in state["forms"]]
        parts = {"settings": Settings(**state["settings"]), "lemmatise": Lemmas(**state["lemmatise"])}
        return cls(**{**state, **parts, "forms": forms})

    def _keep(self, text: Bitext, probabilities: np.ndarray) -> np.ndarray:
        """Take these probabilities of the cells as the links. Return each link's pair."""
        kept = np.flatnonzero(probabilities > FAINTEST_LINK)
        pairs = text.cells.pairs[kept].astype(np.int64)
        self.keys = np.repeat(text.keys, np.diff(np.searchsorted(kept, text.cells.offsets)))
        self.codes, self.weights = text.codes[pairs], probabilities[kept]
        return pairs

    def _evidence(self, text: Bitext, pairs: np.ndarray) -> tuple[Evidence, Side, Side, Own]:
        """`pairs` has each link's pair in `text`."""
        counts = np.bincount(pairs, self.weights, len(text.codes))
        sides = (
            (text.form_pieces, text.by_lemma, counts, len(self.lemmas)),
            (text.lemma_pieces, text.by_form, counts, len(self.forms)),
        )
        of_forms, of_lemmas = in_threads(lambda side: by_relatives(*side), sides)
        forms = _side(
            np.bincount(text.pair_forms, counts, len(text.forms)),
            self.form_counts,
            of_forms,
            self.jumps[0],
            self.settings.unlinked,
        )
        lemmas = _side(
            np.bincount(text.pair_lemmas, counts, len(text.lemmas)),
            self.lemma_counts,
            of_lemmas,
            self.jumps[1],
            self.settings.unlinked,
        )
        first, last = (np.searchsorted(self.keys, text.keys, side) for side in ("left", "right"))
        evidence = Evidence(
            counts,
            self.likeness[text.likeness],
            text.listed,
            text.pair_forms,
            text.pair_lemmas,
            self.settings.discount,
        )
        return evidence, forms, lemmas, Own(first, last, pairs, self.weights)


def _as_sentences(listed: Listed) -> list[Sentence]:
    """So that a listed gloss reaches its form's relatives even if the corpus lacks the form."""
    return [Sentence([form], [concept], False) for form, concepts in listed.items() for concept in concepts]


def _side(
    links: np.ndarray, fitted_counts: np.ndarray, relatives: np.ndarray, jumps: np.ndarray, odds: float
) -> Side:
    """`links` is for all the words of a text, of which the first are the fitted ones."""
    counts = np.pad(fitted_counts, (0, len(links) - len(fitted_counts)))
    total = links.sum() + BASE_COUNT * len(fitted_counts)
    linked = (links + (links.sum() + BASE_COUNT) / counts.sum()) / (counts + 1)
    unlinked = np.maximum(1 - linked, LEAST_UNLINKED_RATE)
    fertility = linked / np.average(linked, weights=counts)
    unlinked *= odds / np.average(unlinked, weights=counts) / fertility
    return Side(links, (links + BASE_COUNT) / total, fertility, unlinked, relatives, jumps)
