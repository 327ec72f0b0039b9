"""What the workbook and the LIFT file both say of an entry, and text that their XML can hold."""

import re
import unicodedata
from collections.abc import Iterator

from phonvis.lexicon.draft import Draft, DraftEntry, Sentence, Token

NOT_IN_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def examples_of(draft: Draft, entry: DraftEntry, most: int) -> Iterator[tuple[Sentence, Token]]:
    """The best sentences, each with the entry's word in it. One that was said twice is given once."""
    seen: set[str] = set()
    for number, word in entry.occurrences:
        sentence = draft.sentences[number]
        if (said := sentence.text or sentence.id) not in seen:
            seen.add(said)
            yield sentence, sentence.tokens[word]
        if len(seen) == most:
            return


def where_said(sentence: Sentence, token: Token) -> str:
    """Such as `[story.wav at 1:05.2]`, for a word that nobody has written down. Otherwise, nothing."""
    if not sentence.audio or (token.form and not sentence.recognized):
        return ""
    seconds = token.start if token.start is not None else sentence.start or 0
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"[{one_line(sentence.audio.name)} at {minutes}:{tenths / 10:04.1f}]"


def is_confirmed(entry: DraftEntry) -> bool:
    """Only a word and a gloss that the user has given have a confidence of 1."""
    return entry.confidence == 1 and bool(entry.headword)


def one_line(text: str) -> str:
    """With a space for each line break and control character."""
    return unicodedata.normalize("NFC", " ".join(NOT_IN_XML.sub(" ", text).split()))
