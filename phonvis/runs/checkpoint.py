"""Checkpoints: plain values and tensors that rebuild a model with no corpus and no import path."""

import io
import pickle
import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Checkpoint as CheckpointCallback
from pytorch_lightning.plugins import TorchCheckpointIO
from torch import Tensor

from phonvis import models
from phonvis.data.cache import digest
from phonvis.data.known import KnownWord
from phonvis.data.schema import Needs, Schema
from phonvis.data.text.transcriber import Transcriber
from phonvis.data.utterance import Utterance
from phonvis.errors import UserError
from phonvis.files import replacing
from phonvis.models.base import Model
from phonvis.nn.orthogonal import undrawn
from phonvis.runs.folder import RunFolder
from phonvis.runs.migrations import FORMAT, migrate_checkpoint


@dataclass(frozen=True)
class Metadata:
    """All that a checkpoint knows besides its weights."""

    model: dict[str, Any]  # The registered name, and the arguments.
    data: dict[str, Any]
    seed: int
    schema: Schema
    fingerprint: str
    fitted: Tensor  # The `row_keys` of the rows that were fitted on.
    word_counts: dict[str, int]  # In those rows, for the probes.
    initial_state: dict[str, Tensor]  # What the encoder took from those rows before training.

    def build(self) -> Model:
        return models.build(self.model, self.schema, self.seed)


@dataclass(frozen=True)
class Checkpoint:
    model: Model
    metadata: Metadata
    path: Path
    epoch: int  # How many epochs it has had.
    step: int
    cut_short: bool  # Whether its last epoch was.

    @property
    def needs(self) -> Needs:
        return self.model.needs_with(self.metadata.model)

    @property
    def folder(self) -> RunFolder:
        """Its run's, unless it has been moved out."""
        return RunFolder(self.path.absolute().parent.parent)

    def untrained(self) -> Model:
        """The model as it began: its seed's weights, and what its encoder first took from the data."""
        model = self.metadata.build()
        model.load_state_dict(self.metadata.initial_state, strict=False)
        return model

    def fitted_among(self, utterances: Iterable[Utterance]) -> int:
        """How many of these rows the model was fitted on."""
        return int(torch.isin(row_keys(utterances), self.metadata.fitted).sum())


def row_keys(utterances: Iterable[Utterance]) -> Tensor:
    """A number for each row's image or, with none, for its phones and concepts.

    By these a model later knows what it was fitted on, whatever the rows' ids and order.
    """
    key = cache(lambda content: int(digest([content])[:15], 16))
    return torch.tensor(
        [key(u.source.image or (u.reference.phones, u.input.concepts)) for u in utterances], dtype=torch.int64
    )


def load(path: Path) -> Checkpoint:
    """Open a .ckpt, or a run folder's best one."""
    if path.is_dir():
        if jobs := RunFolder(path).jobs():
            raise UserError(f"{path} holds a sweep. Give one of its runs, such as {jobs[0].path}.")
        path = RunFolder(path).best
    if not path.is_file():
        raise UserError(f"{path}: no such checkpoint. Give a run folder or a .ckpt file.")
    content = read(path)
    fields = {name: value for name, value in content["phonvis"].items() if name != "format"}
    schema = fields["schema"]
    schema["known"] = tuple(map(KnownWord.from_plain, schema["known"]))
    fields["schema"] = Schema(**schema | {"transcriber": Transcriber(**schema["transcriber"])})
    metadata = Metadata(**fields)
    with undrawn():
        model = metadata.build()
    model.load_state_dict(content["state_dict"])
    return Checkpoint(
        model.eval(), metadata, path, content["epoch"] + 1, content["global_step"], content["cut_short"]
    )


def read(path: Path) -> dict[str, Any]:
    """A checkpoint's content, in the present format."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
        version = content["phonvis"]["format"]
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, OSError):
        raise UserError(f"{path} is damaged, or is not a phonvis checkpoint. Check the path.") from None
    if version > FORMAT:
        raise UserError(
            f"{path} has format {version}, and this phonvis reads up to {FORMAT}. Upgrade phonvis."
        )
    return migrate_checkpoint(content)


class Writer(TorchCheckpointIO):
    """Lightning's own goes through the system's temporary folder, and hides a PermissionError."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        torch.save(checkpoint, content := io.BytesIO())  # Given a file, torch would not name a full disk.
        Path(path).write_bytes(content.getbuffer())

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return read(Path(path))


class Checkpointer(CheckpointCallback):
    """Writes last.ckpt after every epoch, and best.ckpt after each that the model rates higher.

    Lightning's own callback writes the last only when the best improves.
    """

    def __init__(self, folder: RunFolder, metadata: Metadata) -> None:
        self.folder, self.metadata = folder, metadata
        self.best_merit: float | None = None

    def on_train_batch_end(self, trainer: Trainer, *args: Any, **kwargs: Any) -> None:
        if trainer.global_step == trainer.max_steps:
            trainer.should_stop = True  # Only then does Lightning validate an epoch that is cut short.

    def on_train_epoch_end(self, trainer: Trainer, model: Model) -> None:  # type: ignore[override]
        if not trainer.is_global_zero:
            trainer.save_checkpoint(self.folder.last, weights_only=False)  # Rank 0 writes, and waits for all.
            return
        merit = model.merit()
        improved = self.best_merit is None or (merit is not None and merit > self.best_merit)
        if improved:
            self.best_merit = merit
        with replacing(self.folder.last) as scratch:
            trainer.save_checkpoint(scratch, weights_only=False)  # Here it means: with the optimiser's state.
            # The best goes first: after a kill between the two, the epoch is redone and writes it again.
            if improved:
                with replacing(self.folder.best) as copy:
                    shutil.copyfile(scratch, copy)

    def on_save_checkpoint(self, trainer: Trainer, model: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint["phonvis"] = {"format": FORMAT, **asdict(self.metadata)}
        checkpoint["cut_short"] = not trainer.is_last_batch

    def state_dict(self) -> dict[str, Any]:
        return {"best_merit": self.best_merit}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best_merit = state_dict["best_merit"]
