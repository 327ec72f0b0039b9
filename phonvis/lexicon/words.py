"""The one table of words, which every aligner gives and everything else here is a view of."""

import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import regex

from phonvis.data import known_checksums as checksums
from phonvis.data.alignment import Alignment, Gloss
from phonvis.data.delimited.writing import Streamed
from phonvis.data.known_spelling import Form, written_word
from phonvis.data.segments import spans
from phonvis.data.text.transcriber import Transcriber
from phonvis.data.utterance import NULL, Utterance
from phonvis.lexicon.confidence import Calibration

WORD_COLUMNS = ("id", "from", "to", "start", "end", "word", "concept", "confidence")
APOSTROPHES = str.maketrans("’ʼ", "''")
LETTER = regex.compile(r"\w")


@dataclass(slots=True)
class Word:
    """One word of one utterance."""

    utterance: Utterance
    alignment: Alignment
    start: int  # Offsets in the utterance's phones.
    end: int
    phones: Form
    spelling: str
    gloss: Gloss

    @property
    def given(self) -> bool:
        """Whether the user gave its boundaries."""
        row = self.utterance.input
        if row.word_ends is not None or not row.corrections:
            return row.word_ends is not None
        return any(self.start == start for start, _, _ in row.corrections)

    @property
    def seconds(self) -> tuple[float, float] | tuple[None, None]:
        """Where it starts and ends in the recording, if there is one."""
        if (seconds := self.utterance.seconds) is None:
            return None, None
        return round(float(seconds[self.start, 0]), 3), round(float(seconds[self.end - 1, 1]), 3)

    @property
    def written_concept(self) -> str:
        """As the utterance's translation has it, capitals included."""
        concept = self.gloss.concept
        if concept is None or concept not in (self.utterance.input.translation or ()):
            return concept or NULL
        translation, folded = _folded(self.utterance.source.translation or "")
        at = folded.find(concept)
        while at >= 0 and not _stands_alone(folded, at, at + len(concept)):
            at = folded.find(concept, at + 1)
        return translation[at : at + len(concept)] if at >= 0 else concept


def words_of(aligned: Sequence[tuple[Utterance, Alignment]], transcriber: Transcriber) -> list[Word]:
    """The words of alignments from `Aligner.find_words`, in order."""
    transcriber.locate([utterance for utterance, _ in aligned])
    forms: dict[Form, Form] = {}  # Occurrences share their phones and their spelling, to save memory.
    words = []
    for u, alignment in aligned:
        for (start, end), gloss in zip(spans(alignment.word_ends), alignment.glosses, strict=True):
            form, spelling = u.input.phones[start:end], sys.intern(written_word(u, start, end))
            words.append(Word(u, alignment, start, end, forms.setdefault(form, form), spelling, gloss))
    return words


def word_table(words: Sequence[Word], calibration: Calibration) -> Streamed:
    """The rows of words.tsv. Only a word that the user corrected in that very place has a confidence of 1."""
    chances = calibration.of_glosses([word.gloss for word in words], [word.given for word in words])
    return Streamed(lambda: map(_cells, words, chances))


def _cells(word: Word, chance: float) -> tuple[object, ...]:
    concept = word.written_concept
    confidence = 1 if word.gloss.corrected else checksums.signed(chance, word.spelling, concept)
    return word.utterance.id, word.start, word.end, *word.seconds, word.spelling, concept, confidence


def as_concept(written: str) -> str:
    """A translation's letters in the manner of concepts, one for one."""
    return written.replace("İ", "i").lower().translate(APOSTROPHES)


@lru_cache(maxsize=1024)
def _folded(translation: str) -> tuple[str, str]:
    """The translation, and the same in the manner of concepts."""
    composed = unicodedata.normalize("NFC", translation)
    return composed, as_concept(composed)


def _stands_alone(text: str, start: int, end: int) -> bool:
    opens = start == 0 or not LETTER.match(text, start - 1)
    return opens and (text[end - 1] == "'" or not LETTER.match(text, end))
