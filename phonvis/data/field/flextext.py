"""FLEx's interlinear export. Its tiers are named for an item's type and language, as txt-apy and gls-en."""

from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element

from phonvis.data.field import safe_xml
from phonvis.data.field.document import Document, Link, Segment, Tier, clean, join_words
from phonvis.data.field.names import NOBODY


def read(path: Path) -> Document:
    texts = safe_xml.parse(path, "document", "a FLEx interlinear export").findall("interlinear-text")
    tiers: dict[str, Tier] = {}
    segments: list[Segment] = []
    values: list[dict[str, str]] = []
    for number, text in enumerate(texts, 1):
        titles = [clean(item.text) for item in text.findall("item[@type='title']")]
        title = next(filter(None, titles), f"text {number}") if len(texts) > 1 else ""
        links = {media.get("guid"): Link((media.get("location", ""),)) for media in text.iter("media")}
        # Some versions of FLEx write <word> for <phrase>.
        for phrase in text.findall("paragraphs/paragraph/phrases/*"):
            if not isinstance(phrase.tag, str):  # A comment.
                continue
            segment = _segment(phrase, len(segments) + 1, path)
            named = links.get(phrase.get("media-file"))
            segment.title, segment.links = title, (named,) if named else tuple(links.values())
            segments.append(segment)
            values.append({})
            for (kind, language), value in _items(phrase).items():
                name = f"{kind}-{language}" if language else kind
                tiers.setdefault(name, Tier(name, name, language=language or None))
                values[-1][name] = value
    for name, tier in tiers.items():
        tier.entries = [(segment, row.get(name, "")) for segment, row in zip(segments, values, strict=True)]
    return Document(path, "flextext", list(tiers.values()))


def _segment(phrase: Element, number: int, path: Path) -> Segment:
    place = f"phrase {number}"
    start, end = (
        safe_xml.seconds(phrase, f"{edge}-time-offset", f"{path}, {place}") for edge in ("begin", "end")
    )
    speaker = clean(phrase.get("speaker"))
    return Segment(f"s{number}", place, start, end, speaker="" if speaker.lower() in NOBODY else speaker)


def _items(phrase: Element) -> dict[tuple[str, str], str]:
    """Its values by type and language. Where it does not have its text whole, that is made of its words."""
    parts: dict[tuple[str, str], list[str]] = defaultdict(list)
    for item in phrase.findall("item"):
        parts[item.get("type", ""), item.get("lang", "")].append(clean(item.text))
    items = {key: " ".join(filter(None, values)) for key, values in parts.items()}
    words = phrase.findall("words/word")
    for language in dict.fromkeys(
        item.get("lang", "") for item in phrase.findall("words/word//item[@type='txt']")
    ):
        if not items.get(("txt", language)):
            items["txt", language] = join_words([_form(word, language) for word in words])
    for item in phrase.findall("words/word/item[@type='gls']"):
        key = "word-gls", item.get("lang", "")
        items[key] = clean(f"{items.get(key, '')} {item.text or ''}")
    return items


def _form(word: Element, language: str) -> str:
    """An export may leave out the line of words, and have only their morphemes."""
    for item in word.findall("item"):
        if item.get("type") == "punct" or (item.get("type"), item.get("lang", "")) == ("txt", language):
            return clean(item.text)
    morphemes = word.findall("morphemes/morph/item[@type='txt']")
    return "".join(clean(item.text).strip("-=") for item in morphemes if item.get("lang", "") == language)
