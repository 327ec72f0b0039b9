"""Training, scoring and probing from Python. Each goes the way of its command, and writes what that would."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback
from pytorch_lightning.loggers import Logger

from phonvis import models
from phonvis.data.ratings import read_ratings
from phonvis.errors import UserError, parameters_of
from phonvis.models.base import Model
from phonvis.nested import flatten
from phonvis.paths import absolute, make_absolute
from phonvis.probes.base import Probe
from phonvis.quiet import quiet
from phonvis.tasks import evaluate as scoring
from phonvis.tasks import probe as probing
from phonvis.tasks import train as training
from phonvis.tasks.job import Job, make_job
from phonvis.tasks.reopen import Reopened, data_changes, reopen
from phonvis.tasks.settings import build_all, compose_training

Place = str | Path


def train(
    output_dir: Place,
    model: str | type[Model] | None = None,
    data: str | None = None,
    settings: Mapping[str, Any] | None = None,
    callbacks: Sequence[Callback] = (),
    logger: Logger | str | None = None,
    *,
    experiment: str | None = None,
    config_dir: Place | None = None,
) -> dict[str, float]:
    """Train into a new run folder, and return its results.

    `settings` has the command line's keys: `{"model.layers": 2, "optimizer": "adamw"}`. `model` is a config's
    name or a class, and `logger` a config's name or any of Lightning's. By default there is none.
    """
    chosen: dict[str, Any] = {
        "model": model,
        "data": data,
        "experiment": experiment,
        "output_dir": output_dir,
    }
    if isinstance(logger, str):
        chosen["logger"], logger = logger, None
    chosen = {key: value for key, value in chosen.items() if value is not None}
    if twice := [
        key for key, value in (settings or {}).items() if key in chosen and not isinstance(value, Mapping)
    ]:
        raise UserError(f"{twice[0]} is given both as an argument and in the settings. Give it once.")
    nested = {
        f"{key}.{name}": inner
        for key, value in (settings or {}).items()
        if key in chosen
        for name, inner in value.items()
    }
    job = training_job({**(settings or {}), **nested, **chosen}, config_dir)
    with quiet():
        return training.train(job, callbacks, logger) or {}


def resume(
    run: Place,
    settings: Mapping[str, Any] | None = None,
    callbacks: Sequence[Callback] = (),
    logger: Logger | str | None = None,
    *,
    config_dir: Place | None = None,
) -> dict[str, float]:
    """Go on with a run, as `phonvis train resume=RUN` does."""
    changes = {
        f"+{key}" if key.startswith(("data.", "logger.")) else key: value
        for key, value in (settings or {}).items()
    }
    return train(run, None, None, changes | {"resume": run}, callbacks, logger, config_dir=config_dir)


def evaluate(
    run: Place,
    data: Mapping[str, Any] | None = None,
    output_dir: Place | None = None,
    *,
    accelerator: str | None = None,
    config_dir: Place | None = None,
) -> dict[str, float]:
    """Score a run again. `data` changes its data settings, as in `{"path": "moved/corpus.tsv"}`."""
    opened = _reopen(run, data or {}, output_dir, accelerator, config_dir)
    outcome = scoring.score(opened.saved, opened.data, opened.device)
    if opened.target:
        scoring.save(outcome, opened.target)
    return outcome.figures


def probe(
    run: Place,
    similarity: Place | None = None,
    probes: Mapping[str, Probe] | Sequence[str] | None = None,
    data: Mapping[str, Any] | None = None,
    output_dir: Place | None = None,
    *,
    accelerator: str | None = None,
    config_dir: Place | None = None,
) -> dict[str, float]:
    """Run the three probes, or those that are named or given, and add their figures to the run folder.

    Given a run's `checkpoints` folder, it probes each step's, and its keys are `step_N/probe/…`.
    """
    from phonvis.tasks.probe_steps import is_checkpoint_folder, probe_steps  # It imports matplotlib.

    ratings = read_ratings(Path(similarity).expanduser()) if similarity else None
    if not isinstance(probes, Mapping):
        names = {} if probes is None else {"probes": list(probes)}
        probes = build_all(training_job(names, config_dir).config["probes"])
    by_step = is_checkpoint_folder(path := absolute(run))
    opened = _reopen(path.parent if by_step else path, data or {}, output_dir, accelerator, config_dir)
    ratings = ratings or probing.last_ratings(opened, probes)
    if by_step:
        found = probe_steps(opened, probes, ratings)
        return {key: value for curves in found for key, value in curves.figures().items()}
    return probing.probe(opened, probes, ratings).figures


def training_job(settings: Mapping[str, Any], config_dir: Place | None = None) -> Job:
    """What `phonvis train` would run with these settings, but by default with no logger."""
    if (
        "logger" not in settings
        and "resume" not in settings
        and any(k.startswith("logger.") for k in settings)
    ):
        raise UserError('The settings have keys of a logger, and there is none. Add logger="wandb".')
    typed, settings = [key for key, _ in flatten(settings)], {"logger": "none", **settings}
    if not isinstance(kind := settings.get("model", ""), str):
        settings = _with_class(kind, settings, config_dir)
    return make_job("train", compose_training(settings, config_dir), typed)


def _with_class(kind: type[Model], settings: Mapping[str, Any], config_dir: Place | None) -> dict[str, Any]:
    """A class starts from the config of its nearest base, less the keys that it does not take."""
    name, base = models.register(kind), models.base_config(kind)
    known = compose_training({"model": base}, config_dir).get("model", {})
    unused = {f"~model.{key}": None for key in known if key != "name" and key not in parameters_of(kind)}
    own = {f"+{key}" if key.startswith("model.") else key: value for key, value in settings.items()}
    return {**unused, **own, "model": base, "+model.name": name}


def _reopen(
    run: Place,
    data: Mapping[str, Any],
    output_dir: Place | None,
    accelerator: str | None,
    config_dir: Place | None,
) -> Reopened:
    config = {"data": dict(data)}
    make_absolute(config)
    changes = config["data"]
    if name := changes.get("name"):  # Another corpus starts from its own defaults.
        fresh = training_job(
            {"data": name, **{f"data.{k}": v for k, v in changes.items() if k != "name"}}, config_dir
        )
        changes = data_changes(fresh.config["data"], changes)
    return reopen(absolute(run), changes, absolute(output_dir) if output_dir else None, accelerator)
