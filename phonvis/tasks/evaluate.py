"""Scoring a saved model."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch

from phonvis.data.dataset import Dataset
from phonvis.errors import UserError, suggest
from phonvis.models.aligner import Aligner
from phonvis.models.base import Model, Outcome, frozen
from phonvis.models.grounding import Grounding
from phonvis.runs.checkpoint import Checkpoint
from phonvis.runs.folder import RunFolder
from phonvis.tasks.discover import discover
from phonvis.tasks.examples import retrieval_examples
from phonvis.tasks.recognition import score_phone_errors
from phonvis.tasks.retrieve import retrieve
from phonvis.tasks.spot import score_spotting

log = logging.getLogger(__name__)


def held_out(saved: Checkpoint, data: Dataset) -> list[str]:
    """The splits that can give retrieval figures: those that the model was not fitted on.

    An image that it has seen rules a split out. An utterance without one may just be something often said.
    """
    splits = []
    for split in ("val", "test"):
        rows = data.subset(split).utterances
        if saved.needs.transcripts:  # A recogniser is scored on the rows with text alone.
            rows = [u for u in rows if u.reference.phones]
        images, repeated = saved.fitted_among(u for u in rows if u.source.image), saved.fitted_among(rows)
        # Spans that only overlap, as two speakers' may, cost a recogniser no figure unless they are many.
        copied = saved.needs.transcripts and saved.fitted_among(rows, same_spans=True)
        if images or copied or repeated > len(rows) / 2:
            what = "have the name of an image" if images else "repeat an utterance"
            if split == "test" or not isinstance(saved.model, Aligner):  # An aligner retrieves only for test.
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


def score_retrieval(model: Grounding, data: Dataset, splits: Sequence[str]) -> Outcome:
    """Of images by their captions, and of captions by their images."""
    outcome = Outcome()
    for split in splits:
        found = model.assess(data.subset(split).rows)
        found.details["retrieval"] |= data.subset(split).identity()
        outcome.add(found, f"{split}/")
    for split in splits[-1:]:
        ranks = outcome.details[f"{split}_retrieval"]["rank"]
        outcome.details["retrieval_examples"] = retrieval_examples(model, data, data.subset(split), ranks)
    return outcome


def score_discovery(model: Aligner, data: Dataset, splits: Sequence[str]) -> Outcome:
    """Every row is aligned, fitted or not, since no model has seen a reference."""
    return discover(model, data)


def score_concept_retrieval(model: Aligner, data: Dataset, splits: Sequence[str]) -> Outcome:
    return retrieve(model, data) if "test" in splits else Outcome()


def score_validation(model: Model, data: Dataset, splits: Sequence[str]) -> Outcome:
    """The model's own `validate`, on each held-out split."""
    outcome = Outcome()
    with frozen(model):
        for split in splits:
            outcome.add(Outcome(model.validate(data.subset(split).rows)), f"{split}/")
    return outcome


# A scorer takes a model, its data, and the splits that the model was not fitted on.
Scorer = Callable[[Any, Dataset, Sequence[str]], Outcome]
SCORERS: dict[str, Scorer] = {
    "retrieval": score_retrieval,
    "discovery": score_discovery,
    "concept_retrieval": score_concept_retrieval,
    "phone_errors": score_phone_errors,
    "spotting": score_spotting,
    "validation": score_validation,
}


def scorers_of(kind: type[Model]) -> list[Scorer]:
    if not kind.scored_by:
        raise UserError(
            f"{kind.__name__} does not say how it is scored. Give the class a `scored_by`, "
            f"such as ('validation',). The scorers are {', '.join(SCORERS)}."
        )
    for name in kind.scored_by:
        if isinstance(name, str) and name not in SCORERS:
            raise UserError(f"{kind.__name__}.scored_by has '{name}'. {suggest(name, SCORERS)}")
    return [SCORERS[scorer] if isinstance(scorer, str) else scorer for scorer in kind.scored_by]


def score(saved: Checkpoint, data: Dataset, device: torch.device) -> Outcome:
    model, splits, outcome = saved.model.to(device), held_out(saved, data), Outcome()
    for scorer in scorers_of(type(model)):
        outcome.add(scorer(model, data, splits))
    return outcome


def save(outcome: Outcome, folder: RunFolder, replaces: tuple[str, ...] = (), plots: bool = True) -> None:
    """Add to the folder's results, dropping those whose keys start with one of `replaces`."""
    folder.write_details(outcome.details)
    for name, (rows, columns) in outcome.tables.items():
        folder.write_table(name, rows, columns)
    kept = {key: value for key, value in folder.read_results().items() if not key.startswith(replaces)}
    if plots:
        from phonvis.report.figures import save_figures  # matplotlib is slow to import.

        save_figures(folder, kept | outcome.figures, outcome.details)
    folder.write_results(kept | outcome.figures)
