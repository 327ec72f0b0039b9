"""Which of our settings are paths. In a user's own code, it is each argument that is annotated `Path`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from phonvis.nested import section_of

_OF_COMMANDS = ("checkpoint", "output_dir", "resume", "init", "similarity")
_OF_PREDICT = ("input", "output", "gallery", "soft", "pharaoh", "words")
_OF_DATA = ("path", "images", "features", "inventory", "known", "wordnet", "lists", "audio", "recognizer")
PATH_KEYS = (*_OF_COMMANDS, *_OF_PREDICT, *(f"data.{key}" for key in _OF_DATA))


def absolute(path: str | Path) -> Path:
    return Path(path).expanduser().absolute()


def make_absolute(config: dict[str, Any], further_keys: Iterable[str] = ()) -> None:
    """So that a saved config works from any folder."""
    for key in (*PATH_KEYS, *further_keys):
        section, name = section_of(config, key)
        if isinstance(section.get(name), str | Path):
            section[name] = str(absolute(section[name]))
        elif isinstance(section.get(name), list):
            section[name] = [str(absolute(str(path))) for path in section[name]]
    section, name = section_of(config, "data.speech_encoder")  # A folder, or else a name on the hub.
    if section.get(name) and absolute(str(section[name])).is_dir():
        section[name] = str(absolute(str(section[name])))
