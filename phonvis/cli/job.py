"""One job of a command, as plain values."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phonvis.errors import UserError
from phonvis.paths import make_absolute


@dataclass
class Job:
    config: dict[str, Any]
    overrides: list[str]
    number: int | None  # In a sweep.
    sweep_folder: Path  # Where Hydra would put this job of a sweep.

    def __post_init__(self) -> None:
        for key in ("data", "model", "trainer", "logger", "checkpoint", "input"):
            if key in self.typed and not self.config.get(key):
                advice = " To log nowhere but in the run folder, add logger.offline=true." * (key == "logger")
                raise UserError(f"{key} cannot be left out or null.{advice}")
        if "resume" in self.config:
            if not self.config["output_dir"]:
                raise UserError("output_dir cannot be null. Leave it out for a new folder in outputs/.")
            self.config["callbacks"] = self.config.get("callbacks") or {}
        # Scenes' smaller sizes have by now been copied to where they are used.
        self.small: dict[str, Any] = self.config["data"].pop("small", {})
        make_absolute(self.config)

    @property
    def typed(self) -> list[str]:
        return [word.partition("=")[0].lstrip("+~") for word in self.overrides]

    @property
    def typed_data(self) -> list[str]:
        return [key.removeprefix("data.") for key in self.typed if key.startswith("data.")]

    def path(self, key: str) -> Path | None:
        return Path(self.config[key]) if self.config[key] else None
