"""Whole epochs as `train.py` runs them (validation, probes, W&B, checkpoints) beside their bare steps."""

import time
from collections.abc import Iterator
from itertools import takewhile
from tempfile import TemporaryDirectory
from typing import Any

from pytorch_lightning import Callback

import phonvis
from benchmarks.setting import Setting
from benchmarks.timing import Result
from phonvis.data.datamodule import DataModule

SIZES = {"phon_gru": {"hidden": 256}, "word_gru": {"hidden": 256}, "word_sum": {}, "phon_contrastive": {}}
EPOCHS = 2
BARE_SECONDS = 10


class Clock(Callback):
    """Before each epoch of the run, it times bare steps on a second model, and scales them to an epoch."""

    def __init__(self, model: Any, data: Any) -> None:
        self.model, self.optimiser = model, model.optimizer_and_scheduler(1)[0]
        self.batches = list(
            DataModule(data.fitted_rows(), data.validation_rows(), data.batch_size, seed=1).train_dataloader()
        )
        model.loss(self.batches[0]).backward()  # So that no bare step waits for a kernel to load.
        self.whole: list[float] = []
        self.bare: list[float] = []
        self.probing: list[float] = []
        self.started: float | None = None

    def on_train_epoch_start(self, *_: Any) -> None:
        self.on_train_end()
        start, done = time.perf_counter(), 0
        for batch in takewhile(lambda _: time.perf_counter() - start < BARE_SECONDS, self.batches):
            done += 1
            self.optimiser.zero_grad()
            self.model.loss(batch).backward()
            self.model.configure_gradient_clipping(self.optimiser)
            self.optimiser.step()
        self.started = time.perf_counter()
        self.bare.append((self.started - start) * len(self.batches) / done)

    def on_validation_batch_end(self, *_: Any) -> None:
        self.validated = time.perf_counter()

    def on_train_epoch_end(self, *_: Any) -> None:
        self.probing.append(time.perf_counter() - self.validated)

    def on_train_end(self, *_: Any) -> None:
        if self.started:
            self.whole.append(time.perf_counter() - self.started)


def epoch(setting: Setting) -> Iterator[Result]:
    for name, sizes in SIZES.items():
        yield _time(setting, name, sizes)


def _time(setting: Setting, name: str, sizes: dict[str, int]) -> Result:
    clock = Clock(*setting.build(name, **sizes))
    own = {f"model.{key}": value for key, value in sizes.items()}
    settings = {**setting.keys, **own, "trainer.max_epochs": EPOCHS, "logger.offline": True}
    with TemporaryDirectory() as path:
        phonvis.train(path, name, setting.data, settings, [clock], "wandb")
    share = sum(clock.probing) / (sum(clock.whole) - sum(clock.probing))
    return Result(
        f"An epoch of {name}, {clock.model.encoder.width} units",
        "its bare steps",
        clock.whole,
        clock.bare,
        "≥ 0.90",
        f"probes add {share:.1%}",
    )
