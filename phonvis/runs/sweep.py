"""Runs that differ only in their seed, taken together."""

import json
import logging
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from phonvis.data.delimited import write_rows
from phonvis.metrics import ranks_images
from phonvis.nested import flatten
from phonvis.paths import PATH_KEYS
from phonvis.runs.folder import RunFolder
from phonvis.runs.probe_records import aliased_results

log = logging.getLogger(__name__)

NOT_SETTINGS = (
    "seed",
    "output_dir",
    "resume",
    "launch",
    "run",
    "logger",
    "probes",
    "checkpoints",
    "plots",
    "objective",
)
PLACES = [key for key in PATH_KEYS if key.startswith("data.")]


@dataclass(frozen=True)
class Group:
    settings: dict[str, Any]  # Only those that tell it from the other groups.
    runs: list[RunFolder]
    results: list[dict[str, float]]
    scored: list[RunFolder]  # Where each run's results lie: its own folder, or an output_dir.
    model: str
    varied: dict[str, Any]  # The fewer that tell it from the other groups of its model.

    @property
    def label(self) -> str:
        return self.label_without()

    def label_without(self, *keys: str) -> str:
        shown = (
            f"{key.removeprefix('model.')}={value}" for key, value in self.varied.items() if key not in keys
        )
        return " ".join([self.model, *shown])

    def spread(self, key: str) -> tuple[float, float | None] | None:
        """The mean over seeds and their sample standard deviation. None unless every run has the figure."""
        if any(key not in results for results in self.results):
            return None
        values = [results[key] for results in self.results]
        return statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None


def group_runs(runs: Sequence[RunFolder], scored: Sequence[RunFolder] | None = None) -> list[Group]:
    """Group finished runs by their settings and their data. `scored` has their results, if they lie apart."""
    scored = scored or runs
    configs, settings = [run.read_config() for run in runs], []
    members: dict[str, list[int]] = defaultdict(list)
    for index, config in enumerate(configs):
        # Probing after each epoch changes nothing that is learned.
        setting = {
            k: v
            for k, v in flatten(config)
            if k.partition(".")[0] not in NOT_SETTINGS and not k.startswith("callbacks.probes")
        }
        if not config["run"]["out_of_time"]:  # Then the limit changed nothing either.
            setting.pop("trainer.max_time", None)
        settings.append(setting := setting | {"data.content": config["run"]["fingerprint"][:8]})
        places = [*PLACES, *(key for key in config["run"].get("paths", ()) if key.startswith("data."))]
        alike = members[json.dumps({k: v for k, v in setting.items() if k not in places}, sort_keys=True)]
        if twins := [runs[other] for other in alike if configs[other]["seed"] == config["seed"]]:
            log.warning(f"{runs[index].path} repeats {twins[0].path}, seed and all, and is left out.")
        else:
            alike.append(index)
    typed = [key for config in configs for key in config["run"]["typed"] if key != "similarity"]
    distinct = [settings[indices[0]] for indices in members.values()]
    # A model's name tells it apart, but would hide that its own default gave it other features.
    backbones = {
        setting["data.backbone"]
        for setting, folder in zip(settings, scored, strict=True)
        if not setting["data.features"] and ranks_images(folder.read_results())
    }
    always = ["data.backbone"] if len(backbones) > 1 else []

    def telling(own: dict[str, Any], others: Sequence[dict[str, Any]]) -> dict[str, Any]:
        return {
            key.removesuffix(".name"): _short(key, own.get(key), [other.get(key) for other in others])
            for key in (*_telling_keys(others, typed), *always)
        }

    return [
        Group(
            telling(own, distinct),
            [runs[index] for index in indices],
            [scored[index].read_results() for index in indices],
            [scored[index] for index in indices],
            own["model.name"],
            telling(own, [other for other in distinct if other["model.name"] == own["model.name"]]),
        )
        for own, indices in zip(distinct, members.values(), strict=True)
    ]


def _short(key: str, value: Any, values: Sequence[Any]) -> Any:
    """A path by its last part, where that tells it from the others."""
    is_path = key in PATH_KEYS and isinstance(value, str)
    paths = {one for one in values if isinstance(one, str)} if is_path else set()
    return Path(value).name if paths and len({Path(one).name for one in paths}) == len(paths) else value


def _telling_keys(settings: Sequence[dict[str, Any]], typed: Sequence[str]) -> list[str]:
    """The typed keys that vary, and as few more as tell all apart: `model=` alone changes a dozen."""

    def kinds(keys: Sequence[str]) -> int:
        return len({str([setting.get(key) for key in keys]) for setting in settings})

    keys = [key for key in dict.fromkeys(["model.name", "data.name", *typed]) if kinds([key]) > 1]
    others = dict.fromkeys(key for setting in settings for key in setting)
    for key in sorted(others, key=lambda key: key in ("similarity", "data.content")):
        if kinds([*keys, key]) > kinds(keys):
            keys.append(key)
    return keys


def write_summary(groups: Sequence[Group], path: Path) -> None:
    """A row for each group, with each figure's mean and standard deviation."""
    rows = []
    for group in groups:
        row = {**group.settings, "runs": len(group.runs)}
        named = replace(group, results=list(map(aliased_results, group.scored, group.results)))
        for key in named.results[0]:
            if spread := named.spread(key):
                row[f"{key} mean"], row[f"{key} sd"] = spread
        rows.append(row)
    write_rows(path, rows)
