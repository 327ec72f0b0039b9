"""Any probe's figures as a table of systems by measures."""

import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from phonvis.report.tables import Table

LAYER = re.compile(r"(untrained/)?layer_(\d+)")
NOT_ENOUGH = "not enough data"
TITLES = {"boundaries": "Word boundaries", "similarity": "Word similarity", "substrings": "Shared substrings"}


@dataclass(frozen=True)
class Probed:
    """One probe's figures, from one run or from each seed of a setting."""

    name: str
    results: Sequence[Mapping[str, float]]
    details: Mapping[str, Any]

    @property
    def title(self) -> str:
        return TITLES.get(self.name, self.name)

    def layout(self) -> tuple[list[str], list[str]]:
        """The systems and the measures. One that only ever has `items` has had too few for a figure."""
        parts = [re.match(r"((?:untrained/)?[^/]*)/?(.*)", key) for key in self.details["keys"]]
        systems, names = (list(dict.fromkeys(part[index] for part in parts if part)) for index in (1, 2))
        names = [name for name in names if not name.endswith(("_low", "_high"))]
        return systems, [
            n for n in names if n != _count(n) or sum(_count(other) == n for other in names) == 1
        ]

    def values(self, system: str, measure: str) -> list[float]:
        key = f"probe/{self.name}/{system}/{measure}".rstrip("/")
        return [results[key] for results in self.results] if all(key in r for r in self.results) else []

    def estimate(self, system: str, measure: str) -> tuple[float, float, float] | None:
        """The value and the ends of its interval or, over several runs, the mean and one sd either side."""
        values = self.values(system, measure)
        if not values or measure == _count(measure):
            return None
        mean = statistics.fmean(values)
        if len(values) > 1:
            return mean, mean - statistics.stdev(values), mean + statistics.stdev(values)
        low, high = ((self.values(system, measure + end) or values)[0] for end in ("_low", "_high"))
        return mean, low, high

    def table(self) -> Table:
        systems, measures = self.layout()
        header, columns = [""], []
        for measure in measures:
            counts = [round(statistics.fmean(self.values(s, _count(measure)) or [-1])) for s in systems]
            cells = [self._cell(s, measure, count) for s, count in zip(systems, counts, strict=True)]
            distinct = {count for cell, count in zip(cells, counts, strict=True) if cell}
            shared = len(distinct) == 1 and min(distinct) >= 0
            header.append(label(measure) + (f" (n={min(distinct):,})" if shared else ""))
            columns.append(
                [
                    f"{c} (n={n:,})" if c and n >= 0 and not shared else c
                    for c, n in zip(cells, counts, strict=True)
                ]
            )
        spread = (
            f"Mean ± sd over {len(self.results)} runs."
            if len(self.results) > 1
            else "Brackets hold 95% bootstrap intervals."
        )
        rows = [[label(system), *cells] for system, *cells in zip(systems, *columns, strict=True)]
        shown = any("[" in cell or "±" in cell for row in rows for cell in row)
        return Table(self.title, header, rows, [*[spread] * shown, *self.details["notes"]])

    def neighbour_table(self) -> Table:
        examples = self.details["examples"] if self.name == "substrings" and self.details["examples"] else []
        rows = [
            [f"  layer {layer}" if layer else "caption", text]
            for example in examples[:3]
            for layer, text in enumerate([example["caption"], *example["neighbours"]])
        ]
        return Table("Nearest neighbours", ["", "text"], rows)

    def _cell(self, system: str, measure: str, count: int) -> str:
        if found := self.estimate(system, measure):
            value, low, high = found
            digits = 1 if abs(value) >= 10 else 3
            if len(self.results) > 1:
                return f"{value:.{digits}f} ± {high - value:.{digits}f}"
            return f"{value:.{digits}f}" + f" [{low:.{digits}f}, {high:.{digits}f}]" * (low < high)
        siblings = [other for other in self.layout()[1] if _count(other) == _count(measure)]
        return (
            NOT_ENOUGH if count >= 0 and not any(self.estimate(system, other) for other in siblings) else ""
        )


def label(key: str) -> str:
    words = key.removesuffix("items").replace("rho", "ρ").replace("/", " ").replace("_", " ").strip()
    return re.sub(r"ngram (\d+)", r"\1-gram", words)


def _count(measure: str) -> str:
    """The key of the number of items behind a measure."""
    return "".join(measure.rpartition("/")[:2]) + "items"


def probes_of(results: Mapping[str, float], details: Mapping[str, Any]) -> list[Probed]:
    return pooled([(results, details)])


def pooled(runs: Sequence[tuple[Mapping[str, float], Mapping[str, Any]]]) -> list[Probed]:
    """The first run's probes, each with the other seeds that it was run on in the same way."""
    probed = []
    for name, first in runs[0][1].items():
        alike = [
            (results, details[name])
            for results, details in runs
            if name in details and details[name]["basis"] == first["basis"]
        ]
        notes = [note for note in first["notes"] if all(note in other["notes"] for _, other in alike)]
        probed.append(
            Probed(name.removeprefix("probe_"), [results for results, _ in alike], first | {"notes": notes})
        )
    return probed
