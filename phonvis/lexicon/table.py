"""lexicon.tsv."""

from collections.abc import Iterable, Sequence
from typing import Any

from phonvis.data import known_checksums as checksums
from phonvis.data.known_spelling import written_word
from phonvis.data.segments import spell
from phonvis.lexicon.confidence import Calibration
from phonvis.lexicon.entries import Entry, usual_spelling
from phonvis.lexicon.evidence import confidences
from phonvis.lexicon.stems import find
from phonvis.lexicon.words import Word

LEXICON_COLUMNS = (
    *("concept", "phones", "count", "confidence", "example_id", "example"),
    *("headword", "stem", "forms", "translations", checksums.LEXICON_COLUMN),
)


def lexicon_table(
    entries: Sequence[Entry], words: Sequence[Word], calibration: Calibration
) -> list[dict[str, Any]]:
    """A row for each entry, the most confident first. `words` are all the corpus's."""
    rows = list(map(_row, entries, confidences(entries, words, calibration)))
    return sorted(rows, key=lambda row: (-row["confidence"], -row["count"], row["concept"], row["phones"]))


def _row(entry: Entry, confidence: float) -> dict[str, Any]:
    words = entry.words
    translations: dict[str | None, list[str]] = {}
    for word in words:
        translations.setdefault(word.gloss.concept, []).append(word.written_concept)
    row: dict[str, Any] = {
        "concept": entry.concept,
        "phones": " ".join(entry.phones),
        "count": len(words),
        "confidence": round(confidence, 4),
        "example_id": "",
        "example": "",
        "headword": entry.headword,
        "stem": entry.headword,
        "forms": _counted([word.spelling for word in occurrences] for occurrences in entry.forms.values()),
        "translations": _counted(translations.values()),
    }
    if words:
        example = min(entry.forms[entry.phones] or words, key=_worth_as_example)
        if entry.stem != entry.phones and (at := find(entry.stem, example.phones)) >= 0:
            start = example.start + at
            spelled = written_word(example.utterance, start, start + len(entry.stem))
            row["stem"] = spelled.lower() if spelled.lower() in entry.headword else spelled
        row["example_id"] = example.utterance.id
        row["example"] = spell(example.utterance.phones, example.alignment.word_ends)
    row[checksums.LEXICON_COLUMN] = checksums.checksum(*(row[name] for name in checksums.LEXICON_CHECKED))
    return row


def _worth_as_example(word: Word) -> tuple[bool, int]:
    """The shortest utterance, of those where the link is likelier than not."""
    return word.gloss.probability < 0.5, len(word.utterance.phones)


def _counted(groups: Iterable[list[str]]) -> str:
    """Such as `went (12); go (3)`, from each item's spellings."""
    counts = sorted((-len(spellings), usual_spelling(spellings)) for spellings in groups if spellings)
    return "; ".join(f"{spelling} ({-count})" for count, spelling in counts)
