"""Which settings are paths."""

from pathlib import Path
from typing import Any

PATH_KEYS = (
    *("checkpoint", "input", "output", "output_dir", "resume", "similarity", "gallery", "soft", "pharaoh"),
    *("data.path", "data.images", "data.features", "data.inventory", "data.wordnet", "data.lists"),
    *("words", "data.known"),
)


def absolute(path: str | Path) -> Path:
    return Path(path).expanduser().absolute()


def make_absolute(config: dict[str, Any]) -> None:
    """So that a saved config works from any folder."""
    for key in PATH_KEYS:
        section, _, name = key.rpartition(".")
        holder = config[section] if section else config
        if isinstance(holder.get(name), str | Path):
            holder[name] = str(absolute(holder[name]))
        elif isinstance(holder.get(name), list):
            holder[name] = [str(absolute(str(path))) for path in holder[name]]
