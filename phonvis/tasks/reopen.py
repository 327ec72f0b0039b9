"""Bringing a saved model together with data again, and deciding where the new figures may go."""

import logging
from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from phonvis.data.cache import file_digests
from phonvis.data.dataset import Dataset
from phonvis.data.schema import Needs
from phonvis.data.text.transcriber import RULES
from phonvis.device import choose_device
from phonvis.errors import UserError
from phonvis.runs import checkpoint
from phonvis.runs.checkpoint import Checkpoint
from phonvis.runs.folder import RunFolder
from phonvis.tasks.compatible import check_features, check_speech, check_symbols
from phonvis.tasks.recognition import recognizer_for

log = logging.getLogger(__name__)

# Phones, features and concepts mean nothing to a model unless they are made as they were in training.
INHERITED = (
    "language",
    "backbone",
    "image_size",
    "concepts",
    "boundaries",
    "fit_on",
    "batch_size",
    "rules",
    "speech_encoder",
    "speech_layer",
    "recognizer",
    "speaking_rates",
)
# What a run did to its own corpus is not done to another, unless it is asked for.
UNCHANGED = {"fraction": 1.0, "noise": 0.0, "known": None}


@dataclass(frozen=True)
class Reopened:
    saved: Checkpoint
    data: Dataset
    target: RunFolder | None  # None where figures are only to be shown.
    device: torch.device


def inherited(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key in INHERITED}


def data_changes(settings: Mapping[str, Any], typed: Container[str]) -> dict[str, Any]:
    """What `settings` change in a run's own. Inherited ones count only if `typed`."""
    return {key: value for key, value in settings.items() if key in typed or key not in INHERITED}


def device_for(saved: Checkpoint, accelerator: str | None) -> torch.device:
    """With no `accelerator`, a run that was kept on the CPU stays there. Any other takes what there is."""
    if accelerator is None:
        kept = saved.folder.started and saved.folder.read_config()["trainer"]["accelerator"] == "cpu"
        accelerator = "cpu" if kept else "auto"
    return choose_device(accelerator)


def load_data(saved: Checkpoint, settings: Mapping[str, Any], needs: Needs, device: torch.device) -> Dataset:
    """Load data for a saved model. Its text is read as in training, unless the settings say otherwise."""
    data, schema = Dataset(**settings), saved.metadata.schema
    same_inventory = data.transcriber.inventory in ((), schema.transcriber.inventory)
    if same_inventory and data.transcriber.language == schema.language:
        data.transcriber = schema.transcriber
    if data.transcriber.rules < RULES:
        log.info("This run is of format 1, so its data is read by the rules of that version.")
    data.load(needs, str(device), recognizer_for(settings, str(device), saved))
    check_speech(schema, data.hearing.encoder)
    data.bind(schema)
    return data


def reopen(
    path: Path, changes: Mapping[str, Any], output_dir: Path | None, accelerator: str | None = None
) -> Reopened:
    """Load a checkpoint and its data, with `changes` to the data's settings. A `name` there starts afresh."""
    saved = checkpoint.load(path)
    metadata, own = saved.metadata, saved.folder
    device, settings = device_for(saved, accelerator), dict(metadata.data)
    if own.started and (config := own.read_config())["run"]["fingerprint"] == metadata.fingerprint:
        settings = config["data"]  # It knows where the data has moved since.
    if "name" in changes:
        settings = inherited(settings)
    settings = settings | {"inventory": None} | dict(changes)
    data = load_data(saved, settings, saved.needs, device)
    same = data.fingerprint() == metadata.fingerprint
    own_corpus = same or data.fingerprint(metadata.data["noise"]) == metadata.fingerprint
    if not own_corpus and (whole := settings | UNCHANGED | dict(changes)) != settings:
        data = load_data(saved, whole, saved.needs, device)
    if output_dir and not (same and output_dir.resolve() == own.path.resolve()):
        target = RunFolder(output_dir)
        _claim(target, {"checkpoint": file_digests([saved.path])[0], "fingerprint": data.fingerprint()})
    elif not same:
        what = "This is other data than" if changes else "The data has changed since"
        raise UserError(
            f"{what} {path} was trained{' on' * bool(changes)}. To score it apart, add output_dir=DIR."
        )
    elif own.finished and saved.path.absolute() == own.best:
        target = own
    else:
        log.info(
            "Not saved, as this is not the best checkpoint of a finished run. To save, add output_dir=DIR."
        )
        target = None
    if not own_corpus:
        log.info("This is not the data that the model was trained on.")
        data.restore_splits()
        check_features(metadata.schema, data.features)
        check_symbols(metadata.schema, data.corpus.utterances)
    return Reopened(saved, data, target, device)


def _claim(folder: RunFolder, source: dict[str, str]) -> None:
    """One folder holds the figures of one checkpoint on one corpus, and is never a run's own."""
    if folder.read_details("source") != source:
        if folder.read_details("source") and folder.finished:
            raise UserError(
                f"{folder.path} holds figures of another model or corpus. Choose another output_dir."
            )
        folder.check_unused()
        folder.write_details({"source": source})
