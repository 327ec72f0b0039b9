"""Lightning's Trainer, set up from a run's settings."""

import inspect
import signal
from collections.abc import Mapping, Sequence
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import ClusterEnvironment
from pytorch_lightning.strategies import DDPStrategy

from phonvis.device import device_type
from phonvis.errors import UserError, suggest
from phonvis.runs.checkpointer import CheckpointFiles
from phonvis.tasks.exact import ExactResume, StepOnPlateau
from phonvis.tasks.processes import launched_sizes
from phonvis.tasks.progress_lines import ProgressLines

# Where ours differ from Lightning's. The user's settings come first.
DEFAULTS = {"enable_progress_bar": False, "enable_model_summary": False, "num_sanity_val_steps": 0}
# Each strategy that keeps the whole model in the user's process, and whether it looks for unused parameters.
STRATEGIES = {
    "auto": False,
    "ddp": False,
    "ddp_find_unused_parameters_false": False,
    "ddp_find_unused_parameters_true": True,
}


def make_trainer(
    config: Mapping[str, Any], callbacks: Sequence[Callback], environment: ClusterEnvironment
) -> Trainer:
    """It has no loggers yet. `callbacks` must include the run's `Checkpointer`."""
    settings = config["trainer"]
    for key, value in settings.items():
        _check(key, value)
    if strays := [callback for callback in callbacks if not isinstance(callback, Callback)]:
        raise UserError(f"callbacks: {strays[0]!r} is not a Lightning Callback. Give each entry a _target_.")
    every = [KeepSigterm(), ExactResume(config["seed"]), StepOnPlateau(), *callbacks]
    if environment.global_rank() == 0:
        every.append(ProgressLines())
    arguments: dict[str, Any] = {
        **DEFAULTS,
        **_across_epochs(settings),
        **settings,
        **launched_sizes(settings),
        "accelerator": device_type(settings["accelerator"]),
        "strategy": "auto",
        "logger": False,
        "plugins": [environment, CheckpointFiles()],
    }
    try:
        trainer = Trainer(callbacks=list(every), **arguments)  # It adds to the list.
        if trainer.num_devices * trainer.num_nodes > 1:
            # Buffers change alike in every process, and some change their size.
            unused = STRATEGIES[settings.get("strategy", "auto")]
            arguments["strategy"] = DDPStrategy(broadcast_buffers=False, find_unused_parameters=unused)
            trainer = Trainer(callbacks=list(every), **arguments)
        environment.validate_settings(trainer.num_devices, trainer.num_nodes)
    except Exception as error:  # Lightning raises several kinds, all about these settings.
        raise refusal(error) from None
    return trainer


def refusal(error: Exception) -> UserError:
    return UserError(f"Lightning refuses the trainer settings: {' '.join(str(error).split())}")


def _across_epochs(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A whole number of steps between validations counts on across epochs, and so may be longer than one."""
    return {"check_val_every_n_epoch": None} if type(settings.get("val_check_interval")) is int else {}


def _check(key: str, value: Any) -> None:
    known = inspect.signature(Trainer.__init__).parameters.keys() - {"self", "logger", "callbacks", "plugins"}
    setting = f"trainer.{key}={value}"
    if key in ("logger", "callbacks"):
        raise UserError(f"{setting}: this is a group of its own. Write {key}={value}.")
    if key not in known:
        raise UserError(f"trainer.{key} is not an argument of Lightning's Trainer. {suggest(key, known)}")
    if key in ("max_epochs", "max_steps") and not (type(value) is int and (value > 0 or value == -1)):
        raise UserError(f"{setting}: give a whole number above 0, or -1 for no limit.")
    if key in ("log_every_n_steps", "limit_train_batches") and not (
        isinstance(value, int | float) and value > 0
    ):
        raise UserError(f"{setting}: give a number above 0.")
    if key == "val_check_interval" and value == 0:
        raise UserError(f"{setting}: give a number above 0.")
    if key == "enable_checkpointing" and not value:
        raise UserError(f"{setting}: a run is scored from its best checkpoint. Leave it out.")
    if key == "overfit_batches" and value:
        raise UserError(f"{setting} would get other batches in each epoch. Use data.fraction.")
    if key == "strategy" and value not in STRATEGIES:
        raise UserError(
            f"{setting} would leave this process no whole model to score. {suggest('', STRATEGIES)}"
        )


class KeepSigterm(Callback):
    """Takes SIGTERM back from Lightning.

    Its handler broadcasts, which hangs the other processes. It also stops a job whose launcher means to
    requeue it.
    """

    def setup(self, *args: Any, **kwargs: Any) -> None:
        self.handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, *args: Any) -> None:
        if signal.getsignal(signal.SIGTERM) != self.handler:  # In a thread, Lightning sets none.
            signal.signal(signal.SIGTERM, self.handler)

    def on_sanity_check_start(self, *args: Any) -> None:
        self.on_train_start()
