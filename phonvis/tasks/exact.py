"""Callbacks by which a resumed run, and a run in several processes, ends as a plain one does."""

from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import distributed
from torch.optim.lr_scheduler import ReduceLROnPlateau

from phonvis.runs.position import accumulating, epoch_is_over, on_schedule


class ExactResume(Callback):
    """Seeds each epoch from its number. Within one, it saves each process's random state and gradients."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.saved: list[dict[str, Any]] | None = None

    def on_fit_start(self, trainer: Trainer, model: LightningModule) -> None:
        """What a model took from the data is rank 0's everywhere, since machines round differently."""
        if trainer.world_size > 1:
            for buffer in model.buffers():
                distributed.broadcast(buffer, src=0)

    def on_train_epoch_start(self, trainer: Trainer, model: LightningModule) -> None:
        seeds = np.random.SeedSequence([self.seed, trainer.current_epoch, 1 + trainer.global_rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))

    def on_save_checkpoint(
        self, trainer: Trainer, model: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        if epoch_is_over(trainer):
            return
        own: dict[str, Any] = {"random": torch.get_rng_state()}
        if model.device.type == "cuda":
            own["cuda_random"] = torch.cuda.get_rng_state(model.device)
        if accumulating(trainer):
            own["gradients"] = [None if p.grad is None else p.grad.cpu() for p in model.parameters()]
        checkpoint["processes"] = [own] * trainer.world_size
        if trainer.world_size > 1:
            distributed.all_gather_object(checkpoint["processes"], own)

    def on_load_checkpoint(
        self, trainer: Trainer, model: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        self.saved = checkpoint.get("processes")

    def on_train_batch_start(self, trainer: Trainer, model: LightningModule, *args: Any) -> None:
        if self.saved is None:
            return
        saved, self.saved = self.saved, None
        if len(saved) != trainer.world_size:  # No draws could be the same, so any will do.
            self.on_train_epoch_start(trainer, model)
            return
        own = saved[trainer.global_rank]
        torch.set_rng_state(own["random"])
        if model.device.type == "cuda" and "cuda_random" in own:
            torch.cuda.set_rng_state(own["cuda_random"], model.device)
        for parameter, gradient in zip(model.parameters(), own.get("gradients", ()), strict=False):
            parameter.grad = None if gradient is None else gradient.to(model.device)


class StepOnPlateau(Callback):
    """Steps a `ReduceLROnPlateau` at the end of each epoch, by its latest validation loss.

    Lightning steps it after the epoch's checkpoint, so a resumed run would miss that step.
    """

    def __init__(self) -> None:
        self.loss: float | None = None

    def on_validation_end(self, trainer: Trainer, model: Any) -> None:
        if on_schedule(trainer) and not trainer.sanity_checking:
            self.loss = model.figures.get("val/loss")

    def on_train_epoch_end(self, trainer: Trainer, model: Any) -> None:
        for config in trainer.lr_scheduler_configs:
            if isinstance(config.scheduler, ReduceLROnPlateau) and epoch_is_over(trainer):
                validates = trainer.enable_validation and len(trainer.datamodule.validation)  # type: ignore[attr-defined]
                if (loss := self.loss if validates else model.epoch_loss) is not None:
                    config.scheduler.step(loss)
                self.loss = None

    def state_dict(self) -> dict[str, Any]:
        return {"loss": self.loss}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.loss = state_dict["loss"]
