"""What the console shows of training."""

import logging
import time
from contextlib import ExitStack
from typing import Any

from pytorch_lightning import Callback, Trainer

from phonvis.models.base import Model
from phonvis.progress import progress

log = logging.getLogger(__name__)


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
