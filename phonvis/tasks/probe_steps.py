"""Probing every checkpoint that a run kept with `checkpoints=all`, to see its layers change."""

import logging
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import phonvis.probes
from phonvis.data.cache import digest, file_digests
from phonvis.data.corpus import Ratings
from phonvis.errors import UserError
from phonvis.models.base import Model
from phonvis.probes.base import Material, Probe, Unsupported, finite, run_probe
from phonvis.report.canvas import save_figure, styled
from phonvis.report.probe_curves import Curves
from phonvis.report.probe_figures import over_training
from phonvis.runs import checkpoint
from phonvis.runs.folder import RunFolder
from phonvis.runs.probe_records import OVER_TRAINING
from phonvis.tasks.probe import check_probes, choose_material, record_of
from phonvis.tasks.reopen import Reopened

log = logging.getLogger(__name__)

Record = dict[str, Any]  # What `Curves` reads.


def is_checkpoint_folder(path: Path) -> bool:
    """Whether it is a run's folder of checkpoints. If that has none to probe, it is refused."""
    folder = RunFolder(path.parent)
    if not (path.is_dir() and path == folder.best.parent and folder.started):
        return False
    if not folder.step_checkpoints():
        raise UserError(
            f"{path} has no checkpoints of single steps. Train with checkpoints=all, "
            f"or probe the best one with checkpoint={folder.path}."
        )
    return True


def probe_steps(run: Reopened, probes: Mapping[str, Probe], ratings: Ratings | None) -> list[Curves]:
    """Each probe's record is saved after each checkpoint, and what it already holds is not done again.

    results.json is left alone: it has the best checkpoint's figures.
    """
    check_probes(probes)
    material, notes = choose_material(run, ratings)
    paths = run.saved.folder.step_checkpoints()
    files = dict(zip(file_digests(paths), paths, strict=True))
    records: dict[str, Record] = {}
    for name, one in probes.items():
        try:
            records[name] = record = _begin(run, name, one, material, notes)
        except Unsupported as cause:
            log.info(f"The {name} probe is skipped: {cause}.")
            continue
        # A resumed run may have written a step's checkpoint anew.
        record["checkpoints"] = [point for point in record["checkpoints"] if point["file"] in (None, *files)]
        _keep(run, name, record)

    for number, (key, path) in enumerate(files.items(), 1):
        waiting = {
            name: record["checkpoints"]
            for name, record in records.items()
            if all(point["file"] != key for point in record["checkpoints"])
        }
        if not waiting:
            continue
        step, model = _load(path, run)
        log.info(f"Probing step {step:,} ({number} of {len(files)})")
        for name, points in waiting.items():
            figures = run_probe(probes[name], model, material).figures
            points.append({"step": step, "file": key, "figures": figures})
            points.sort(key=lambda point: point["step"])
            _keep(run, name, records[name])

    found = [Curves(name, record) for name, record in records.items()]
    if run.target:
        for curves in found:
            _export(curves, run.target)
    return found


def _begin(run: Reopened, name: str, one: Probe, material: Material, notes: list[str]) -> Record:
    """The saved record if it was made in the same way, or else one with the baselines and step 0."""
    ratings = material.ratings if one.uses_ratings else None
    method = digest([_code(one), vars(one), ratings, run.data.fingerprint()])
    saved = run.target.read_details(OVER_TRAINING + name) if run.target else None
    if saved and saved["method"] == method:
        return saved
    log.info(f"Running the {name} probe's baselines and untrained control")
    untrained = run_probe(one, run.saved.untrained().to(run.device), material)
    baselines = finite(one.baselines(material))
    if run.saved.folder.read_config().get("init"):  # It did not start from the untrained weights.
        baselines |= {f"untrained/{key}": value for key, value in untrained.figures.items()}
        points = []
    else:
        notes = ["Step 0 is the untrained model.", *notes]
        points = [{"step": 0, "file": None, "figures": untrained.figures}]
    record = record_of(name, one, material, untrained)
    return record | {"method": method, "notes": notes, "baselines": baselines, "checkpoints": points}


def _keep(run: Reopened, name: str, record: Record) -> None:
    if run.target:
        run.target.write_details({OVER_TRAINING + name: record})


def _export(curves: Curves, folder: RunFolder) -> None:
    curves.save(folder.tables / f"{curves.name}_over_training.csv")
    with styled():
        for name, figure in over_training(curves):
            save_figure(figure, folder.figures / f"{name}.png")


def _code(one: Probe) -> list[Any]:
    """Changes with the probe's code. A class that has no file, as in a notebook, never matches."""
    own = getattr(sys.modules.get(type(one).__module__), "__file__", None)
    if own is None:
        return [uuid.uuid4()]
    files = [Path(own), *sorted(Path(phonvis.probes.__file__).parent.glob("*.py"))]
    return [type(one).__qualname__, *file_digests(files)]


def _load(file: Path, run: Reopened) -> tuple[int, Model]:
    saved, best = checkpoint.load(file), run.saved.metadata
    for field in ("fingerprint", "seed", "model"):
        if getattr(saved.metadata, field) != getattr(best, field):
            raise UserError(f"{file} is of another run than {run.saved.path}. Move it out of that folder.")
    return saved.step, saved.model.to(run.device)
