"""Names to code. Run folders hold only the names, so opening one imports nothing that it chooses."""

from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from importlib.resources import files
from typing import Any

from phonvis.errors import UserError, suggest


def options(group: str) -> list[str]:
    """The names that a group of our own configs offers."""
    names = (file.name for file in (files("phonvis.conf") / group).iterdir())
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml") and name[0] != "_")


def find(name: str, built_in: Mapping[str, str], group: str) -> Any:
    """Load `name` from our own table of `module:object`, or from an installed package's entry point."""
    if name in built_in:
        return EntryPoint(name, built_in[name], group).load()
    installed = entry_points(group=group)
    if name not in installed.names:
        advice = suggest(name, [*built_in, *installed.names])
        raise UserError(f"No installed package has '{name}' among its {group} entry points. {advice}")
    return installed[name].load()
