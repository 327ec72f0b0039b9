"""Any probe's figures as a table of systems by measures. A system is a layer or a baseline."""

import re
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from phonvis.probes.base import aliased
from phonvis.report.cells import BLANK, Cell, tabulate
from phonvis.runs.probe_records import migrate_details
from phonvis.table import Table

LAYER = re.compile(r"(untrained/)?layer_(\d+)")
NOT_ENOUGH = "not enough data"


@dataclass(frozen=True)
class Probed:
    """One probe's figures, from one run or from each seed of a setting."""

    name: str
    results: Sequence[Mapping[str, float]]
    details: Mapping[str, Any]

    @property
    def title(self) -> str:
        return self.details["title"]

    def label(self, key: str) -> str:
        return label(key, self.details)

    def layout(self) -> tuple[list[str], list[str]]:
        """The systems and the measures. One that only ever has `items` has had too few for a figure."""
        parts = [split_key(key) for key in self.details["keys"]]
        systems = list(dict.fromkeys(system for system, _ in parts))
        names = list(dict.fromkeys(name for _, name in parts if not name.endswith(("_low", "_high"))))
        counted = {count_key(name) for name in names if name != count_key(name)}
        return systems, [name for name in names if name not in counted]

    def values(self, system: str, measure: str) -> list[float]:
        key = f"probe/{self.name}/{system}/{measure}".rstrip("/")
        return [results[key] for results in self.results] if all(key in r for r in self.results) else []

    def estimate(self, system: str, measure: str) -> tuple[float, float, float] | None:
        """The value and the ends of its interval or, over several runs, the mean and one sd either side."""
        values = self.values(system, measure)
        if not values or measure == count_key(measure):
            return None
        mean = statistics.fmean(values)
        if len(values) > 1:
            return mean, mean - statistics.stdev(values), mean + statistics.stdev(values)
        low, high = ((self.values(system, measure + end) or values)[0] for end in ("_low", "_high"))
        return mean, low, high

    def table(self) -> Table:
        systems, measures = self.layout()
        columns = [self._column(systems, measure) for measure in measures]
        rows = zip(map(self.label, systems), *(cells for _, cells in columns), strict=True)
        header = ["", *(heading for heading, _ in columns)]
        table = tabulate(self.title, header, rows, self.details["notes"])
        if any("±" in cell for row in table.rows for cell in row[1:]):
            table.notes.insert(0, f"Mean ± sd over {len(self.results)} runs.")
        elif any("[" in cell for row in table.rows for cell in row[1:]):
            table.notes.insert(0, "Brackets hold 95% bootstrap intervals.")
        return table

    def extra_tables(self) -> list[Table]:
        """The probe's own, from the first run. They may quote the corpus."""
        return [Table(**table) for table in self.details["tables"]]

    def _column(self, systems: Sequence[str], measure: str) -> tuple[str, list[Cell]]:
        """The heading and the cells. The number of items is in the heading if all cells share it."""
        name = self.label(measure)
        counted = [(self._cell(system, measure), self._count(system, measure)) for system in systems]
        distinct = {count for cell, count in counted if cell.text}
        shared, cells = len(distinct) == 1, []
        for cell, count in counted:
            if cell.text and count is not None:
                text = cell.text if shared else _with_count(cell.text, count)
                cell = Cell(text, {**cell.values, f"{name} n".strip(): count})
            cells.append(cell)
        return _with_count(name, distinct.pop()) if shared else name, cells

    def _count(self, system: str, measure: str) -> int | None:
        counts = self.values(system, count_key(measure))
        return round(statistics.fmean(counts)) if counts else None

    def _cell(self, system: str, measure: str) -> Cell:
        name = self.label(measure) or "value"
        if found := self.estimate(system, measure):
            value, low, high = found
            form = ".1f" if abs(value) >= 10 else ".3f"
            if len(self.results) > 1:
                sd = high - value
                return Cell(f"{value:{form}} ± {sd:{form}}", {name: value, f"{name} sd": sd})
            if low < high:
                values = {name: value, f"{name} low": low, f"{name} high": high}
                return Cell(f"{value:{form}} [{low:{form}}, {high:{form}}]", values)
            return Cell(f"{value:{form}}", {name: value})
        siblings = [other for other in self.layout()[1] if count_key(other) == count_key(measure)]
        if self._count(system, measure) is None or any(self.estimate(system, other) for other in siblings):
            return BLANK
        return Cell(NOT_ENOUGH, {})


def label(key: str, description: Mapping[str, Any]) -> str:
    """The heading of a system or a measure: for each part of its key, the probe's own or else its words."""
    headings = {"rho": "ρ", "items": "", **description["headings"]}
    if key in headings:
        return headings[key]
    parts = aliased(key, description["aliases"]).split("/")
    return " ".join(headings.get(part, part.replace("_", " ")) for part in parts).strip()


def split_key(key: str) -> tuple[str, str]:
    """The system and the measure."""
    prefix = "untrained/" if key.startswith("untrained/") else ""
    system, _, measure = key.removeprefix(prefix).partition("/")
    return prefix + system, measure


def count_key(measure: str) -> str:
    """The key of the number of items behind a measure."""
    return "".join(measure.rpartition("/")[:2]) + "items"


def _with_count(text: str, count: int | None) -> str:
    return text if count is None else f"{text} (n={count:,})"


def probes_of(results: Mapping[str, float], details: Mapping[str, Any]) -> list[Probed]:
    return pooled([(results, details)])


def pooled(runs: Sequence[tuple[Mapping[str, float], Mapping[str, Any]]]) -> list[Probed]:
    """The first run's probes, each with the other seeds that it was run on in the same way."""
    firsts = {file: migrate_details(file.removeprefix("probe_"), one) for file, one in runs[0][1].items()}
    titles, probed = Counter(first["title"] for first in firsts.values()), []
    for file, first in firsts.items():
        name = file.removeprefix("probe_")
        alike = [
            (results, details[file])
            for results, details in runs
            if file in details and details[file]["basis"] == first["basis"]
        ]
        first["notes"] = [
            note for note in first["notes"] if all(note in other["notes"] for _, other in alike)
        ]
        if titles[first["title"]] > 1:  # Files are named by the title.
            first["title"] = f"{name}, {first['title']}"
        probed.append(Probed(name, [results for results, _ in alike], first))
    return probed
