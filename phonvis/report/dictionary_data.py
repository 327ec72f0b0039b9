"""A draft as the compact JSON that page/draft.js unpacks."""

import math
from collections.abc import Sequence
from typing import Any

from phonvis.lexicon.draft import Draft, DraftEntry, Sentence

Words = dict[tuple[str, str | None, int | None], int]  # The number of each form with its gloss and entry.


def dictionary_data(
    draft: Draft, examples: int | None = None, clips: Sequence[str | None] | None = None
) -> dict[str, Any]:
    """It has every entry. With `examples`, it has only that many sentences for each, the best.

    `clips` names each sentence's file of sound. Without them, nothing is said of recordings.
    """
    shown = [list(dict.fromkeys(number for number, _ in entry.occurrences)) for entry in draft.entries]
    kept: Sequence[int] = range(len(draft.sentences))
    if examples is not None:
        kept = sorted({number for numbers in shown for number in numbers[:examples]})
    places = {number: place for place, number in enumerate(kept)}
    documents = {name: place for place, name in enumerate(dict.fromkeys(s.document for s in draft.sentences))}
    words: Words = {}
    sentences = [
        _sentence(draft.sentences[number], documents, words, clips[number] if clips else None, bool(clips))
        for number in kept
    ]
    return {
        "language": draft.language or "",
        "glossLanguage": draft.gloss_language or "",
        "confidence": _kind_of_confidence(draft),
        "recognized": any(sentence.recognized for sentence in draft.sentences),
        "documents": list(documents),
        "words": list(words),
        "sentences": sentences,
        "entries": [
            [*_entry(entry), len(numbers), [places[number] for number in numbers[:examples]]]
            for entry, numbers in zip(draft.entries, shown, strict=True)
        ],
    }


def _entry(entry: DraftEntry) -> list[Any]:
    count = sum(count for _, count in entry.forms) or len(entry.occurrences)
    return [entry.headword, entry.gloss, _percent(entry.confidence), count, entry.forms, entry.translations]


def _sentence(
    sentence: Sentence, documents: dict[str, int], words: Words, clip: str | None, with_sound: bool
) -> list[Any]:
    """A token is its word's number, its confidence and, with a clip, its start and end there in ms."""
    tokens, offset = [], sentence.start or 0
    for token in sentence.tokens:
        word = words.setdefault((token.form, token.gloss, token.entry), len(words))
        tokens.append([word, _percent(token.confidence)])
        if clip and token.start is not None and token.end is not None:
            tokens[-1] += [max(0, round(1000 * (time - offset))) for time in (token.start, token.end)]
    is_missing = with_sound and sentence.audio is not None and not clip
    return [
        sentence.id,
        documents[sentence.document],
        sentence.speaker,
        sentence.text,
        sentence.translation,
        int(sentence.recognized),
        clip or "",
        int(is_missing),
        tokens,
    ]


def _percent(confidence: float) -> int:
    """Rounded down, so that a minimum of 50% lets nothing below one half through."""
    return math.floor(round(100 * confidence, 6))


def _kind_of_confidence(draft: Draft) -> str | None:
    """A spotter's, and that of a run of format 1, is a score that only ranks the entries."""
    glossed = [entry for entry in draft.entries if entry.gloss]
    if not glossed:
        return None
    is_of_format_1 = bool(glossed[0].row) and "forms" not in glossed[0].row
    return "score" if is_of_format_1 or not glossed[0].headword else "chance"
