"""Scoring a saved model."""

import logging
from collections.abc import Sequence

import torch

from phonvis.data.datamodule import DataModule
from phonvis.data.delimited import write_rows
from phonvis.models.aligner import Aligner
from phonvis.models.base import Outcome
from phonvis.models.grounding import Grounding
from phonvis.report.figures import save_figures
from phonvis.runs.checkpoint import Saved
from phonvis.runs.folder import RunFolder
from phonvis.tasks.discover import discover
from phonvis.tasks.examples import retrieval_examples
from phonvis.tasks.retrieve import retrieve

log = logging.getLogger(__name__)


def held_out(saved: Saved, data: DataModule, names: Sequence[str] = ("val", "test")) -> list[str]:
    """The splits that can give retrieval figures: those that the model was not fitted on.

    An image that it has seen rules a split out. An utterance without one may just be something often said.
    """
    splits = []
    for split in names:
        rows = data.rows(split).utterances
        images, repeated = saved.fitted_among(u for u in rows if u.image), saved.fitted_among(rows)
        if images or repeated > len(rows) / 2:
            what = "have the name of an image" if images else "repeat an utterance"
            log.info(
                f"No held-out figures for {split}: {repeated:,} of its rows {what} that it was fitted on."
            )
        elif rows:
            splits.append(split)
            if repeated:
                log.warning(
                    f"{repeated:,} of {len(rows):,} {split} rows repeat a row that the model was fitted on."
                )
    return splits


def score(saved: Saved, data: DataModule, device: torch.device) -> Outcome:
    model, outcome = saved.model.to(device), Outcome()
    if isinstance(model, Grounding):
        splits = held_out(saved, data)
        for split in splits:
            outcome.add(model.assess(data.rows(split)), f"{split}/")
        for split in splits[-1:]:
            ranks = outcome.details[f"{split}_retrieval"]["rank"]
            outcome.details["retrieval_examples"] = retrieval_examples(model, data, data.rows(split), ranks)
    elif isinstance(model, Aligner):
        outcome = discover(model, data)
        if held_out(saved, data, ["test"]):
            outcome.add(retrieve(model, data))
    return outcome


def save(outcome: Outcome, folder: RunFolder, replaces: tuple[str, ...] = ()) -> None:
    """Add to the folder's results, dropping those whose keys start with one of `replaces`."""
    folder.write_details(outcome.details)
    for name, (rows, columns) in outcome.tables.items():
        write_rows(folder.path / f"{name}.tsv", rows, columns)
    kept = {key: value for key, value in folder.read_results().items() if not key.startswith(replaces)}
    save_figures(folder, kept | outcome.figures, outcome.details)
    folder.write_results(kept | outcome.figures)
