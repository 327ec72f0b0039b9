"""A transcriber's or translator's notes, such as [laughs]. They are not speech."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from phonvis.errors import some

log = logging.getLogger(__name__)

BRACKETS = ("[]", "<>", "{}", "()", "［］", "（）", "【】", "〔〕", "＜＞", "⟨⟩")
PARENTHESES = "(（"
# What marks a short parenthesis as a note, in prose that also has parentheses which are read out.
NOTE_WORDS = (
    r"x{2,}|sic|unk|pause|silen(ce|cio)|noises?|music|applause|crosstalk|overlap\w*|unclear|uncertain"
    r"|inaud[ií]\w+|unintelligible|ininteligible|indistinct\w*|incompr[eé]\w+|illegible|hesitat\w+"
    r"|(laugh|cough|sigh|sneez|chuckl|giggl|whisper|mumbl|breath|gasp|sniff|yawn)\w*|clears throat"
    r"|lach(t|en)|hust\w+|räusper\w+|seufz\w+|unv|unverständlich|geräusch\w*|rires?|rit|toux|tousse|bruits?"
    r"|soupirs?|ris[ao]s?|risat[ae]|ríe|ride|tos|ru[ií]do|rumore|pausa|смех|сме[её]тся|кашель|пауза|шум|нрзб"
    r"|неразборчиво|笑い?|웃음"
)
NOTE = regex.compile(rf"(?i)(\W*\w+){{0,2}}?\W*\b({NOTE_WORDS})\b(\W+\w+){{0,2}}\W*|(lit|cf|i\.e)\b[.:].*")
PAUSE = regex.compile(r"[\s.?…]+|\d+\.\d+")
BRACKETED = "|".join(rf"\{a}(?:[^\{a}\{b}]++|\{a}[^\{a}\{b}]*+\{b})*+\{b}" for a, b in BRACKETS)
# CHAT writes xxx for what cannot be made out, and &=laughs for an event.
UNBRACKETED = rf"(?<![\w-])(?:xxx+|yyy)(?![\w-])|&=[\w:]+|\*(?i:{NOTE_WORDS})\*"
CANDIDATE = regex.compile(rf"(?P<bracketed>{BRACKETED})|{UNBRACKETED}")
HINT = re.compile(r"[\[<{(［（【〔＜⟨*&]")  # `re` is the faster, and this sees every caption.
PARENTHESIS = regex.compile(r"\(([^()\n]*)\)")
WORD = regex.compile(r"\w+")
FEWEST_WORDS_IN_ASIDES = 5
MOST_LETTERS_WITHIN_A_WORD = 3  # As in kw(a), wo[r]d and b<um>ili.


@dataclass(frozen=True)
class Notation:
    prose: bool = False  # Whether a parenthesis is speech unless it is a known note, as in a caption.
    spoken: str = ""  # The opening brackets that hold speech, as [ does in phonetic writing.
    word_parts: bool = True  # Whether a few bracketed letters belong to the word that they touch.
    listed: str = ""  # Characters that the inventory lists as phones. They open no note.

    def blank(self, text: str, counts: Counter[str] | None = None) -> str:
        """The text with spaces in place of its notes, so that every other character keeps its offset."""
        if not (HINT.search(text) or "xxx" in text or "yyy" in text):
            return text

        def replace(match: regex.Match[str]) -> str:
            found = match[0]
            if not found[0].isalpha() and found[0] in self.listed:
                return found
            if match["bracketed"] and self._is_speech(match):
                return found[0] + self.blank(found[1:-1], counts) + found[-1]
            if counts is not None:
                counts[found] += 1
            return " " * len(found)

        return CANDIDATE.sub(replace, text)

    def blank_all(self, texts: Sequence[str], where: str) -> list[str]:
        counts: Counter[str] = Counter()
        blanked = [self.blank(text, counts) for text in texts]
        report(counts, where)
        return blanked

    def _is_speech(self, match: regex.Match[str]) -> bool:
        opener, inside = match[0][0], match[0][1:-1]
        before, after = match.string[: match.start()], match.string[match.end() :]
        if NOTE.fullmatch(inside) or PAUSE.fullmatch(inside):
            return False
        if (opener in self.spoken and inside[:1] != "(") or (
            opener == "<" and after.lstrip().startswith("[")
        ):
            return True  # CHAT's <the dog> [/] marks the words that a code is about.
        touches = before[-1:].isalpha() or after[:1].isalpha()
        if touches and self.word_parts and len(inside) <= MOST_LETTERS_WITHIN_A_WORD:
            return not inside.startswith("/") and f"</{inside}>" not in after
        return self.prose and opener in PARENTHESES and not inside.startswith("(")


def spoken_brackets(texts: Sequence[str], prose: bool = False) -> str:
    """The opening brackets that enclose most rows whole; and ( if it holds asides in the text's own words."""
    counts = Counter(text[0] for text in texts if text and text[0] + text[-1] in BRACKETS)
    spoken = {opener for opener, count in counts.items() if 2 * count > len(texts)}
    if not prose:
        whole = "\n".join(texts).lower()
        asides = " ".join(inside for inside in PARENTHESIS.findall(whole) if not NOTE.fullmatch(inside))
        if words := WORD.findall(asides):
            known = set(WORD.findall(PARENTHESIS.sub(" ", whole)))
            if sum(word in known for word in words) >= max(FEWEST_WORDS_IN_ASIDES, len(words) / 2):
                spoken.add("(")
    return "".join(sorted(spoken))


def report(counts: Counter[str], where: str) -> None:
    if counts:
        listed = some([f"{note} ({count:,})" for note, count in counts.most_common()], 12)
        log.info(f"{counts.total():,} notes in the {where} are not speech, and are left out: {listed}.")
