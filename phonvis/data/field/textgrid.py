"""Praat's TextGrids, long or short.

By Praat's manual, both are one series of numbers and quoted texts, and all else is comment. praatio's reader
loses a minus sign, the spaces around a label, and the end of a short file, so it only writes the copies.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phonvis.data.field.document import MACHINE_PREFIX, Document, Segment, Tier, clean
from phonvis.data.field.names import split_speaker
from phonvis.errors import UserError

INTERVALS, POINTS = "IntervalTier", "TextTier"
TOKEN = re.compile(
    r'"(?P<text>(?:[^"]++|"")*+)"(?!\S)|(?<![^\s=])(?P<number>[-+]?[\d.]++(?:[eE][-+]?\d+)?)(?!\S)|![^\n]*|(?P<stray>")'
)
AS_TEXT = "In Praat, save it with Save as text file."


@dataclass
class Grid:
    content: dict[str, Any]  # As praatio lays it out: xmin, xmax, and tiers with their entries.
    lines: list[list[int]]  # Where each entry of each tier has its label.
    is_short: bool


def read(path: Path) -> Document:
    grid = parse(path)
    document = Document(path, "textgrid", seconds=grid.content["xmax"])
    for number, (found, lines) in enumerate(zip(grid.content["tiers"], grid.lines, strict=True), 1):
        name = clean(found["name"])
        if name.startswith(MACHINE_PREFIX):
            document.is_copy = True
        elif found["class"] == INTERVALS:
            role, speaker = split_speaker(name)
            entries = [
                (Segment(f"t{number}i{index}", f"line {line}", start, end), clean(label))
                for index, ((start, end, label), line) in enumerate(
                    zip(found["entries"], lines, strict=True), 1
                )
                if label.strip()
            ]
            entries.sort(key=lambda entry: entry[0].start or 0.0)
            document.tiers.append(Tier(name, role, entries, speaker))
    return document


def parse(path: Path) -> Grid:
    text = _decode(path)
    values = _Values(path, text)
    if not re.match(r'\s*File type = "ooTextFile[^"]*"\s+(Object class = )?"TextGrid"', text):
        raise UserError(f"{path} is not a TextGrid in Praat's long or short text format. {AS_TEXT}")
    values.text(), values.text()
    content: dict[str, Any] = {"xmin": values.number(), "xmax": values.number(), "tiers": []}
    grid = Grid(content, [], is_short=not re.search(r"xmin\s*=", text[:200]))
    for _ in range(0 if "<absent>" in text[:200] else int(values.number())):
        tier: dict[str, Any] = {"class": values.text(), "name": values.text(), "entries": []}
        if tier["class"] not in (INTERVALS, POINTS):
            raise values.fault(f"'{tier['class']}' is no kind of tier")
        tier |= {"xmin": values.number(), "xmax": values.number()}
        grid.lines.append([])
        for _ in range(int(values.number())):
            times = [values.number() for _ in range(2 if tier["class"] == INTERVALS else 1)]
            tier["entries"].append((*times, values.text()))
            grid.lines[-1].append(values.line)
        content["tiers"].append(tier)
    values.finish()
    return grid


def _decode(path: Path) -> str:
    """Praat writes UTF-16, with its mark, as soon as a label is not ASCII."""
    data = path.read_bytes()
    if data.startswith(b"ooBinaryFile"):
        raise UserError(f"{path} is a binary TextGrid. {AS_TEXT}")
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)) else "utf-8-sig"
    try:
        return path.read_text(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(
            f"{path}, line {line}: this is neither UTF-8 nor UTF-16. In Praat, choose UTF-8 in the text "
            "writing settings, and save it again."
        ) from None


class _Values:
    """A file's numbers and texts, one after the other."""

    def __init__(self, path: Path, text: str) -> None:
        self.path, self.line = path, 1
        self._tokens = self._scan(text)

    def text(self) -> str:
        return self._next("text").replace('""', '"')

    def number(self) -> float:
        value = self._next("number")
        try:
            if abs(number := float(value)) < float("inf"):
                return number
        except ValueError:
            pass
        raise self.fault(f"'{value}' is no number")

    def finish(self) -> None:
        if next(self._tokens, None):
            raise self.fault("there are more tiers or intervals than it says")

    def fault(self, what: str) -> UserError:
        return UserError(
            f"{self.path}, line {self.line}: {what}. Mend the TextGrid, or save it again in Praat."
        )

    def _next(self, kind: str) -> str:
        if (token := next(self._tokens, None)) is None:
            raise self.fault("the file is cut short")
        if token.lastgroup == "stray":
            raise self.fault("a quotation mark is not closed, or one inside a label is not doubled")
        if token.lastgroup != kind:
            raise self.fault(f"a {kind} should come here, and not {token[0][:30]}")
        return token[kind]

    def _scan(self, text: str) -> Iterator[re.Match[str]]:
        counted = 0
        for token in TOKEN.finditer(text):
            if token.lastgroup:
                self.line += text.count("\n", counted, token.start())
                counted = token.start()
                yield token
