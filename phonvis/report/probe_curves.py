"""One probe's figures over a run's saved checkpoints, as tables and as rows for a logger."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phonvis.data.delimited import write_rows
from phonvis.probes.base import aliased
from phonvis.report.cells import BLANK, Cell, rate, tabulate
from phonvis.report.probe_tables import LAYER, count_key, label, split_key
from phonvis.runs.folder import RunFolder
from phonvis.runs.probe_records import read_over_training
from phonvis.table import Table

Point = tuple[int, float, float, float]  # A step, the value, and the ends of its interval.


@dataclass(frozen=True)
class Curves:
    name: str
    record: Mapping[str, Any]  # The probe's description, its `baselines`, and its `checkpoints` in order.

    @property
    def title(self) -> str:
        return f"{self.record['title']} over training"

    def label(self, key: str) -> str:
        return label(key, self.record)

    def layout(self) -> tuple[list[str], list[str]]:
        """The systems and the measures that have a figure at some step."""
        parts = [split_key(key) for point in self.record["checkpoints"] for key in point["figures"]]
        parts = [(s, m) for s, m in parts if m != count_key(m) and not m.endswith(("_low", "_high"))]
        return list(dict.fromkeys(s for s, _ in parts)), list(dict.fromkeys(m for _, m in parts))

    def points(self, system: str, measure: str) -> list[Point]:
        key, points = f"{system}/{measure}".rstrip("/"), []
        for point in self.record["checkpoints"]:
            if (value := point["figures"].get(key)) is not None:
                low, high = (point["figures"].get(key + end, value) for end in ("_low", "_high"))
                points.append((point["step"], value, low, high))
        return points

    def baselines(self, measure: str) -> dict[str, float]:
        """By system."""
        parts = ((*split_key(key), value) for key, value in self.record["baselines"].items())
        return {system: value for system, name, value in parts if name == measure}

    def table(self) -> Table:
        """To read: the figures without their intervals, a layer's steps together."""
        systems, measures = self.layout()
        rows: list[list[Cell | str]] = []
        for system in systems:
            columns = [self._cells(system, measure) for measure in measures]
            for step in sorted(set().union(*columns)):
                cells = (column.get(step, BLANK) for column in columns)
                rows.append([self.label(system), str(step), *cells])
        header = ["", "step", *map(self.label, measures)]
        return tabulate(self.title, header, rows, self.record["notes"], labels=2)

    def _cells(self, system: str, measure: str) -> dict[int, Cell]:
        """By step."""
        name = self.label(measure) or "value"
        return {
            step: Cell(rate(value), {name: value, f"{name} low": low, f"{name} high": high})
            for step, value, low, high in self.points(system, measure)
        }

    def save(self, path: Path) -> None:
        """To compute with: every number, in a row for each step and system. A baseline has no step."""
        rows: dict[tuple[int | None, str], dict[str, Any]] = {}
        steps = [(point["step"], point["figures"]) for point in self.record["checkpoints"]]
        for step, figures in [*steps, (None, self.record["baselines"])]:
            for key, value in figures.items():
                system, measure = split_key(aliased(key, self.record["aliases"]))
                layer = LAYER.fullmatch(system)
                start = {"step": step, "system": system, "layer": int(layer[2]) if layer else None}
                rows.setdefault((step, system), start)[measure or "value"] = value
        write_rows(path, rows.values())

    def figures(self) -> dict[str, float]:
        """Each step's, under their keys in results.json with `step_N/` before them."""
        return {
            f"step_{point['step']}/probe/{self.name}/{key}": value
            for point in self.record["checkpoints"]
            for key, value in point["figures"].items()
        }

    def logged(self) -> Iterator[tuple[int, dict[str, float]]]:
        """Each step, and its figures under the names that they have in W&B."""
        for point in self.record["checkpoints"]:
            named = {aliased(key, self.record["aliases"]): value for key, value in point["figures"].items()}
            shown = (key for key in named if not key.endswith(("_low", "_high", "items")))
            yield point["step"], {f"over_training/{self.name}/{key}": named[key] for key in shown}


def curves_of(folder: RunFolder) -> list[Curves]:
    return [Curves(name, record) for name, record in read_over_training(folder).items()]
