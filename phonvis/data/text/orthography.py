"""What a corpus shows of its spelling: which marks are letters, and what its digits and capitals mean."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from phonvis.data.text import apostrophes
from phonvis.data.text.apostrophes import APOSTROPHES, GROUPS

LEAST_SHARE = 0.005  # Of the words. A mark that stands as a letter in fewer is a slip of the keyboard.
LEAST_TONED_SHARE = 0.1  # Of the words. In fewer, digits are parts of names such as mp3.
LEAST_SHARE_OF_NAMES = 0.9  # Of the words with an apostrophe.
FEWEST_WORDS_TO_CONTRAST = 10
MOST_SHARED_IN_A_CONTRAST = 0.1
FEWEST_LETTERS_OF_AN_ALPHABET = 10
VOWELS = "aeiouyæøœɐɑɒɔəǝɘɚɛɜɝɞɤɨɩɪɯɵɶɷʉʊʌʏıᵻᵿαεηιουωаеиоуыэюяієәөүұ"
GLOTTAL_LETTERS = "ʔɂɁʾ"
# Three ways to write the tones 0 to 9.
TONE_LETTERS = "⁰˩˨˧˦˥⁶⁷⁸⁹"
RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
DIGITS = "0123456789"
CLICKS = {
    "||": "ǁ",
    "//": "ǁ",
    "|": "ǀ",
    "/": "ǀ",
    "!": "ǃ",
    "≠": "ǂ",
    "‡": "ǂ",
    "#": "ǂ",
    "=": "ǂ",
    "⊙": "ʘ",
}
PLAIN_CLICKS = "|!≠‡⊙"  # The others have commoner uses, and are clicks only in a corpus that has these.
# The palochka follows these consonants, and is typed as whatever looks like it.
PALOCHKA = regex.compile(r"(?<=(?<!\p{Latin})[гклптфхцчГКЛПТФХЦЧ])[Il1|]|(?<=[гклптфхцч])І|[Ӏӏ]")


@dataclass(frozen=True)
class Orthography:
    """Plain values only: they go into checkpoints, so that one new sentence is read as the corpus was."""

    initials: str = ""  # Apostrophes that often begin a word, and so are slow to pair as quotation marks.
    openers: str = ""  # Apostrophes that begin no word, and so are quotation marks even with no partner.
    apart: str = ""  # Apostrophes that have a sound of their own.
    glottals: str = ""  # The other marks of the glottal stop. It is shown as the first.
    clicks: str = ""  # The punctuation marks that are clicks.
    length_marks: str = ""  # Those that make a vowel long.
    digit_tones: bool = False
    tone_style: str = RAISED_DIGITS  # How tones are shown.
    dotless: bool = False  # Whether I is the capital of ı.
    name_suffixes: bool = False  # Whether an apostrophe only parts a name from its suffix, as in Ali'nin.
    palochka: str = ""  # The characters that are typed for it.
    cased: tuple[str, ...] = ()  # The listed phones whose capitals tell them from others.

    def describe(self) -> list[str]:
        """What a user would not expect of `letters`."""
        clicks = ", ".join(
            f"{typed} as {click}" for typed, click in CLICKS.items() if typed[0] in self.clicks
        )
        findings = {
            f"case tells {' '.join(self.cased)} from other phones, and the rest is lower-cased": self.cased,
            f"{' '.join(self.apart)} and the apostrophe are different letters": self.apart,
            f"the glottal stop is written {' or '.join(self.glottals)} or with an apostrophe": self.glottals,
            f"clicks are typed as punctuation ({clicks})": self.clicks,
            f"{' or '.join(self.length_marks)} after a vowel is length": self.length_marks,
            "digits after a syllable are tones": self.digit_tones,
            "I is the capital of ı": self.dotless,
            "an apostrophe parts a name from its suffix, and is no phone": self.name_suffixes,
            f"{' '.join(self.palochka)} in a Cyrillic word is the palochka": self.palochka,
        }
        return [finding for finding, holds in findings.items() if holds]


def infer(texts: Sequence[str], inventory: Sequence[str]) -> Orthography:
    """From texts that have no notation."""
    initials, openers = apostrophes.infer(texts)
    unquoted = (apostrophes.blank_quotes(text, initials, openers, "") for text in texts)
    words = _Words(Counter(word for text in unquoted for word in text.split()))
    listed = "".join(inventory)

    palochka = ""
    if words.often(PALOCHKA.pattern) or "ӏ" in listed.lower():
        palochka = "Il1|" if words.count("(?<![гклптфхцчГКЛПТФХЦЧ])[іІ]") else "Il1|Іі"
    digit_tones = not palochka and _has_digit_tones(words)
    apart, glottals = _glottal_marks(words, inventory, digit_tones)
    dotless = "ı" in listed or is_dotless(words.spelled)
    return Orthography(
        initials=initials,
        openers=openers,
        apart=apart,
        glottals=glottals,
        clicks=_clicks(words),
        length_marks="".join(m for m in ":·" if words.often(rf"(?i)[{VOWELS}]\p{{M}}*{m}\p{{L}}")),
        digit_tones=digit_tones,
        tone_style=_tone_style(words, digit_tones),
        dotless=dotless,
        name_suffixes=dotless and set(listed).isdisjoint(APOSTROPHES) and _apostrophes_follow_names(words),
        palochka=palochka,
        cased=_cased(words, inventory),
    )


def is_dotless(text: str) -> bool:
    """One Turkish name in an English text does not make it so."""
    return 20 * (text.count("ı") + text.count("İ")) > text.count("i")


class _Words:
    """A corpus's words, decomposed, with their counts."""

    def __init__(self, counts: Counter[str]) -> None:
        self.counts = [(unicodedata.normalize("NFD", word), count) for word, count in counts.items()]
        self.spelled, self.total = " ".join(counts), counts.total()

    def count(self, pattern: str) -> int:
        search = regex.compile(pattern).search
        return sum(count for word, count in self.counts if search(word))

    def often(self, pattern: str) -> bool:
        return self.count(pattern) > LEAST_SHARE * self.total

    def with_mark(self, marks: str) -> set[str]:
        """The words in which one of `marks` touches a letter, with a _ in its place."""
        mark = regex.compile(rf"[{marks}](?=\p{{L}})|(?<=[\p{{L}}\p{{M}}])[{marks}]")
        marked = (mark.subn("_", word.lower()) for word, _ in self.counts)
        return {regex.sub(r"\W", "", word) for word, count in marked if count}


def _apostrophes_follow_names(words: _Words) -> bool:
    """As in Turkish. An ejective would be in other words too, and may be the second letter of one."""
    after_names = words.count(rf"^\W*(?:\p{{Lu}}\p{{M}}*\p{{L}}|\d)\w*[{APOSTROPHES}]\p{{L}}")
    return after_names > LEAST_SHARE_OF_NAMES * words.count(f"[{APOSTROPHES}]")


def _has_digit_tones(words: _Words) -> bool:
    """Tones follow a syllable. Digits that are letters, as 7 in ka7i or 6 in D6, also begin one."""
    toned = words.count(rf"(?i)(?:[{VOWELS}]|(?!\p{{Latin}})\p{{L}})[\p{{L}}\p{{M}}]*[0-9]")
    leading = words.count(r"^\W*[0-9]+\p{L}")
    others = words.count(r"[\p{L}\p{M}][0-9]*[0-689]")
    final = words.count(r"[\p{L}\p{M}][0-9]+\W*$")
    return bool(others) and min(toned, 2 * final) >= LEAST_TONED_SHARE * words.total and 20 * leading < toned


def _tone_style(words: _Words, digit_tones: bool) -> str:
    if words.count("[˥-˩]"):
        return TONE_LETTERS
    return DIGITS if digit_tones and not words.count(f"[{RAISED_DIGITS}]") else RAISED_DIGITS


def _glottal_marks(words: _Words, inventory: Sequence[str], digit_tones: bool) -> tuple[str, str]:
    """The apostrophes that are kept apart, and the other marks that are the same as the apostrophe."""
    usual = words.with_mark(GROUPS[0])

    def contrasts(marks: str) -> bool:
        """Two ways to type one letter turn up in the same words, and two letters do not."""
        own = words.with_mark(marks)
        fewer = min(len(own), len(usual))
        return fewer >= FEWEST_WORDS_TO_CONTRAST and len(own & usual) < MOST_SHARED_IN_A_CONTRAST * fewer

    apart = {mark for group in GROUPS[1:] if contrasts(group) for mark in group if mark in words.spelled}
    alike: dict[str, set[str]] = {}
    for symbol in inventory:
        alike.setdefault(regex.sub(f"[{APOSTROPHES}]", "'", symbol), set()).add(symbol)
    apart |= {
        mark for same in alike.values() if len(same) > 1 for mark in "".join(same) if mark in APOSTROPHES
    }

    marks = [mark for mark in GLOTTAL_LETTERS if mark in words.spelled or mark in inventory]
    within = r"\p{{L}}{0}|{0}\p{{L}}"
    sevens, digits = (words.count(within.format(digit)) for digit in ("7", "[0-689]"))
    if not digit_tones and sevens > max(LEAST_SHARE * words.total, 10 * digits):
        marks.append("7")
    if words.often(r"\?\p{Ll}"):
        marks.append("?")
    listed = [mark for mark in marks if mark in inventory]
    if listed and set(inventory) & set(APOSTROPHES):
        marks, listed = [mark for mark in marks if mark not in listed], []
    others = [mark for mark in marks if mark not in inventory and (mark == "?" or not contrasts(mark))]
    return "".join(sorted(apart)), "".join(listed[:1] + others)


def _clicks(words: _Words) -> str:
    """A click begins a word, alone or after the letter that says how it is voiced."""
    marks = dict.fromkeys(typed[0] for typed in CLICKS)
    start = r"^[\"“«(]*[ngmŋdNGMŊD]?"
    patterns = {m: rf"{start}(?:{regex.escape(unicodedata.normalize('NFD', m))})+['’]?\p{{L}}" for m in marks}
    if not words.often("|".join(patterns[mark] for mark in PLAIN_CLICKS)) and not words.often("[ǀǁǂǃʘ]"):
        return ""

    def is_click(mark: str) -> bool:
        initial = words.count(patterns[mark])
        if mark in PLAIN_CLICKS:
            return initial > 0
        # Slashes also enclose phonemes, and = also joins a clitic.
        elsewhere = words.count(rf"(?<=[\p{{L}}\p{{M}}])(?<!{start}){regex.escape(mark)}")
        return initial > elsewhere and words.count(CLICKS[mark]) < initial

    return "".join(filter(is_click, marks))


def _cased(words: _Words, inventory: Sequence[str]) -> tuple[str, ...]:
    """The listed phones whose capitals are meant, and not just the way that a word begins."""
    capitals = [symbol for symbol in inventory if any(map(str.isupper, PALOCHKA.sub("", symbol)))]

    def within_words(symbol: str) -> bool:
        return words.often(rf"\p{{Ll}}\p{{M}}*{regex.escape(unicodedata.normalize('NFD', symbol))}")

    pairs = [symbol for symbol in capitals if symbol.lower() in inventory]
    if len(pairs) >= FEWEST_LETTERS_OF_AN_ALPHABET and not any(map(within_words, capitals)):
        return ()  # An alphabet, listed as A a B b.
    return tuple(
        symbol
        for symbol in capitals
        if symbol in pairs or len(symbol) == 1 or symbol[0].islower() or within_words(symbol)
    )
