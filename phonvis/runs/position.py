"""Where in its run a Trainer stands."""

from typing import Any

from pytorch_lightning import Trainer


def batches_done(trainer: Trainer) -> int:
    """In this epoch, with the one that is under way."""
    return trainer.fit_loop.epoch_loop.batch_progress.current.ready


def epoch_is_over(trainer: Trainer) -> bool:
    """Lightning also ends an epoch when it is told to stop in the middle of one."""
    return batches_done(trainer) >= trainer.num_training_batches


def accumulating(trainer: Trainer) -> bool:
    """Whether there are gradients that the optimiser has not yet stepped on."""
    return batches_done(trainer) % trainer.accumulate_grad_batches != 0 and not epoch_is_over(trainer)


def on_schedule(trainer: Trainer) -> bool:
    """Whether a run that went on would validate here. Lightning also validates wherever it stops."""
    if not trainer.val_check_batch:  # It validates by the clock.
        return True
    progress = trainer.fit_loop.epoch_loop.batch_progress
    done = progress.total.ready if trainer.check_val_every_n_epoch is None else progress.current.ready
    return done % trainer.val_check_batch == 0


def settle(checkpoint: dict[str, Any]) -> None:
    """Make a checkpoint's counts say either "in the middle of an epoch" or "between two".

    One that is saved in `on_train_epoch_end` says neither. From it, Lightning would skip the rest of an epoch
    that was cut short and, given `max_steps`, end a whole epoch twice.
    """
    loop = checkpoint["loops"]["fit_loop"]
    epochs, batches = loop["epoch_progress"], loop["epoch_loop.batch_progress"]
    for counts in (epochs["total"], epochs["current"]):
        counts["processed"] = counts["completed"] = checkpoint["epoch"] + (
            0 if checkpoint["cut_short"] else 1
        )
    if not checkpoint["cut_short"]:
        batches["current"], batches["is_last_batch"] = dict.fromkeys(batches["current"], 0), False
