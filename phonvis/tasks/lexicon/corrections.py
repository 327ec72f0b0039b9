"""Keeping the user's corrections from one round to the next.

A corrected file is copied into the draft's folder, and stays in use whether or not it is named again. A plain
word list is read where it lies.
"""

import logging
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from phonvis.data.known_files import Kind, read_known
from phonvis.data.known_workbook import decisions_in, read_decisions
from phonvis.errors import some
from phonvis.files import replacing
from phonvis.tasks.lexicon.folder import DraftFolder, content_digest

log = logging.getLogger(__name__)


def kinds_of(named: Sequence[Path]) -> dict[Path, Kind]:
    """A file that is of no use, or a workbook with a mark that cannot be read, is refused."""
    kinds = {}
    for path in named:
        kinds[path], rows = read_known(path)
        if kinds[path] is Kind.WORKBOOK:
            decisions_in(rows)
    return kinds


def is_word_list(path: Path, kind: Kind, folder: DraftFolder) -> bool:
    """Whether it is the user's own, and no correction of one of ours."""
    return kind in (Kind.LIST, Kind.LIFT) and not folder.is_output(path)


def known_files(named: Mapping[Path, Kind], folder: DraftFolder, afresh: bool) -> list[Path]:
    """The word lists, and then the copies of corrected files, the oldest first.

    The folder's record is saved only with the outputs, so a file that the run refuses is not remembered.
    """
    earlier = [] if afresh else folder.record["corrections"]
    lists, used = [], [one for one in earlier if (folder.corrections / one["copy"]).is_file()]
    for path, kind in named.items():
        is_workbook = kind is Kind.WORKBOOK
        # Its marks are all from earlier rounds, but the user has deleted our copies of those.
        is_only_copy = is_workbook and not any(one["workbook"] for one in used) and read_decisions(path)
        if folder.is_as_written(path) and not is_only_copy:
            log.info(f"{path} has no new corrections.")
        elif is_word_list(path, kind, folder):
            lists.append(path)
        else:
            new = {"copy": _copy(path, folder).name, "source": str(path.resolve()), "workbook": is_workbook}
            is_newest = folder.holds(path) and folder.name_of(path) == folder.record["workbook"]
            used = [*(one for one in used if not _replaces(new, one, is_newest)), new]
    folder.record["corrections"] = used
    if copies := folder.copies_in_use():
        log.info(f"Your corrections are in use, and are kept safe as {some(list(map(str, copies)))}.")
    return [*lists, *copies]


def _replaces(new: dict[str, Any], old: dict[str, Any], is_newest: bool) -> bool:
    """The newest workbook has the marks of all those before it, so a mark that it lacks was cleared."""
    if new["copy"] == old["copy"]:
        return True
    return new["workbook"] and old["workbook"] and (is_newest or new["source"] == old["source"])


def _copy(path: Path, folder: DraftFolder) -> Path:
    copies, content = sorted(folder.corrections.glob("[0-9]*")), content_digest(path)
    for copy in copies:
        if content_digest(copy) == content:
            return copy
    numbers = [int(number) for copy in copies if (number := copy.name.partition("-")[0]).isdecimal()]
    copy = folder.corrections / f"{max(numbers, default=0) + 1:02}-{path.name}"
    with replacing(copy) as scratch:
        shutil.copyfile(path, scratch)
    return copy
