"""An ELAN file with our tiers beside its own."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from phonvis.data.field import elan
from phonvis.data.field.collection import Text
from phonvis.data.field.files import MEDIA_TYPES
from phonvis.data.field.recordings import Finder
from phonvis.lexicon.annotated.eaf import ASSOCIATION, INCLUSION, SUBDIVISION, Eaf
from phonvis.lexicon.annotated.placing import UNTIMED, Placed, by_timing, confidence, lanes
from phonvis.lexicon.annotated.word_times import Span
from phonvis.lexicon.draft import Token

Anchored = tuple[Placed, str]  # A sentence, and the id of its annotation.


def annotated_eaf(text: Text, placed: Sequence[Placed], folder: Path, finder: Finder) -> str:
    """`folder` is where it will lie."""
    document = text.document
    eaf = Eaf(elan.parse(document.path)) if document.format == "elan" else Eaf.new(document.path)
    _mend_links(eaf, text, folder, finder)
    by_tier: dict[str, list[Anchored]] = defaultdict(list)
    for one in placed:
        if one.segment:
            by_tier[eaf.tier_of[one.segment.id]].append((one, one.segment.id))
    for parent, sentences in by_tier.items():
        speaker = sentences[0][0].speaker
        _add_recognized(eaf, sentences, parent, speaker)
        _add_words(eaf, sentences, parent, speaker)
    # What the file has no segments for gets its own.
    for lane in lanes(one for one in placed if not one.segment):
        speaker = lane[0].speaker
        tier = eaf.add_tier(
            "recognized" if all(one.sentence.recognized for one in lane) else "sentences", speaker
        )
        sentences = [(one, eaf.add_aligned(tier, one.sentence.text, one.span)) for one in lane if one.span]
        _add_words(eaf, sentences, tier.attrib["TIER_ID"], speaker)
    return eaf.text()


def _add_recognized(eaf: Eaf, sentences: Sequence[Anchored], parent: str, speaker: str) -> None:
    refers = eaf.is_anchor(parent)
    heard = [
        (anchor if refers else one.span, one.sentence.text)
        for one, anchor in sentences
        if one.sentence.recognized and one.sentence.text and one.span
    ]
    if heard:
        _add_values(eaf, "recognized", speaker, parent, refers, heard)


def _add_words(eaf: Eaf, sentences: Sequence[Anchored], parent: str, speaker: str) -> None:
    anchors = dict(sentences)
    if not eaf.is_anchor(parent):
        for one in anchors:
            if one.segment and one.segment.exact:
                one.estimate_times()
    groups = by_timing(anchors)
    for ending, group in groups.items():
        words: list[tuple[Token, str | Span]] = []
        if is_untimed := ending == UNTIMED:
            ending = ending if len(groups) > 1 else ""
            tier = eaf.add_tier(f"words{ending}", speaker, SUBDIVISION, parent)
            for one in group:
                previous = None
                for token in one.sentence.tokens:
                    previous = eaf.add_referring(tier, token.form, anchors[one], previous)
                    words.append((token, previous))
        else:
            tier = eaf.add_tier(f"words{ending}", speaker, INCLUSION, eaf.nearest_aligned(parent))
            for one in group:
                for token, span in zip(one.sentence.tokens, one.word_spans or (), strict=True):
                    eaf.add_aligned(tier, token.form, span)
                    words.append((token, span))
        above, glossed = tier.attrib["TIER_ID"], [(token, place) for token, place in words if token.gloss]
        glosses = [(place, token.gloss or "") for token, place in glossed]
        _add_values(eaf, f"glosses{ending}", speaker, above, is_untimed, glosses)
        if chances := [(place, confidence(token)) for token, place in glossed]:
            _add_values(eaf, f"confidence{ending}", speaker, above, is_untimed, chances)


def _add_values(
    eaf: Eaf, what: str, speaker: str, parent: str, refers: bool, values: Sequence[tuple[str | Span, str]]
) -> None:
    """A tier with one value for an annotation of its parent: by that one's id, or else at its time."""
    above = parent if refers else eaf.nearest_aligned(parent)
    tier = eaf.add_tier(what, speaker, ASSOCIATION if refers else INCLUSION, above)
    for place, value in values:
        if isinstance(place, str):
            eaf.add_referring(tier, value, place)
        else:
            eaf.add_aligned(tier, value, place)


def _mend_links(eaf: Eaf, text: Text, folder: Path, finder: Finder) -> None:
    """Lead each link from the copy's place to its file. One whose file is lost stays as it is."""
    source, found = text.document.path, text.recording
    is_linked = False
    for media in eaf.header.findall("MEDIA_DESCRIPTOR"):
        link = elan.link_of(media, source)
        path = finder.linked(link, text.document)
        if found and not path and link == found.link and _suffix(media) == found.path.suffix.lower():
            path = found.path
        if path:
            media.attrib |= _addresses(path, folder, "MEDIA_URL")
            is_linked = is_linked or bool(found and path == found.path)
    if found and not is_linked:
        attributes = _addresses(found.path, folder, "MEDIA_URL")
        attributes["MIME_TYPE"] = MEDIA_TYPES[found.path.suffix.lower()]
        if found.offset:
            attributes["TIME_ORIGIN"] = str(round(found.offset * 1000))
        eaf.header.insert(0, Element("MEDIA_DESCRIPTOR", attributes))  # ELAN plays the first.
    for linked in eaf.header.findall("LINKED_FILE_DESCRIPTOR[@RELATIVE_LINK_URL]"):
        path = source.parent / linked.attrib["RELATIVE_LINK_URL"].removeprefix("file:")
        if path.is_file():
            linked.attrib |= _addresses(path, folder, "LINK_URL")


def _suffix(media: Element) -> str:
    return Path(media.get("RELATIVE_MEDIA_URL") or media.get("MEDIA_URL", "")).suffix.lower()


def _addresses(path: Path, folder: Path, attribute: str) -> dict[str, str]:
    """As ELAN writes them, with nothing escaped."""
    path = path.parent.resolve() / path.name
    addresses = {attribute: f"file:///{path.as_posix().lstrip('/')}"}
    if path.drive == folder.resolve().drive:
        relative = Path(os.path.relpath(path, folder.resolve())).as_posix()
        addresses[f"RELATIVE_{attribute}"] = relative if relative.startswith("../") else f"./{relative}"
    return addresses
