"""Spelling: the one normalisation, words, and letters as phones."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Sequence

import regex

from phonvis.errors import some

log = logging.getLogger(__name__)

LOOSE_CLITIC = regex.compile(r"(?<=\w) (?=(?:n't|'(?:s|re|ve|ll|d|m))\b)")
WORD = regex.compile(r"\w+(?:['-]\w+)*")
STRESS = str.maketrans("", "", "ˈˌ")
DIACRITICS = r"(?:[\u0361\u035c]\p{L}|[\p{M}\p{Lm}\u02de\u02e5-\u02e9])*"


def normalise(text: str, language: str | None) -> str:
    """Lower-case, and in English rejoin `dog 's`: eSpeak would spell out capitals and loose pieces."""
    text = " ".join(unicodedata.normalize("NFC", text.lower()).replace("’", "'").split())
    return LOOSE_CLITIC.sub("", text) if language and language.startswith("en") else text


def words(text: str, language: str | None = None) -> list[str]:
    return WORD.findall(normalise(text, language))


def letters(texts: Sequence[str], inventory: Sequence[str]) -> list[list[list[str]]]:
    """Each text's words, as letters with their diacritics. The longest match in `inventory` comes first.

    Text is lower-cased, unless the inventory shows that case tells phones apart.
    """
    keeps_case = any(symbol != symbol.lower() for symbol in inventory)
    listed = [regex.escape(unicodedata.normalize("NFD", symbol)) for symbol in inventory]
    bases = "|".join([*sorted(listed, key=len, reverse=True), r"[\p{L}\p{N}]"])
    phone = regex.compile(f"(?:{bases}){DIACRITICS}")
    dropped: Counter[str] = Counter()
    result = []
    for text in texts:
        # Decomposed, so that a listed `mb` or `aa` also matches under a tone mark.
        text = unicodedata.normalize("NFD", text if keeps_case else text.lower()).translate(STRESS)
        dropped.update("".join(phone.sub("", text).split()))
        found = (phone.findall(word) for word in text.split())
        result.append([[unicodedata.normalize("NFC", p) for p in word] for word in found if word])
    if dropped:
        counts = some([f"{mark} ({count:,})" for mark, count in dropped.most_common()], 12)
        log.info(f"Left out as punctuation: {counts}. List any that is a phone in data.inventory=FILE.")
    return result
