"""Finding the recording of a file whose link may be stale, and never taking another in its place."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from phonvis.data.field.document import Document, Link
from phonvis.data.field.files import MEDIA_TYPES, Files

SAME_LENGTH_SECONDS = 0.05
# Annotations that end later than this past a recording's end were made for another.
MISFIT_SECONDS = 0.5
SUFFIXES = list(MEDIA_TYPES)


@dataclass(frozen=True)
class Found:
    path: Path
    offset: float
    link: Link | None  # The one that it stands for.


class Finder:
    def __init__(self, files: Files, documents: Sequence[Document]) -> None:
        self.faults: dict[Path, str] = {}  # What is wrong with each recording that cannot be read.
        self._durations: dict[Path, float | None] = {}
        self._folders: dict[Path, dict[str, list[Path]]] = {}
        # A recording beside some other file may well be that one's, though recorders give both the same name.
        taken = {document.path.parent for document in documents}
        self._apart = _by_stem([path for path in files.of("recording") if path.parent not in taken])
        self._namesakes = {(document.path.parent, stem_of(document.path)) for document in documents}
        self._led_to = {
            (path.parent, stem_of(path))
            for document in documents
            for link in document.links
            for path in _destinations(link, document.path.parent)
        }
        self._wanted = Counter(
            stem for stem, _ in {(stem, d.path.parent) for d in documents for stem in _stems(d, d.links)}
        )

    def find(self, document: Document, links: Sequence[Link], last_time: float) -> Found | None:
        """`last_time` is when its last annotation ends. A guessed recording must last that long."""
        links = sorted(links, key=lambda link: _quality(_name(link)))
        for link in links:
            path = self.linked(link, document)
            if path and path in _destinations(link, document.path.parent) and self.duration(path):
                return Found(path, link.offset, link)
        for found in self._guesses(document, links):
            seconds = self.duration(found.path)
            if seconds and last_time + found.offset <= seconds + MISFIT_SECONDS:
                return found
        return None

    def linked(self, link: Link, document: Document) -> Path | None:
        """The file of the link's name: where a relative link leads, in the folder, or where it once was."""
        folder, name = document.path.parent, _name(link)
        beside = [path for path in self._beside(folder, name.stem) if _quality(path) == _quality(name)]
        if self._is_anothers(stem_of(name), document):
            beside = []
        places = [*_destinations(link, folder, absolute=False), *beside, *_destinations(link, folder)]
        # Unlike Path.is_file, this never raises, whatever another machine's path holds.
        return next((p for p in places if p.suffix.lower() in MEDIA_TYPES and os.path.isfile(p)), None)  # noqa: PTH113

    def duration(self, path: Path) -> float | None:
        from phonvis.data.speech import audio  # It imports the libraries for sound.

        if path not in self._durations:
            try:
                self._durations[path] = audio.duration(path)
            except audio.BadRecording as fault:
                self._durations[path], self.faults[path] = None, str(fault)
        return self._durations[path]

    def _guesses(self, document: Document, links: Sequence[Link]) -> Iterator[Found]:
        """One that was converted, renamed with its file, or moved to a folder of recordings."""
        folder, stems = document.path.parent, _stems(document, links)
        stems = [stem for stem in stems if not self._is_anothers(stem, document)]
        paths = [path for link in links if (path := self.linked(link, document))]
        paths += [path for stem in stems for path in self._beside(folder, stem)]
        for stem in stems:
            apart = self._apart.get(stem, [])
            near = [path for path in apart if folder in path.parents] or apart
            if len({path.parent for path in near}) == 1 and (
                self._wanted[stem] <= 1 or folder in near[0].parents
            ):
                paths += near
        # bobby_words.TextGrid goes with bobby.wav, if that is exactly as long.
        if document.seconds and (shorter := re.fullmatch(r"(.+)[-_. ][^-_. ]+", document.path.stem)):
            paths += [
                path
                for path in self._beside(folder, shorter[1])
                if abs((self.duration(path) or 0) - document.seconds) <= SAME_LENGTH_SECONDS
            ]
        for path in paths:
            alike = [link for link in links if stem_of(_name(link)) == stem_of(path)] or links
            alike = [link for link in alike if _name(link).suffix.lower() == path.suffix.lower()] or alike
            if len({link.offset for link in alike}) <= 1:
                yield Found(path, alike[0].offset, alike[0]) if alike else Found(path, 0.0, None)

    def _is_anothers(self, stem: str, document: Document) -> bool:
        """Whether the recording of this name in its folder seems rather to be another file's."""
        folder, own = document.path.parent, stem_of(document.path)
        if stem != own:
            return (folder, stem) in self._namesakes and bool(self._beside(folder, own))
        linked = {stem_of(_name(link)) for link in document.links}
        return bool(linked) and own not in linked and (folder, own) in self._led_to

    def _beside(self, folder: Path, stem: str) -> list[Path]:
        if folder not in self._folders:
            media = (
                path for path in folder.iterdir() if path.suffix.lower() in MEDIA_TYPES and path.is_file()
            )
            self._folders[folder] = _by_stem(list(media))
        return self._folders[folder].get(_folded(stem), [])


def best_of_each(paths: Sequence[Path]) -> list[Path]:
    """One for each recording, where a folder has it in several formats."""
    best: dict[tuple[Path, str], Path] = {}
    for path in sorted(paths, key=_quality):
        best.setdefault((path.parent, stem_of(path)), path)
    return [path for path in paths if best[path.parent, stem_of(path)] == path]


def stem_of(path: Path | PurePosixPath) -> str:
    """SayMore names the sound that it takes from x.mp4 x_StandardAudio.wav."""
    return _folded(path.stem)


def link_name(link: Link) -> str:
    return _name(link).name


def _folded(stem: str) -> str:
    return unicodedata.normalize("NFC", stem).casefold().removesuffix("_standardaudio")


def _by_stem(paths: Sequence[Path]) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in sorted(sorted(paths), key=_quality):
        found.setdefault(stem_of(path), []).append(path)
    return found


def _stems(document: Document, links: Sequence[Link]) -> list[str]:
    return list(dict.fromkeys([*(stem_of(_name(link)) for link in links), stem_of(document.path)]))


def _quality(path: Path | PurePosixPath) -> int:
    suffix = path.suffix.lower()
    return SUFFIXES.index(suffix) if suffix in SUFFIXES else len(SUFFIXES)


def _name(link: Link) -> PurePosixPath:
    return PurePosixPath(unquote(next(iter(link.addresses), "")).replace("\\", "/"))


def _destinations(link: Link, folder: Path, absolute: bool = True) -> list[Path]:
    """Where it leads, from a file in this folder."""
    paths = (path for address in link.addresses for path in _paths(address))
    return [Path(os.path.normpath(folder / path)) for path in paths if absolute or not path.is_absolute()]


def _paths(address: str) -> list[Path]:
    """What an address may mean on this machine. ELAN escapes nothing in its URLs, and other programs do."""
    address = address.replace("\\", "/")
    address = re.sub(r"(?i)^file:(//(localhost)?(?=/))?(/(?=[a-z]:|\.))?", "", address)
    if re.match(r"//|\w{2,}:", address):  # It is on another machine.
        return []
    return [Path(spelling) for spelling in dict.fromkeys([address, unquote(address).replace("\0", "")])]
