"""Letters as phones: each with its diacritics, and with its place in the text."""

import functools
import logging
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from phonvis.data.segments import Span, Words
from phonvis.data.text import apostrophes
from phonvis.data.text.apostrophes import APOSTROPHES, GROUPS
from phonvis.data.text.orthography import CLICKS, DIGITS, RAISED_DIGITS, TONE_LETTERS, VOWELS, Orthography

log = logging.getLogger(__name__)

APOSTROPHE = "ʼ"  # IPA's own, which is a letter to any program.
GLOTTAL_STOP = "ʔ"
BREAKS = r"\s\u200b፡"  # With the zero-width space, and Ethiopic's word space.
PIECE = regex.compile(rf"[^{BREAKS}]+")
# Where words are spaced at all, one of these parts two words even with no space after it.
STOPS = ("--", "..", *",;—–…、。，；！？،؛؟۔।॥።፣፤፥፦፧։၊။។")
FULL_STOP = r"(?<=\p{Ll})\.(?=\p{Lu}\p{Ll})"  # Other dots part syllables, or the letters of U.S.A.
SILENT = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}ˈˌـ]")  # With stress, and Arabic's tatweel.
# Other shapes of letters: ligatures, Arabic's positional forms, and full-width and half-width ones.
COMPATIBLE = regex.compile(r"[\ufb00-\ufdff\ufe70-\ufefc\uff10-\uff5a\uff66-\uff9f]")
NASALS = "ᵐⁿᵑᶬᶮᶯᶰ"
FULL_LETTERS = "々ゝゞヽヾๆໆʿʾ"  # Unicode calls them modifiers.
TONE = rf"[{TONE_LETTERS}{RAISED_DIGITS}]"
LETTER = rf"[\p{{Lu}}\p{{Ll}}\p{{Lt}}\p{{Lo}}\p{{Nd}}\p{{Nl}}\p{{Co}}\p{{Cn}}{FULL_LETTERS}]"
MODIFIER = r"[\p{Lm}\p{No}\u02c2-\u02ff\ua700-\ua721\ua789\ua78a\u05f3]"  # Last, the geresh.
ALPHABETIC = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Greek}\p{Georgian}\p{Armenian}]")


class Reading(NamedTuple):
    phones: tuple[str, ...]
    spans: tuple[Span, ...]  # Of each phone, in the word.
    left_out: tuple[int, ...]  # The offsets of the characters that are no part of any phone.


@dataclass(slots=True)
class _Unit:
    """A phone in the making, or a sign that is yet to join one."""

    kind: str  # One of the groups in `Letters.unit`.
    text: str
    start: int
    end: int

    @property
    def is_vowel(self) -> bool:
        return self.kind in ("letter", "listed") and any(c in VOWELS for c in self.text.lower())

    @property
    def is_consonant(self) -> bool:
        return self.kind in ("letter", "listed") and not self.is_vowel and bool(ALPHABETIC.search(self.text))


class Letters:
    """Reads text that has no notation. The longest match in the inventory comes first."""

    def __init__(self, inventory: Sequence[str], orthography: Orthography) -> None:
        self.orthography = orthography
        self.listed_marks = "".join(symbol for symbol in inventory if len(symbol) == 1)
        self.listed_characters = set("".join(inventory))
        stops = [regex.escape(stop) for stop in STOPS if stop[0] not in self.listed_characters]
        stops += [] if "." in self.listed_characters else [FULL_STOP]
        self.word = regex.compile(rf"(?:(?!{'|'.join(stops)})[^{BREAKS}])+")
        self.cased = regex.compile(_either(orthography.cased))
        # Each phone is shown as it is listed, but for |, which a table of phones has between words.
        self.shown: dict[str, str] = {}
        for symbol in inventory:
            folded = "".join(self._fold(symbol, listed=True))
            as_listed = "|" not in symbol and (symbol == symbol.lower() or symbol in orthography.cased)
            self.shown.setdefault(folded, symbol if as_listed else folded)
        marked = (
            r"\p{M}*".join(map(regex.escape, s)) for s in sorted(self.shown, key=len, reverse=True) if s
        )
        listed = "|".join(marked) or "(?!)"
        marks = rf"(?:(?!{listed})(?:[\u0361\u035c]\p{{L}}|\p{{M}}))*"
        digits = rf"|(?<=[^\W0-9]|\p{{M}}|{TONE})[0-9]+(?:-[0-9]+)?" if orthography.digit_tones else ""
        kinds = {
            "listed": rf"(?:{listed}){marks}",
            "tone": rf"{TONE}+(?:⁻{TONE}+)?{digits}",
            "apostrophe": rf"[{APOSTROPHE}{orthography.apart}]{marks}",
            "letter": LETTER + marks,
            "modifier": MODIFIER + marks,
            "other": ".",
        }
        self.unit = regex.compile("|".join(f"(?P<{kind}>{form})" for kind, form in kinds.items()), regex.S)
        self.read_word = functools.lru_cache(1 << 17)(self._read_word)

    def __call__(self, texts: Sequence[str]) -> list[Words]:
        """Each text's words as phones. All that is left out is logged."""
        left_out: Counter[str] = Counter()
        result: list[Words] = []
        for text in texts:
            unquoted, words = self._unquoted(text), []
            done = 0
            for start, end in self._word_spans(unquoted):
                reading = self.read_word(unquoted[start:end])
                if reading.left_out or text[done:start] != " ":
                    left_out.update([*text[done:start], *(text[start + at] for at in reading.left_out)])
                if reading.phones:
                    words.append(reading.phones)
                done = end
            left_out.update(text[done:])
            result.append(words)
        if shown := [f"{_name(c)} ({count:,})" for c, count in left_out.most_common() if not c.isspace()]:
            log.info(
                f"Left out of the phones: {', '.join(shown)}. List any that is one in data.inventory=FILE."
            )
        return result

    def readings(self, text: str) -> Iterator[tuple[int, Reading]]:
        """Each word, with the offset at which it starts."""
        unquoted = self._unquoted(text)
        for start, end in self._word_spans(unquoted):
            if (reading := self.read_word(unquoted[start:end])).phones:
                yield start, reading

    def _word_spans(self, text: str) -> list[Span]:
        pieces = [match.span() for match in PIECE.finditer(text)]
        return pieces if len(pieces) < 2 else [match.span() for match in self.word.finditer(text)]

    def _unquoted(self, text: str) -> str:
        habits = self.orthography
        return apostrophes.blank_quotes(text, habits.initials, habits.openers, self.listed_marks)

    def _read_word(self, word: str) -> Reading:
        pieces = self._fold(word)
        origins = [offset for offset, piece in enumerate(pieces) for _ in piece]
        left_out = {offset for offset, piece in enumerate(pieces) if not piece and word[offset] not in "|/"}
        units = []
        for match in self.unit.finditer("".join(pieces)):
            start, end = origins[match.start()], origins[match.end() - 1] + 1
            if match[0].endswith("ǁ") and word[end - 1] != "ǁ":
                end += 1  # It is typed as two characters.
            units.append(_Unit(match.lastgroup or "other", match[0], start, end))
        phones, others = self._join(units)
        left_out |= {unit.start for unit in others}
        shown = tuple(sys.intern(unicodedata.normalize("NFC", unit.text)) for unit in phones)
        return Reading(shown, tuple((unit.start, unit.end) for unit in phones), tuple(left_out))

    def _fold(self, word: str, listed: bool = False) -> list[str]:
        """What each character is read as: lower-cased, decomposed, and with one spelling for each sign."""
        habits = self.orthography
        kept = {at for match in self.cased.finditer(word) for at in range(*match.span())}
        cyrillic = habits.palochka and regex.fullmatch(r"(?:[Il]|\P{Latin})*", word)
        pieces = []
        for at, character in enumerate(word):
            before, after = word[:at], word[at + 1 :]
            meant = listed or character in self.listed_marks
            if cyrillic and character in habits.palochka and regex.search(r"[^\P{Cyrillic}Іі]", word):
                piece = "ӏ"
            elif character in APOSTROPHES and habits.name_suffixes:
                piece = ""
            elif character in APOSTROPHES:
                touches = regex.search(r"[\w!|]$", before) or regex.match(r"[\w!|]", after)
                piece = self._apostrophe(character) if touches or meant or character.isalpha() else '"'
            elif character in habits.glottals and (
                meant or regex.match(r"\p{L}", after) or (character != "?" and regex.search(r"\p{L}", word))
            ):
                piece = GLOTTAL_STOP
            elif click := self._click(word, at, listed):
                piece = click.strip()
            elif character in habits.length_marks and not meant and _ends_in_vowel(before):
                piece = character if character in self.listed_characters else "ː"
            elif SILENT.match(character) and character not in self.listed_characters:
                piece = ""
            elif at in kept:
                piece = character
            else:
                piece = _lower(word, at, habits.dotless)
            pieces.append(unicodedata.normalize("NFKD" if COMPATIBLE.match(character) else "NFD", piece))
        return pieces

    def _apostrophe(self, character: str) -> str:
        if character in self.orthography.apart:
            return character
        group = next(group for group in GROUPS if character in group)
        same = [mark for mark in self.orthography.apart if mark in group and group != GROUPS[0]]
        return same[0] if same else APOSTROPHE

    def _click(self, word: str, at: int, listed: bool) -> str:
        """The click letter that is typed at this offset, a space for the second bar of ǁ, or else nothing."""
        character = word[at]
        if character not in CLICKS:
            return ""
        always = character == "|" and (listed or "|" in self.listed_characters)
        if not always and (character in self.listed_characters or character not in self.orthography.clicks):
            return ""
        if not always and not regex.match(r"[|/]?['’]?\p{L}", word[at + 1 :]):
            return ""
        if character in "|/" and (at - len(word[:at].rstrip(character))) % 2:
            return " "
        return CLICKS.get(word[at : at + 2], CLICKS[character])

    def _join(self, units: list[_Unit]) -> tuple[list[_Unit], list[_Unit]]:
        """The phones, once each modifier, apostrophe and tone has joined its own; and what is left out.

        A unit's `host` is the phone just before it, which it may join.
        """
        phones: list[_Unit] = []
        others: list[_Unit] = []
        prefix: list[_Unit] = []  # Signs that wait for the next letter.
        early_tone = ""  # One that is written before its syllable.
        syllable = 0  # The first phone since the last tone.
        tones_lead = bool(units) and units[0].kind == "tone"
        for at, unit in enumerate(units):
            host = phones[-1] if phones and at and units[at - 1].kind != "other" and not prefix else None
            following = units[at + 1] if at + 1 < len(units) else None
            if unit.kind == "other":
                others.append(unit)
            elif unit.kind == "tone" and (tones_lead or not phones):
                early_tone += self._tone(unit.text)
                prefix.append(_Unit("tone", "", unit.start, unit.end))
            elif unit.kind == "tone":
                vowels = [phone for phone in phones[syllable:] if phone.is_vowel]
                (vowels or phones)[-1].text += self._tone(unit.text)
                phones[-1].end, syllable = unit.end, len(phones)
            elif unit.kind == "modifier" and unit.text == "ˀ" and _between_vowels(host, following):
                phones.append(_Unit("glottal", self._glottal_stop(), unit.start, unit.end))
            elif unit.kind == "modifier" and (host is None or _leads(unit, host, following)):
                prefix.append(unit)
            elif host and (unit.kind == "modifier" or (unit.kind == "apostrophe" and host.is_consonant)):
                host.text, host.end = host.text + unit.text, unit.end
            else:
                self._respell(unit)
                if prefix:
                    unit.text, unit.start = "".join(p.text for p in prefix) + unit.text, prefix[0].start
                if early_tone and unit.is_vowel:
                    unit.text, early_tone = unit.text + early_tone, ""
                phones.append(unit)
                prefix = []
        if rest := "".join(unit.text for unit in prefix) + early_tone:
            if not phones:
                return [_Unit("modifier", rest, prefix[0].start, prefix[-1].end)], others
            phones[-1].text += rest
            phones[-1].end = prefix[-1].end if prefix else phones[-1].end
        return phones, others

    def _respell(self, unit: _Unit) -> None:
        """Give a phone of its own the spelling that it is shown in."""
        if unit.text in (APOSTROPHE, GLOTTAL_STOP) and (unit.text == APOSTROPHE or self.orthography.glottals):
            unit.kind, unit.text = "glottal", self._glottal_stop()
        elif unit.kind == "listed":
            unit.text = unicodedata.normalize("NFD", self.shown.get(unit.text, unit.text))

    def _glottal_stop(self) -> str:
        typed = self.orthography.glottals[:1].replace("?", GLOTTAL_STOP)
        return self.shown.get(APOSTROPHE) or typed or APOSTROPHE

    def _tone(self, typed: str) -> str:
        any_style = TONE_LETTERS + RAISED_DIGITS + DIGITS + "-"
        return typed.translate(str.maketrans(any_style, 3 * self.orthography.tone_style + "⁻"))


@functools.lru_cache(8)
def reader(inventory: tuple[str, ...], orthography: Orthography) -> Letters:
    return Letters(inventory, orthography)


def _leads(modifier: _Unit, host: _Unit, following: _Unit | None) -> bool:
    """Whether it belongs to the next letter, as in ᵐb, preaspirated ʰt and downstepped ꜜa."""
    if following is None or following.kind in ("other", "tone"):
        return False
    sign = modifier.text[0]
    if sign in NASALS:
        return following.is_consonant or following.text[0] in NASALS
    return sign in "ꜛꜜ" or (sign in "ʰʱˀ" and host.is_vowel and following.is_consonant)


def _between_vowels(host: _Unit | None, following: _Unit | None) -> bool:
    return (host is None or host.is_vowel) and following is not None and following.is_vowel


def _ends_in_vowel(text: str) -> bool:
    return bool(regex.search(rf"(?i)[{VOWELS}]\p{{M}}*$", unicodedata.normalize("NFD", text)))


def _lower(word: str, at: int, dotless: bool) -> str:
    character = word[at]
    if character == "İ" or word[at : at + 2] == "I\u0307":
        return "i"
    if character == "\u0307" and word[at - 1 : at] == "I":
        return ""
    if character == "Σ":  # Its small form is another at the end of a word.
        return word[max(0, at - 1) : at + 2].lower()[min(at, 1)]
    return "ı" if character == "I" and dotless else character.lower()


def _either(symbols: Sequence[str]) -> str:
    return "|".join(map(regex.escape, sorted(symbols, key=len, reverse=True))) or "(?!)"


def _name(character: str) -> str:
    """A character as itself or, if it would not show, by its name."""
    if unicodedata.category(character)[0] in "CMZ" or character == "\ufffd":
        return f"U+{ord(character):04X} {unicodedata.name(character, 'control character')}"
    return character
