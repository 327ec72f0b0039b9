"""Writing a run's checkpoints."""

import shutil
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins import TorchCheckpointIO

from phonvis.files import replacing
from phonvis.models.base import Model
from phonvis.runs.checkpoint import Metadata, read
from phonvis.runs.folder import RunFolder
from phonvis.runs.migrations import FORMAT
from phonvis.runs.position import epoch_is_over, on_schedule, settle


class CheckpointFiles(TorchCheckpointIO):
    """Lightning's own goes through the system's temporary folder, and hides a PermissionError."""

    # Adds our part. A callback's `on_save_checkpoint` would miss the files that hold only weights.
    stamp: Callable[[], dict[str, Any]]

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with replacing(Path(path)) as scratch, scratch.open("wb") as file:
            try:
                torch.save(checkpoint | self.stamp(), file)
            except RuntimeError as error:  # Torch hides a full disk behind its failure to end the file.
                if isinstance(error.__context__, OSError):
                    raise error.__context__ from None
                raise

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        settle(content := read(Path(path)))
        content["callbacks"].pop("Timer", None)  # So that each job has the whole of `max_time`.
        return content


class Checkpointer(Checkpoint):
    """Writes last.ckpt after each validation and each epoch, and best.ckpt if the model rates it higher.

    Lightning's ModelCheckpoint writes the last only when the best improves, and nothing for a model that has
    no optimiser. It can run beside this one, and its files get the same `metadata`.
    """

    metadata: Metadata

    def __init__(self, folder: RunFolder, keep_all: bool) -> None:
        self.folder, self.keep_all = folder, keep_all
        self.best_merit: float | None = None
        self.validated = False  # Whether the present weights have been.

    def setup(self, trainer: Trainer, model: Any, stage: str) -> None:
        ours = {"format": FORMAT, **asdict(self.metadata)}
        cast(CheckpointFiles, trainer.strategy.checkpoint_io).stamp = lambda: {
            "phonvis": ours,
            "cut_short": not epoch_is_over(trainer),
            "figures": {key: float(value) for key, value in model.figures.items()},
        }

    def on_train_start(self, trainer: Trainer, model: Any) -> None:
        if trainer.is_global_zero and self.folder.earlier_best.exists():
            self.folder.earlier_best.replace(self.folder.best)

    def on_train_batch_end(self, trainer: Trainer, *args: Any, **kwargs: Any) -> None:
        self.validated = False
        ends_last_epoch = trainer.current_epoch + 1 == trainer.max_epochs and epoch_is_over(trainer)
        if trainer.global_step == trainer.max_steps or ends_last_epoch:
            trainer.should_stop = True  # Lightning then validates, so the last weights can be the best.

    def on_validation_end(self, trainer: Trainer, model: Model) -> None:  # type: ignore[override]
        self.validated = not trainer.sanity_checking
        if self.validated and not trainer.should_stop and not epoch_is_over(trainer):
            self._save(trainer, model)  # Otherwise the epoch ends next, and that saves.

    def on_train_epoch_end(self, trainer: Trainer, model: Model) -> None:  # type: ignore[override]
        self._save(trainer, model)

    def state_dict(self) -> dict[str, Any]:
        return {"best_merit": self.best_merit}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best_merit = state_dict["best_merit"]

    def _save(self, trainer: Trainer, model: Model) -> None:
        merit, folder = model.merit(), self.folder
        improved = self.best_merit is None or (merit is not None and merit > self.best_merit)
        # A validation that only a stop brought about counts for this run's figures, and not if it is resumed.
        provisional = self.validated and not on_schedule(trainer)
        if improved and not provisional:
            self.best_merit = merit
        if not trainer.is_global_zero:
            trainer.save_checkpoint(folder.last, weights_only=False)  # Rank 0 writes, and waits for all.
            return
        with replacing(folder.last) as scratch:
            trainer.save_checkpoint(scratch, weights_only=False)  # Here it means: with the optimiser's state.
            # The others go first: after a kill, the steps since the last are redone and write them again.
            if improved and provisional and folder.best.exists():
                _copy(folder.best, folder.earlier_best)
            if improved:
                _copy(scratch, folder.best)
            if self.keep_all and self.validated:
                _copy(scratch, folder.step_checkpoint(trainer.global_step))


def _copy(source: Path, target: Path) -> None:
    with replacing(target) as scratch:
        shutil.copyfile(source, scratch)
