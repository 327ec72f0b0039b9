"""Probing a saved model."""

import logging
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from phonvis.data.cache import digest
from phonvis.data.corpus import Ratings
from phonvis.data.ratings import read_ratings
from phonvis.errors import UserError
from phonvis.models.base import Outcome
from phonvis.probes.base import Material, Probe, Unsupported, halves, run_probe
from phonvis.probes.similarity import SimilarityProbe
from phonvis.report.probe_tables import probes_of
from phonvis.tasks.evaluate import save
from phonvis.tasks.reopen import Reopened

log = logging.getLogger(__name__)


def last_ratings(run: Reopened) -> Ratings | None:
    """Those that the run was last probed or trained with. Probing without them would erase their figures."""
    own = run.saved.folder
    probed = (run.target or own).read_details("probe_similarity")
    name = probed["ratings"] if probed else own.started and own.read_config().get("similarity")
    if name and not Path(name).is_file():
        raise UserError(f"The run's ratings, {name}, are gone. Give similarity=FILE, or similarity=null.")
    return read_ratings(Path(name)) if name else None


def probe(run: Reopened, probes: Mapping[str, Probe], ratings: Ratings | None) -> Outcome:
    """Run each probe on the model and on its untrained self, and save what they find.

    They learn on val rows and score on test rows.
    """
    if strays := [name for name, one in probes.items() if not isinstance(one, Probe)]:
        raise UserError(f"probes.{strays[0]} is not a phonvis.probes.base.Probe. Check its _target_.")
    saved, data, outcome = run.saved, run.data, Outcome()
    model, untrained = saved.model.to(run.device), saved.untrained().to(run.device)
    fit, test, notes = data.subset("val"), data.subset("test"), []
    if not len(fit) or not len(test):
        split = "val" if len(fit) else "test" if len(test) else "train"
        fit, test = halves(data.subset(split))
        notes.append(f"The corpus lacks a val or a test split, so two halves of {split} stand in for them.")
    if saved.fitted_among([*fit.utterances, *test.utterances]):
        notes.append("The model was fitted on rows that are probed here.")
    ratings = ratings or data.corpus.ratings
    material = Material(fit, test, Counter(saved.metadata.word_counts), ratings)
    for name, one in probes.items():
        try:
            findings = run_probe(one, model, material, untrained)
        except Unsupported as cause:
            log.info(f"The {name} probe is skipped: {cause}.")
            continue
        rated = ratings if isinstance(one, SimilarityProbe) else None
        settings = {
            key: value
            for key, value in vars(one).items()
            if isinstance(value, int | float | str | list | dict)
        }
        details = {
            "keys": list(findings.figures),  # In the probe's own order, which results.json does not keep.
            "notes": [*findings.notes, *notes],
            "examples": findings.examples,
            "ratings": str(rated.file) if rated and rated.file else None,
            "basis": digest(
                [settings, rated and (rated.pairs, rated.scores)]
            ),  # Seeds pool only if it is equal.
        }
        found = Outcome(
            {f"probe/{name}/{key}": v for key, v in findings.figures.items()}, {f"probe_{name}": details}
        )
        outcome.add(found)
        if run.target:  # At once, so that a later probe's failure loses nothing.
            probes_of(found.figures, found.details)[0].table().save(run.target.tables / f"{name}.csv")
            save(found, run.target, replaces=(f"probe/{name}/",))
    return outcome
