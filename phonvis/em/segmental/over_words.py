"""The phrase model on words that are found beforehand. To it, each word is a single symbol."""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from phonvis.data.alignment import Alignment
from phonvis.em.numbering import ABSENT, number
from phonvis.em.packed import Packed
from phonvis.em.segmental.parts import Parts
from phonvis.em.segmental.phrases import PhraseModel, score_sets
from phonvis.em.segmental.settings import Settings
from phonvis.em.segmental.spelling import keys_of
from phonvis.em.words import segmenter
from phonvis.em.words.segmenter import Segmenter, Utterances, Words

# Starts the names of the segmenter's part of the state.
WORDS = "words_"

Given = Sequence[Sequence[int] | None]  # For each utterance, the word ends that the user gave.


class PhrasesOverWords:
    def __init__(self, of_words: segmenter.Settings, of_phrases: Settings) -> None:
        self._of_words = of_words
        self._of_phrases = of_phrases._replace(longest=1, length_penalty=0.0, full_head_length=1)
        self._fitted: list[np.ndarray]
        self._parts: Parts | None  # Counted when they are first needed.
        self._start(None, b"")

    @property
    def converged(self) -> bool:
        return self._phrases.converged

    def fit_words(
        self, phones: Utterances, given: Given, recognized: Sequence[bool], known: Utterances
    ) -> None:
        """Find the words and start the phrases afresh, unless the words came from these very inputs."""
        digest = hashlib.sha256(repr((len(phones), given)).encode())
        for ids in (*phones, *known):
            digest.update(np.asarray(ids, np.int32).tobytes() + b"|")
        if digest.digest() != self._digest:
            fitted = Segmenter.fit(self._of_words, phones, given, known, recognized)
            self._start(fitted, digest.digest())

    def step(self, phones: Utterances, given: Given, concepts: Sequence[np.ndarray]) -> float:
        """`PhraseModel.step`, on the rows that `fit_words` had."""
        self._parts = None
        if not self._fitted:
            self._fitted = self._encode(phones, self.words(phones, given))
        return self._phrases.step(self._fitted, concepts, sum(map(len, phones)) / sum(map(len, self._fitted)))

    def align(self, phones: Utterances, given: Given, concepts: Sequence[np.ndarray]) -> list[Alignment]:
        words = self.words(phones, given)
        return list(map(_by_phone, self._phrases.align(self._encode(phones, words), concepts), words))

    def score(self, phones: Utterances, concept_sets: Sequence[np.ndarray]) -> np.ndarray:
        """What the whole words say of each concept is added to what their parts say."""
        words = self.words(phones, [None] * len(phones))
        symbols = self._encode(phones, words)
        spelled = [_spellings(*row) for row in zip(phones, words, strict=True)]
        parts = self._parts = self._parts or Parts(
            self._spellings, self._counts, self._phrases.heads(len(self._counts) + 1)[:-1]
        )
        return score_sets(
            concept_sets, lambda ids: self._phrases.ratios(symbols, ids) + parts.ratios(spelled, ids)
        )

    def words(self, phones: Utterances, given: Given) -> list[Words]:
        """Before fitting, an utterance is one word."""
        found = self._segmenter.words(phones) if self._segmenter else [_certain([len(row)]) for row in phones]
        return [words if ends is None else _certain(ends) for words, ends in zip(found, given, strict=True)]

    def state(self) -> dict[str, np.ndarray]:
        of_words = self._segmenter.state if self._segmenter else {}
        return {
            "digest": np.frombuffer(self._digest, np.uint8),
            **{WORDS + name: array for name, array in of_words.items()},
            **self._phrases.state(),
        }

    def load(self, state: Mapping[str, np.ndarray]) -> None:
        of_words = {
            name.removeprefix(WORDS): array for name, array in state.items() if name.startswith(WORDS)
        }
        self._start(Segmenter(self._of_words, of_words) if of_words else None, state["digest"].tobytes())
        self._phrases.load(state)

    def _start(self, fitted: Segmenter | None, digest: bytes) -> None:
        self._segmenter, self._digest = fitted, digest
        self._phrases = PhraseModel(self._of_phrases)
        self._fitted = []
        self._parts = None
        phones, gaps = fitted.cut_text if fitted else Packed.of([])
        self._vocabulary, ids = number(keys_of(phones, gaps[:-1], gaps[1:]))
        self._spellings = [phones[gaps[at] : gaps[at + 1]].tobytes() for at in self._vocabulary.firsts]
        self._counts = np.bincount(ids).astype(float)

    def _encode(self, phones: Utterances, words: Sequence[Words]) -> list[np.ndarray]:
        """All words that were not fitted share one more id."""
        text, ends = Packed.of(phones), Packed.of([row.ends for row in words])
        gaps = np.append(0, np.repeat(text.offsets[:-1], ends.lengths) + ends.values)
        ids = self._vocabulary.find(keys_of(text.values, gaps[:-1], gaps[1:]))
        return Packed(np.where(ids == ABSENT, len(self._counts), ids).astype(np.int32), ends.offsets).rows()


def _spellings(phones: np.ndarray, words: Words) -> list[bytes]:
    phones = np.asarray(phones, np.int32)
    return [phones[start:end].tobytes() for start, end in pairwise([0, *words.ends.tolist()])]


def _certain(ends: Sequence[int]) -> Words:
    cuts = np.zeros(ends[-1] + 1, np.float32)
    cuts[[0, *ends]] = 1
    return Words(np.array(ends), cuts)


def _by_phone(by_word: Alignment, words: Words) -> Alignment:
    word_of = words.ends.searchsorted(np.arange(words.ends[-1]), "right")
    probabilities = by_word.probabilities[word_of]
    return Alignment(
        probabilities=probabilities,
        labels=by_word.labels[word_of],
        word_ends=words.ends.tolist(),
        naming=by_word.naming[word_of],
        evidence=probabilities,
        cut_probabilities=words.cuts,
    )
