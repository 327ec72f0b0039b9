"""How a run's tables show which of their rows the user has since changed.

A table may be edited anywhere, sorted, filtered and saved in another format, so each row carries a checksum
of what the run wrote in it. The checksum ignores what a spreadsheet changes unasked.
"""

import math
import re
import unicodedata
import zlib
from functools import lru_cache

from phonvis.data.utterance import NULL

LEXICON_COLUMN = "checksum"
LEXICON_CHECKED = ("concept", "phones", "headword")
ALIGNMENTS_COLUMN = "segmented_checksum"
DECIMALS = 3  # Of a confidence in words.tsv. The digits after them are the checksum.
CHECK_DIGITS = 5
COUNTED = re.compile(r"\s*(.+?) \(\d+\)(?:;|$)")  # An item of a lexicon's `forms` or `translations`.
NUMBER = re.compile(r"\d+(\.\d+)?")


def checksum(*cells: str) -> str:
    """One part for each cell. It starts with a letter, so that it is never taken for a number."""
    return "-".join(f"x{_hash(cell):08x}" for cell in cells)


def changed(written: str, *cells: str) -> list[bool]:
    """For each cell, whether it differs from the one that the checksum was `written` for."""
    parts = written.lower().split("-")
    return [checksum(cell) != "".join(parts[index : index + 1]) for index, cell in enumerate(cells)]


def signed(confidence: float, word: str, concept: str) -> float:
    """The confidence with a checksum of the word and its concept in its last digits."""
    digits = math.floor(confidence * 10**DECIMALS) * 10**CHECK_DIGITS + _check_digits(word, concept)
    return digits / 10 ** (DECIMALS + CHECK_DIGITS)


def is_rounded(confidence: float) -> bool:
    """Whether it has lost its last digit, which `signed` never makes 0."""
    return _last_digits(confidence) % 10 == 0


def is_signed_for(confidence: float, word: str, concept: str) -> bool:
    return _last_digits(confidence) == _check_digits(word, concept)


def _last_digits(confidence: float) -> int:
    return round(confidence * 10 ** (DECIMALS + CHECK_DIGITS)) % 10**CHECK_DIGITS


@lru_cache(1 << 16)
def _check_digits(word: str, concept: str) -> int:
    rest, last = divmod(_hash(f"{_hash(word)} {_hash(concept)}"), 9)
    return rest % 10 ** (CHECK_DIGITS - 1) * 10 + last + 1


def _hash(cell: str) -> int:
    plain = " ".join(unicodedata.normalize("NFC", cell).split())
    if NUMBER.fullmatch(plain):
        plain = str(float(plain))  # 007 comes back as 7,
    elif plain.lower() in ("true", "false"):
        plain = plain.lower()  # true as TRUE,
    elif plain == NULL:
        plain = ""  # and NULL as an empty cell.
    return zlib.crc32(plain.encode())
