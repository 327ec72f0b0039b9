"""The known words as they are gathered, file by file."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

from phonvis.data.known import KnownGloss, KnownWord
from phonvis.data.known_spelling import Form, Speller
from phonvis.data.segments import join
from phonvis.errors import UserError, some

log = logging.getLogger(__name__)


class WordList:
    """Each method that takes a row's `origin` says whether the row was used."""

    def __init__(self, speller: Speller) -> None:
        self.speller = speller
        self.words: dict[Form, KnownWord] = {}
        self._glossed_here: set[Form] = set()  # The words whose glosses the present file has spoken of.
        self._passed_over: dict[str, list[str]] = {}  # For each reason, the rows' origins.

    def end_file(self) -> None:
        """What the next file says of a word's glosses replaces what this one said."""
        for reason, origins in self._passed_over.items():
            log.warning(f"{len(origins):,} rows {reason}: {some(origins, 3)}.")
        self._passed_over.clear()
        self._glossed_here.clear()

    def add(
        self,
        origin: str,
        phones: Form,
        spelling: str,
        glosses: str,
        rejected: Sequence[str] = (),
        vouched: bool = True,
    ) -> bool:
        if not phones:
            raise UserError(f"{origin}: there is no word in this row. Write one, or remove the row.")
        if vouched and not self.speller.symbols.issuperset(phones):
            self.pass_over(origin, "have a phone that the corpus lacks, so their words cannot be found in it")
        listed = [KnownGloss(text, self.speller.concept(text)) for text in senses(glosses)]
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

    def add_forms(self, origin: str, forms: Iterable[str], glosses: str, rejected: Sequence[str]) -> None:
        """The forms of a corrected entry take its gloss, but their cut is only a guess."""
        for form in forms:
            if phones := join(self.speller.words(form))[0]:
                self.add(origin, phones, form, glosses, rejected, vouched=False)

    def add_parts(self, origin: str, words: Sequence[Sequence[str]], spelling: str) -> bool:
        """The user has cut a word in several, and so the gloss is no longer any one's."""
        parts = spelling.split("|" if "|" in spelling else None)
        if len(parts) != len(words):
            parts = ["".join(word) for word in words]
        for word, part in zip(words, parts, strict=True):
            self.add(origin, tuple(word), part.strip(), "")
        return True

    def pass_over(self, origin: str, reason: str) -> bool:
        self._passed_over.setdefault(reason, []).append(origin)
        return False


def senses(glosses: str) -> list[str]:
    """The glosses of a cell such as `dog; hound`."""
    return [text for text in map(str.strip, glosses.split(";")) if text]
