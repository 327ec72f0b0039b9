"""What the values and times of tiers show of them, whatever their names."""

import re
from bisect import bisect_right

from phonvis.data.field.document import IGNORED, Tier, content


def has_language(tier: Tier) -> bool:
    """Whether its values could be speech, and not just numbers or ids such as story.001."""
    values = [value for _, value in tier.filled if content(value) not in ("", IGNORED)]
    if not any(character.isalpha() for value in values for character in value):
        return False
    numbered = all(re.fullmatch(r"\S*([\W_]\d+|\d{3})", value) for value in values)
    return not (numbered and len({re.sub(r"\d", "", value) for value in values}) <= 1 + len(values) // 10)


def are_rivals(one: Tier, other: Tier) -> bool:
    """Whether they describe the same speech. The tiers of two speakers take turns."""
    if shared_segments(one, other):
        return True
    if one.speaker and other.speaker and one.speaker != other.speaker:
        return False
    if not filled_seconds(one) or not filled_seconds(other):
        return True
    return shared_seconds(one, other) > min(filled_seconds(one), filled_seconds(other)) / 2


def repeats(tier: Tier, other: Tier) -> bool:
    """Whether most of its words are the other's."""
    own, others = (
        {w for _, value in t.filled for w in re.findall(r"\w+", value.lower())} for t in (tier, other)
    )
    return len(own & others) > 0.8 * len(own)


def shared_segments(one: Tier, other: Tier) -> int:
    return len({segment for segment, _ in one.filled} & {segment for segment, _ in other.filled})


def _spans(tier: Tier) -> list[tuple[float, float]]:
    return sorted({segment.span for segment, _ in tier.filled if segment.span})


def filled_seconds(tier: Tier) -> float:
    return sum(end - start for start, end in _spans(tier))


def shared_seconds(one: Tier, other: Tier) -> float:
    spans, total = _spans(other), 0.0
    ends = [end for _, end in spans]
    for start, end in _spans(one):
        at = bisect_right(ends, start)
        while at < len(spans) and spans[at][0] < end:
            total += min(end, spans[at][1]) - max(start, spans[at][0])
            at += 1
    return total
