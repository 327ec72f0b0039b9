"""A job of training, from its settings to a finished run folder."""

import logging
import os
import platform
import secrets
import shlex
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import ClusterEnvironment

from phonvis import models
from phonvis.errors import UserError
from phonvis.models.base import Model
from phonvis.nested import flatten
from phonvis.quiet import quiet
from phonvis.runs import checkpoint
from phonvis.runs.folder import RunFolder
from phonvis.runs.logger import History
from phonvis.runs.migrations import FORMAT
from phonvis.stopping import stopping_on_sigterm
from phonvis.tasks.evaluate import save, score
from phonvis.tasks.job import Job
from phonvis.tasks.loggers import logging_to, make_logger
from phonvis.tasks.objective import check_objective
from phonvis.tasks.processes import find_environment, followers, leave_group, report_ready
from phonvis.tasks.progress_lines import is_out_of_time
from phonvis.tasks.resume import has_work_left, is_over, resumed_config
from phonvis.tasks.settings import build_all
from phonvis.tasks.training import Training

log = logging.getLogger(__name__)

LIBRARIES = ("phonvis", "torch", "pytorch-lightning", "timm", "phonemizer", "numpy")


def folder_of(job: Job) -> RunFolder:
    return RunFolder(job.path("resume") or Path(job.config["output_dir"]))


def train(
    job: Job, callbacks: Sequence[Callback] = (), logger: Logger | None = None
) -> dict[str, float] | None:
    """Train, score the best checkpoint and return its figures. Only rank 0 has any.

    `callbacks` and `logger` are in addition to those of the config.
    """
    folder = folder_of(job)
    config, resume = _config_of(job, folder)
    check_objective(config["objective"], job.direction)
    environment = find_environment(config["trainer"])
    leads = environment.global_rank() == 0
    if resume and is_over(folder, config) and (config == folder.read_config() or not leads):
        log.info(f"{folder.path} is finished. To train on, add a higher trainer.max_epochs.")
        return folder.read_results() if leads else None
    callbacks = [*build_all(config["callbacks"]).values(), *callbacks]
    with stopping_on_sigterm():
        if leads:
            loggers = [one for one in (logger, make_logger(config["logger"], folder)) if one is not None]
            return _lead(config, folder, callbacks, loggers, resume, environment)
        _follow(config, folder, callbacks, models.find(config["model"]["name"]), resume, environment)
        return None


def _config_of(job: Job, folder: RunFolder) -> tuple[dict[str, Any], bool]:
    """The config to save with the run, and whether the run has begun before."""
    if job.path("resume"):
        return resumed_config(folder, job), True
    config = job.config
    if (
        folder.started
        and config["launch"]
        and (earlier := folder.read_config())["launch"] == config["launch"]
    ):
        log.info("This job was requeued, and goes on where it stopped.")
        return config | {"run": earlier["run"]}, True
    settings = dict(flatten(config))
    shrunk = [
        f"{key}={settings[key]}"
        for key in ("model.hidden", "model.lr", "trainer.max_epochs")
        if key not in job.typed and settings.get(key, "") == job.small.get(key.partition(".")[2])
    ]
    if shrunk:
        log.info(f"To be quick, this data replaces the model's defaults with {', '.join(shrunk)}.")
    return config | {"run": _describe(job)}, False


def _describe(job: Job) -> dict[str, Any]:
    """A new run's id and name, the sweep that it is part of, and the keys that the user set."""
    config, settings = job.config, dict(flatten(job.config))
    shown = [key for key in job.typed if key in settings and (key.startswith("model.") or key == "seed")]
    name = [config["model"]["name"], *(f"{key.removeprefix('model.')}={settings[key]}" for key in shown)]
    in_sweep = job.number is not None
    given_id = None if in_sweep else os.environ.get("WANDB_RUN_ID")  # The jobs of a sweep cannot share one.
    return {
        "format": FORMAT,
        "id": given_id or secrets.token_hex(6),
        "name": " ".join(name),
        "group": config["launch"] if in_sweep else None,
        "typed": job.typed,
        "paths": job.paths,
    }


def _lead(
    config: Mapping[str, Any],
    folder: RunFolder,
    callbacks: Sequence[Callback],
    loggers: Sequence[Logger],
    resume: bool,
    environment: ClusterEnvironment,
) -> dict[str, float]:
    if not resume:
        folder.check_unused()
    follow = partial(_follow, config, folder, callbacks, models.find(config["model"]["name"]), resume)
    training = Training(config, folder, callbacks, environment)
    if resume and config["run"]["fingerprint"] != training.fingerprint:
        raise UserError(f"The data has changed since {folder.path} began. Restore it, or start a new run.")
    with folder.claimed(), ExitStack() as stack:
        if not resume:
            folder.check_unused()  # Another job may have come and gone while the data was prepared.
        has_work, trainer = training.start(resume) and not is_over(folder, config), training.trainer
        if resume and has_work:
            folder.reopen()
        _write_config(training)
        if folder.finished:
            return folder.read_results()
        last = training.last
        history = History(folder.metrics, last.step if last else 0, last.epoch if last else 0)
        trainer.loggers = [*(stack.enter_context(logging_to(one, folder)) for one in loggers), history]
        if has_work:
            with followers(trainer.world_size - 1, environment, follow):
                training.fit()
        if not folder.last.exists():
            raise UserError("The trainer's limits leave no time for a step. Raise them, and resume the run.")
        if is_out_of_time(trainer) and has_work_left(checkpoint.load(folder.last), trainer):
            note = f"trainer.max_time stopped the run after {trainer.global_step:,} steps."
            log.warning(f"{note} To go on: phonvis train resume={shlex.quote(str(folder.path))}")
            training.data.corpus.notes.append(note)
            _write_config(training, out_of_time=True)
        return _finish(training)


def _follow(
    config: Mapping[str, Any],
    folder: RunFolder,
    callbacks: Sequence[Callback],
    kind: type[Model],
    resume: bool,
    environment: ClusterEnvironment,
) -> None:
    """Take part in a run that rank 0 leads. This process writes nothing."""
    models.register(kind)
    logging.getLogger("phonvis").setLevel(logging.ERROR)
    with quiet():
        training = Training(config, folder, callbacks, environment)
        has_work = training.start(resume)
        report_ready(environment)
        if has_work:
            with suppress(UserError):  # Rank 0 meets the same fault, and reports it.
                training.fit()
            leave_group()


def _write_config(training: Training, out_of_time: bool = False) -> None:
    data, config = training.data, training.config
    versions = {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}
    about = {
        "fingerprint": training.fingerprint,
        "versions": versions | {"espeak": data.schema.espeak},
        "notes": data.corpus.notes,
        "out_of_time": out_of_time,
    }
    training.folder.write_config({**config, "run": config["run"] | about})


def _finish(training: Training) -> dict[str, float]:
    folder, trainer = training.folder, training.trainer
    best = checkpoint.load(folder.best)
    if not getattr(best.model, "converged", True):
        log.warning(
            "The trainer's limit stopped this model before it had converged. Raise trainer.max_epochs."
        )
    log.info("Scoring the best checkpoint")
    outcome = score(best, training.data, training.device)
    outcome.figures["best_epoch"] = best.epoch
    # Apart from the curves, whose last point need not be the best.
    final = {
        f"best/{key}" if key.startswith("val/") else key: value for key, value in outcome.figures.items()
    }
    last_step = max(trainer.global_step, training.last.step if training.last else 0)
    for logger in trainer.loggers:
        logger.log_metrics(final, last_step)
    save(outcome, folder, plots=training.config["plots"])
    return outcome.figures
