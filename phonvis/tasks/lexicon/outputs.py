"""Joining the runs into one `Draft` of the whole corpus, and writing each view of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from phonvis.data import known_checksums as checksums
from phonvis.data.corpus import Corpus
from phonvis.data.delimited import read_rows, write_rows
from phonvis.data.field import Tiers
from phonvis.data.utterance import NULL, Utterance
from phonvis.lexicon.annotated import write_annotated
from phonvis.lexicon.draft import Draft, DraftEntry, Sentence
from phonvis.lexicon.draft_reading import read_draft
from phonvis.lexicon.draft_sentences import WORDS
from phonvis.lexicon.lift import write_lift
from phonvis.lexicon.table import LEXICON_COLUMNS
from phonvis.lexicon.words import WORD_COLUMNS
from phonvis.lexicon.workbook import write_workbook
from phonvis.lexicon.workbook_rows import without_rejected
from phonvis.report.dictionary import write_dictionary
from phonvis.tasks.lexicon.folder import WORKBOOK, DraftFolder


def joined(
    title: str, corpus: Corpus, runs: Sequence[Path], notes: Sequence[str], known: Sequence[Path]
) -> Draft:
    """No two runs share a sentence. One that is in none has no words, but can be read and played."""
    parts, ids = [read_draft(run) for run in runs], {u.id for u in corpus.utterances}
    found: dict[str, list[Sentence]] = {}
    for sentence in (sentence for part in parts for sentence in part.sentences):
        whole = sentence.id if sentence.id in ids else sentence.id.rpartition("#")[0]
        found.setdefault(whole, []).append(sentence)
    draft = Draft(title, [], [], corpus.language, corpus.translation_language, list(notes))
    for utterance in corpus.utterances:
        draft.sentences += _as_given(utterance, found.get(utterance.id), title)

    places = {sentence.id: place for place, sentence in enumerate(draft.sentences)}
    for part in parts:
        for entry in part.entries:
            entry.occurrences = [(places[part.sentences[at].id], word) for at, word in entry.occurrences]
        draft.entries += part.entries
        draft.language = draft.language or part.language
        draft.gloss_language = draft.gloss_language or part.gloss_language
        if any(entry.gloss for entry in part.entries) or any(s.recognized for s in part.sentences):
            draft.notes += part.notes  # Otherwise ours say the same, and how much is needed.
    draft.entries = sorted(without_rejected(draft.entries, known), key=lambda entry: -entry.confidence)
    for token in (token for sentence in draft.sentences for token in sentence.tokens):
        token.entry = None
    for number, entry in enumerate(draft.entries):
        for at, word in entry.occurrences:
            draft.sentences[at].tokens[word].entry = number
    return draft


def write_outputs(
    draft: Draft,
    runs: Sequence[Path],
    paths: Sequence[Path],
    tiers: Tiers,
    known: Sequence[Path],
    folder: DraftFolder,
) -> dict[str, Path]:
    """Return where each output is. That is under another name if the user has changed the old one."""
    words = [row.cells for run in runs for row in read_rows(run / "words.tsv", WORDS)]
    writers = {
        "words.tsv": lambda path: write_rows(path, words, WORD_COLUMNS),
        "lexicon.tsv": lambda path: write_rows(path, map(_row, draft.entries), LEXICON_COLUMNS),
        WORKBOOK: lambda path: write_workbook(draft, path, known),
        "lexicon.lift": lambda path: write_lift(draft, path, known),
        "dictionary.html": lambda path: write_dictionary(draft, path),
    }
    written = {}
    for name, write in writers.items():
        with folder.staged(name) as scratch:
            write(scratch)
            written[name] = folder.publish(scratch, name)
    folder.record["workbook"] = written[WORKBOOK].name
    with folder.staged("annotated") as scratch:
        for copy in write_annotated(draft, paths, tiers, scratch):
            folder.publish(copy, f"annotated/{copy.relative_to(scratch).as_posix()}")
            written["annotated"] = folder.path / "annotated"
    folder.remove_stale()
    return written


def _as_given(utterance: Utterance, found: Sequence[Sentence] | None, title: str) -> Iterator[Sentence]:
    """With all that the user gave, which a run's table has only in part. A long recording has several."""
    source = utterance.source
    for sentence in found or [Sentence(utterance.id, title, utterance.written)]:
        if sentence.id == utterance.id:
            sentence = replace(sentence, start=source.start, end=source.end)
        yield replace(
            sentence,
            document=(source.columns or {}).get("document") or title,
            translation=source.translation or " ".join(source.concepts or ()),
            speaker=source.speaker or "",
            audio=source.audio,
        )


def _row(entry: DraftEntry) -> Mapping[str, Any]:
    """A run's lexicon lacks the words that have no meaning, which are all that a word list has."""
    return entry.row or {
        "concept": NULL,
        "count": len(entry.occurrences),
        "confidence": 0,
        "headword": entry.headword,
        "forms": "; ".join(f"{form} ({count})" for form, count in entry.forms),
        checksums.LEXICON_COLUMN: checksums.checksum(NULL, "", entry.headword),
    }
