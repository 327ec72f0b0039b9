"""Retrieval with an aligner: of images by their concepts, or by the concepts that a detector sees in them."""

import logging
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from phonvis.data.batching import Rows
from phonvis.data.datamodule import DataModule
from phonvis.data.schema import FIRST
from phonvis.metrics.retrieval import Retrieval
from phonvis.models.aligner import Aligner
from phonvis.models.base import Outcome
from phonvis.models.grounding import ranks_by_row
from phonvis.nn.detector import detect
from phonvis.nn.ibm1 import counts
from phonvis.progress import progress

log = logging.getLogger(__name__)

QUERIES_AT_ONCE = 256
LEAST_IMAGES = 3  # That a concept needs in training to be detected.


def retrieve(model: Aligner, data: DataModule) -> Outcome:
    """Figures for the test rows, which must not have been fitted on."""
    rows, outcome = data.rows("test"), Outcome()
    if data.concept_source == "imagenet":
        outcome.add(_from_concepts(model, rows), "test/from_pixels/")
    elif data.concept_source == "annotated":
        outcome.add(_from_concepts(model, rows), "test/from_concepts/")
        if data.features:
            outcome.add(_from_pixels(model, data.rows("train"), rows), "test/from_pixels/")
    return outcome


def concepts_by_group(rows: Rows) -> list[tuple[str, ...]]:
    """An image has the concepts of all its rows."""
    sets: list[set[str]] = [set() for _ in rows.groups]
    for group, utterance in zip(rows.group_of, rows.utterances, strict=True):
        sets[group].update(utterance.concepts or ())
    return [tuple(sorted(concepts)) for concepts in sets]


def _encoded(rows: Rows, sets: Sequence[Sequence[str]]) -> list[np.ndarray]:
    return [np.array(rows.schema.concepts.encode(concepts), np.int32) for concepts in sets]


def _from_concepts(model: Aligner, rows: Rows) -> Outcome:
    # A set that several images share is scored once, so that they tie exactly.
    places: dict[bytes, int] = {}
    columns = [
        places.setdefault(ids.tobytes(), len(places)) for ids in _encoded(rows, concepts_by_group(rows))
    ]
    sets = [np.frombuffer(ids, np.int32) for ids in places]
    return _rank(rows, lambda queries: model.score(queries, sets)[:, columns])


def _from_pixels(model: Aligner, train: Rows, test: Rows) -> Outcome:
    """Match the concepts that an utterance seems to name with those that an image seems to show."""
    features = test.features
    assert features is not None
    train, test = (
        r.select(i for i, u in enumerate(r.utterances) if u.image in features.rows) for r in (train, test)
    )
    known = len(train.schema.concepts)
    labels = counts(_encoded(train, concepts_by_group(train)), known) if len(train) else None
    ids = (
        [] if labels is None else [i for i, n in enumerate(labels.sum(0)) if i >= FIRST and n >= LEAST_IMAGES]
    )
    if labels is None or not ids or not len(test):
        log.info("No retrieval from pixels: too few train or test images have features.")
        return Outcome()
    present = torch.from_numpy(labels[:, ids].toarray()).float()
    seen = detect(features[train.groups], present, features[test.groups])
    prior = (present.sum(0) + 1) / (len(present) + 2)
    singles = [np.array([index], np.int32) for index in ids]

    def score(queries: Rows) -> Tensor:
        evidence = model.score(queries, singles).float()
        return evidence @ seen.T

    return _rank(test, score)


def _rank(rows: Rows, score: Callable[[Rows], Tensor]) -> Outcome:
    retrieval = Retrieval(len(rows.groups))
    with progress("Retrieval", len(rows)) as advance:
        for chunk in torch.arange(len(rows)).split(QUERIES_AT_ONCE):
            retrieval.update(score(rows.select(chunk.tolist())), torch.from_numpy(rows.group_of)[chunk])
            advance(len(chunk))
    return Outcome(retrieval.compute(), {"retrieval": ranks_by_row(rows, retrieval)})
