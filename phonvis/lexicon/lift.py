"""lexicon.lift: the draft in LIFT 0.13, laid out as FLEx exports its own lexicon."""

import re
import uuid
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from phonvis.data.known_lift import MACHINE_MADE, lift_headwords
from phonvis.files import write_text
from phonvis.lexicon.draft import Draft, DraftEntry, Sentence, Token
from phonvis.lexicon.exported import examples_of, is_confirmed, one_line, where_said

EXAMPLES = 3
GUID_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_OID, "phonvis lexicon")
UNLISTED_LANGUAGE = "qaa"
NOTE_LANGUAGE = "en"
# Of BCP 47: a language, and perhaps a script, a region, and variants or private words. The rest is dropped.
LANGUAGE_TAG = re.compile(
    r"([a-z]{2,3})\b(-[a-z]{4}\b)?(-[a-z]{2}\b|-\d{3}\b)?"
    r"((?:-[a-z\d]{5,8}\b|-\d[a-z\d]{3}\b)*(?:-x(?:-[a-z\d]{1,8}\b)+)?)",
    re.ASCII,
)


class Languages(NamedTuple):
    """The codes of FLEx's writing systems."""

    words: str
    glosses: str


def write_lift(draft: Draft, path: Path, known: Sequence[Path] = ()) -> None:
    """The words of a LIFT file among `known` are left out, since FLEx would then have them twice.

    FLEx merges by guid, so each depends only on the headword, or on that and the gloss. There are no dates:
    a real one would change the file each time, and FLEx skips an entry whose date it already has.
    """
    languages = Languages(
        _code(draft.language) or UNLISTED_LANGUAGE,
        _code(draft.gloss_language) or f"{UNLISTED_LANGUAGE}-x-gloss",
    )
    in_flex = {word.casefold() for file in known for word in lift_headwords(file)}
    by_name: dict[str, list[DraftEntry]] = {}
    for entry in draft.entries:
        if one_line(entry.headword).casefold() not in in_flex:
            by_name.setdefault(one_line(entry.headword) or f"[{one_line(entry.gloss or '')}]", []).append(
                entry
            )

    root = Element("lift", producer="phonvis", version="0.13")
    header = SubElement(root, "header")
    about = " ".join([f"A draft lexicon of {draft.title}, made by phonvis.", *draft.notes])
    _form(SubElement(header, "description"), NOTE_LANGUAGE, about)
    SubElement(SubElement(header, "ranges"), "range", id="morph-type")
    SubElement(header, "fields")
    root.extend(_entry(draft, name, senses, languages) for name, senses in by_name.items())
    indent(root, "")
    for form in (*root.iter("form"), *root.iter("gloss")):  # Each is on one line.
        form.text = form[0].tail = None
    write_text(path, f'<?xml version="1.0" encoding="UTF-8" ?>\n{tostring(root, "unicode")}\n')


def _entry(draft: Draft, name: str, senses: Sequence[DraftEntry], languages: Languages) -> Element:
    """`name` is the headword. A word that is known only by its sound has none, and goes by its gloss."""
    guid = uuid.uuid5(GUID_NAMESPACE, name)
    entry = Element("entry", id=f"{name}_{guid}", guid=str(guid))
    if one_line(senses[0].headword):
        _form(SubElement(entry, "lexical-unit"), languages.words, name)
    SubElement(entry, "trait", {"name": "morph-type", "value": "stem"})

    forms: Counter[str] = Counter()
    by_gloss: dict[str, DraftEntry] = {}
    for sense in senses:
        forms.update({one_line(form): count for form, count in sense.forms})
        by_gloss.setdefault(one_line(sense.gloss or ""), sense)
    for form, _ in forms.most_common():
        if form and form.casefold() != name.casefold():
            variant = SubElement(entry, "variant")
            _form(variant, languages.words, form)
            SubElement(variant, "trait", {"name": "morph-type", "value": "stem"})

    for order, (gloss, sense) in enumerate(by_gloss.items()):
        element = SubElement(entry, "sense", id=str(uuid.uuid5(guid, gloss)))
        if len(by_gloss) > 1:
            element.set("order", str(order))
        if gloss:
            _form(element, languages.glosses, gloss, tag="gloss")
        for sentence, token in examples_of(draft, sense, EXAMPLES):
            element.append(_example(sentence, token, languages))
        _form(SubElement(element, "note"), NOTE_LANGUAGE, _standing(sense))
    return entry


def _example(sentence: Sentence, token: Token, languages: Languages) -> Element:
    source = one_line(f"{sentence.id} {where_said(sentence, token)}")
    example = Element("example", source=source)
    if one_line(sentence.text):
        _form(example, languages.words, sentence.text)
    if one_line(sentence.translation):
        translation = SubElement(example, "translation", type="Free translation")
        _form(translation, languages.glosses, sentence.translation)
    _form(SubElement(example, "note", type="reference"), NOTE_LANGUAGE, source)
    return example


def _standing(sense: DraftEntry) -> str:
    if is_confirmed(sense):
        return "Confirmed by the user of phonvis. Its forms and examples were found by machine."
    confidence = f" Confidence {sense.confidence:.2f}." if sense.gloss else ""
    return f"{MACHINE_MADE}, and not checked.{confidence}"


def _form(parent: Element, language: str, text: str, tag: str = "form") -> None:
    SubElement(SubElement(parent, tag, lang=language), "text").text = one_line(text)


def _code(language: str | None) -> str | None:
    """As FLEx writes it: `en-us` is `en-US`. A name, such as `Tsez`, is no code."""
    if not (tag := LANGUAGE_TAG.match((language or "").lower().replace("_", "-"))):
        return None
    primary, script, region, rest = tag.groups("")
    return primary + script.title() + region.upper() + rest
