"""Training, from a corpus to a finished run folder."""

import logging
import math
import platform
import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger

from phonvis import models
from phonvis.data.datamodule import DataModule
from phonvis.data.dataset import Dataset
from phonvis.errors import UserError, check_arguments
from phonvis.models.base import GradientModel, Model
from phonvis.nn.product import has_bfloat16
from phonvis.probes.callback import ProbeCallback
from phonvis.quiet import quiet
from phonvis.runs import checkpoint
from phonvis.runs.folder import RunFolder
from phonvis.runs.logger import History
from phonvis.runs.migrations import FORMAT
from phonvis.runs.sweep import flatten
from phonvis.tasks.evaluate import save, score, scorers_of
from phonvis.tasks.processes import Environment, followers, report_ready
from phonvis.tasks.trainer import make_trainer

log = logging.getLogger(__name__)

LIBRARIES = ("phonvis", "torch", "pytorch-lightning", "timm", "phonemizer", "numpy")
Tracker = Callable[[], AbstractContextManager[Logger | None]]


def prepare(config: Mapping[str, Any], devices: int = 1) -> Dataset:
    """Check the model's and the data's settings, then load the corpus and fill the caches."""
    seed = config["seed"]
    if type(seed) is not int or not 0 <= seed < 2**32:
        raise UserError(f"seed={seed}: give a whole number from 0 to {2**32 - 1}.")
    kind = models.find(config["model"]["name"])
    scorers_of(kind)
    needs = kind.needs_with(check_arguments(kind, "model", config["model"], skipped=("name",)))
    if devices > 1 and not issubclass(kind, GradientModel):
        raise UserError(
            f"trainer.devices={devices}: {config['model']['name']} is fitted in one process. Set it to 1."
        )
    data = Dataset(**config["data"])
    if (data.batch_size is None) == issubclass(kind, GradientModel):
        advice = (
            "Give it a number."
            if data.batch_size is None
            else "Remove it: this model takes all rows at once."
        )
        raise UserError(f"data.batch_size={data.batch_size} does not suit this model. {advice}")
    data.load(needs)
    data.bind(data.make_schema(needs))
    return data


def describe_run(config: Mapping[str, Any], typed: Sequence[str], group: str | None) -> dict[str, Any]:
    """A new run's id and name, the sweep that it is part of, and the keys that the user set."""
    settings = dict(flatten(config))
    shown = [key for key in typed if key in settings and (key.startswith("model.") or key == "seed")]
    name = " ".join(
        [config["model"]["name"], *(f"{key.removeprefix('model.')}={settings[key]}" for key in shown)]
    )
    return {"id": secrets.token_hex(6), "name": name, "group": group, "typed": list(typed)}


def train(
    config: Mapping[str, Any],
    folder: RunFolder,
    callbacks: Sequence[Callback] = (),
    tracker: Tracker = nullcontext,
    resume: bool = False,
) -> dict[str, float]:
    """Train, score the best epoch and return its figures.

    `config` has `model`, `data`, `trainer` and `seed`, and is saved whole. `tracker` opens a further logger.
    """
    if not resume:
        folder.check_unused()
    trainer = make_trainer(config, callbacks, place := Environment())
    data = prepare(config, trainer.num_devices)
    if (
        trainer.precision == "bf16-mixed"
        and trainer.strategy.root_device.type == "cpu"
        and not has_bfloat16()
    ):
        # Imitating it is a hundred times slower, and torch's LSTM cannot.
        config = {**config, "trainer": {**config["trainer"], "precision": "32-true"}}
        trainer = make_trainer(config, callbacks, place)
        data.corpus.notes.append(note := "The processor has no bfloat16, so bf16-mixed ran as 32-true.")
        log.warning(note)
    module = DataModule(data.fitted_rows(), data.validation_rows(), data.batch_size, config["seed"])
    keys, words = checkpoint.row_keys(data.fitted_utterances()), dict(data.word_counts)
    metadata = checkpoint.Metadata(
        config["model"], config["data"], config["seed"], data.schema, data.fingerprint(), keys, words, {}
    )
    if resume and config["run"]["fingerprint"] != metadata.fingerprint:
        raise UserError(f"The data has changed since {folder.path} began. Restore it, or start a new run.")
    with folder.claimed():
        if not resume:
            folder.check_unused()  # Another job may have come and gone while the data was prepared.
        last = checkpoint.load(folder.last) if resume and folder.last.exists() else None
        goes_on = last is None or has_epochs_left(last, trainer)
        model = last.model.train() if last else metadata.build()
        if not last:
            torch.manual_seed(metadata.seed)
            drawn = {
                key: value.clone() for key, value in model.state_dict().items() if key.startswith("encoder.")
            }
            model.initialise(module.fitted)
            metadata.initial_state.update(
                {
                    k: v.clone()
                    for k, v in model.state_dict().items()
                    if k in drawn and not torch.equal(v, drawn[k])
                }
            )
        else:
            metadata.initial_state.update(last.metadata.initial_state)
        for callback in callbacks:
            if isinstance(callback, ProbeCallback):
                callback.choose_sample(data, model)
        if resume and goes_on:
            folder.reopen()
        folder.write_config(
            {**config, "run": {"typed": [], **config.get("run", {}), **_provenance(data, metadata)}}
        )
        if folder.finished:
            return folder.read_results()
        with tracker() as extra:
            trainer.loggers = [
                History(folder.metrics, last.epoch if last else 0),
                *([extra] if extra else []),
            ]
            trainer.callbacks.append(saver := checkpoint.Checkpointer(folder, metadata))  # type: ignore[attr-defined]
            start = last.path if last else None
            work = partial(_follow, config, model, callbacks, saver, start)
            if goes_on:
                with followers(trainer.num_devices - 1, place, work):
                    trainer.fit(model, datamodule=module, ckpt_path=start, weights_only=True)
            return _finish(folder, data, trainer)


def has_epochs_left(last: checkpoint.Checkpoint, trainer: Trainer) -> bool:
    """Whether a resumed run has anything left to train."""
    epochs, steps = (
        limit if limit and limit > 0 else math.inf for limit in (trainer.max_epochs, trainer.max_steps)
    )
    if epochs < last.epoch or steps < last.step:
        raise UserError(
            f"The run has had {last.epoch} epochs and {last.step} steps. Give the trainer no lower limit."
        )
    left = last.epoch < epochs and last.step < steps and not getattr(last.model, "converged", False)
    if left and last.cut_short:
        raise UserError(
            "This run was told to stop in the middle of an epoch, and cannot go on. Start a new one."
        )
    return left


def _provenance(data: Dataset, metadata: checkpoint.Metadata) -> dict[str, Any]:
    versions = {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}
    return {
        "format": FORMAT,
        "fingerprint": metadata.fingerprint,
        "versions": versions | {"espeak": data.schema.espeak},
        "notes": data.corpus.notes,
    }


def _finish(folder: RunFolder, data: Dataset, trainer: Trainer) -> dict[str, float]:
    best = checkpoint.load(folder.best)
    if not getattr(best.model, "converged", True):
        log.warning(
            "The trainer's limit stopped this model before it had converged. Raise trainer.max_epochs."
        )
    outcome = score(best, data, trainer.strategy.root_device)
    outcome.figures["best_epoch"] = best.epoch
    # Apart from the curves, whose last point need not be the best epoch.
    final = {"best/" * key.startswith("val/") + key: value for key, value in outcome.figures.items()}
    for logger in trainer.loggers:
        logger.log_metrics(final, max(trainer.global_step, best.step))
    save(outcome, folder)
    return outcome.figures


def _follow(
    config: Mapping[str, Any],
    model: Model,
    callbacks: Sequence[Callback],
    saver: Callback,
    start: Path | None,
    place: Environment,
) -> None:
    """Take part in the training of a run that another process leads."""
    logging.disable()
    with quiet():
        trainer, data = make_trainer(config, callbacks, place), prepare(config)
        trainer.callbacks.append(saver)  # type: ignore[attr-defined]
        report_ready()
        with suppress(UserError):  # The leader meets the same fault, or is gone.
            trainer.fit(
                model,
                datamodule=DataModule(
                    data.fitted_rows(), data.validation_rows(), data.batch_size, config["seed"]
                ),
                ckpt_path=start,
                weights_only=True,
            )
