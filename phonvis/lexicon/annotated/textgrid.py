"""A TextGrid with our tiers after its own."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from phonvis.data.field import textgrid
from phonvis.data.field.collection import Text
from phonvis.data.field.document import MACHINE_PREFIX
from phonvis.lexicon.annotated.placing import Placed, by_timing, confidence, lanes, tier_name
from phonvis.lexicon.draft import Token

Interval = tuple[float, float, str]
LABELS: dict[str, Callable[[Token], str]] = {
    "words": lambda token: token.form,
    "glosses": lambda token: token.gloss or "",
    "confidence": confidence,
}


def annotated_textgrid(text: Text, placed: Sequence[Placed]) -> str:
    """In the original's format, long or short."""
    from praatio.utilities.textgrid_io import getTextgridAsStr

    grid = textgrid.parse(text.document.path)
    content = grid.content
    content["tiers"] = [tier for tier in content["tiers"] if not tier["name"].startswith(MACHINE_PREFIX)]
    taken: set[str] = set()
    for lane in lanes(placed):
        tiers = {
            "recognized": [(*_seconds(one), one.sentence.text) for one in lane if one.sentence.recognized]
        }
        for ending, group in by_timing(lane).items():
            tiers |= {f"{what}{ending}": list(_words(group, label)) for what, label in LABELS.items()}
        for what, intervals in tiers.items():
            if any(label for _, _, label in intervals) or (intervals and what.startswith("glosses")):
                name = tier_name(what, lane[0].speaker, taken)
                content["tiers"].append(_tier(name, intervals, content["xmin"], content["xmax"]))
    # Without includeBlankSpaces, praatio leaves the user's own intervals as they are.
    return getTextgridAsStr(content, "short_textgrid" if grid.is_short else "long_textgrid", False)


def _seconds(one: Placed) -> tuple[float, float]:
    if one.segment and one.segment.span:
        return one.segment.span
    start, end = one.span or (0, 0)
    return start / 1000, end / 1000


def _words(lane: Sequence[Placed], label: Callable[[Token], str]) -> Iterator[Interval]:
    for one in lane:
        for (start, end), token in zip(one.word_spans or (), one.sentence.tokens, strict=False):
            yield start / 1000, end / 1000, label(token)


def _tier(name: str, intervals: Sequence[Interval], first: float, last: float) -> dict[str, Any]:
    """Praat's intervals leave no gaps."""
    entries: list[Interval] = []
    at = first
    for start, end, label in intervals:
        start, end = max(start, at), min(end, last)
        if start < end:
            entries += [(at, start, "")] if at < start else []
            entries.append((start, end, label))
            at = end
    entries += [(at, last, "")] if at < last else []
    return {"class": textgrid.INTERVALS, "name": name, "xmin": first, "xmax": last, "entries": entries}
