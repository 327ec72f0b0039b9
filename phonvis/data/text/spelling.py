"""Spelling: the one normalisation, written words, and the scripts that put no space between words."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import chain

import regex

LOOSE_CLITIC = regex.compile(r"(?<=\w) (?=(?:n't|'(?:s|re|ve|ll|d|m))\b)")
WORD = regex.compile(r"\w+(?:['-]\w+)*")
CHINESE_OR_JAPANESE = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
# Thai, Lao, Khmer, Burmese and the Tai scripts are those whose line breaks need a dictionary.
OTHER_UNSPACED = r"\p{Line_Break=SA}\p{Tibetan}\p{Javanese}\p{Balinese}\p{Yi}"
UNSPACED_RUN = regex.compile(rf"[{CHINESE_OR_JAPANESE}{OTHER_UNSPACED}]+")
LETTER = regex.compile(r"\p{L}")
MOST_MEAN_SIGNS = 3.0  # In a word of Chinese or Japanese. A clause has more.
MOST_MEAN_LETTERS = 5.5  # In a word of the other scripts, not counting marks.


def normalise(text: str, language: str | None) -> str:
    """Lower-case, and in English rejoin `dog 's`: eSpeak would spell out capitals and loose pieces."""
    # eSpeak would end the text at a NUL.
    text = " ".join(lower(text, language in ("tr", "az")).replace("’", "'").replace("\0", " ").split())
    return LOOSE_CLITIC.sub("", text) if "'" in text and language and language.startswith("en") else text


def lower(text: str, dotless: bool = False) -> str:
    """Python would give İ a second dot, and does not know that Turkish I is the capital of ı."""
    text = unicodedata.normalize("NFC", text).replace("İ", "i")
    return (text.replace("I", "ı") if dotless else text).lower()


def words(text: str, language: str | None = None) -> list[str]:
    return WORD.findall(normalise(text, language))


def count_words(texts: Iterable[str], language: str | None) -> Counter[str]:
    """The counts of `words`, which is run once for each distinct piece between spaces."""
    counts: Counter[str] = Counter()
    for piece, count in Counter(chain.from_iterable(normalise(t, language).split() for t in texts)).items():
        for word in WORD.findall(piece):
            counts[word] += count
    return counts


def lacks_word_spaces(texts: Iterable[str]) -> bool:
    """Whether text in a script such as Chinese or Thai is as usually written: any spaces part clauses."""
    pieces: list[str] = []
    rows = spaced_rows = 0
    for text in texts:
        runs = [] if text.isascii() else UNSPACED_RUN.findall(text)
        if 2 * sum(map(len, runs)) > len(LETTER.findall(text)):
            rows += 1
            spaced_rows += len(regex.findall(r"\w[\s\u200b]+\w", text)) > 0
            pieces += runs
    if not pieces:
        return False
    signs = regex.match(f"[{CHINESE_OR_JAPANESE}]", pieces[0])
    most = MOST_MEAN_SIGNS if signs else MOST_MEAN_LETTERS
    if 2 * spaced_rows < rows:  # Then only a list of single words would do.
        most = 0 if signs else 0.7 * most
    return len(LETTER.findall("".join(pieces))) > most * len(pieces)
