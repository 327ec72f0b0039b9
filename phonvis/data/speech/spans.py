"""A table's cells that name a span of a recording."""

import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from phonvis.data.utterance import Utterance

# Seconds, with a decimal point or comma, and perhaps after hours and minutes as ELAN exports them.
TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?((?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,2})?)")


def add_spans(utterances: Sequence[Utterance], folder: Path) -> None:
    """Fill in each source's recording from its `columns`. Files are named relative to `folder`."""
    for source in (u.source for u in utterances):
        cells = source.columns or {}
        source.speaker = cells.get("speaker") or None
        if cells.get("audio"):
            source.audio = _file(folder, cells["audio"].replace("\\", "/"))
            source.start = seconds_in(cells.get("start"))
            source.end = seconds_in(cells.get("end"))


def _file(folder: Path, name: str) -> Path:
    """Tables are read with their accents composed, and macOS writes file names with them apart."""
    if not name.isascii() and not (folder / name).exists():
        apart = folder / unicodedata.normalize("NFD", name)
        return apart if apart.exists() else folder / name
    return folder / name


def seconds_in(cell: str | None) -> float | None:
    """NaN for a cell that is no time. That is a fault only for a model that hears the recording."""
    if not cell:
        return None
    if not (time := TIME.fullmatch(cell)):
        return math.nan
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in time.groups("0"))
    return 3600 * hours + 60 * minutes + seconds
