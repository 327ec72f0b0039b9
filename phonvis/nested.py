"""Nested settings, by dotted keys."""

from collections.abc import Iterator, Mapping
from typing import Any


def flatten(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def section_of(config: dict[str, Any], key: str) -> tuple[dict[str, Any], str]:
    """The innermost section on the way to a key, and the key's name in it. It is empty if there is none."""
    *path, name = key.split(".")
    for part in path:
        config = config.get(part) if isinstance(config.get(part), dict) else {}  # type: ignore[assignment]
    return config, name
