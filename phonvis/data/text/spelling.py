"""Spelling: the one normalisation, words, and letters as phones."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import regex

from phonvis.errors import some

log = logging.getLogger(__name__)

LOOSE_CLITIC = regex.compile(r"(?<=\w) (?=(?:n't|'(?:s|re|ve|ll|d|m))\b)")
WORD = regex.compile(r"\w+(?:['-]\w+)*")
STRESS = str.maketrans("", "", "ˈˌ")
DIACRITIC = r"(?:[\u0361\u035c]\p{L}|[\p{M}\p{Lm}\u02de\u02e5-\u02e9])"


def normalise(text: str, language: str | None) -> str:
    """Lower-case, and in English rejoin `dog 's`: eSpeak would spell out capitals and loose pieces."""
    # eSpeak would end the text at a NUL.
    text = " ".join(_lower(text, language).replace("’", "'").replace("\0", " ").split())
    return LOOSE_CLITIC.sub("", text) if "'" in text and language and language.startswith("en") else text


def _lower(text: str, language: str | None) -> str:
    """Python would give İ a second dot, and does not know that Turkish I is the capital of ı."""
    text = unicodedata.normalize("NFC", text).replace("İ", "i")
    return (text.replace("I", "ı") if language in ("tr", "az") else text).lower()


def words(text: str, language: str | None = None) -> list[str]:
    return WORD.findall(normalise(text, language))


def count_words(texts: Iterable[str], language: str | None) -> Counter[str]:
    """The counts of `words`, which is run once for each distinct piece between spaces."""
    counts: Counter[str] = Counter()
    for piece, count in Counter(chain.from_iterable(normalise(t, language).split() for t in texts)).items():
        for word in WORD.findall(piece):
            counts[word] += count
    return counts


def letters(texts: Sequence[str], inventory: Sequence[str]) -> list[list[list[str]]]:
    """Each text's words, as letters with their diacritics. The longest match in `inventory` comes first.

    Text is lower-cased, unless the inventory shows that case tells phones apart.
    """
    keeps_case = any(symbol != symbol.lower() for symbol in inventory)
    symbols = sorted((unicodedata.normalize("NFD", symbol) for symbol in inventory), key=len, reverse=True)
    listed = "|".join(r"\p{M}*".join(map(regex.escape, symbol)) for symbol in symbols) or "(?!)"
    # A listed phone may begin with what is otherwise a diacritic of the letter before: ⁿd, or ʼ.
    phone = regex.compile(rf"(?:{listed}|[\p{{L}}\p{{N}}])(?:(?!{listed}){DIACRITIC})*")
    dropped: Counter[str] = Counter()
    result = []
    for text in texts:
        # Decomposed, so that a listed `mb` or `aa` also matches under a tone mark.
        text = unicodedata.normalize("NFD", text if keeps_case else _lower(text, None)).translate(STRESS)
        dropped.update("".join(phone.sub("", text).split()))
        found = (phone.findall(word) for word in text.split())
        result.append([[unicodedata.normalize("NFC", p) for p in word] for word in found if word])
    if dropped:
        counts = some([f"{mark} ({count:,})" for mark, count in dropped.most_common()], 12)
        log.info(f"Left out as punctuation: {counts}. List any that is a phone in data.inventory=FILE.")
    return result
