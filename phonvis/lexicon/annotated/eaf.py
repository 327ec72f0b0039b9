"""Adding tiers to an ELAN file's XML by the rules of its schema. All that we do not add stays as it is."""

import re
from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from phonvis.data.field.document import MACHINE_PREFIX
from phonvis.data.field.elan import ALIGNED, REFERRING
from phonvis.lexicon.annotated.placing import tier_name
from phonvis.lexicon.annotated.word_times import Span

ANNOTATOR = "phonvis (machine-made)"
INCLUSION, SUBDIVISION, ASSOCIATION = "Included_In", "Symbolic_Subdivision", "Symbolic_Association"
CONSTRAINTS = {
    INCLUSION: "Annotations with times, within those of their parent",
    SUBDIVISION: "Ordered parts of a parent annotation",
    ASSOCIATION: "One annotation for one parent annotation",
}
ELEMENT_ORDER = (
    "LICENSE",
    "HEADER",
    "TIME_ORDER",
    "TIER",
    "LINGUISTIC_TYPE",
    "LOCALE",
    "LANGUAGE",
    "CONSTRAINT",
)
SCHEMA_LOCATION = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
SLOT_REFERENCES = ("TIME_SLOT_REF1", "TIME_SLOT_REF2")


class Eaf:
    def __init__(self, root: Element) -> None:
        """Tiers of an earlier draft are taken out."""
        self.root = root
        self.header, self.time_order = self._only("HEADER"), self._only("TIME_ORDER")
        self._remove_machine_tiers()
        self.tiers = {tier.get("TIER_ID", ""): tier for tier in root.findall("TIER")}
        self.tier_of = {
            annotation.get("ANNOTATION_ID", ""): name
            for name, tier in self.tiers.items()
            for annotation in tier.findall("ANNOTATION/*")
        }
        self._counter = self.header.find("PROPERTY[@NAME='lastUsedAnnotationId']")
        counted = "" if self._counter is None else self._counter.text or ""
        self._last_annotation = _highest_number([*self.tier_of, counted.strip()])
        self._last_slot = _highest_number(slot.get("TIME_SLOT_ID", "") for slot in self.time_order)
        self._new_slots: list[tuple[int, str]] = []

    @classmethod
    def new(cls, recording: Path) -> "Eaf":
        """It has the recording's date, so that the same draft gives the same file."""
        date = datetime.fromtimestamp(recording.stat().st_mtime, UTC).isoformat(timespec="seconds")
        root = Element("ANNOTATION_DOCUMENT", AUTHOR=ANNOTATOR, DATE=date, FORMAT="3.0", VERSION="3.0")
        SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
        return cls(root)

    def add_tier(self, what: str, speaker: str, constraint: str | None = None, parent: str = "") -> Element:
        name = tier_name(what, speaker, set(self.tiers))
        tier = Element("TIER", ANNOTATOR=ANNOTATOR, LINGUISTIC_TYPE_REF=self._type(constraint), TIER_ID=name)
        tier.attrib |= {
            key: value for key, value in (("PARENT_REF", parent), ("PARTICIPANT", speaker)) if value
        }
        self.tiers[name] = self._insert(tier)
        return tier

    def add_aligned(self, tier: Element, value: str, span: Span) -> str:
        """Returns the new annotation's id."""
        slots = {}
        for reference, time in zip(SLOT_REFERENCES, span, strict=True):
            self._last_slot += 1
            slots[reference] = f"ts{self._last_slot}"
            self._new_slots.append((time, slots[reference]))
        return self._add(tier, "ALIGNABLE_ANNOTATION", slots, value)

    def add_referring(self, tier: Element, value: str, parent: str, previous: str | None = None) -> str:
        order = {"PREVIOUS_ANNOTATION": previous} if previous else {}
        return self._add(tier, "REF_ANNOTATION", {"ANNOTATION_REF": parent, **order}, value)

    def nearest_aligned(self, name: str) -> str:
        """This tier or the nearest above it that has times, since no other may have children with times."""
        while self.tiers[name].find(REFERRING) is not None:
            name = self.tiers[name].attrib["PARENT_REF"]
        return name

    def is_anchor(self, name: str) -> bool:
        """Whether pympi can find the times of annotations that refer to this tier's.

        It takes every dependent tier for one of references, and so fails below one that has times.
        """
        return not self.tiers[self.nearest_aligned(name)].get("PARENT_REF")

    def text(self) -> str:
        self._merge_slots()
        if self._counter is None:
            self._counter = SubElement(self.header, "PROPERTY", NAME="lastUsedAnnotationId")
        self._counter.text = str(self._last_annotation)
        version = self.root.get("VERSION", "3.0")
        self.root.attrib.setdefault(SCHEMA_LOCATION, f"http://www.mpi.nl/tools/elan/EAFv{version}.xsd")
        indent(self.root, "    ")
        # ElementTree writes a carriage return as it is, which a parser would read as a line feed.
        body = NOT_IN_XML.sub("", tostring(self.root, encoding="unicode")).replace("\r", "&#13;")
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'

    def _add(self, tier: Element, tag: str, attributes: dict[str, str], value: str) -> str:
        self._last_annotation += 1
        name = f"a{self._last_annotation}"
        annotation = SubElement(SubElement(tier, "ANNOTATION"), tag, {"ANNOTATION_ID": name, **attributes})
        SubElement(annotation, "ANNOTATION_VALUE").text = value
        return name

    def _type(self, constraint: str | None) -> str:
        name = f"{MACHINE_PREFIX}{(constraint or 'independent').lower()}"
        if self.root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{name}']") is None:
            kind = self._insert(
                Element("LINGUISTIC_TYPE", GRAPHIC_REFERENCES="false", LINGUISTIC_TYPE_ID=name)
            )
            kind.set("TIME_ALIGNABLE", "true" if constraint in (None, INCLUSION) else "false")
            if constraint:
                kind.set("CONSTRAINTS", constraint)
        if constraint and self.root.find(f"CONSTRAINT[@STEREOTYPE='{constraint}']") is None:
            self._insert(Element("CONSTRAINT", DESCRIPTION=CONSTRAINTS[constraint], STEREOTYPE=constraint))
        return name

    def _only(self, tag: str) -> Element:
        found = self.root.find(tag)
        return self._insert(Element(tag)) if found is None else found

    def _insert(self, element: Element) -> Element:
        """After the last of those that the schema puts before it or with it."""
        earlier = ELEMENT_ORDER[: ELEMENT_ORDER.index(element.tag) + 1]
        place = max((index for index, other in enumerate(self.root, 1) if other.tag in earlier), default=0)
        self.root.insert(place, element)
        return element

    def _merge_slots(self) -> None:
        """ELAN keeps slots in order of time, and an unaligned one has only its place in that order."""
        new = deque(sorted(self._new_slots, key=lambda slot: slot[0]))
        slots: list[Element] = []

        def take_until(time: float) -> None:
            while new and new[0][0] < time:
                value, name = new.popleft()
                slots.append(Element("TIME_SLOT", TIME_SLOT_ID=name, TIME_VALUE=str(value)))

        for slot in self.time_order:
            take_until(float(slot.get("TIME_VALUE", "").strip() or 0))
            slots.append(slot)
        take_until(float("inf"))
        self.time_order[:], self._new_slots = slots, []

    def _remove_machine_tiers(self) -> None:
        """One stays if a tier of the user's has come to depend on it."""
        tiers = {tier.get("TIER_ID", ""): tier for tier in self.root.findall("TIER")}
        kept = set()
        for name in tiers:
            is_users = not name.startswith(MACHINE_PREFIX)
            while is_users and name in tiers and name not in kept:
                kept.add(name)
                name = tiers[name].get("PARENT_REF", "")
        before = self._slots_in_use()
        for name in tiers.keys() - kept:
            self.root.remove(tiers[name])
        freed = before - self._slots_in_use()
        self.time_order[:] = [slot for slot in self.time_order if slot.get("TIME_SLOT_ID") not in freed]

    def _slots_in_use(self) -> set[str | None]:
        aligned = self.root.findall(f"TIER/{ALIGNED}")
        return {annotation.get(reference) for annotation in aligned for reference in SLOT_REFERENCES}


def _highest_number(ids: Iterable[str]) -> int:
    return max((int(match[1]) for name in ids if (match := re.search(r"(\d{1,18})$", name))), default=0)
