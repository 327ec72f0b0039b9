"""Telling an apostrophe that is a letter from one that is a quotation mark."""

from collections import Counter
from collections.abc import Iterator, Sequence

import regex

# However a glottal stop or an ejective is typed. A corpus may give a later group a sound of its own.
GROUPS = ("'’ʼꞌꞋ＇′", "‘ʻ‛ʽ", "`", "´")
APOSTROPHES = "".join(GROUPS)
CLOSERS = {"'": "'’", "‘": "’'", "`": "'´’", "‚": "‘’'", "‛": "’"}  # Of each mark that can open a quotation.
WORD_PART = r"\p{L}\p{M}\p{N}"
ANY = regex.compile(r"['’‘`´‚‛]")
DOUBLED = regex.compile(rf"(?<![{WORD_PART}])(?:``|''|‘‘|’’)(?!')|(?:''|’’|´´)(?![{WORD_PART}'’])")
OPENER = regex.compile(rf"(?<=^|[\s\p{{Ps}}\"“«„:—–])[{''.join(CLOSERS)}](?=\S)")
CLOSER = regex.compile(rf"(?<=\S)['’‘´](?![{WORD_PART}'’-])")
AFTER_PUNCTUATION = regex.compile(r"(?<=[.,!?;…])['’‘´](?!\w)")


def blank_quotes(text: str, initials: str, openers: str, listed: str) -> str:
    """The text with a double quote in place of each apostrophe that is a quotation mark.

    `initials` often begin a word of this corpus, `openers` never do, and those `listed` are always letters.
    """
    if not ANY.search(text):
        return text
    text = DOUBLED.sub(lambda match: match[0] if match[0][0] in listed else '""', text)
    characters = list(text)
    for start, end in _quotations(text, initials + listed):
        if text[start] in listed:
            continue
        if end is not None or text[start] in openers:
            characters[start] = '"'
        if end is not None and text[end] not in listed:
            characters[end] = '"'
    return "".join(characters)


def infer(texts: Sequence[str]) -> tuple[str, str]:
    """The `initials` and `openers` of a corpus."""
    texts = [DOUBLED.sub('""', text) for text in texts if ANY.search(text)]
    paired: Counter[str] = Counter()
    alone: Counter[str] = Counter()
    for text in texts:
        for start, end in _quotations(text, ""):
            (alone if end is None else paired)[text[start]] += 1
    whole = "\n".join(texts)
    closed = len(AFTER_PUNCTUATION.findall(whole))
    initials = openers = ""
    for mark in sorted(paired | alone):
        within_words = regex.search(rf"[{WORD_PART}]{mark}[{WORD_PART}]", whole)
        # A quotation that runs over several rows closes in another row than it opens.
        if not within_words and 2 * max(closed, paired[mark]) >= paired[mark] + alone[mark]:
            openers += mark
        elif alone[mark] > max(1, paired[mark]):
            initials += mark
    return initials, openers


def _quotations(text: str, initials: str) -> Iterator[tuple[int, int | None]]:
    """The offset of each mark that may open a quotation, and of the one that closes it, if any does."""
    starts = [match.start() for match in OPENER.finditer(text)]
    closers = [match.start() for match in CLOSER.finditer(text)] if starts else []
    done = -1
    for start in starts:
        if start <= done:
            continue
        ends = [end for end in closers if end > start + 1 and text[end] in CLOSERS[text[start]]]
        if ends:  # Up to where the next quotation opens.
            following = min((other for other in starts if other > ends[0]), default=len(text))
            ends = [end for end in ends if end < following]
        sure = [end for end in ends if AFTER_PUNCTUATION.match(text, end)]
        if sure:
            done = sure[0]
        elif ends and text[start] not in initials:
            done = ends[-1]
        yield start, done if done > start else None
