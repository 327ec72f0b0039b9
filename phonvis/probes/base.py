"""What a probe is given, what it gives back, and how any set of them is run."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal

import torch
from torch import Tensor

from phonvis.data.batching import Batch, Rows
from phonvis.data.corpus import Ratings
from phonvis.data.splits import shuffled_groups
from phonvis.data.subset import Subset
from phonvis.errors import some
from phonvis.models.base import Model, frozen
from phonvis.nn.encoders import Encoder, States
from phonvis.table import Table


class Unsupported(Exception):
    """The probe does not suit this model or corpus. The message says why, to follow "skipped: "."""


@dataclass
class Material:
    fit: Subset  # For a probe to learn from, or to describe.
    test: Subset  # For scoring what a probe has learned. No image has rows in both.
    word_counts: Counter[str]  # In the rows that the model was fitted on.
    ratings: Ratings | None = None
    quick: bool = False  # After an epoch: leave out searches, controls, intervals and examples.


@dataclass
class Findings:
    """A key of `figures` is a system and a measure: `layer_2/accuracy`.

    `<measure>_low` and `_high` are its interval, and `items` beside it is how many things it was taken over.
    Where `items` stands alone, tables say "not enough data".
    """

    figures: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # Shown under the table.
    tables: list[Table] = field(default_factory=list)  # Shown after it.
    examples: Any = None  # Anything that JSON can hold.
    # Truer names for parts of the keys. Only results.json, whose keys are fixed, does not use them.
    aliases: Mapping[str, str] = field(default_factory=dict)

    def add(self, prefix: str, figures: Mapping[str, float]) -> None:
        self.figures |= {f"{prefix}/{key}": value for key, value in figures.items()}


class Probe:
    title: str | None = None  # Of its tables and figures. By default, its name in the config.
    uses_ratings = False  # Whether it reads `Material.ratings`.
    view: Literal["shaded_phones", "nearest_words"] | None = None  # How the report shows its `examples`.
    # What to call a measure or a baseline, where its key will not do: {"r2": "R²"}.
    headings: Mapping[str, str] = MappingProxyType({})

    def measure(self, encoder: Encoder, material: Material) -> Findings:
        """Figures for each layer. It is called again with the same encoder untrained."""
        raise NotImplementedError

    def baselines(self, material: Material) -> dict[str, float]:
        """Figures for systems that use no encoder."""
        return {}


def run_probe(probe: Probe, model: Model, material: Material, untrained: Model | None = None) -> Findings:
    """Given the `untrained` model, the findings have its figures and the baselines too."""
    if not hasattr(model, "encoder"):
        raise Unsupported("this model has no encoder")
    with frozen(model), torch.autocast(model.device.type, enabled=False):
        findings = probe.measure(model.encoder, material)
        if untrained is not None:
            findings.add("untrained", probe.measure(untrained.eval().encoder, material).figures)
            findings.figures |= probe.baselines(material)
    kept = finite(findings.figures)
    if undefined := [key for key in findings.figures if key not in kept]:
        findings.notes.append(f"Left out, as they are not finite: {some(undefined)}.")
    if material.quick:  # These are for the loggers alone.
        kept = {aliased(key, findings.aliases): value for key, value in kept.items()}
    findings.figures = kept
    findings.tables = [_as_text(table) for table in findings.tables]
    return findings


def describe(name: str, probe: Probe) -> dict[str, Any]:
    """What is saved with its figures, since opening a run folder runs no probe's code."""
    return {"title": probe.title or name, "headings": dict(probe.headings)}


def aliased(key: str, aliases: Mapping[str, str]) -> str:
    return "/".join(aliases.get(part, part) for part in key.split("/"))


def finite(figures: Mapping[str, float]) -> dict[str, float]:
    """As plain numbers, which JSON can hold."""
    return {key: v if isinstance(v, int) else float(v) for key, v in figures.items() if math.isfinite(v)}


def _as_text(table: Table) -> Table:
    """A probe may leave numbers in its cells."""
    header, *rows = ([str(cell) for cell in row] for row in [table.header, *table.rows])
    return Table(table.title, header, rows, table.notes)


def halves(rows: Subset, most: int | None = None) -> tuple[Subset, Subset]:
    """Two fixed samples with no image in common, and about `most` rows between them."""
    groups = shuffled_groups(rows.utterances)
    if most is not None and most < len(rows):
        groups = groups[: math.ceil(most * len(groups) / len(rows))]
    sides = {group: index % 2 for index, group in enumerate(groups)}
    first, second = (
        [i for i, u in enumerate(rows.utterances) if sides.get(u.group) == side] for side in (0, 1)
    )
    return rows.select(first), rows.select(second)


def batch_states(encoder: Encoder, rows: Rows) -> Iterator[tuple[Batch, Iterator[States]]]:
    """Each batch, with its states layer by layer."""
    device = next(encoder.parameters()).device
    for batch in rows.batches(min(256, max(32, len(rows) // 8))):  # Few rows differ much in length.
        yield batch, encoder.states(batch.tokens.to(device), batch.lengths.to(device))


def utterance_states(encoder: Encoder, subset: Subset) -> list[Tensor]:
    """For each layer, rows × width, on the CPU."""
    rows = subset.rows
    device, order = next(encoder.parameters()).device, rows.dictionary_order()
    batches = (batch.to(device) for batch in rows.batches(order=order))
    layers = zip(*(encoder.utterances(batch.tokens, batch.lengths) for batch in batches), strict=True)
    return [torch.cat(layer).float().cpu()[order.argsort()] for layer in layers]
