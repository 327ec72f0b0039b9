"""Checkpoints: plain values and tensors that rebuild a model with no corpus and no import path."""

import math
import pickle
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from phonvis import models
from phonvis.data.cache import digest
from phonvis.data.known import KnownWord
from phonvis.data.schema import Needs, Schema
from phonvis.data.speech.encoder import SpeechEncoder
from phonvis.data.text.transcriber import Transcriber
from phonvis.data.utterance import Utterance
from phonvis.errors import UserError
from phonvis.models.base import Model
from phonvis.nn.orthogonal import undrawn
from phonvis.runs.folder import RunFolder
from phonvis.runs.migrations import FORMAT, migrate_checkpoint

MOMENTS_A_SECOND = 5


@dataclass(frozen=True)
class Metadata:
    """All that a checkpoint knows besides its weights."""

    model: dict[str, Any]  # The registered name, and the arguments.
    data: dict[str, Any]
    seed: int
    schema: Schema
    fingerprint: str
    fitted: Tensor  # The `fitted_keys` of the rows that were fitted on.
    word_counts: dict[str, int]  # In those rows, for the probes.
    initial_state: dict[str, Tensor]  # What the encoder took from those rows before training.
    recognizer: dict[str, Any] | None = None  # That of `data.recognizer`, packed, so the run stands alone.

    def build(self) -> Model:
        return models.build(self.model, self.schema, self.seed)


@dataclass(frozen=True)
class Checkpoint:
    model: Model
    metadata: Metadata
    path: Path
    epoch: int  # How many epochs it has had.
    step: int
    cut_short: bool  # Whether it is from the middle of its last epoch.
    resumable: bool

    @property
    def needs(self) -> Needs:
        return self.model.needs_with(self.metadata.model)

    @property
    def folder(self) -> RunFolder:
        """Its run's, unless it has been moved out."""
        holder = self.path.absolute().parent
        return RunFolder(holder.parents[1] if holder.match("checkpoints/lightning") else holder.parent)

    def untrained(self) -> Model:
        """The model as it began: its seed's weights, and what its encoder first took from the data."""
        model = self.metadata.build()
        model.load_state_dict(self.metadata.initial_state, strict=False)
        return model

    def packed(self) -> dict[str, Any]:
        """Plain values for `opened`, without what only training needs."""
        return {
            "phonvis": asdict(self.metadata),
            "state_dict": {name: tensor.cpu() for name, tensor in self.model.state_dict().items()},
            "epoch": self.epoch - 1,
            "global_step": self.step,
            "cut_short": self.cut_short,
        }

    def fitted_among(self, utterances: Iterable[Utterance], same_spans: bool = False) -> int:
        """How many of these rows the model was fitted on.

        Unless only the `same_spans` count, so does a row of whose sound most was in fitted rows.
        """
        rows, fitted = list(utterances), self.metadata.fitted
        found = torch.isin(row_keys(rows), fitted) | torch.isin(_clip_keys(rows), fitted)
        if not same_spans and any(u.sound for u in rows):
            moments = list(map(_moment_keys, rows))
            known = torch.isin(torch.cat(moments), fitted).split(list(map(len, moments)))
            found |= torch.tensor([2 * int(of_row.sum()) > len(of_row) for of_row in known])
        return int(found.sum())


def fitted_keys(utterances: Sequence[Utterance]) -> Tensor:
    """A clip is known even in a table that pairs it with no image, or with another.

    One with no image is also known by its moments, since its span may be moved or cut anew.
    """
    captions = [u for u in utterances if u.input.clip and u.source.image]
    moments = (_moment_keys(u) for u in utterances if u.sound and not u.source.image)
    return torch.cat([row_keys(utterances), _clip_keys(captions), *moments])


def _moment_keys(utterance: Utterance) -> Tensor:
    """A number for each of the evenly spaced moments of its recording that lie in its span."""
    if not (sound := utterance.sound):
        return torch.zeros(0, dtype=torch.int64)
    first, last = (math.ceil(MOMENTS_A_SECOND * seconds) for seconds in (sound.start, sound.end))
    return _number(sound.file_digest) + torch.arange(first, last)


def _clip_keys(utterances: Sequence[Utterance]) -> Tensor:
    return torch.tensor(
        [_number(u.input.clip) if u.input.clip else -1 for u in utterances], dtype=torch.int64
    )


def _number(content: object) -> int:
    return int(digest([content])[:15], 16)


def row_keys(utterances: Iterable[Utterance]) -> Tensor:
    """A number for each row's image or, with none, for its clip or else its phones and concepts.

    By these a model later knows what it was fitted on, whatever the rows' ids and order.
    """
    key = cache(_number)
    return torch.tensor(
        [key(u.source.image or u.input.clip or (u.reference.phones, u.input.concepts)) for u in utterances],
        dtype=torch.int64,
    )


def load(path: Path) -> Checkpoint:
    """Open a .ckpt, or a run folder's best one."""
    if path.is_dir():
        if jobs := RunFolder(path).jobs():
            raise UserError(f"{path} holds a sweep. Give one of its runs, such as {jobs[0].path}.")
        path = RunFolder(path).best
    if not path.is_file():
        raise UserError(f"{path}: no such checkpoint. Give a run folder or a .ckpt file.")
    return opened(read(path), path)


def opened(content: dict[str, Any], path: Path) -> Checkpoint:
    fields = {name: value for name, value in content["phonvis"].items() if name != "format"}
    schema = dict(fields["schema"])
    schema["known"] = tuple(map(KnownWord.from_plain, schema["known"]))
    if schema.get("speech"):
        schema["speech"] = SpeechEncoder(**schema["speech"])
    schema["transcriber"] = Transcriber.restore(schema["transcriber"])
    fields["schema"] = Schema(**schema)
    metadata = Metadata(**fields)
    with undrawn():
        model = metadata.build()
    model.load_state_dict(content["state_dict"])
    return Checkpoint(
        model.eval(),
        metadata,
        path,
        epoch=content["epoch"] + 1,
        step=content["global_step"],
        cut_short=content["cut_short"],
        resumable=not content["cut_short"] or "processes" in content,
    )


def is_intact(path: Path) -> bool:
    """By the checksums of the zip archive that a checkpoint is. torch does not check them."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, EOFError, NotImplementedError, RuntimeError, ValueError, zlib.error):
        return False


def read(path: Path) -> dict[str, Any]:
    """A checkpoint's content, in the present format."""
    if not is_intact(path):
        raise UserError(f"{path} is damaged, or is no checkpoint. {_way_back(path)}")
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
        version = content["phonvis"]["format"]
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, OSError):
        raise UserError(f"{path} is not a phonvis checkpoint. Check the path.") from None
    if version > FORMAT:
        raise UserError(
            f"{path} has format {version}, and this phonvis reads up to {FORMAT}. Upgrade phonvis."
        )
    return migrate_checkpoint(content)


def _way_back(damaged: Path) -> str:
    folder = RunFolder(damaged.parent.parent)
    if damaged == folder.last and folder.best.is_file() and is_intact(folder.best):
        return f"{folder.best} is intact: copy it over last.ckpt, and the run goes on from there."
    if damaged == folder.best and folder.last.is_file() and is_intact(folder.last):
        return f"{folder.last} is intact, though its figures may be lower. Give it as the checkpoint."
    return "Check the path, or restore the file from a copy."
