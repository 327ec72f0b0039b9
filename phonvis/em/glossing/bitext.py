"""Sentences as flat arrays. A cell is one word of a sentence with one of that sentence's concepts."""

import hashlib
import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np
from anyascii import anyascii
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cpdist

from phonvis.em.glossing.lemmas import Lemmas
from phonvis.em.glossing.stems import Pairs, pieces_of
from phonvis.em.numbering import number
from phonvis.em.packed import offsets_of

Form = tuple[str, ...]  # A word as its phones.
Item = TypeVar("Item", bound=Hashable)
LIKENESS_LEVELS = 10


class Sentence(NamedTuple):
    words: Sequence[Form]
    concepts: Sequence[str]
    ordered: bool  # Whether the concepts are a translation, whose order is evidence.

    def key(self) -> int:
        """The same however the sentence is cut into words."""
        content = " ".join(chain.from_iterable(self.words)) + "\n" + " ".join(self.concepts)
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
        form_of, form_ids = _numbered(forms, [word for s in sentences for word in s.words])
        lemma_of, lemma_ids = _numbered(lemmas, [lemmatise(c) for s in sentences for c in s.concepts])
        self.forms, self.lemmas = list(form_ids), list(lemma_ids)
        words = np.array([len(sentence.words) for sentence in sentences], np.int64)
        concepts = np.array([len(sentence.concepts) for sentence in sentences], np.int64)

        self.codes, pairs = _pairs(_codes_of_cells(form_of, words, lemma_of, concepts), codes)
        self.cells = Cells(
            offsets_of(words * concepts),
            pairs,
            offsets_of(words),
            form_of,
            offsets_of(concepts),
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


def _codes_of_cells(
    forms: np.ndarray, words: np.ndarray, lemmas: np.ndarray, concepts: np.ndarray
) -> np.ndarray:
    """`words` and `concepts` say how many of the forms and lemmas each sentence has."""
    widths = np.repeat(concepts, words)  # How many cells each word has.
    places = np.repeat(np.repeat(offsets_of(concepts)[:-1], words) - offsets_of(widths)[:-1], widths)
    places += np.arange(len(places))
    codes = (lemmas << 32)[places]
    codes += np.repeat(forms.astype(np.int32), widths)
    return codes


def _pairs(of_cells: np.ndarray, others: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The distinct codes of the cells and of any others, in order, and each cell's place among them."""
    distinct, numbers = number(of_cells)
    every = distinct.keys if others is None else np.append(distinct.keys, others)
    codes, places = np.unique(every, return_inverse=True)
    return codes, places.astype(np.uint32)[numbers]


def _numbered(first: Sequence[Item], items: Sequence[Item]) -> tuple[np.ndarray, dict[Item, int]]:
    ids = {item: index for index, item in enumerate(dict.fromkeys(chain(first, items)))}
    return np.fromiter(map(ids.__getitem__, items), np.int64, len(items)), ids


def _latin(word: str) -> str:
    return re.sub("[^a-z]", "", anyascii(word).lower())
