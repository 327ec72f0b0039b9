"""Runs that differ only in their seed, taken together."""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phonvis.data.delimited import write_rows
from phonvis.runs.folder import RunFolder

NOT_SETTINGS = ("seed", "output_dir", "resume", "launch", "run", "logger", "probes", "similarity")


@dataclass(frozen=True)
class Group:
    settings: dict[str, Any]  # Only those that tell it from the other groups.
    runs: list[RunFolder]
    results: list[dict[str, float]]

    @property
    def label(self) -> str:
        named = [
            str(v) if k == "model" else f"{k.removeprefix('model.')}={v}"
            for k, v in self.settings.items()
            if v is not None
        ]
        return " ".join(named) or self.runs[0].read_config()["model"]["name"]

    def spread(self, key: str) -> tuple[float, float | None] | None:
        """The mean over seeds and their sample standard deviation. None unless every run has the figure."""
        if any(key not in results for results in self.results):
            return None
        values = [results[key] for results in self.results]
        return statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None


def flatten(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def group_runs(runs: Sequence[RunFolder], results: Sequence[dict[str, float]] | None = None) -> list[Group]:
    """Group finished runs by their settings. `results` stand in for the runs' own."""
    configs = [run.read_config() for run in runs]
    settings = [
        dict(flatten({k: v for k, v in config.items() if k not in NOT_SETTINGS})) for config in configs
    ]
    members = defaultdict(list)
    for index, setting in enumerate(settings):
        members[json.dumps(setting, sort_keys=True)].append(index)
    typed = [key for config in configs for key in config["run"]["typed"]]
    keys = _telling_keys([settings[indices[0]] for indices in members.values()], typed)
    return [
        Group(
            {key.removesuffix(".name"): settings[indices[0]].get(key) for key in keys},
            [runs[index] for index in indices],
            [results[index] if results else runs[index].read_results() for index in indices],
        )
        for indices in members.values()
    ]


def _telling_keys(settings: Sequence[dict[str, Any]], typed: Sequence[str]) -> list[str]:
    """The typed keys that vary, and as few more as tell all apart: `model=` alone changes a dozen."""

    def kinds(keys: Sequence[str]) -> int:
        return len({str([setting.get(key) for key in keys]) for setting in settings})

    keys = [key for key in dict.fromkeys(["model.name", "data.name", *typed]) if kinds([key]) > 1]
    for key in dict.fromkeys(key for setting in settings for key in setting):
        if kinds([*keys, key]) > kinds(keys):
            keys.append(key)
    return keys


def write_summary(groups: Sequence[Group], path: Path) -> None:
    """A row for each group, with each figure's mean and standard deviation."""
    rows = []
    for group in groups:
        row = {**group.settings, "runs": len(group.runs)}
        for key in group.results[0]:
            if spread := group.spread(key):
                row[f"{key} mean"], row[f"{key} sd"] = spread
        rows.append(row)
    write_rows(path, rows)
