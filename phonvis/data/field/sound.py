"""Giving each sentence its span of a recording, where a model can listen to that."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from phonvis.data.field.document import Document, Link
from phonvis.data.field.recordings import MISFIT_SECONDS, Finder, Found, link_name
from phonvis.data.field.sentences import Line
from phonvis.data.speech.frames import LONGEST_CLIP_SECONDS, MOST_PHONES_A_SECOND, SHORTEST_CLIP_SECONDS
from phonvis.errors import some


class Sound:
    """What cannot be heard is gathered for `notes`, and its text is still used."""

    def __init__(self, finder: Finder) -> None:
        self.finder = finder
        self.claimed: set[Path] = set()  # The recordings that some file describes.
        self._lost: list[str] = []
        self._unheard: dict[str, list[str]] = defaultdict(list)  # For each cause, where it applies.

    def attach(self, document: Document, lines: Sequence[Line]) -> Found | None:
        """Returns the recording of the file as a whole."""
        groups: dict[tuple[Link, ...], list[Line]] = defaultdict(list)
        if document.format in ("elan", "textgrid"):
            groups[document.links] = []
        for line in lines:
            if line.segment.start is not None:
                groups[line.segment.links or document.links].append(line)
        found = {links: self._attach(document, links, group) for links, group in groups.items()}
        return found.get(document.links)

    def is_long_enough(self, path: Path) -> bool:
        seconds = self.finder.duration(path)
        if seconds and seconds < SHORTEST_CLIP_SECONDS:
            self.finder.faults[path] = f"lasts under {SHORTEST_CLIP_SECONDS} seconds"
        return path not in self.finder.faults

    def notes(self) -> list[str]:
        notes = []
        if self._lost:
            notes.append(
                f"No recording was found for {some(self._lost)}, so only what is written is used. "
                "Put each beside its file, with the same name. "
                "One that ends before the annotations is not taken."
            )
        notes += [f"{path.name} {fault}, and is not used." for path, fault in self.finder.faults.items()]
        for cause, places in self._unheard.items():
            notes.append(
                f"The sound of {len(places):,} segments is not used, as they {cause}: {some(places, 3)}."
            )
        return notes

    def _attach(self, document: Document, links: tuple[Link, ...], lines: Sequence[Line]) -> Found | None:
        ends = (line.segment.end or 0.0 for line in lines if line.segment.end != math.inf)
        found = self.finder.find(document, links, max(ends, default=0.0))
        self.claimed.update(filter(None, (self.finder.linked(link, document) for link in links)))
        if found is None:
            named = f" ({link_name(links[0])})" if links else ""
            self._lost.append(f"{document.path.name}{named}")
            return None
        self.claimed.add(found.path)
        seconds = self.finder.duration(found.path) or 0.0
        for line in lines:
            if cause := _place(line, found, seconds):
                self._unheard[cause].append(f"{document.path.name}, {line.segment.place}")
        return found


def _place(line: Line, found: Found, seconds: float) -> str | None:
    """Give a line its span, or else return why not."""
    segment = line.segment
    if not segment.exact or segment.start is None or segment.end is None:
        return "have no times of their own"
    start, end = (
        segment.start + found.offset,
        seconds if segment.end == math.inf else segment.end + found.offset,
    )
    if start < 0 or end > seconds + MISFIT_SECONDS:
        return "lie outside their recording"
    start, end = round(start, 6), round(min(end, seconds), 6)
    if round(end - start, 6) > LONGEST_CLIP_SECONDS:
        return f"last over {LONGEST_CLIP_SECONDS} seconds"
    letters = len(line.text.split()) if line.is_phones else sum(map(str.isalpha, line.text))
    if round(end - start, 6) < max(SHORTEST_CLIP_SECONDS, letters / MOST_PHONES_A_SECOND):
        return "are too short for their speech"
    line.audio, line.offset, line.start, line.end = found.path, found.offset, start, end
    return None
