"""How runs of format 1 read letters and translations. Their models know no other way: never change it."""

import unicodedata
from collections.abc import Sequence

import regex

from phonvis.data.segments import Words
from phonvis.data.text import spelling

STRESS = str.maketrans("", "", "ˈˌ")
DIACRITIC = r"(?:[\u0361\u035c]\p{L}|[\p{M}\p{Lm}\u02de\u02e5-\u02e9])"


def letters(texts: Sequence[str], inventory: Sequence[str]) -> list[Words]:
    """Each text's words, as letters with their diacritics. The longest match in `inventory` comes first."""
    keeps_case = any(symbol != symbol.lower() for symbol in inventory)
    symbols = sorted((unicodedata.normalize("NFD", symbol) for symbol in inventory), key=len, reverse=True)
    listed = "|".join(r"\p{M}*".join(map(regex.escape, symbol)) for symbol in symbols) or "(?!)"
    phone = regex.compile(rf"(?:{listed}|[\p{{L}}\p{{N}}])(?:(?!{listed}){DIACRITIC})*")
    result: list[Words] = []
    for text in texts:
        text = unicodedata.normalize("NFD", text if keeps_case else spelling.lower(text)).translate(STRESS)
        found = (phone.findall(word) for word in text.split())
        result.append([[unicodedata.normalize("NFC", p) for p in word] for word in found if word])
    return result


def translation_words(translation: str) -> list[str]:
    return spelling.words(translation)
