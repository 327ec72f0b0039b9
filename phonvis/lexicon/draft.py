"""A run's words and entries as a reader meets them. The pages and every export are views of a `Draft`."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(slots=True)
class Token:
    """One word of one sentence: a row of words.tsv."""

    form: str  # As the user spells it. Empty if the word was found in a recording with no transcript.
    gloss: str | None
    confidence: float
    start: float | None = None  # Seconds in the recording.
    end: float | None = None
    entry: int | None = None  # Its place in `Draft.entries`.


@dataclass(slots=True)
class Sentence:
    id: str
    document: str  # The name of the text that it is part of.
    text: str  # As the user wrote it, or as it was recognised. Empty if there is neither.
    translation: str = ""
    recognized: bool = False
    speaker: str = ""
    audio: Path | None = None
    start: float | None = None  # Seconds in the recording. By default, all of it.
    end: float | None = None
    tokens: list[Token] = field(default_factory=list)


@dataclass(slots=True)
class DraftEntry:
    """One word in one sense: a row of lexicon.tsv."""

    headword: str  # Empty if it is known only by its sound.
    gloss: str | None
    confidence: float
    forms: list[tuple[str, int]] = field(default_factory=list)  # Each with its count, the commonest first.
    translations: list[tuple[str, int]] = field(default_factory=list)
    # Wherever it is said: places in `Draft.sentences` and in that one's tokens. The best example is first.
    occurrences: list[tuple[int, int]] = field(default_factory=list)
    row: dict[str, str] = field(default_factory=dict)  # The cells of lexicon.tsv.


@dataclass
class Draft:
    title: str
    entries: list[DraftEntry]  # The most confident first.
    sentences: list[Sentence]  # In the corpus's order.
    language: str | None = None  # The codes of the sentences' language and of the glosses', where known.
    gloss_language: str | None = None
    notes: list[str] = field(default_factory=list)  # What a reader has to know, in plain words.
