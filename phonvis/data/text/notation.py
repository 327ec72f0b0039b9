"""A transcriber's or translator's notes, such as [laughs]. They are not speech."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from phonvis.data.text.spelling import UNSPACED_RUN
from phonvis.errors import some

log = logging.getLogger(__name__)

BRACKETS = ("[]", "<>", "{}", "()", "［］", "（）", "【】", "〔〕", "＜＞", "⟨⟩")
PARENTHESES = "(（"
# What marks a short parenthesis as a note, in prose that also has parentheses which are read out.
NOTE_WORDS = (
    r"x{2,}|sic|unk|pause|silen(ce|cio)|noises?|music|applause|crosstalk|overlap\w*|unclear|uncertain"
    r"|inaud[ií]\w+|unintelligible|ininteligible|indistinct\w*|incompr[eé]\w+|illegible|hesitat\w+"
    r"|(laugh|cough|sigh|sneez|chuckl|giggl|whisper|mumbl|breath|gasp|sniff|yawn)\w*|clears throat"
    r"|lach(t|en)|hust\w+|räusper\w+|seufz\w+|unv|unverständlich|geräusch\w*|rires?|toux|tousse|bruits?"
    r"|soupirs?|ris[ao]s?|risat[ae]|ríe|ru[ií]do|rumore|pausa|смех|сме[её]тся|кашель|пауза|шум|нрзб"
    r"|неразборчиво|笑い?|웃음"
)
NOTES_WHEN_ALONE = "ride|(?:ils? |elles? )?rit|tos"  # In a phrase, they are words of other languages.
NOTE = regex.compile(
    rf"(?i)(\W*\w+){{0,2}}?\W*\b({NOTE_WORDS})\b(\W+\w+){{0,2}}\W*"  # Up to two words on either side.
    rf"|{NOTES_WHEN_ALONE}"
    r"|(lit|cf|i\.e)\b[.:].*"
)
# Pronouns, articles, prepositions and copulas of the languages that corpora are most often translated into.
FUNCTION_WORDS = (
    "i|you|he|she|it|we|they|me|him|her|us|them|my|your|his|its|our|their|this|that|these|those|there"
    "|a|an|the|some|to|of|in|on|at|for|with|from|and|but|is|are|was|were"
    "|je|tu|ils?|elles?|nous|vous|les?|la|une?|des?|du|à|son|sa|ses|est"
    "|yo|él|ellas?|ellos|el|los|las|una|su|es|eu|el[ea]s?|os?|as|uma?"
    "|ich|er|sie|wir|der|die|das|de[mn]|eine?[mnr]?|ist|dia|saya|mereka|я|ты|он[аои]?|мы|вы|его|её|их"
)
# What a translator supplies, as in "(He) went" or "[the dog] barked": function words and at most one other.
# "[in Swahili]" is a note.
SUPPLIED = regex.compile(rf"(?!in \p{{Lu}})(?i:(?:{FUNCTION_WORDS})\b ?|[ldjc]['’])+[\w'’-]*")
PAUSE = regex.compile(r"[\s.?…]+|\d+\.\d+")
BRACKETED = "|".join(rf"\{a}(?:[^\{a}\{b}]++|\{a}[^\{a}\{b}]*+\{b})*+\{b}" for a, b in map(tuple, BRACKETS))
# CHAT writes xxx for what cannot be made out, and &=laughs for an event.
UNBRACKETED = rf"(?<![\w-])(?:xxx+|XXX+|yyy)(?![\w-])|&=[\w:]+|\*(?i:{NOTE_WORDS})\*"
CANDIDATE = regex.compile(rf"(?P<bracketed>{BRACKETED})|{UNBRACKETED}")
HINT = re.compile(r"[\[<{(［（【〔＜⟨*&X]")  # `re` is the faster, and this sees every caption.
PARENTHESIS = regex.compile(r"\(([^()\n]*)\)")
WORD = regex.compile(r"\w+")
PHONETIC_SIGN = regex.compile(r"[æŋθð\u0250-\u02b8ˈˌː]")
ALPHABETIC = regex.compile(rf"(?!{UNSPACED_RUN.pattern})[\p{{L}}\p{{M}}]")
AROUND_A_ROW = " .,;?!…"
FEWEST_WORDS_IN_ASIDES = 5
MOST_LETTERS_WITHIN_A_WORD = 3  # As in kw(a), wo[r]d and b<um>ili.


@dataclass(frozen=True)
class Notation:
    prose: bool = False  # Whether a parenthesis is speech unless it is a known note, as in a caption.
    spoken: str = ""  # The opening brackets that hold speech, as [ does in phonetic writing.
    translation: bool = False  # Whether brackets may hold supplied words, and hold no part of a word.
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
        if inside.startswith("("):
            return False
        if opener in self.spoken:
            return True
        if opener == "<" and after.lstrip().startswith("["):
            return True  # CHAT's <the dog> [/] marks the words that a code is about.
        if self.translation:
            return opener in "([" and not before[-1:].isalpha() and bool(SUPPLIED.fullmatch(inside))
        if _is_word_part(before, inside, after):
            return True
        if opener == "[" and not (before + after).strip(AROUND_A_ROW) and PHONETIC_SIGN.search(inside):
            return True
        return self.prose and opener in PARENTHESES


def _is_word_part(before: str, inside: str, after: str) -> bool:
    """Whether bracketed letters are within a word or, if they are few, at its edge."""
    if inside.startswith("/") or f"</{inside}>" in after:  # HTML.
        return False
    sides = [bool(ALPHABETIC.match(neighbour)) for neighbour in (before[-1:], after[:1])]
    return any(sides) if len(inside) <= MOST_LETTERS_WITHIN_A_WORD else all(sides) and " " not in inside


def spoken_brackets(texts: Sequence[str], prose: bool = False) -> str:
    """The opening brackets that enclose most rows whole; and ( if it holds asides in the text's own words."""
    rows = (text.strip(AROUND_A_ROW) for text in texts)
    enclosed = (row for row in rows if row[:1] + row[-1:] in BRACKETS)
    counts = Counter(row[0] for row in enclosed if not NOTE.fullmatch(row[1:-1]))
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
