"""Reading `data.known`: word lists, and the tables of an earlier run as the user has corrected them."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from phonvis.data import known_checksums as checksums
from phonvis.data.delimited import Row
from phonvis.data.known import KnownWord
from phonvis.data.known_checksums import COUNTED
from phonvis.data.known_files import Kind, read_known
from phonvis.data.known_lift import lift_rows
from phonvis.data.known_marks import NO, YES
from phonvis.data.known_spelling import Form, Speller
from phonvis.data.known_utterances import Corrector, confidence_of
from phonvis.data.known_words import WordList
from phonvis.data.known_workbook import Decision, decisions_in
from phonvis.data.segments import join, parse
from phonvis.data.text.transcriber import Transcriber
from phonvis.data.utterance import Utterance

log = logging.getLogger(__name__)

AFFIX = re.compile(r"^[-=]|[-=]$|-(\.\.\.|…)-")  # The last is a circumfix.
ARE_AFFIXES = "are affixes, and are not used"


class Teacher:
    """Gathers the known words of some files, and puts their corrections on the fitted utterances' inputs."""

    def __init__(
        self, utterances: Sequence[Utterance], fitted: Sequence[Utterance], transcriber: Transcriber
    ) -> None:
        self.speller = Speller(utterances, transcriber)
        self.known = WordList(self.speller)
        self.corrector = Corrector(utterances, fitted, self.known)
        self.words: dict[Form, KnownWord] = self.known.words
        self.corrected = self.corrector.corrected

    def read(self, path: Path) -> None:
        """What a file says of a word's glosses replaces what earlier files said."""
        kind, rows = read_known(path)
        if kind is Kind.LIFT:
            rows = lift_rows(path, self.speller.concept_counts)
        taken = self._take(kind, rows)
        if kind in (Kind.LIST, Kind.LIFT):
            log.info(f"{path}: {taken:,} rows of known words.")
        elif taken:
            log.info(
                f"{path}: {taken:,} rows are yours. The other {len(rows) - taken:,} are left as guesses."
            )
        else:
            log.warning(f"{path}: no row is changed or confirmed, so nothing is learned from it.")
        self.known.end_file()

    def _take(self, kind: Kind, rows: Sequence[Row]) -> int:
        """Returns how many of the rows held something of the user's."""
        if kind is Kind.WORKBOOK:
            return sum(map(self._take_decision, sorted(decisions_in(rows), key=_precedence)))
        take = {
            Kind.LEXICON: self._take_entry,
            Kind.WORDS: self.corrector.take_word,
            Kind.ALIGNMENTS: self.corrector.take_segmented,
        }.get(kind, self._take_listed)
        return sum(map(take, rows))

    def _take_listed(self, row: Row) -> bool:
        cells = row.cells
        spelling = cells.get("word") or cells.get("headword") or cells.get("phones", "")
        if AFFIX.search(spelling):
            return self.known.pass_over(row.origin, ARE_AFFIXES)
        words = parse(cells["phones"]) if cells.get("phones") else self.speller.words(spelling)
        glosses = cells.get("gloss") or cells.get("concept", "")
        return self.known.add(row.origin, join(words)[0], spelling, glosses)

    def _take_entry(self, row: Row) -> bool:
        """A row of lexicon.tsv."""
        concept, phones, headword = (row.cells.get(name, "") for name in checksums.LEXICON_CHECKED)
        written = row.cells.get(checksums.LEXICON_COLUMN)
        new_gloss = new_phones = new_headword = False
        if written:
            new_gloss, new_phones, new_headword = checksums.changed(written, concept, phones, headword)
            new_phones &= bool(phones)
            new_headword &= bool(headword)
        added = not (written or row.cells["confidence"] or row.cells.get("count"))
        confirmed = bool(row.cells["confidence"]) and confidence_of(row) == 1
        if not (new_gloss or new_phones or new_headword or added or confirmed):
            return False

        respelled = (new_headword and not new_phones) or not phones
        words = self.speller.words(headword) if respelled else parse(phones)
        if len(words) > 1:
            return self.known.add_parts(row.origin, words, headword if respelled else phones)
        spelling = headword if headword and (new_headword or not new_phones) else phones
        if new_phones or new_headword or not new_gloss:
            is_users = new_gloss or confirmed or added
            return self.known.add(row.origin, join(words)[0], spelling, concept if is_users else "")

        rejected = [self.speller.concept(word) for word in COUNTED.findall(row.cells.get("translations", ""))]
        self.known.add_forms(row.origin, COUNTED.findall(row.cells.get("forms", "")), concept, rejected)
        # To clear the concept is to say that the entry is wrong, which may be because it is no word.
        return self.known.add(row.origin, join(words)[0], spelling, concept, rejected, vouched=bool(concept))

    def _take_decision(self, decision: Decision) -> bool:
        """A row of lexicon.xlsx."""
        origin, headword, is_right = decision.origin, decision.headword, decision.mark == YES
        if decision.mark not in (YES, NO):
            return False
        if not (headword or decision.phones):
            return self.known.pass_over(origin, "have no headword, and are not used until they get one")
        if not decision.phones and AFFIX.search(headword):
            return self.known.pass_over(origin, ARE_AFFIXES)
        words = parse(decision.phones)
        if headword and not (words and self.speller.is_said(tuple(words[0]))):  # As with a new inventory.
            words = self.speller.words(headword)
        gloss = decision.gloss if is_right and len(words) == 1 else ""
        if rejected := [self.speller.concept(text) for text in decision.rejected]:
            forms = COUNTED.findall(decision.forms) + COUNTED.findall(decision.more_forms)
            self.known.add_forms(origin, forms, gloss, rejected)
        if is_right and len(words) > 1:
            if decision.gloss:
                self.known.pass_over(origin, "have several words, which are used without the gloss")
            return self.known.add_parts(origin, words, headword)
        spelling = headword or decision.phones
        return self.known.add(origin, join(words)[0], spelling, gloss, rejected, vouched=is_right)


def _precedence(decision: Decision) -> bool:
    """A word's first gloss is its usual one. So one confirmed for it comes before one that it shares."""
    return bool(decision.rejected)
