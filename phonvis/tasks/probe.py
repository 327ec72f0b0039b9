"""Probing a saved model."""

import logging
from collections.abc import Mapping
from pathlib import Path

from phonvis.data.corpus import Ratings
from phonvis.errors import UserError
from phonvis.models.base import Outcome
from phonvis.probes.base import Material, Probe, Unsupported, halves, run_probe
from phonvis.report.probe_tables import probes_of
from phonvis.runs.folder import RunFolder
from phonvis.tasks.evaluate import save
from phonvis.tasks.reopen import Reopened, best_device

log = logging.getLogger(__name__)


def ratings_of_run(run: Path) -> Path | None:
    """The ratings file that a run was trained with, if it is still there."""
    name = RunFolder(run).started and RunFolder(run).read_config().get("similarity")
    return Path(name) if name and Path(name).is_file() else None


def probe(run: Reopened, probes: Mapping[str, Probe], ratings: Ratings | None) -> Outcome:
    """Run each probe on the model and on its untrained self, and save what they find.

    They learn on val rows and score on test rows.
    """
    if strays := [name for name, one in probes.items() if not isinstance(one, Probe)]:
        raise UserError(f"probes.{strays[0]} is not a phonvis.probes.base.Probe. Check its _target_.")
    saved, data, outcome = run.saved, run.data, Outcome()
    model, untrained = saved.model.to(best_device()), saved.untrained().to(best_device())
    fit, test, notes = data.rows("val"), data.rows("test"), []
    if not len(fit) or not len(test):
        split = "val" if len(fit) else "test" if len(test) else "train"
        fit, test = halves(data.rows(split))
        notes.append(f"The corpus lacks a val or a test split, so two halves of {split} stand in for them.")
    if saved.fitted_among([*fit.utterances, *test.utterances]):
        notes.append("The model was fitted on rows that are probed here.")
    material = Material(data.rows(*data.fitted_splits), fit, test, ratings or data.corpus.ratings)
    for name, one in probes.items():
        try:
            findings = run_probe(one, model, material, untrained)
        except Unsupported as cause:
            log.info(f"The {name} probe is skipped: {cause}.")
            continue
        outcome.add(Outcome(findings.figures), f"probe/{name}/")
        outcome.details[f"probe_{name}"] = {
            "keys": list(findings.figures),  # In the probe's own order, which results.json does not keep.
            "notes": [*findings.notes, *notes],
            "examples": findings.examples,
        }
    if run.target and outcome.figures:
        probed = probes_of([outcome.figures], outcome.details)
        for found in probed:
            found.table().save(run.target.path / "tables" / f"{found.name}.csv")
        save(outcome, run.target, replaces=tuple(f"probe/{one.name}/" for one in probed))
    return outcome
