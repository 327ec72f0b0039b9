"""Scoring a saved model."""

import logging

import numpy as np
import torch

from phonvis.data.datamodule import DataModule, row_keys
from phonvis.models.base import Outcome
from phonvis.models.grounding import Grounding
from phonvis.runs.checkpoint import Saved
from phonvis.runs.folder import RunFolder

log = logging.getLogger(__name__)


def held_out(saved: Saved, data: DataModule) -> list[str]:
    """The splits that can give retrieval figures: those with no row that the model was fitted on."""
    splits = []
    for split in ("val", "test"):
        keys = row_keys(data.rows(split).utterances)
        if fitted := np.isin(keys, saved.card.fitted.numpy()).sum():
            log.info(f"No retrieval figures for {split}: the model was fitted on {fitted:,} of its rows.")
        elif len(keys):
            splits.append(split)
    return splits


def score(saved: Saved, data: DataModule, device: torch.device) -> Outcome:
    model, outcome = saved.model.to(device), Outcome()
    if isinstance(model, Grounding):
        for split in held_out(saved, data):
            outcome.add(model.assess(data.rows(split)), f"{split}/")
    return outcome


def save(outcome: Outcome, folder: RunFolder, replaces: tuple[str, ...] = ()) -> None:
    """Add to the folder's results, dropping those whose keys start with one of `replaces`."""
    folder.write_details(outcome.details)
    kept = {key: value for key, value in folder.read_results().items() if not key.startswith(replaces)}
    folder.write_results(kept | outcome.figures)
