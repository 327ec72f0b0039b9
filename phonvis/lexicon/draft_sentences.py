"""A run's sentences with their words, from its tables."""

import math
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from phonvis.data.delimited import Layout, Row, read_rows
from phonvis.data.utterance import NULL
from phonvis.errors import UserError
from phonvis.lexicon.draft import Sentence, Token

SENTENCES = Layout(dict.fromkeys(("id", "document", "speaker", "text", "translation"), ()), [["id"]])
WORDS = Layout({}, [["id"], ["word"], ["concept"]])


class Said(NamedTuple):
    """A token, its place in the draft, and its phones, which spellings of one form have in common."""

    token: Token
    place: tuple[int, int]
    phones: str


def read_sentences(run: Path, sources: Mapping[str, Any], corpus: str) -> tuple[list[Sentence], list[Said]]:
    """`sources` is from `source_details`. `corpus` names the text of the sentences that name none."""
    path = run / "utterances.tsv" if (run / "utterances.tsv").is_file() else run / "alignments.tsv"
    rows = [row.cells for row in read_rows(path, SENTENCES)] if path.is_file() else []
    sentences = [_sentence(cells, corpus) for cells in rows]
    has_words = (run / "words.tsv").is_file()
    said = []
    for number, token, phones in _listed_words(run / "words.tsv", rows) if has_words else _cut_words(rows):
        said.append(Said(token, (number, len(sentences[number].tokens)), phones))
        sentences[number].tokens.append(token)
    recordings, recognized = sources.get("recordings", {}), set(sources.get("recognized", ()))
    for sentence in sentences:
        if sentence.id in recordings:
            audio, sentence.start, sentence.end = recordings[sentence.id]
            sentence.audio = Path(audio)
        if sentence.id in recognized:
            sentence.recognized, sentence.text = True, " ".join(token.form for token in sentence.tokens)
    return sentences, said


def number_in(row: Row, column: str) -> float | None:
    """None for an empty cell. A spreadsheet may have saved the table with decimal commas."""
    if not (cell := row.cells.get(column)):
        return None
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise UserError(f"{row.origin}: {column} is '{cell}'. Write a number.")
    return number


def _sentence(cells: Mapping[str, str], corpus: str) -> Sentence:
    return Sentence(
        cells["id"],
        cells.get("document") or corpus,
        cells.get("text") or cells.get("phones", ""),
        cells.get("translation") or cells.get("concepts", ""),
        speaker=cells.get("speaker", ""),
    )


def _listed_words(path: Path, sentences: list[dict[str, str]]) -> Iterator[tuple[int, Token, str]]:
    """Each word's sentence, token and phones, in order even if the user has sorted the table."""
    numbers = {cells["id"]: number for number, cells in enumerate(sentences)}
    phones = [cells.get("segmented", "").replace("|", " ").split() for cells in sentences]
    words = []
    for row in read_rows(path, WORDS):
        cells = row.cells
        if (number := numbers.get(cells["id"])) is None:  # The user has deleted its sentence, or added it.
            continue
        gloss = None if cells["concept"] in ("", NULL) else cells["concept"]
        confidence = number_in(row, "confidence") or 0.0
        token = Token(cells["word"], gloss, confidence, number_in(row, "start"), number_in(row, "end"))
        first, last = (int(number_in(row, column) or 0) for column in ("from", "to"))
        form = sys.intern(" ".join(phones[number][first:last]))
        words.append((number, first, token.start or 0, token, form))
    words.sort(key=lambda word: word[:3])
    return ((number, token, form) for number, _, _, token, form in words)


def _cut_words(sentences: list[dict[str, str]]) -> Iterator[tuple[int, Token, str]]:
    """The same for a run of format 1, which has no words.tsv. A word means what most of its phones do."""
    for number, cells in enumerate(sentences):
        labels = iter(cells.get("predicted", "").split())
        for word in filter(None, map(str.strip, cells.get("segmented", "").split("|"))):
            ((label, _),) = Counter(next(labels, NULL) for _ in word.split()).most_common(1)
            yield number, Token(word, None if label == NULL else label, 0.0), word
