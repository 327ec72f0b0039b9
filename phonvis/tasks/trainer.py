"""Lightning's Trainer, set up from a run's settings."""

import inspect
import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.strategies import DDPStrategy

from phonvis.errors import UserError, suggest
from phonvis.models.base import Model
from phonvis.nn.product import has_bfloat16
from phonvis.progress import progress
from phonvis.runs.checkpoint import Writer
from phonvis.tasks.processes import Environment

log = logging.getLogger(__name__)

# Trainer arguments that would skip a checkpoint or a validation, or that the model or the run owns.
FIXED = {
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
    "gradient_clip_val": None,
    "fast_dev_run": False,
    "val_check_interval": None,
    "overfit_batches": 0.0,
    "limit_val_batches": None,
    "max_time": None,
    "num_nodes": 1,
    "use_distributed_sampler": False,
}


def make_trainer(config: Mapping[str, Any], callbacks: Sequence[Callback], place: Environment) -> Trainer:
    settings = config["trainer"]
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
        if key in ("log_every_n_steps", "limit_train_batches") and not (
            isinstance(value, int | float) and value > 0
        ):
            raise UserError(f"trainer.{key}={value}: give a number above 0.")
    if strays := [callback for callback in callbacks if not isinstance(callback, Callback)]:
        raise UserError(f"callbacks: {strays[0]!r} is not a Lightning Callback. Give each entry a _target_.")
    if settings.get("strategy", "auto") not in ("auto", "ddp"):
        raise UserError(
            f"trainer.strategy={settings['strategy']}: remove it. trainer.devices above 1 means DDP."
        )
    every = [Reseed(config["seed"]), *([] if place.rank else [EpochLines()]), *callbacks]
    arguments: dict[str, Any] = {
        **FIXED,
        **settings,
        "strategy": "auto",
        "logger": False,
        "callbacks": every,
        "plugins": [place, Writer()],
    }
    try:
        trainer = Trainer(**arguments)
        if (
            trainer.strategy.root_device.type == "cpu"
            and trainer.precision == "bf16-mixed"
            and not has_bfloat16()
        ):
            log.info("This processor has no bfloat16, and imitates it very slowly. The run is in float32.")
            arguments["precision"] = "32-true"
            trainer = Trainer(**arguments)
        if trainer.num_devices > 1:  # Buffers change alike in every process, and some change their size.
            arguments["strategy"] = DDPStrategy(broadcast_buffers=False)
            trainer = Trainer(**arguments)
    except Exception as error:  # Lightning raises several kinds, all about these settings.
        raise UserError(f"Lightning refuses the trainer settings: {' '.join(str(error).split())}") from None
    return trainer


class Reseed(Callback):
    """Makes an epoch's dropout and shuffling follow from the seed and its number, as a resume needs."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_epoch_start(self, trainer: Trainer, model: Any) -> None:
        torch.manual_seed(
            int(
                np.random.SeedSequence(
                    [self.seed, trainer.current_epoch, 1 + trainer.global_rank]
                ).generate_state(1)[0]
            )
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
