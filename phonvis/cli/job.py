"""One job of a command, as plain values."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hydra
from hydra.errors import InstantiationException

from phonvis.cli.arguments import PATH_KEYS, absolute
from phonvis.errors import UserError


@dataclass
class Job:
    config: dict[str, Any]
    overrides: list[str]
    number: int | None  # In a sweep.
    sweep_folder: Path  # Where Hydra would put this job of a sweep.

    def __post_init__(self) -> None:
        # Scenes' smaller sizes have by now been copied to where they are used.
        self.small: dict[str, Any] = self.config["data"].pop("small", {})
        for key in PATH_KEYS:  # Paths from config files too, so that a saved config works from any folder.
            section, _, name = key.rpartition(".")
            holder = self.config[section] if section else self.config
            if isinstance(holder.get(name), str):
                holder[name] = str(absolute(holder[name]))

    @property
    def typed(self) -> list[str]:
        return [word.partition("=")[0].lstrip("+~") for word in self.overrides]

    def path(self, key: str) -> Path | None:
        return Path(self.config[key]) if self.config[key] else None

    def data_changes(self) -> dict[str, Any]:
        """What to change in a saved run's data settings. What the model depends on changes only if typed."""
        from phonvis.tasks.reopen import INHERITED  # It brings torch, which an error need not wait for.

        return {
            key: value
            for key, value in self.config["data"].items()
            if f"data.{key}" in self.typed
            or key not in INHERITED
            or (key == "language" and value is not None)
        }


def instantiate(section: dict[str, Any]) -> dict[str, Any]:
    """Build each entry of a section from its `_target_`. An entry set to null is left out."""
    try:
        return {
            name: hydra.utils.instantiate(entry, _convert_="all") for name, entry in section.items() if entry
        }
    except InstantiationException as error:
        if isinstance(error.__cause__, UserError):
            raise error.__cause__ from None
        raise UserError(" ".join(str(error).split())) from None
