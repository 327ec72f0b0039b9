"""What every model has in common."""

import inspect
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import torch
from pydantic import Field
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from phonvis.data.batching import Batch, Rows
from phonvis.data.datamodule import DataModule
from phonvis.data.delimited.writing import TableRows
from phonvis.data.schema import Needs, Schema
from phonvis.errors import UserError
from phonvis.nn.encoders import Encoder

Share = Annotated[float, Field(ge=0, lt=1)]


@dataclass
class Outcome:
    figures: dict[str, float] = field(default_factory=dict)  # For results.json.
    details: dict[str, Any] = field(default_factory=dict)  # Each becomes details/<name>.json.
    # Each becomes <name>.tsv: its rows, and the columns that it has even with no rows.
    tables: dict[str, tuple[TableRows, Sequence[str]]] = field(default_factory=dict)

    def add(self, other: "Outcome", prefix: str = "") -> None:
        self.figures |= {prefix + key: value for key, value in other.figures.items()}
        self.details |= {prefix.replace("/", "_") + key: value for key, value in other.details.items()}
        self.tables |= other.tables


@contextmanager
def frozen(module: torch.nn.Module) -> Iterator[None]:
    """No dropout and no gradients, for a while."""
    was_training = module.training
    module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        module.train(was_training)


class Model(LightningModule):
    """A subclass takes the schema, then its settings as plain keyword arguments.

    All that it is handed is `Rows` and their batches, which hold inputs and no reference.
    """

    needs: ClassVar[Needs] = Needs()
    # What gives its final figures: the names in `phonvis.tasks.evaluate.SCORERS`, or functions like those.
    scored_by: ClassVar[Sequence[str | Callable[..., Outcome]]] = ()
    # The validation figures that pick the best checkpoint; the first that the split has counts. With none, or
    # with no held-out validation rows, the last is the best.
    picks_by: tuple[tuple[str, Literal["min", "max"]], ...] = ()
    datamodule: ClassVar[type[DataModule]] = DataModule  # What deals the rows into batches.
    encoder: Encoder  # Only a model that has one can be probed.

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.schema = schema
        self.figures: dict[str, float] = {}  # All that was recorded since the latest batch began.

    @classmethod
    def needs_with(cls, settings: Mapping[str, Any]) -> Needs:
        """Its needs, given its settings. The corpus is checked against them before any model is built."""
        return cls.needs

    def initialise(self, rows: Rows) -> None:
        """Take what is needed from the rows to be fitted, once, before the first epoch."""

    def validate(self, rows: Rows) -> dict[str, float]:
        """The figures to follow on held-out rows at each validation."""
        return {}

    def validation_step(self, rows: Rows) -> None:
        if not len(rows):
            return
        figures = self.trainer.strategy.broadcast(self.validate(rows) if self.trainer.is_global_zero else {})
        if figures and not self.trainer.sanity_checking:
            self.record({f"val/{key}": value for key, value in figures.items()})

    def on_train_batch_start(self, *args: Any) -> None:
        self.figures = {}

    def record(self, figures: Mapping[str, float]) -> None:
        """Log at once and at full precision. `self.log` would wait until after the epoch's checkpoint."""
        self.figures |= figures
        self.trainer.callback_metrics.update({key: torch.tensor(value) for key, value in figures.items()})
        for logger in self.loggers:
            logger.log_metrics({"epoch": self.current_epoch + 1, **figures}, self.global_step)

    def merit(self) -> float | None:
        """How good these weights are, the higher the better, or None if they were not validated."""
        for key, mode in self.picks_by:
            if key in self.figures:
                return self.figures[key] if mode == "max" else -self.figures[key]
        return None


class GradientModel(Model):
    """A model that an optimiser trains on batches. The run sets the two makers from its config."""

    def __init__(self, schema: Schema, lr: float, clip_norm: float | None) -> None:
        super().__init__(schema)
        self.lr, self.clip_norm = lr, clip_norm
        self.make_optimizer: partial[Any] = partial(torch.optim.Adam)
        self.make_scheduler: partial[LRScheduler] | None = None
        self._total_loss, self._seen = 0.0, 0  # In this epoch.

    def loss(self, batch: Batch) -> Tensor:
        """The mean over the batch's utterances."""
        raise NotImplementedError

    @property
    def epoch_loss(self) -> float:
        return self._total_loss / self._seen

    def adopt(self, source: Model) -> dict[str, Any]:
        """For `init=RUN`: the state to take from that run's model, under this one's names."""
        return source.state_dict()

    def optimizer_and_scheduler(self, total_steps: float) -> tuple[Optimizer, LRScheduler | None]:
        """A scheduler gets `total_steps` if it has an argument of that name, and its config gives none."""
        with _naming_faults("optimizer"):
            # On a GPU, the fused step would unscale float16 gradients only after they were clipped.
            fuses = self.device.type == "cpu" and "foreach" not in self.make_optimizer.keywords
            fused = _where_open(self.make_optimizer, "fused", fuses)
            optimizer = self.make_optimizer(self.parameters(), lr=self.lr, **fused)
        if self.make_scheduler is None:
            return optimizer, None
        with _naming_faults("scheduler"):
            length = _where_open(self.make_scheduler, "total_steps", total_steps)
            return optimizer, self.make_scheduler(optimizer, **length)

    def configure_optimizers(self) -> Any:
        steps = self.trainer.estimated_stepping_batches
        optimizer, scheduler = self.optimizer_and_scheduler(steps if steps > 0 else math.inf)
        if scheduler is None:
            return optimizer
        if isinstance(scheduler, ReduceLROnPlateau):  # Lightning only saves it. `StepOnPlateau` steps it.
            timing = {"monitor": "train/loss", "frequency": sys.maxsize}
        else:
            timing = {"interval": "step"}
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, **timing}}

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: Any = None
    ) -> None:
        """The trainer's `gradient_clip_val`, if it has one, takes the place of `clip_norm`."""
        limit = self.clip_norm if gradient_clip_val is None else gradient_clip_val
        foreach = self.device.type == "cpu" or None
        if limit and gradient_clip_algorithm == "value":
            torch.nn.utils.clip_grad_value_(self.parameters(), limit, foreach=foreach)
        elif limit:
            torch.nn.utils.clip_grad_norm_(self.parameters(), limit, foreach=foreach)

    def on_train_epoch_start(self) -> None:
        self._total_loss, self._seen = 0.0, 0

    def training_step(self, batch: Batch) -> Tensor:
        loss = self.loss(batch)
        if not loss.isfinite():
            raise _diverged(f"The loss is {loss.item()} at step {self.global_step + 1}")
        self._total_loss += loss.item() * len(batch.tokens)
        self._seen += len(batch.tokens)
        if (self.global_step + 1) % self.trainer.log_every_n_steps == 0:  # type: ignore[attr-defined]
            self.record({"train/step_loss": loss.item()})
        return loss

    def on_train_epoch_end(self) -> None:
        self.record({"train/loss": self.epoch_loss})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """No checkpoint is written with broken weights, whoever asks for it."""
        if not all(weight.sum().isfinite() for weight in self.parameters()):
            raise _diverged(f"The weights are not finite after step {self.global_step}")
        checkpoint["epoch_loss"] = self._total_loss, self._seen

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._total_loss, self._seen = checkpoint["epoch_loss"]


def _where_open(make: partial[Any], name: str, value: Any) -> dict[str, Any]:
    """An argument for a maker, if it takes one of this name and has not been given it."""
    takes = name in inspect.signature(make.func).parameters and name not in make.keywords
    return {name: value} if takes else {}


@contextmanager
def _naming_faults(section: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"{section}: {str(error).rstrip('.')}. Check its settings.") from None


def _diverged(sign: str) -> UserError:
    return UserError(f"{sign}, so training stopped. The earlier checkpoints are kept. Try a lower model.lr.")
