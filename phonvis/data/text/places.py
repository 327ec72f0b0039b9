"""Where phones lie in a text that does not spell them one by one."""

import unicodedata
from collections.abc import Sequence
from itertools import groupby

import regex
from rapidfuzz.distance import Levenshtein

from phonvis.data.segments import Span

# A written word without the punctuation around it, with a loose English clitic as in "dog 's".
TOKEN = regex.compile(r"[\w#&%=+@$€£](?:[^\s\u200b]*[\w%€])?(?: (?:n['’]t|['’](?:s|re|ve|ll|d|m))\b)?")
GRAPHEME = regex.compile(r"\X")
# Sounds and letters that often stand for each other are made one, so that they match.
ROUGHLY = str.maketrans(
    {
        symbol: group[0]
        for group in ("aeiouæɐɑɒɔəɚɛɜɪʊʌøœyʏɨᵻɯ", "kcqxχç", "szʃʒɕ", "rɹɾʁʀ", "gɡɣ", "tθð", "nŋɲ", "lɫ", "vw")
        for symbol in group
    }
)


def carry(source: Sequence[str], target: Sequence[str]) -> list[int]:
    """For each item of `target`, the index of its match in `source`. An added item joins the one before."""
    return [
        max(0, min(edit.src_start + offset, edit.src_end - 1))
        for edit in Levenshtein.opcodes(source, target)
        for offset in range(edit.dest_end - edit.dest_start)
    ]


def by_word(text: str, words: Sequence[tuple[Span, Sequence[str]]], phones: Sequence[str]) -> list[Span]:
    """The places of a text's `phones`, given the place of each word and the phones that it has alone."""
    owners = [span for span, alone in words for _ in alone] or [(0, len(text))]
    matches = carry([phone for _, alone in words for phone in alone], phones)
    places: list[Span] = []
    for (start, end), run in groupby(owners[index] for index in matches):
        own = phones[len(places) : len(places) + len(list(run))]
        places += [(start + first, start + last) for first, last in _within(text[start:end], own)]
    return places


def _within(word: str, phones: Sequence[str]) -> list[Span]:
    """A guess that gives every letter to some phone. A silent letter goes with the phone before it."""
    letters = list(GRAPHEME.finditer(word))
    matches = carry([_rough(letter[0]) for letter in letters], [_rough(phone) for phone in phones])
    firsts = [0, *matches[1:]]
    lasts = [max(first, after - 1) for first, after in zip(firsts, [*firsts[1:], len(letters)], strict=True)]
    return [(letters[first].start(), letters[last].end()) for first, last in zip(firsts, lasts, strict=True)]


def _rough(symbol: str) -> str:
    return unicodedata.normalize("NFD", symbol.lower())[0].translate(ROUGHLY)
