"""Reading `data.known`: word lists, and the tables of an earlier run as the user has corrected them."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from phonvis.data import known_checksums as checksums
from phonvis.data.delimited import Layout, Row, read_rows
from phonvis.data.known import Correction, KnownGloss, KnownWord
from phonvis.data.known_spelling import Form, Speller, written_word
from phonvis.data.segments import join, parse
from phonvis.data.text.transcriber import Transcriber
from phonvis.data.utterance import NULL, Utterance
from phonvis.errors import UserError, some

log = logging.getLogger(__name__)

RUN_COLUMNS = (
    "id",
    "from",
    "to",
    "headword",
    "phones",
    "concept",
    "confidence",
    "forms",
    "translations",
    "segmented",
)
LAYOUT = Layout(
    {"word": ("words",), "gloss": ("glosses",)}
    | dict.fromkeys((*RUN_COLUMNS, checksums.LEXICON_COLUMN, checksums.ALIGNMENTS_COLUMN), ()),
    required=[["word", "headword", "phones", "segmented"]],
)
COUNTED = re.compile(r"\s*(.+?) \(\d+\)(?:;|$)")  # An item of a lexicon's `forms` or `translations`.
AFFIX = re.compile(r"^[-=]|[-=]$")


class Teacher:
    """Gathers the known words of some files, and puts their corrections on the fitted utterances' inputs."""

    def __init__(
        self, utterances: Sequence[Utterance], fitted: Sequence[Utterance], transcriber: Transcriber
    ) -> None:
        self.transcriber, self.speller = transcriber, Speller(utterances, transcriber)
        self.by_id = {_plain_id(u.id): u for u in utterances} | {u.id: u for u in utterances}
        self.fitted = {u.id for u in fitted}
        self.words: dict[Form, KnownWord] = {}
        self.corrected: set[str] = set()  # The ids of utterances.
        self._glossed_here: set[Form] = set()  # The words whose glosses the present file has spoken of.
        self._passed_over: dict[str, list[str]] = {}  # For each reason, the rows' origins.

    def read(self, path: Path) -> None:
        """What a file says of a word's glosses replaces what earlier files said."""
        self._glossed_here.clear()
        rows = list(read_rows(path, LAYOUT))
        if not rows:
            raise UserError(f"{path} has a header and no words. Add some, or leave data.known out.")
        take = self._reader(path, rows[0].cells.keys())
        taken = sum(take(row) for row in rows)
        if take == self._take_listed:
            log.info(f"{path}: {taken:,} rows of known words.")
        elif taken:
            log.info(
                f"{path}: {taken:,} rows are yours. The other {len(rows) - taken:,} are left as guesses."
            )
        else:
            log.warning(f"{path}: no row is changed or confirmed, so nothing is learned from it.")
        for reason, origins in self._passed_over.items():
            log.warning(f"{len(origins):,} rows {reason}: {some(origins, 3)}.")
        self._passed_over.clear()

    def _reader(self, path: Path, names: Iterable[str]) -> Callable[[Row], bool]:
        """What takes a row of this kind of table, and says whether it held anything of the user's."""
        columns = set(names)
        if "segmented" in columns:
            needed, take = ["id", checksums.ALIGNMENTS_COLUMN], self._take_segmented
        elif {"word", "from", "to"} <= columns or {"word", "concept", "confidence"} <= columns:
            needed, take = ["id", "concept", "confidence"], self._take_word
        elif columns & {"example_id", checksums.LEXICON_COLUMN} or {"concept", "confidence"} <= columns:
            needed, take = ["concept", "confidence"], self._take_entry
        elif "word" in columns or not columns & {"text", "concepts", "translation"}:
            needed, take = [], self._take_listed
        else:
            raise UserError(f"{path} looks like a corpus. data.known takes a table with a word column.")
        if missing := [name for name in needed if name not in columns]:
            raise UserError(
                f"{path} is a run's table without its {missing[0]} column, so your changes cannot be told "
                "from the run's guesses. Keep that column, or list what you know under word and gloss."
            )
        return take

    def _take_listed(self, row: Row) -> bool:
        cells = row.cells
        spelling = cells.get("word") or cells.get("headword") or cells.get("phones", "")
        if AFFIX.search(spelling):
            return self._pass_over(row, "are affixes, and are not used")
        words = parse(cells["phones"]) if cells.get("phones") else self.speller.words(spelling)
        return self._add(row, join(words)[0], spelling, cells.get("gloss") or cells.get("concept", ""))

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
        confirmed = bool(row.cells["confidence"]) and _confidence(row) == 1
        if not (new_gloss or new_phones or new_headword or added or confirmed):
            return False

        respelled = (new_headword and not new_phones) or not phones
        words = self.speller.words(headword) if respelled else parse(phones)
        if len(words) > 1:
            return self._add_parts(row, words, headword if respelled else phones)
        spelling = headword if headword and (new_headword or not new_phones) else phones
        if new_phones or new_headword or not new_gloss:
            is_users = new_gloss or confirmed or added
            return self._add(row, join(words)[0], spelling, concept if is_users else "")

        rejected = [self.speller.concept(word) for word in COUNTED.findall(row.cells.get("translations", ""))]
        for form in COUNTED.findall(row.cells.get("forms", "")):
            if form_phones := join(self.speller.words(form))[0]:
                self._add(row, form_phones, form, concept, rejected, vouched=False)
        # To clear the concept is to say that the entry is wrong, which may be because it is no word.
        return self._add(row, join(words)[0], spelling, concept, rejected, vouched=bool(concept))

    def _take_word(self, row: Row) -> bool:
        """A row of words.tsv."""
        spelling, concept, confidence = row.cells["word"], row.cells["concept"], _confidence(row)
        if confidence < 1 and checksums.is_rounded(confidence):
            raise UserError(
                f"{row.origin}: the confidence {row.cells['confidence']} has lost the last digits, which "
                "show whether you changed the row. Save all its 8 decimals, or write 1 if the row is right."
            )
        if confidence < 1 and checksums.is_signed_for(confidence, spelling, concept):
            return False
        if not spelling:
            return False
        utterance = self.by_id.get(row.cells["id"])
        if utterance and utterance.id not in self.fitted:
            return self._pass_over(row, "are held out, and so are not learned from")
        near, end = (_offset(row.cells.get(name, "")) for name in ("from", "to"))
        words, gloss = self.speller.words(spelling), concept or NULL
        if utterance and near < end <= len(utterance.phones):
            self.transcriber.locate([utterance])
            original = written_word(utterance, near, end)
            if spelling == original:
                words = [utterance.phones[near:end]]
            elif confidence < 1 and checksums.is_signed_for(confidence, original, concept):
                gloss = ""  # Only the word was changed, so the concept is still a guess.
        if utterance:
            self._correct(row, utterance, words, near, gloss)
        else:
            self._pass_over(row, "have an id that the corpus lacks, so only their words are used")
        if len(words) > 1:
            return self._add_parts(row, words, spelling)
        return self._add(row, join(words)[0], spelling, "")  # Its gloss binds only its own utterance.

    def _correct(
        self, row: Row, utterance: Utterance, words: Sequence[Sequence[str]], near: int, gloss: str
    ) -> None:
        phones, ends = join(words)
        starts = [
            at for at in range(len(utterance.phones)) if utterance.phones[at : at + len(phones)] == phones
        ]
        if not phones or not starts:
            raise UserError(
                f"{row.origin}: '{row.cells['word']}' is not in {utterance.origin}. "
                "If the transcription is wrong, correct it in the corpus too."
            )
        start = min(starts, key=lambda at: abs(at - near))
        own = gloss if gloss and len(ends) == 1 else None
        new = [Correction(start + a, start + b, own) for a, b in zip((0, *ends), ends, strict=False)]
        # Of two corrections that overlap, the later one stands.
        kept = [c for c in utterance.input.corrections if c.end <= start or c.start >= start + len(phones)]
        utterance.input.corrections = tuple(sorted([*kept, *new], key=lambda correction: correction.start))
        self.corrected.add(utterance.id)

    def _take_segmented(self, row: Row) -> bool:
        """A row of alignments.tsv."""
        segmented = row.cells["segmented"]
        if not segmented or not any(checksums.changed(row.cells[checksums.ALIGNMENTS_COLUMN], segmented)):
            return False
        words = parse(segmented)
        if (utterance := self.by_id.get(row.cells["id"])) is None:
            self._pass_over(row, "have an id that the corpus lacks, so only their words are used")
            return self._add_parts(row, words, segmented)
        if utterance.id not in self.fitted:
            return self._pass_over(row, "are held out, and so are not learned from")
        phones, ends = join(words)
        if phones != utterance.phones:
            raise UserError(
                f"{row.origin}: segmented has other phones than {utterance.origin}. Move only the | marks "
                "and keep the spaces. If the transcription is wrong, correct it in the corpus too."
            )
        utterance.input.word_ends, utterance.input.ends_corrected = ends, True
        self.corrected.add(utterance.id)
        return True

    def _add_parts(self, row: Row, words: Sequence[Sequence[str]], spelling: str) -> bool:
        """The user has cut a word in several, and so the gloss is no longer any one's."""
        parts = spelling.split("|" if "|" in spelling else None)
        if len(parts) != len(words):
            parts = ["".join(word) for word in words]
        for word, part in zip(words, parts, strict=True):
            self._add(row, tuple(word), part.strip(), "")
        return True

    def _add(
        self,
        row: Row,
        phones: Form,
        spelling: str,
        glosses: str,
        rejected: Sequence[str] = (),
        vouched: bool = True,
    ) -> bool:
        if not phones:
            raise UserError(f"{row.origin}: there is no word in this row. Write one, or remove the row.")
        if vouched and not self.speller.symbols.issuperset(phones):
            self._pass_over(row, "have a phone that the corpus lacks, so their words cannot be found in it")
        listed = [
            KnownGloss(text, self.speller.concept(text))
            for text in map(str.strip, glosses.split(";"))
            if text
        ]
        before = self.words.get(phones) or KnownWord(phones, spelling, vouched=False)
        if (listed or rejected) and phones not in self._glossed_here:
            self._glossed_here.add(phones)
            before = replace(before, glosses=())
        self.words[phones] = replace(
            before,
            spelling=before.spelling if before.vouched else spelling,
            glosses=tuple(dict.fromkeys([*before.glosses, *listed])),
            rejected=tuple(dict.fromkeys([*before.rejected, *rejected])),
            vouched=before.vouched or vouched,
        )
        return True

    def _pass_over(self, row: Row, reason: str) -> bool:
        self._passed_over.setdefault(reason, []).append(row.origin)
        return False


def _confidence(row: Row) -> float:
    cell = row.cells["confidence"]
    try:
        confidence = float(cell.replace(",", "."))
    except ValueError:
        confidence = -1
    if not 0 <= confidence <= 1:
        raise UserError(
            f"{row.origin}: the confidence is '{cell}'. Leave it as it was, or write 1 to confirm the row."
        )
    return confidence


def _offset(cell: str) -> int:
    return int(float(cell)) if checksums.NUMBER.fullmatch(cell) else 0


def _plain_id(name: str) -> str:
    """As a spreadsheet saves it: 007 becomes 7, and 1.10 becomes 1.1."""
    return f"{float(name):.15g}" if checksums.NUMBER.fullmatch(name) else name
