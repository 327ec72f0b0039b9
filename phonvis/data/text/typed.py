"""A column of phones, as they are typed: with spaces between phones, and a mark between words."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import regex

from phonvis.data.segments import Span
from phonvis.data.text import notation
from phonvis.data.utterance import Utterance
from phonvis.errors import UserError

WORD_END = regex.compile(r";eword|(?<!\S)WORD_BOUNDARY(?!\S)")  # wordseg's, and IPA CHILDES's.
SYLLABLE_END = ";esyll"
# One bracket alone is a phone in some notations, so a note has to touch its brackets.
NOTE = regex.compile(
    r"(?<![^\s|])(?:\[\w\w[^\[\]|]*(?<! )\]|<\w\w[^<>|]*(?<! )>"
    r"|\(\(?\w\w[^()|]*(?<! )\)\)?|\{\w\w+\}|\(\.+\)|xxx)(?![^\s|])"
)
# Phonetic brackets or phonemic slashes, around the phones of a row or of a word.
ENCLOSED = regex.compile(r"(?<=^\s*|\|\s*)(?:\[([^\[\]]+)\]|/([^/]+)/)(?=\s*(?:\||$))")
HINT = regex.compile(r"[;\[<({/]|xxx|WORD_")
OTHER_WORD_MARKS = ("#", "_", "/", "<w>")
FEWEST_ROWS_OF_A_HABIT = 3
MOST_LETTERS_IN_A_PHONE = 3
PHONE = regex.compile(r"[^\s|]+")


def plain(line: str, notes: Counter[str] | None = None) -> str:
    """The line with | between words and with no notes. Each phone keeps its offset."""
    if not HINT.search(line):
        return line
    line = WORD_END.sub(lambda match: "|".ljust(len(match[0])), line)
    line = line.replace(SYLLABLE_END, " " * len(SYLLABLE_END))
    line = ENCLOSED.sub(_without_enclosure, line)
    if notes is not None:
        notes.update(NOTE.findall(line))
    return NOTE.sub(lambda match: " " * len(match[0]), line)


def _without_enclosure(match: regex.Match[str]) -> str:
    """Unless it holds a note, such as [um] or [door slams]."""
    inside = match[0][1:-1]
    lengths = [_letters_in(phone) for phone in PHONE.findall(inside)]
    is_word = len(lengths) == 1 and lengths[0] > 1
    return match[0] if is_word or max(lengths, default=0) > MOST_LETTERS_IN_A_PHONE else f" {inside} "


def _letters_in(phone: str) -> int:
    return sum(map(str.isalpha, phone))


def plain_lines(lines: Sequence[str]) -> list[str]:
    notes: Counter[str] = Counter()
    result = [plain(line, notes) for line in lines]
    notation.report(notes, "phones")
    return result


def places(line: str) -> list[Span]:
    """Those of the phones of a `plain` line."""
    return [_shared(match.span()) for match in PHONE.finditer(line)]


@lru_cache(1 << 16)
def _shared(span: Span) -> Span:
    """A corpus has millions of places, and few distinct ones."""
    return span


def check_formats(utterances: Sequence[Utterance]) -> None:
    """Refuse another program's format, whose marks would be taken for speech."""
    for utterance in utterances:
        if " ||| " in (written := utterance.written):
            raise UserError(
                f"{utterance.origin}: ||| parts a text from its translation, as for fast_align. Make them "
                "two columns: put a tab in its place, and add translation to the header."
            )
        if ";eword" in written and not utterance.source.phones:
            raise UserError(f"{utterance.origin}: ;eword marks wordseg's phones. Name the column phones.")


def check_word_marks(utterances: Sequence[Utterance]) -> None:
    """Refuse another mark between words. As a phone, it would give every boundary away."""
    if len(utterances) < FEWEST_ROWS_OF_A_HABIT or any(u.reference.word_ends for u in utterances):
        return
    for mark in OTHER_WORD_MARKS:
        rows = [u for u in utterances if mark in u.phones[1:-1]]
        if 2 * len(rows) > len(utterances):
            raise UserError(
                f"{rows[0].origin}: {mark} seems to part words, here and in most rows. Put | in its place "
                "or, if it is a phone, a letter."
            )


def check_spacing(utterances: Sequence[Utterance]) -> None:
    """Refuse a phones column that holds whole words or utterances, each of which would become one phone."""
    counts = Counter(chain.from_iterable(u.phones for u in utterances))
    words = sum(len(u.reference.word_ends or ()) for u in utterances)
    words_are_single_symbols = words > 4 and words > 0.9 * counts.total()
    most = 1 if words_are_single_symbols else MOST_LETTERS_IN_A_PHONE
    long = {phone: count for phone, count in counts.items() if _letters_in(phone) > most}
    if sum(long.values()) > counts.total() / 5:
        phone, utterance = next((p, u) for u in utterances for p in u.phones if p in long)
        raise UserError(
            f"{utterance.origin}: '{phone}' is too long for one phone. Put spaces between the phones, "
            "or name the column text and add data.language=letters."
        )
