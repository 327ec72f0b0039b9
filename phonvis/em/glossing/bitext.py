"""Sentences as flat arrays. A cell is one word of a sentence with one of that sentence's concepts."""

import hashlib
import re
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from anyascii import anyascii
from numba import njit
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cpdist

from phonvis.em.glossing.lemmas import Lemmas
from phonvis.em.glossing.stems import Pairs, pieces_of

Form = tuple[str, ...]  # A word as its phones.
Item = TypeVar("Item", bound=Hashable)
LIKENESS_LEVELS = 10


class Sentence(NamedTuple):
    words: Sequence[Form]
    concepts: Sequence[str]
    ordered: bool  # Whether the concepts are a translation, whose order is evidence.

    def key(self) -> int:
        """The same however the sentence is cut into words."""
        content = " ".join(phone for word in self.words for phone in word) + "\n" + " ".join(self.concepts)
        return int.from_bytes(hashlib.blake2b(content.encode(), digest_size=8).digest(), signed=True)


class Cells(NamedTuple):
    """Sentence s has words × concepts cells from offsets[s], one word's after another."""

    offsets: np.ndarray
    pairs: np.ndarray  # Each cell's pair of a form and a lemma.
    word_offsets: np.ndarray
    forms: np.ndarray  # Of each word.
    concept_offsets: np.ndarray
    lemmas: np.ndarray  # Of each concept.
    ordered: np.ndarray


class Bitext:
    def __init__(
        self,
        sentences: Sequence[Sentence],
        lemmatise: Lemmas,
        listed: Mapping[Form, Collection[str]],
        longest_piece: int,
        forms: Sequence[Form] = (),
        lemmas: Sequence[str] = (),
        codes: np.ndarray | None = None,
    ) -> None:
        """`listed` has the concepts that the user gave to forms.

        A fitted glosser passes its `forms` and `lemmas`, which keep their ids, and the `codes` of its links.
        """
        self.keys = np.array([sentence.key() for sentence in sentences], np.int64)
        form_of, form_ids = _numbered(forms, (word for s in sentences for word in s.words))
        lemma_of, lemma_ids = _numbered(lemmas, (lemmatise(c) for s in sentences for c in s.concepts))
        self.forms, self.lemmas = list(form_ids), list(lemma_ids)
        words = np.array([len(sentence.words) for sentence in sentences], np.int64)
        concepts = np.array([len(sentence.concepts) for sentence in sentences], np.int64)

        of_cells = _codes_of_cells(form_of, _offsets(words), lemma_of, _offsets(concepts))
        every = of_cells if codes is None else np.append(of_cells, codes)
        self.codes, pairs = np.unique(every, return_inverse=True)
        self.cells = Cells(
            _offsets(words * concepts),
            pairs[: len(of_cells)],
            _offsets(words),
            form_of,
            _offsets(concepts),
            lemma_of,
            np.array([sentence.ordered for sentence in sentences], bool),
        )
        self.pair_forms, self.pair_lemmas = decode(self.codes)
        self.form_pieces = pieces_of(self.forms, longest_piece)
        self.lemma_pieces = pieces_of(self.lemmas, longest_piece)
        self.by_lemma = Pairs.of(self.pair_forms, self.pair_lemmas, len(self.lemmas))
        self.by_form = Pairs.of(self.pair_lemmas, self.pair_forms, len(self.forms))
        self.likeness = self._likeness()
        given = [
            encode(form_ids[form], lemma_ids[lemmatise(concept)])
            for form, glosses in listed.items()
            for concept in glosses
            if form in form_ids and lemmatise(concept) in lemma_ids
        ]
        self.listed = np.isin(self.codes, np.array(given, np.int64))

    def _likeness(self) -> np.ndarray:
        """How alike each pair is spelled, in any script: names and loans score high.

        Each letter in common counts 2, less 1 for each other letter of the lemma and ½ for each of the form,
        which may have affixes.
        """
        forms = np.array([_latin("".join(form)) for form in self.forms], object)
        lemmas = np.array([_latin(lemma) for lemma in self.lemmas], object)
        common = cpdist(
            forms[self.pair_forms], lemmas[self.pair_lemmas], scorer=LCSseq.similarity, dtype=np.int64
        )
        in_form = np.fromiter(map(len, forms), np.int64)[self.pair_forms]
        in_lemma = np.fromiter(map(len, lemmas), np.int64)[self.pair_lemmas]
        return np.clip(2 * common - (in_lemma - common) - (in_form - common) // 2, 0, LIKENESS_LEVELS - 1)


def encode(form: int, lemma: int) -> int:
    """A pair as one number."""
    return (lemma << 32) + form


def decode(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return codes & 0xFFFFFFFF, codes >> 32


@njit(cache=True)
def _codes_of_cells(
    forms: np.ndarray, word_offsets: np.ndarray, lemmas: np.ndarray, concept_offsets: np.ndarray
) -> np.ndarray:
    codes, cell = np.empty((np.diff(word_offsets) * np.diff(concept_offsets)).sum(), np.int64), 0
    for sentence in range(len(word_offsets) - 1):
        for form in forms[word_offsets[sentence] : word_offsets[sentence + 1]]:
            for lemma in lemmas[concept_offsets[sentence] : concept_offsets[sentence + 1]]:
                codes[cell] = (lemma << 32) + form
                cell += 1
    return codes


def _numbered(first: Sequence[Item], items: Iterable[Item]) -> tuple[np.ndarray, dict[Item, int]]:
    ids = {item: index for index, item in enumerate(first)}
    return np.fromiter((ids.setdefault(item, len(ids)) for item in items), np.int64), ids


def _offsets(lengths: np.ndarray) -> np.ndarray:
    return np.append(0, lengths.cumsum())


def _latin(word: str) -> str:
    return re.sub("[^a-z]", "", anyascii(word).lower())
