"""The corpora that the benchmarks run on."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phonvis import models
from phonvis.data.dataset import Dataset
from phonvis.models.base import Model
from phonvis.tasks.api import training_job
from phonvis.tasks.prepare import prepare


@dataclass
class Setting:
    data: str
    keys: Mapping[str, Any]
    run: Path | None  # A trained phon_gru.
    release: Path | None = None  # A checkout of the first release, for `process.measure`.

    def config(self, model: str, **settings: Any) -> dict[str, Any]:
        own = {f"model.{key}": value for key, value in settings.items()}
        return training_job({"model": model, "data": self.data, **self.keys, **own}).config

    def build(self, model: str, **settings: Any) -> tuple[Any, Dataset]:
        config = self.config(model, **settings)
        data = prepare(config)
        network: Model = models.build(config["model"], data.schema, seed=1)
        network.initialise(data.fitted_rows())
        return network, data
