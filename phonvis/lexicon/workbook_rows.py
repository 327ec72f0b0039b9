"""What lexicon.xlsx says: the draft's entries, and all that the user has decided in earlier workbooks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from phonvis.data.delimited.workbook import MOST_CHARACTERS_IN_A_CELL
from phonvis.data.known_marks import NO, YES
from phonvis.data.known_words import senses
from phonvis.data.known_workbook import Decision, read_decisions
from phonvis.data.utterance import NULL
from phonvis.lexicon.draft import Draft, DraftEntry
from phonvis.lexicon.exported import examples_of, is_confirmed, one_line, where_said

SHOWN_FORMS = 8
EXAMPLES = 2
LONGEST_SENTENCE = 400  # Characters. A row of a sheet can be only some 27 lines high.
LONGEST_CELL = MOST_CHARACTERS_IN_A_CELL // 2  # Excel counts a letter of some scripts as two.
Sense = tuple[str, str]


def workbook_rows(draft: Draft, known: Sequence[Path]) -> list[tuple[Decision, DraftEntry | None]]:
    """A decision takes its entry's place, or comes last if the entry is gone, as a rejected one is."""
    decisions = _standing(known)
    places: dict[Sense, list[int]] = {}
    for place, decision in enumerate(decisions):
        for sense in _senses(decision):
            places.setdefault(sense, []).append(place)
    rows: list[tuple[Decision, DraftEntry | None]] = []
    left = dict(enumerate(decisions))
    for entry in draft.entries:
        guess = _guess(entry)
        decided = [place for sense in _senses(guess) for place in places.get(sense, ())]
        if not decided:
            rows.append((guess, entry))
        rows += [(_refreshed(left.pop(place), guess), entry) for place in decided if place in left]
    return rows + [(decision, None) for decision in left.values()]


def without_rejected(entries: Sequence[DraftEntry], known: Sequence[Path]) -> list[DraftEntry]:
    """A no on an entry with no gloss says that it is no word. One on a gloss is the model's to heed."""
    rejected = {_word(d) for d in _standing(known) if d.mark == NO and not d.gloss and not d.ruled_out}
    return [entry for entry in entries if entry.gloss or _word(_guess(entry)) not in rejected]


def examples_cell(draft: Draft, entry: DraftEntry) -> str:
    """Each sentence over its translation. A word that has no spelling is found by its time."""
    lines = []
    for sentence, token in examples_of(draft, entry, EXAMPLES):
        lines.append(f"{_shortened(sentence.text)} {where_said(sentence, token)}".strip())
        if sentence.translation:
            lines.append(f"    ‘{_shortened(sentence.translation)}’")
    return "\n".join(filter(None, lines))


def _standing(known: Sequence[Path]) -> list[Decision]:
    """Where two files speak of a word's meaning, the later wins. What was rejected stays so."""
    standing: list[Decision] = []
    for path in known:
        later = read_decisions(path)
        judged = {sense for d in later if d.mark in (YES, NO) for sense in _senses(d)}
        spoken_of = {word for word, gloss in judged if gloss}
        repeated = {(d.headword, d.gloss, d.mark, d.notes) for d in later}
        standing = later + [
            d
            for d in standing
            if judged.isdisjoint(_senses(d))
            and not (d.mark == YES and _word(d) in spoken_of)
            and (d.headword, d.gloss, d.mark, d.notes) not in repeated
        ]
    return standing


def _guess(entry: DraftEntry) -> Decision:
    is_known = is_confirmed(entry)  # In a word list, say.
    return Decision(
        _cell(entry.headword),
        _cell(entry.gloss or (NULL if is_known else "")),
        YES if is_known else "",
        _cell(entry.row.get("phones", "")),
        _counted(entry.forms[:SHOWN_FORMS]),
        _counted(entry.forms[SHOWN_FORMS:]),
        _counted(entry.translations if entry.gloss else ()),
    )


def _refreshed(decision: Decision, guess: Decision) -> Decision:
    """With the entry's present forms, unless the decision is about those that it had."""
    if decision.rejected or not guess.headword:
        return decision
    return replace(decision, forms=guess.forms, more_forms=guess.more_forms, translations=guess.translations)


def _senses(decision: Decision) -> list[Sense]:
    return [(_word(decision), gloss.casefold()) for gloss in senses(decision.gloss) or [""]]


def _word(decision: Decision) -> str:
    return "".join(decision.headword.casefold().split())


def _counted(items: Iterable[tuple[str, int]]) -> str:
    return _cell("; ".join(f"{item} ({count})" for item, count in items if item))


def _cell(text: str) -> str:
    return one_line(text)[:LONGEST_CELL].strip()


def _shortened(text: str) -> str:
    line = one_line(text)
    return line if len(line) <= LONGEST_SENTENCE else line[:LONGEST_SENTENCE] + "…"
