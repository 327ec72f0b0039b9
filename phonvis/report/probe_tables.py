"""Any probe's figures as a table of systems by measures. A system is a layer or a baseline."""

import re
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from phonvis.probes.base import aliased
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
        columns = [["", *map(self.label, systems)], *(self._column(systems, m) for m in measures)]
        header, *rows = map(list, zip(*columns, strict=True))
        notes = list(self.details["notes"])
        if any("±" in cell for row in rows for cell in row[1:]):
            notes.insert(0, f"Mean ± sd over {len(self.results)} runs.")
        elif any("[" in cell for row in rows for cell in row[1:]):
            notes.insert(0, "Brackets hold 95% bootstrap intervals.")
        return Table(self.title, header, rows, notes)

    def extra_tables(self) -> list[Table]:
        """The probe's own, from the first run. They may quote the corpus."""
        return [Table(**table) for table in self.details["tables"]]

    def _column(self, systems: Sequence[str], measure: str) -> list[str]:
        """The heading, then the cells. The number of items is in the heading if all cells share it."""
        counts = [self._count(system, measure) for system in systems]
        cells = [self._cell(system, measure) for system in systems]
        distinct = {count for cell, count in zip(cells, counts, strict=True) if cell}
        if len(distinct) == 1:
            return [_with_count(self.label(measure), distinct.pop()), *cells]
        return [self.label(measure), *(c and _with_count(c, n) for c, n in zip(cells, counts, strict=True))]

    def _count(self, system: str, measure: str) -> int | None:
        counts = self.values(system, count_key(measure))
        return round(statistics.fmean(counts)) if counts else None

    def _cell(self, system: str, measure: str) -> str:
        if found := self.estimate(system, measure):
            value, low, high = found
            form = ".1f" if abs(value) >= 10 else ".3f"
            if len(self.results) > 1:
                return f"{value:{form}} ± {high - value:{form}}"
            return f"{value:{form}} [{low:{form}}, {high:{form}}]" if low < high else f"{value:{form}}"
        siblings = [other for other in self.layout()[1] if count_key(other) == count_key(measure)]
        if self._count(system, measure) is None or any(self.estimate(system, other) for other in siblings):
            return ""
        return NOT_ENOUGH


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
