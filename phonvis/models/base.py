"""What every model has in common."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

import torch
from pydantic import Field
from pytorch_lightning import LightningModule
from torch import Tensor

from phonvis.data.batching import Batch, Rows
from phonvis.data.schema import Needs, Schema
from phonvis.errors import UserError
from phonvis.nn.encoders import Encoder

Share = Annotated[float, Field(ge=0, lt=1)]


@dataclass
class Outcome:
    figures: dict[str, float] = field(default_factory=dict)  # For results.json.
    details: dict[str, Any] = field(default_factory=dict)  # Each becomes details/<name>.json.
    # Each becomes <name>.tsv: its rows, and the columns that it has even with no rows.
    tables: dict[str, tuple[list[dict[str, Any]], Sequence[str]]] = field(default_factory=dict)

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
    # The validation figures that pick the best epoch; the first that the split has counts. With none, or
    # with no held-out validation rows, the last epoch is the best.
    picks_by: tuple[tuple[str, Literal["min", "max"]], ...] = ()
    encoder: Encoder  # Only a model that has one can be probed.

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.schema = schema
        self.figures: dict[str, float] = {}  # All that was recorded in this epoch.

    @classmethod
    def needs_with(cls, settings: Mapping[str, Any]) -> Needs:
        """Its needs, given its settings. The corpus is checked against them before any model is built."""
        return cls.needs

    def initialise(self, rows: Rows) -> None:
        """Take what is needed from the rows to be fitted, once, before the first epoch."""

    def validate(self, rows: Rows) -> dict[str, float]:
        """The figures to follow on held-out rows after each epoch."""
        return {}

    def validation_step(self, rows: Rows) -> None:
        figures = self.trainer.strategy.broadcast(self.validate(rows) if self.trainer.is_global_zero else {})
        self.record({f"val/{key}": value for key, value in figures.items()})

    def on_train_epoch_start(self) -> None:
        self.figures = {}

    def record(self, figures: Mapping[str, float]) -> None:
        """Log at once and at full precision. `self.log` would wait until after the epoch's checkpoint."""
        self.figures |= figures
        self.trainer.callback_metrics.update({key: torch.tensor(value) for key, value in figures.items()})
        for logger in self.loggers:
            logger.log_metrics({"epoch": self.current_epoch + 1, **figures}, self.global_step)

    def merit(self) -> float | None:
        """How good this epoch is, the higher the better, or None if it was not validated."""
        for key, mode in self.picks_by:
            if key in self.figures:
                return self.figures[key] if mode == "max" else -self.figures[key]
        return None


class GradientModel(Model):
    """A model that Adam trains on batches."""

    def __init__(self, schema: Schema, lr: float, clip_norm: float | None) -> None:
        super().__init__(schema)
        self.lr, self.clip_norm = lr, clip_norm

    def loss(self, batch: Batch) -> Tensor:
        """The mean over the batch's utterances."""
        raise NotImplementedError

    def configure_optimizers(self) -> torch.optim.Optimizer:
        # On a GPU, the fused step would unscale float16 gradients only after they were clipped.
        return torch.optim.Adam(self.parameters(), self.lr, fused=self.device.type == "cpu")

    def configure_gradient_clipping(self, *args: Any, **kwargs: Any) -> None:
        if self.clip_norm is not None:
            torch.nn.utils.clip_grad_norm_(
                self.parameters(), self.clip_norm, foreach=self.device.type == "cpu" or None
            )

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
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
        if not all(weight.sum().isfinite() for weight in self.parameters()):  # Before they are saved.
            raise _diverged(f"The weights are not finite after step {self.global_step}")
        self.record({"train/loss": self._total_loss / self._seen})


def _diverged(sign: str) -> UserError:
    return UserError(
        f"{sign}, so training stopped. The checkpoints of earlier epochs are kept. Try a lower model.lr."
    )
