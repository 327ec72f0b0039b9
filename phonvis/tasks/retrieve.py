"""Retrieval with an aligner: of images by their concepts, or by the concepts that a detector sees in them."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from phonvis.data.batching import Rows
from phonvis.data.dataset import Dataset
from phonvis.data.images.features import ImageFeatures
from phonvis.data.schema import FIRST
from phonvis.data.splits import MAX_LOST
from phonvis.data.subset import Subset
from phonvis.em.ibm1 import counts
from phonvis.errors import some
from phonvis.metrics.retrieval import Retrieval
from phonvis.models.aligner import Aligner
from phonvis.models.base import Outcome
from phonvis.models.grounding import ranks_by_row
from phonvis.models.smt import SMT
from phonvis.nn.detector import detect
from phonvis.progress import progress

log = logging.getLogger(__name__)

QUERIES_AT_ONCE = 256
IMAGES_AT_ONCE = 2048
LEAST_IMAGES = 3  # That a concept needs in training to be detected.


def retrieve(model: Aligner, data: Dataset) -> Outcome:
    """Figures for the test rows, which must not have been fitted on."""
    test, outcome = data.subset("test"), Outcome()
    if data.concept_source == "imagenet":
        outcome.add(_from_concepts(model, test), "test/from_pixels/")
    elif data.concept_source == "annotated":
        outcome.add(_from_concepts(model, test), "test/from_concepts/")
        if data.features:
            outcome.add(_from_pixels(model, data.features, data.subset("train"), test), "test/from_pixels/")
    return outcome


def concepts_by_group(rows: Rows) -> list[tuple[str, ...]]:
    """An image has the concepts of all its rows."""
    sets: list[set[str]] = [set() for _ in rows.groups]
    for group, row in zip(rows.group_of, rows.inputs, strict=True):
        sets[group].update(row.concepts or ())
    return [tuple(sorted(concepts)) for concepts in sets]


def _encoded(rows: Rows, sets: Sequence[Sequence[str]]) -> list[np.ndarray]:
    return [np.array(rows.schema.concepts.encode(concepts), np.int32) for concepts in sets]


def _from_concepts(model: Aligner, test: Subset) -> Outcome:
    rows = test.rows
    # A set that several images share is scored once, so that they tie exactly.
    places: dict[bytes, int] = {}
    columns = [
        places.setdefault(ids.tobytes(), len(places)) for ids in _encoded(rows, concepts_by_group(rows))
    ]
    sets = [np.frombuffer(ids, np.int32) for ids in places]

    def score(queries: Rows, answers: Tensor) -> Tensor:
        return model.score_to_rank(queries, sets, [columns[group] for group in answers])[:, columns]

    return _rank(test, score)


def _from_pixels(model: Aligner, features: ImageFeatures, training: Subset, test: Subset) -> Outcome:
    """Match the concepts that an utterance seems to name with those that an image seems to show."""
    lost = [u.source.image or u.origin for u in test.utterances if u.source.image not in features.rows]
    if lost:
        too_many = len(lost) > MAX_LOST * len(test)
        effect = (
            "So there is no retrieval from pixels." if too_many else "Retrieval from pixels leaves them out."
        )
        log.warning(
            f"{len(lost):,} of {len(test):,} test rows have no image features: {some(lost, 3)}. {effect}"
        )
        if too_many:
            return Outcome()
    training, test = (
        r.select(i for i, u in enumerate(r.utterances) if u.source.image in features.rows)
        for r in (training, test)
    )
    train = training.rows
    sets = _encoded(train, concepts_by_group(train))
    images = Counter(index for ids in sets for index in ids.tolist())
    ids = sorted(index for index, count in images.items() if index >= FIRST and count >= LEAST_IMAGES)
    if not ids:
        log.info("No retrieval from pixels: too few train images have features.")
        return Outcome()
    labels = counts(sets, len(train.schema.concepts))[:, ids]
    parts = (slice(start, start + IMAGES_AT_ONCE) for start in range(0, len(sets), IMAGES_AT_ONCE))
    chunks = (
        (features[train.groups[part]], torch.from_numpy(labels[part].toarray()).float()) for part in parts
    )
    prior = torch.tensor([images[index] / (len(sets) + 1) for index in ids])
    detected = detect(chunks, features[test.rows.groups])
    named = min(len(ids), math.ceil(sum(map(len, train.concepts)) / len(train)))
    if isinstance(model, SMT) and model.from_pixels == "weighted":
        weights = named * normalize(detected, p=1).double().numpy()
        return _rank(test, lambda queries, _: model.score_weighted(queries, np.array(ids), weights))

    # Half of the belief stays with the prior, so that no one missed concept rules an image out.
    shown = detected + prior
    log_shares = (shown / shown.sum(1, keepdim=True)).log()
    singles = [np.array([index], np.int32) for index in ids]

    def score(queries: Rows, _: Tensor) -> Tensor:
        # By rank, since each aligner's scores have a scale of their own.
        likeliest = (model.score(queries, singles) + prior.log()).topk(named).indices
        return sum(
            (log_shares.T[top] / rank**0.5 for rank, top in enumerate(likeliest.T, 1)), torch.zeros(())
        )

    return _rank(test, score)


def _rank(test: Subset, score: Callable[[Rows, Tensor], Tensor]) -> Outcome:
    """`score` gets some queries, and the number of each one's own group."""
    rows = test.rows
    retrieval = Retrieval(len(rows.groups))
    with progress("Retrieval", len(rows)) as advance:
        for chunk in torch.arange(len(rows)).split(QUERIES_AT_ONCE):
            answers = torch.from_numpy(rows.group_of)[chunk]
            retrieval.update(score(rows.select(chunk.tolist()), answers), answers)
            advance(len(chunk))
    return Outcome(retrieval.compute(), {"retrieval": test.identity() | ranks_by_row(retrieval)})
