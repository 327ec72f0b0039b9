"""Training, from a corpus to a finished run folder."""

import inspect
import logging
import platform
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment

from phonvis import models
from phonvis.data.datamodule import DataModule, row_keys
from phonvis.data.schema import Schema
from phonvis.errors import UserError, suggest
from phonvis.models.base import GradientModel, Model
from phonvis.progress import progress
from phonvis.runs import checkpoint
from phonvis.runs.folder import RunFolder
from phonvis.runs.history import History
from phonvis.runs.sweep import flatten
from phonvis.tasks.evaluate import save, score

log = logging.getLogger(__name__)

LIBRARIES = ("phonvis", "torch", "pytorch-lightning", "timm", "phonemizer", "numpy")
# Trainer arguments that would skip a checkpoint or a validation, or that the model or the run owns.
FIXED = {
    "enable_checkpointing": True,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
    "gradient_clip_val": None,
    "fast_dev_run": False,
    "val_check_interval": None,
    "overfit_batches": 0.0,
}
Tracker = Callable[[], AbstractContextManager[Logger | None]]


def prepare(config: Mapping[str, Any]) -> DataModule:
    """Check the model's and the data's settings, then load the corpus and fill the caches."""
    seed = config["seed"]
    if type(seed) is not int or not 0 <= seed < 2**32:
        raise UserError(f"seed={seed}: give a whole number from 0 to {2**32 - 1}.")
    draft = models.build(config["model"], Schema("phones", (), feature_size=1), seed)
    data = DataModule(**config["data"])
    if (data.batch_size is None) == isinstance(draft, GradientModel):
        advice = (
            "Give it a number."
            if data.batch_size is None
            else "Remove it: this model takes all rows at once."
        )
        raise UserError(f"data.batch_size={data.batch_size} does not suit this model. {advice}")
    data.load(draft.needs)
    data.bind(data.make_schema(draft.needs), seed)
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
    trainer = _trainer(config["trainer"], [Reseed(config["seed"]), EpochLines(), *callbacks])
    data = prepare(config)
    fitted = data.rows(*data.fitted_splits)
    keys = torch.from_numpy(row_keys(fitted.utterances))
    card = checkpoint.Card(
        config["model"], config["data"], config["seed"], data.schema, data.fingerprint(), keys
    )
    if resume and config["run"]["fingerprint"] != card.fingerprint:
        raise UserError(f"The data has changed since {folder.path} began. Restore it, or start a new run.")
    last = checkpoint.load(folder.last) if resume and folder.last.exists() else None
    model = last.model.train() if last else card.untrained()
    if not last:
        torch.manual_seed(card.seed)
        model.initialise(fitted)
    versions = {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}
    about = {"fingerprint": card.fingerprint, "versions": versions | {"espeak": data.schema.espeak}}
    if resume:
        folder.reopen()
    folder.write_config(
        {**config, "run": {"typed": [], **config.get("run", {}), **about, "notes": data.corpus.notes}}
    )

    with tracker() as extra:
        trainer.loggers = [History(folder.metrics, last.epoch if last else 0), *([extra] if extra else [])]
        trainer.callbacks.append(checkpoint.Checkpointer(folder, card))  # type: ignore[attr-defined]
        if not getattr(model, "converged", False):
            trainer.fit(model, datamodule=data, ckpt_path=last.path if last else None, weights_only=True)
        best = checkpoint.load(folder.best)
        outcome = score(best, data, trainer.strategy.root_device)
        outcome.figures["best_epoch"] = best.epoch
        # Apart from the curves, whose last point need not be the best epoch.
        final = {f"best/{k}" if k in model.figures else k: value for k, value in outcome.figures.items()}
        for logger in trainer.loggers:
            logger.log_metrics(final, max(trainer.global_step, best.step))
        save(outcome, folder)
    return outcome.figures


def _trainer(settings: Mapping[str, Any], callbacks: list[Callback]) -> Trainer:
    known = inspect.signature(Trainer.__init__).parameters.keys() - {"self", "logger", "callbacks", "plugins"}
    for key, value in settings.items():
        if key == "gradient_clip_val":
            raise UserError(
                "trainer.gradient_clip_val: each model clips its own gradients. Use model.clip_norm."
            )
        if key in FIXED:
            raise UserError(
                f"trainer.{key} is set by phonvis. Remove it; trainer.max_steps makes a short run."
            )
        if key not in known:
            raise UserError(f"trainer.{key} is not an argument of Lightning's Trainer. {suggest(key, known)}")
        if key in ("max_epochs", "max_steps") and not (type(value) is int and (value > 0 or value == -1)):
            raise UserError(f"trainer.{key}={value}: give a whole number above 0, or -1 for no limit.")
    arguments = {**FIXED, **settings, "enable_checkpointing": False}
    try:
        # A fixed environment, or Lightning would read a SLURM allocation as a request for several processes.
        trainer = Trainer(**arguments, logger=False, callbacks=callbacks, plugins=[LightningEnvironment()])
    except Exception as error:  # Lightning raises several kinds, all about these settings.
        raise UserError(f"Lightning refuses the trainer settings: {' '.join(str(error).split())}") from None
    if trainer.num_devices * trainer.num_nodes > 1:
        raise UserError(
            "A run uses one device. Set trainer.devices=1, and spread a sweep's jobs over the rest."
        )
    return trainer


class Reseed(Callback):
    """Makes an epoch's dropout and shuffling follow from the seed and its number, as a resume needs."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_epoch_start(self, trainer: Trainer, model: Any) -> None:
        torch.manual_seed(
            int(np.random.SeedSequence([self.seed, trainer.current_epoch, 1]).generate_state(1)[0])
        )


class EpochLines(Callback):
    """A bar with the time left in the whole run, and a line after each epoch."""

    def on_train_start(self, trainer: Trainer, model: Any) -> None:
        batches = int(trainer.num_training_batches)
        limits = [batches * (trainer.max_epochs or -1), trainer.max_steps]
        total = min((limit for limit in limits if limit > 0), default=batches) - trainer.global_step
        self.bar = ExitStack()
        self.advance = self.bar.enter_context(progress("Training", total))

    def on_train_epoch_start(self, trainer: Trainer, model: Any) -> None:
        self.started = time.monotonic()

    def on_train_batch_end(self, *args: Any, **kwargs: Any) -> None:
        self.advance(1)

    def on_save_checkpoint(self, trainer: Trainer, model: Model, checkpoint: Any) -> None:  # type: ignore[override]
        """The last hook of an epoch: by now the model and every callback have recorded their figures."""
        figures = model.figures
        shown = [key for key in figures if key.startswith("train/") and "step" not in key]
        parts = [f"{key} {figures[key]:.4f}" for key in [*shown, "val/loss"] if key in figures]
        if "val/recall_at_10" in figures:
            gallery = f"{figures['val/gallery_size']:,} images, chance {figures['val/chance_at_10']:.3f}"
            parts.append(f"val R@10 {figures['val/recall_at_10']:.3f} ({gallery})")
        log.info(
            f"Epoch {trainer.current_epoch + 1}: {', '.join(parts)}, {time.monotonic() - self.started:.1f} s"
        )

    def on_train_end(self, *args: Any) -> None:
        self.bar.close()

    def on_exception(self, *args: Any) -> None:
        getattr(self, "bar", ExitStack()).close()
