"""ELAN's .eaf files. pympi would expand their entities, and leaves dependent tiers to its caller."""

from bisect import bisect_right
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from xml.etree.ElementTree import Element

from phonvis.data.field import safe_xml
from phonvis.data.field.document import MACHINE_PREFIX, Document, Link, Segment, Tier, clean
from phonvis.data.field.names import split_speaker
from phonvis.errors import UserError

ALIGNED = "ANNOTATION/ALIGNABLE_ANNOTATION"
REFERRING = "ANNOTATION/REF_ANNOTATION"


def parse(path: Path) -> Element:
    return safe_xml.parse(path, "ANNOTATION_DOCUMENT", "an ELAN file")


def read(path: Path) -> Document:
    root = parse(path)
    reader = _TierReader(path, root)
    for element in _parents_first(path, root):
        reader.add(element)
    tiers = [reader.tiers[element.get("TIER_ID", "")] for element in root.findall("TIER")]
    own = [tier for tier in tiers if not tier.name.startswith(MACHINE_PREFIX)]
    links = tuple(link_of(media, path) for media in root.findall("HEADER/MEDIA_DESCRIPTOR"))
    if not links and (old := root.find("HEADER[@MEDIA_FILE]")) is not None and old.get("MEDIA_FILE"):
        links = (Link((old.attrib["MEDIA_FILE"],)),)
    return Document(path, "elan", own, links, is_copy=len(own) < len(tiers))


def link_of(media: Element, path: Path) -> Link:
    addresses = filter(None, (media.get("RELATIVE_MEDIA_URL"), media.get("MEDIA_URL")))
    return Link(tuple(addresses), safe_xml.seconds(media, "TIME_ORIGIN", str(path)) or 0.0)


def _parents_first(path: Path, root: Element) -> list[Element]:
    tiers: dict[str, Element] = {}
    for tier in root.findall("TIER"):
        if tiers.setdefault(name := tier.get("TIER_ID", ""), tier) is not tier:
            raise UserError(f"{path}: two tiers are named '{name}'. Rename one.")
    parents = {name: {tier.get("PARENT_REF", "")} & tiers.keys() for name, tier in tiers.items()}
    try:
        return [tiers[name] for name in TopologicalSorter(parents).static_order()]
    except CycleError as error:
        raise UserError(f"{path}: the tier '{error.args[1][0]}' depends on itself.") from None


class _TierReader:
    def __init__(self, path: Path, root: Element) -> None:
        self.path = path
        self.tiers: dict[str, Tier] = {}
        self.segments: dict[str, Segment] = {}  # By the id of each annotation that describes one.
        self.subdividing = {
            kind.get("LINGUISTIC_TYPE_ID")
            for kind in root.findall("LINGUISTIC_TYPE[@CONSTRAINTS='Symbolic_Subdivision']")
        }
        self.times: dict[str, float] = {}  # An unaligned slot has that of the last aligned one before it.
        self.unaligned: set[str] = set()
        self.first_slots: dict[Segment, str] = {}
        latest = 0.0
        for slot in root.findall("TIME_ORDER/TIME_SLOT"):
            name = slot.get("TIME_SLOT_ID", "")
            if (time := safe_xml.seconds(slot, "TIME_VALUE", f"{path}, time slot {name}")) is None:
                self.unaligned.add(name)
            self.times[name] = latest = latest if time is None else time

    def add(self, element: Element) -> None:
        """Its parent has been added."""
        name, parent = element.get("TIER_ID", ""), self.tiers.get(element.get("PARENT_REF", ""))
        role, speaker = split_speaker(clean(name), clean(element.get("PARTICIPANT")))
        language = element.get("LANG_REF") if element.get("LANG_REF") != "und" else None
        tier = self.tiers[name] = Tier(clean(name), role, [], speaker, language)
        if parent and not speaker:
            tier.speaker = parent.speaker
        above = [segment for segment, _ in parent.entries] if parent else []
        tier.entries += self._aligned(element.findall(ALIGNED), above)
        if referring := element.findall(REFERRING):
            subdivides = element.get("LINGUISTIC_TYPE_REF") in self.subdividing
            tier.entries += self._referring(referring, above, subdivides)

    def _aligned(self, annotations: list[Element], above: list[Segment]) -> Iterator[tuple[Segment, str]]:
        by_slot = {self.first_slots[segment]: segment for segment in above if segment in self.first_slots}
        starts = [segment.start or 0.0 for segment in above]
        for chain in self._chains(annotations):
            start, end = self.times[_slots(chain[0])[0]], self.times[_slots(chain[-1])[1]]
            at = bisect_right(starts, (start + max(start, end)) / 2 if len(chain) == 1 else start)
            parent = above[at - 1] if at else None
            step = (end - start) / len(chain)  # Unaligned slots are spread evenly, as ELAN shows them.
            for index, annotation in enumerate(chain):
                slots = _slots(annotation)
                parent = by_slot.get(slots[0], parent)
                exact = self.unaligned.isdisjoint(slots)
                span = (start, end) if exact else (start + index * step, start + (index + 1) * step)
                segment = self._segment(annotation, *span, exact, parent)
                self.first_slots[segment] = slots[0]
                yield segment, _value(annotation)

    def _chains(self, annotations: list[Element]) -> list[list[Element]]:
        """In order of time, the runs of annotations that meet in unaligned slots. Most are runs of one."""
        for annotation in annotations:
            if missing := [slot for slot in _slots(annotation) if slot not in self.times]:
                raise self._broken(annotation, f"the time slot '{missing[0]}'")
        joints = self.unaligned & {_slots(annotation)[1] for annotation in annotations}
        following: dict[str, Element] = {}
        chains = []
        for annotation in annotations:
            first, last = _slots(annotation)
            if first in joints and first != last and first not in following:
                following[first] = annotation
            else:
                chains.append([annotation])
        for chain in chains:
            while (joint := _slots(chain[-1])[1]) in following:
                chain.append(following.pop(joint))
        chains += [[annotation] for annotation in following.values()]
        return sorted(chains, key=lambda chain: self.times[_slots(chain[0])[0]])

    def _referring(
        self, annotations: list[Element], above: list[Segment], subdivides: bool
    ) -> Iterator[tuple[Segment, str]]:
        children: dict[Segment, list[Element]] = {segment: [] for segment in above}
        for annotation in annotations:
            if (reference := annotation.get("ANNOTATION_REF", "")) not in self.segments:
                raise self._broken(annotation, f"the annotation '{reference}' of its parent tier")
            children.setdefault(self.segments[reference], []).append(annotation)
        for parent, group in children.items():
            if subdivides or len(group) > 1:
                exact = parent.exact and len(group) == 1
                for annotation in _in_order(group):
                    yield (
                        self._segment(annotation, parent.start, parent.end, exact, parent),
                        _value(annotation),
                    )
            elif group:
                self.segments[group[0].get("ANNOTATION_ID", "")] = parent
                yield parent, _value(group[0])
            else:
                yield parent, ""

    def _segment(
        self, annotation: Element, start: float | None, end: float | None, exact: bool, parent: Segment | None
    ) -> Segment:
        name = annotation.get("ANNOTATION_ID", "")
        if name in self.segments:
            raise UserError(
                f"{self.path}: two annotations have the id '{name}'. Save the file again in ELAN."
            )
        self.segments[name] = Segment(name, f"annotation {name}", start, end, exact, parent)
        return self.segments[name]

    def _broken(self, annotation: Element, what: str) -> UserError:
        return UserError(
            f"{self.path}, annotation {annotation.get('ANNOTATION_ID')}: it refers to {what}, which the file "
            "lacks. Mend the file in ELAN, or use its backup."
        )


def _in_order(siblings: list[Element]) -> list[Element]:
    """Each names the one before it. The file may list them in any order."""
    names = {annotation.get("ANNOTATION_ID") for annotation in siblings}
    after = {annotation.get("PREVIOUS_ANNOTATION"): annotation for annotation in siblings}
    ordered = [annotation for annotation in siblings if annotation.get("PREVIOUS_ANNOTATION") not in names][
        :1
    ]
    while ordered and (name := ordered[-1].get("ANNOTATION_ID")) in after:
        ordered.append(after.pop(name))
    return ordered if len(ordered) == len(siblings) else siblings


def _slots(annotation: Element) -> tuple[str, str]:
    return annotation.get("TIME_SLOT_REF1", ""), annotation.get("TIME_SLOT_REF2", "")


def _value(annotation: Element) -> str:
    return clean(annotation.findtext("ANNOTATION_VALUE"))
