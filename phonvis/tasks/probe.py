"""Probing a saved model."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from phonvis.data.cache import digest
from phonvis.data.corpus import Ratings
from phonvis.data.ratings import read_ratings
from phonvis.errors import UserError
from phonvis.models.base import Outcome
from phonvis.probes.base import Findings, Material, Probe, Unsupported, describe, halves, run_probe
from phonvis.report.probe_tables import probes_of
from phonvis.runs.folder import RunFolder
from phonvis.runs.probe_records import OVER_TRAINING
from phonvis.tasks.evaluate import save
from phonvis.tasks.reopen import Reopened

log = logging.getLogger(__name__)


def check_probes(probes: Mapping[str, Probe]) -> None:
    if strays := [name for name, one in probes.items() if not isinstance(one, Probe)]:
        raise UserError(f"probes.{strays[0]} is not a phonvis.probes.base.Probe. Check its _target_.")


def last_ratings(run: Reopened, probes: Mapping[str, Probe]) -> Ratings | None:
    """Those that the run was last probed or trained with. Probing without them would erase their figures."""
    check_probes(probes)
    if not (rated := [name for name, one in probes.items() if one.uses_ratings]):
        return None
    own, folder = run.saved.folder, run.target or run.saved.folder
    records = [folder.read_details(kind + name) for kind in ("probe_", OVER_TRAINING) for name in rated]
    if record := next(filter(None, records), None):
        file = record["ratings"]
    else:
        file = own.read_config().get("similarity") if own.started else None
    if file and not Path(file).is_file():
        raise UserError(f"The run's ratings, {file}, are gone. Give similarity=FILE, or similarity=null.")
    return read_ratings(Path(file)) if file else None


def choose_material(run: Reopened, ratings: Ratings | None) -> tuple[Material, list[str]]:
    """Probes learn on val rows and score on test rows. The notes say where that is not so."""
    data = run.data
    fit, test, notes = data.subset("val"), data.subset("test"), []
    if not len(fit) or not len(test):
        split = "val" if len(fit) else "test" if len(test) else "train"
        fit, test = halves(data.subset(split))
        notes.append(f"The corpus lacks a val or a test split, so two halves of {split} stand in for them.")
    if run.saved.fitted_among([*fit.utterances, *test.utterances]):
        notes.append("The model was fitted on rows that are probed here.")
    counts = Counter(run.saved.metadata.word_counts)
    return Material(fit, test, counts, ratings or data.corpus.ratings), notes


def record_of(name: str, one: Probe, material: Material, findings: Findings) -> dict[str, Any]:
    """What a report must know of the probe and how it was run. Seeds pool only if their `basis` is equal."""
    ratings = material.ratings if one.uses_ratings else None
    settings = {
        key: value
        for key, value in vars(one).items()
        if isinstance(value, int | float | str | list | dict) and key not in ("title", "headings")
    }
    return {
        **describe(name, one),
        "aliases": findings.aliases,
        "ratings": str(ratings.file) if ratings and ratings.file else None,
        "basis": digest([settings, ratings and (ratings.pairs, ratings.scores)]),
    }


def probe(run: Reopened, probes: Mapping[str, Probe], ratings: Ratings | None) -> Outcome:
    """Run each probe on the model and on its untrained self, and save what they find."""
    check_probes(probes)
    model, untrained = run.saved.model.to(run.device), run.saved.untrained().to(run.device)
    material, notes = choose_material(run, ratings)
    outcome = Outcome()
    for name, one in probes.items():
        try:
            findings = run_probe(one, model, material, untrained)
        except Unsupported as cause:
            log.info(f"The {name} probe is skipped: {cause}.")
            continue
        details = {
            **record_of(name, one, material, findings),
            "keys": list(findings.figures),  # In the probe's own order, which results.json does not keep.
            "notes": [*findings.notes, *notes],
            "tables": [asdict(table) for table in findings.tables],
            "examples": findings.examples,
            "view": one.view,
        }
        figures = {f"probe/{name}/{key}": value for key, value in findings.figures.items()}
        outcome.add(found := Outcome(figures, {f"probe_{name}": details}))
        if run.target:  # At once, so that a later probe's failure loses nothing.
            _save(name, found, run.target)
    return outcome


def _save(name: str, found: Outcome, folder: RunFolder) -> None:
    (probed,) = probes_of(found.figures, found.details)
    probed.table().save(folder.tables / f"{name}.csv")
    for earlier in (folder.tables / name).glob("*.csv"):  # They would pass for this call's.
        earlier.unlink()
    for table in probed.extra_tables():
        table.save(folder.tables / name / f"{table.name}.csv")
    save(found, folder, replaces=(f"probe/{name}/",))
