"""When a sentence's words are said, in whole milliseconds by a file's own clock."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

from phonvis.data.field.document import Document, letters_of
from phonvis.data.field.sentences import SILENCES
from phonvis.lexicon.draft import Token

Span = tuple[int, int]


def inner_span(start: float, end: float) -> Span | None:
    """The milliseconds that lie within these seconds."""
    first, last = math.ceil(round(start * 1000, 6)), math.floor(round(end * 1000, 6))
    return (first, last) if first < last else None


class OwnWords:
    """The words that the user has timed already."""

    def __init__(self, document: Document) -> None:
        self.tiers = [
            sorted(
                (round(span[0] * 1000), round(span[1] * 1000), letters_of(value))
                for segment, value in tier.filled
                if segment.exact and (span := segment.span) and letters_of(value) and value not in SILENCES
            )
            for tier in document.tiers
            if tier.is_spaceless
        ]

    def spans(self, tokens: Sequence[Token], within: Span) -> list[Span] | None:
        """From a tier that has just these words at that time."""
        letters = [letters_of(token.form) for token in tokens]
        for words in self.tiers:
            # The sentence's own edges are rounded inwards.
            found = words[bisect_left(words, (within[0] - 1,)) : bisect_left(words, (within[1],))]
            if [word for _, _, word in found] == letters:
                return _fitted([(start, end) for start, end, _ in found], within)
        return None


def measured(tokens: Sequence[Token], within: Span, offset: float) -> list[Span] | None:
    """As a model heard them. The file's time 0 is `offset` seconds into the recording."""
    spans = [
        (round((token.start - offset) * 1000), round((token.end - offset) * 1000))
        for token in tokens
        if token.start is not None and token.end is not None
    ]
    return _fitted(spans, within) if len(spans) == len(tokens) else None


def estimated(tokens: Sequence[Token], within: Span) -> list[Span] | None:
    """Each word gets a share of the sentence's time by its number of letters."""
    first, last = within
    ends = list(accumulate((len(letters_of(token.form)) or 1 for token in tokens), initial=0))
    edges = [first + (last - first) * end // (ends[-1] or 1) for end in ends]
    return _fitted(list(pairwise(edges)), within)


def _fitted(spans: Sequence[Span], within: Span) -> list[Span] | None:
    """In order and apart. Where two overlap, they meet half way, and each keeps at least a millisecond."""
    first, last = within
    if not 0 < len(spans) <= last - first or spans[-1][1] <= first or spans[0][0] >= last:
        return None
    fitted = []
    for index, (start, end) in enumerate(spans):
        later = len(spans) - index - 1
        if later and (following := spans[index + 1][0]) < end:
            end = (following + min(end, spans[index + 1][1])) // 2
        start = min(max(start, first), last - later - 1)
        first = min(max(end, start + 1), last - later)
        fitted.append((start, first))
    return fitted
