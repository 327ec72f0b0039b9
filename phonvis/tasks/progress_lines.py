"""What the console shows of training."""

import logging
import math
import time
from contextlib import ExitStack
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Checkpoint, EarlyStopping, Timer

from phonvis.models.base import GradientModel, Model
from phonvis.progress import progress
from phonvis.runs.position import epoch_is_over

log = logging.getLogger(__name__)


class ProgressLines(Checkpoint):
    """A bar for the whole run, and a line after each epoch and each validation within one.

    It is a `Checkpoint` because Lightning calls those last, when every figure has been recorded.
    """

    def on_train_start(self, trainer: Trainer, model: Any) -> None:
        self.started, self.bar = time.monotonic(), ExitStack()
        shown = trainer.progress_bar_callback is None
        self.advance = self.bar.enter_context(progress("Training", _batches_left(trainer, model), shown))

    def on_train_epoch_start(self, trainer: Trainer, model: Any) -> None:
        self.started = time.monotonic()

    def on_train_batch_end(self, *args: Any, **kwargs: Any) -> None:
        self.advance(1)

    def on_validation_end(self, trainer: Trainer, model: Model) -> None:  # type: ignore[override]
        if not (trainer.sanity_checking or trainer.should_stop or epoch_is_over(trainer)):
            log.info(", ".join([f"Step {trainer.global_step:,}", *_figures(model)]))

    def on_train_epoch_end(self, trainer: Trainer, model: Model) -> None:  # type: ignore[override]
        parts = [*_figures(model), f"{time.monotonic() - self.started:.1f} s"]
        log.info(f"Epoch {trainer.current_epoch + 1}: {', '.join(parts)}")

    def on_train_end(self, trainer: Trainer, model: Any) -> None:
        self.bar.close()
        for callback in trainer.early_stopping_callbacks:
            if isinstance(callback, EarlyStopping) and callback.stopping_reason_message:
                reason = callback.stopping_reason_message.removesuffix(" Signaling Trainer to stop.")
                log.info(f"Stopped early. {reason}")
        if getattr(model, "converged", False):
            log.info(f"It converged after {trainer.global_step:,} iterations.")

    def on_exception(self, *args: Any) -> None:
        getattr(self, "bar", ExitStack()).close()


def is_out_of_time(trainer: Trainer) -> bool:
    callbacks = trainer.callbacks  # type: ignore[attr-defined]
    left = [callback.time_remaining() for callback in callbacks if isinstance(callback, Timer)]
    return any(seconds is not None and seconds <= 0 for seconds in left)


def _batches_left(trainer: Trainer, model: Model) -> int | None:
    """None where nobody can know: a model that is not trained by gradients stops by its own rule."""
    by_epochs = trainer.num_training_batches * (trainer.max_epochs or -1)
    by_steps = trainer.max_steps * trainer.accumulate_grad_batches
    total = min((limit for limit in (by_epochs, by_steps) if limit > 0), default=math.inf)
    if total == math.inf or not isinstance(model, GradientModel):
        return None
    return int(total) - trainer.fit_loop.epoch_loop.batch_progress.total.completed


def _figures(model: Model) -> list[str]:
    figures = model.figures
    shown = [key for key in figures if key.startswith("train/") and "step" not in key]
    parts = [f"{key} {figures[key]:.4f}" for key in [*shown, "val/loss"] if key in figures]
    if "val/recall_at_10" in figures:
        gallery = f"{figures['val/gallery_size']:,} images, chance {figures['val/chance_at_10']:.3f}"
        parts.append(f"val R@10 {figures['val/recall_at_10']:.3f} ({gallery})")
    if (recall := figures.get("val/from_concepts/recall_at_10")) is not None:
        parts.append(f"val R@10 {recall:.3f} (chance {figures['val/from_concepts/chance_at_10']:.3f})")
    return parts
