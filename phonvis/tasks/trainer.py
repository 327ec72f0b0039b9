"""Lightning's Trainer, set up from a run's settings."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.strategies import DDPStrategy

from phonvis.errors import UserError, suggest
from phonvis.runs.checkpoint import Writer
from phonvis.tasks.epoch_lines import EpochLines
from phonvis.tasks.processes import Environment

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
