"""What the user has said of their corpus holds for the later drafts in the same folder.

Only names are kept. The tiers and the files are read anew each time, so nothing that is in them goes stale.
"""

import logging
import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from phonvis.data.known_files import Kind
from phonvis.tasks.lexicon.corrections import is_word_list, kinds_of
from phonvis.tasks.lexicon.folder import DraftFolder
from phonvis.tasks.lexicon.settings import KEYS, LISTS, Settings

log = logging.getLogger(__name__)

KNOWN, INVENTORY = "data.known", "data.inventory"
# These are kept as they were given. The accelerator is the computer's, and so is not kept.
PLAIN = [key for key in KEYS if key not in (KNOWN, INVENTORY, "trainer.accelerator")]


def recalled(settings: Settings, folder: DraftFolder) -> tuple[Settings, dict[Path, Kind]]:
    """With the earlier settings that these do not replace, and the kind of each file of known words."""
    named = kinds_of(settings.known or ())
    replaced = set(settings.given)
    if named and not any(is_word_list(path, kind, folder) for path, kind in named.items()):
        replaced.remove(KNOWN)  # Corrections are added to the word lists.
    if "data.speech_encoder" in replaced:
        replaced.add("data.speech_layer")  # It was the other encoder's.
    kept = {key: names for key, names in folder.record["settings"].items() if key not in replaced}
    for key in kept.keys() & {KNOWN, INVENTORY}:
        kept[key] = [path for name in kept[key] if (path := _file(key, name, folder))]
    if words := [shlex.quote(f"{key}={one}") for key, several in kept.items() for one in several]:
        log.info(f"As last time: {' '.join(words)}. To drop a setting, give it the value null.")

    values: dict[str, Any] = {
        KEYS[key]: kept[key] if key in LISTS else kept[key][0] for key in PLAIN if key in kept
    }
    if kept.get(INVENTORY):
        values["inventory"] = kept[INVENTORY][0]
    if kept.get(KNOWN):
        named = kinds_of(kept[KNOWN]) | named
        values["known"] = tuple(named)
    return replace(settings, **values), named


def remember(settings: Settings, named: Mapping[Path, Kind], folder: DraftFolder) -> None:
    """Files are named from the draft's folder, so that it can be moved along with them."""
    files = {
        KNOWN: [path for path, kind in named.items() if is_word_list(path, kind, folder)],
        INVENTORY: [settings.inventory] if settings.inventory else [],
    }
    said = {
        key: value if key in LISTS else [value]
        for key in PLAIN
        if (value := getattr(settings, KEYS[key])) != getattr(Settings(), KEYS[key])
    }
    said |= {key: [_name(path, folder.path.resolve()) for path in paths] for key, paths in files.items()}
    folder.record["settings"] = {key: names for key, names in said.items() if names}


def _name(path: Path, home: Path) -> str:
    path = path.parent.resolve() / path.name
    return os.path.relpath(path, home) if path.drive == home.drive else str(path)


def _file(key: str, name: str, folder: DraftFolder) -> Path | None:
    path = Path(os.path.normpath(folder.path.resolve() / name))
    if path.is_file():
        return path
    log.warning(f"{path} is gone, so this draft is made without it. If you have moved it, name it as {key}.")
    return None
