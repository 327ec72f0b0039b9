"""Corrections to single utterances: the rows of words.tsv and alignments.tsv that the user has changed."""

from collections.abc import Sequence

from phonvis.data import known_checksums as checksums
from phonvis.data.delimited import Row
from phonvis.data.known import Correction
from phonvis.data.known_spelling import written_word
from phonvis.data.known_words import WordList
from phonvis.data.segments import join, parse
from phonvis.data.utterance import NULL, Utterance
from phonvis.errors import UserError

HELD_OUT = "are held out, and so are not learned from"
NO_SUCH_ID = "have an id that the corpus lacks, so only their words are used"


class Corrector:
    """Puts corrections on the fitted utterances' inputs, and their words into `known`."""

    def __init__(self, utterances: Sequence[Utterance], fitted: Sequence[Utterance], known: WordList) -> None:
        self.known = known
        self.by_id = {_plain_id(u.id): u for u in utterances} | {u.id: u for u in utterances}
        self.fitted = {u.id for u in fitted}
        self.corrected: set[str] = set()  # The ids of utterances.

    def take_word(self, row: Row) -> bool:
        """A row of words.tsv."""
        spelling, concept, confidence = row.cells["word"], row.cells["concept"], confidence_of(row)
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
            return self.known.pass_over(row.origin, HELD_OUT)
        near, end = (_offset(row.cells.get(name, "")) for name in ("from", "to"))
        words, gloss = self.known.speller.words(spelling), concept or NULL
        if utterance and near < end <= len(utterance.phones):
            self.known.speller.transcriber.locate([utterance])
            original = written_word(utterance, near, end)
            if spelling == original:
                words = [utterance.phones[near:end]]
            elif confidence < 1 and checksums.is_signed_for(confidence, original, concept):
                gloss = ""  # Only the word was changed, so the concept is still a guess.
        if utterance:
            self._correct(row, utterance, words, near, gloss)
        else:
            self.known.pass_over(row.origin, NO_SUCH_ID)
        if len(words) > 1:
            return self.known.add_parts(row.origin, words, spelling)
        return self.known.add(
            row.origin, join(words)[0], spelling, ""
        )  # Its gloss binds only its own utterance.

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

    def take_segmented(self, row: Row) -> bool:
        """A row of alignments.tsv."""
        segmented = row.cells["segmented"]
        if not segmented or not any(checksums.changed(row.cells[checksums.ALIGNMENTS_COLUMN], segmented)):
            return False
        words = parse(segmented)
        if (utterance := self.by_id.get(row.cells["id"])) is None:
            self.known.pass_over(row.origin, NO_SUCH_ID)
            return self.known.add_parts(row.origin, words, segmented)
        if utterance.id not in self.fitted:
            return self.known.pass_over(row.origin, HELD_OUT)
        phones, ends = join(words)
        if phones != utterance.phones:
            raise UserError(
                f"{row.origin}: segmented has other phones than {utterance.origin}. Move only the | marks "
                "and keep the spaces. If the transcription is wrong, correct it in the corpus too."
            )
        utterance.input.word_ends, utterance.input.ends_corrected = ends, True
        self.corrected.add(utterance.id)
        return True


def confidence_of(row: Row) -> float:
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
