"""A run's folder as a `Draft`: each word of words.tsv is put back under its entry of lexicon.tsv."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import regex

from phonvis.data.delimited import Layout, Row, read_rows
from phonvis.data.utterance import NULL
from phonvis.errors import UserError
from phonvis.lexicon import sources
from phonvis.lexicon.draft import Draft, DraftEntry, Sentence
from phonvis.lexicon.draft_sentences import Said, number_in, read_sentences
from phonvis.lexicon.entries import usual_spelling
from phonvis.lexicon.words import as_concept
from phonvis.memory import uncollected
from phonvis.runs.folder import RunFolder

LEXICON = Layout({}, [["concept"]])
COUNTED = regex.compile(r"(.+?) \((\d+)\)(?:; |$)", regex.DOTALL)  # An item of `went (12); go (3)`.
LETTER = regex.compile(r"\X\p{Lm}*")  # With its accents, and signs such as those of length.
LIKELY = 0.5


@uncollected()
def read_draft(run: Path) -> Draft:
    """It reads the tables as they are now, with whatever the user has changed in them."""
    folder = RunFolder(run)
    data = folder.read_config()["data"]
    if not (run / "lexicon.tsv").is_file():
        raise UserError(f"{run} has no lexicon.tsv. Give a finished run of a model that finds words.")
    title = Path(data["path"]).stem if isinstance(data.get("path"), str) else run.resolve().name
    details = folder.read_details(sources.DETAILS) or {}
    sentences, said = read_sentences(run, details, title)
    entries = [_entry(row) for row in read_rows(run / "lexicon.tsv", LEXICON)]
    entries.sort(key=lambda entry: -entry.confidence)
    _link(entries, said)
    glossed = sum(any(token.gloss for token in sentence.tokens) for sentence in sentences)
    translated = sum(bool(sentence.translation) for sentence in sentences)
    if not glossed or 2 * translated < len(sentences):
        entries += _word_list(entries, said)
    for number, entry in enumerate(entries):
        entry.occurrences.sort(key=lambda place: _worth_as_example(entry, sentences[place[0]], place[1]))
        for sentence, word in entry.occurrences:
            sentences[sentence].tokens[word].entry = number
    if _is_typed_letter_by_letter(said, sentences):
        _close_up(entries, sentences)
    notes = _notes(entries, sentences)
    return Draft(title, entries, sentences, _language(data), details.get("gloss_language"), notes)


def _entry(row: Row) -> DraftEntry:
    """A lexicon of format 1 has only phones and a concept, and a spotter's has no spelling at all."""
    cells, count = row.cells, int(number_in(row, "count") or 0)
    headword = cells.get("headword") or cells.get("phones", "")
    return DraftEntry(
        headword,
        None if cells["concept"] in ("", NULL) else cells["concept"],
        number_in(row, "confidence") or 0.0,
        _counted(cells["forms"]) if "forms" in cells else [(headword, count)],
        _counted(cells["translations"]) if "translations" in cells else [(cells["concept"], count)],
        row=cells,
    )


def _counted(cell: str) -> list[tuple[str, int]]:
    return [(item, int(count)) for item, count in COUNTED.findall(cell)]


def _link(entries: Sequence[DraftEntry], said: Sequence[Said]) -> None:
    """An entry has the words that are one of its forms and mean one of its translations."""
    senses: dict[str, dict[str, list[Said]]] = {}  # By phones, and then by concept.
    readings: dict[str, dict[str, None]] = {}  # The phones that each spelling has, in order.
    for word in said:
        senses.setdefault(word.phones, {}).setdefault(as_concept(word.token.gloss or NULL), []).append(word)
        readings.setdefault(word.token.form, {})[word.phones] = None
    for entry in entries:
        concepts = list(dict.fromkeys(as_concept(translation) for translation, _ in entry.translations))
        for spelling, count in entry.forms if entry.headword else [("", 0)]:
            # A spelling may have several readings, as `a` has in English. The count tells which is meant.
            found = {
                phones: [word for concept in concepts for word in senses[phones].get(concept, ())]
                for phones in readings.get(spelling, ())
            }
            if not found:
                continue
            own = entry.row.get("phones")
            phones = min(found, key=lambda phones: (abs(len(found[phones]) - count), phones != own))
            entry.occurrences += [word.place for word in found[phones]]
            for concept in concepts:
                senses[phones].pop(concept, None)


def _word_list(entries: Sequence[DraftEntry], said: Iterable[Said]) -> list[DraftEntry]:
    """An entry with no gloss for each form that is in no other, the commonest first."""
    linked = {place for entry in entries for place in entry.occurrences}
    forms: dict[str, list[Said]] = {}
    for word in said:
        if word.token.form and word.place not in linked:
            forms.setdefault(word.phones, []).append(word)
    listed = []
    for words in sorted(forms.values(), key=lambda words: -len(words)):
        headword = usual_spelling(word.token.form for word in words)
        places = [word.place for word in words]
        listed.append(DraftEntry(headword, None, 0.0, [(headword, len(words))], occurrences=places))
    return listed


def _worth_as_example(entry: DraftEntry, sentence: Sentence, word: int) -> tuple[float, ...]:
    """The least is the best. What the user transcribed and translated comes before what a machine heard."""
    token = sentence.tokens[word]
    return (
        sentence.recognized,
        not sentence.translation,
        sentence.id != entry.row.get("example_id"),
        token.confidence < LIKELY,
        token.form.lower() != entry.headword.lower(),
        len(sentence.tokens) if token.form else 0,
        -token.confidence,
    )


def _is_typed_letter_by_letter(said: Sequence[Said], sentences: Sequence[Sentence]) -> bool:
    """As `m b w a` in a column of phones. Where a phone has several letters, the spaces tell something."""
    forms = {(word.token.form, word.phones) for word in said if not sentences[word.place[0]].recognized}
    letters = {letter for _, phones in forms for letter in phones.split()}
    is_typed = any(" " in form for form, _ in forms) and all(form == phones for form, phones in forms)
    return is_typed and all(map(LETTER.fullmatch, letters))


def _close_up(entries: Sequence[DraftEntry], sentences: Sequence[Sentence]) -> None:
    for entry in entries:
        entry.headword = entry.headword.replace(" ", "")
        entry.forms = [(form.replace(" ", ""), count) for form, count in entry.forms]
    for sentence in sentences:
        words = [word.split() for word in sentence.text.split("|")]
        is_phones = sum(map(len, words)) == sum(len(token.form.split()) for token in sentence.tokens)
        if is_phones and not sentence.recognized:
            sentence.text = " ".join(map("".join, words))
        for token in sentence.tokens:
            token.form = token.form.replace(" ", "")


def _language(data: Mapping[str, Any]) -> str | None:
    """An eSpeak voice is named by its language's code."""
    return None if data.get("language") == "letters" else data.get("language")


def _notes(entries: Sequence[DraftEntry], sentences: Sequence[Sentence]) -> list[str]:
    notes = []
    if recognized := sum(sentence.recognized for sentence in sentences):
        notes.append(
            f"{recognized:,} of the {len(sentences):,} sentences were written down by the computer from "
            "their recordings, so expect mistakes in their spelling."
        )
    if entries and not any(entry.headword for entry in entries):
        notes.append("The words were found by their sound alone, so they have no spelling.")
    if entries and not any(entry.gloss for entry in entries):
        notes.append("No meanings were found for the words. That takes sentences with translations.")
    return notes
