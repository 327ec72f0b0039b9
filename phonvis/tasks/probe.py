"""Probing a saved model."""

import logging
from collections.abc import Mapping

import torch

from phonvis.data.corpus import Ratings
from phonvis.data.datamodule import DataModule
from phonvis.models.base import Outcome
from phonvis.probes.base import Material, Probe, Unsupported, halves, run_probe
from phonvis.runs.checkpoint import Saved

log = logging.getLogger(__name__)


def probe(
    saved: Saved, data: DataModule, probes: Mapping[str, Probe], ratings: Ratings | None, device: torch.device
) -> Outcome:
    """Run each probe on the model and on its untrained self. They learn on val rows and score on test rows."""
    model, untrained, outcome = saved.model.to(device), saved.card.untrained().to(device), Outcome()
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
    return outcome
