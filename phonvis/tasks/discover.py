"""Aligning a corpus, and scoring the result against its gold labels and word boundaries."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.metrics import auc, roc_curve

from phonvis.data.batching import Rows
from phonvis.data.corpus import NULL, SPLITS, Utterance, run_ends, spans, spell
from phonvis.data.datamodule import DataModule
from phonvis.data.schema import Schema
from phonvis.metrics.discovery import Discovery
from phonvis.metrics.segmentation import Segmentation
from phonvis.models.aligner import Aligner, Alignment
from phonvis.models.base import Outcome
from phonvis.tasks.lexicon import COLUMNS, lexicon

log = logging.getLogger(__name__)

CURVES = 10
POINTS = 200
EXAMPLES = 300
HEAT_MAPS = 6
Aligned = Sequence[tuple[Utterance, Alignment]]


def discover(model: Aligner, data: DataModule) -> Outcome:
    rows = data.rows(*SPLITS)
    alignments = model.align(rows)
    aligned = list(zip(rows.utterances, alignments, strict=True))
    outcome = Outcome(details={"alignments": _examples(aligned), "lengths": _lengths(aligned)})
    with_gold, with_words = ([p for p in aligned if getattr(p[0], name)] for name in ("gold", "word_ends"))
    for kind, scored in (("gold", with_gold), ("word boundaries", with_words)):
        if 0 < len(scored) < len(aligned):
            log.info(f"{len(aligned) - len(scored):,} rows have no {kind}, and are left out of those scores.")
    if with_gold:
        outcome.add(_score_labels(with_gold, rows.schema))
        outcome.details["roc"] = _roc(with_gold)
    for split in ("all", *SPLITS):
        if part := [(u, a) for u, a in with_words if split in ("all", u.split)]:
            metric = Segmentation()
            metric.update(*zip(*((u.phones, a.word_ends, u.word_ends) for u, a in part), strict=True))
            outcome.add(Outcome({**metric.compute(), "utterances": len(part)}), f"{split}/segmentation/")
    if with_words:
        pairs = [(set(spans(a.word_ends)), set(spans(u.word_ends or ()))) for u, a in with_words]
        outcome.details["segmentation"] = Rows([u for u, _ in with_words], rows.schema).identity() | {
            "right": [len(found & due) for found, due in pairs],
            "words": [len(found) + len(due) for found, due in pairs],
        }
    outcome.tables["alignments"] = alignment_table(data.corpus.utterances, rows, alignments), ()
    outcome.tables["lexicon"] = lexicon(rows.utterances, alignments), COLUMNS
    return outcome


def label_names(utterance: Utterance, columns: np.ndarray) -> list[str]:
    names = (NULL, *(utterance.concepts or ()))
    return [names[column] for column in columns.tolist()]


def alignment_table(
    utterances: Sequence[Utterance], rows: Rows, alignments: Sequence[Alignment]
) -> list[dict[str, Any]]:
    """Each utterance's own columns and the model's two. Those that are not among `rows` have no phones."""
    found = {u.id: alignment for u, alignment in zip(rows.utterances, alignments, strict=True)}
    table = []
    for u in utterances:
        known: dict[str, Any] = {"id": u.id, "image": u.image, "split": u.split, "text": u.text}
        row: dict[str, Any] = dict(u.columns or {**known, "gold": " ".join(u.gold or ())})
        row["id"] = u.id
        row["phones"] = row.get("phones") or spell(u.phones or (), u.word_ends)
        if set(row.get("concepts", "").split()) != set(u.concepts or ()):
            row["concepts_used" if row.get("concepts") else "concepts"] = " ".join(u.concepts or ())
        alignment = found.get(u.id)
        row["predicted"] = " ".join(label_names(u, alignment.labels)) if alignment else ""
        row["segmented"] = spell(u.phones or (), alignment.word_ends) if alignment else ""
        table.append(row)
    return table


def _score_labels(aligned: Aligned, schema: Schema) -> Outcome:
    chance = np.random.default_rng(0)
    systems = {
        "": [a.labels for _, a in aligned],
        "all_null/": [np.zeros_like(a.labels) for _, a in aligned],
        "random/": [chance.integers(a.probabilities.shape[1], size=len(a.labels)) for _, a in aligned],
    }
    outcome, utterances = Outcome(), [u for u, _ in aligned]
    for system, labels in systems.items():
        metric = Discovery()
        metric.update(list(map(label_names, utterances, labels)), [u.gold or () for u in utterances])
        for split in ("all", *SPLITS):
            if part := [index for index, u in enumerate(utterances) if split in ("all", u.split)]:
                outcome.add(Outcome(metric.over(part)), f"{split}/discovery/{system}")
        if not system:
            by_row = {name: metric.by_utterance()[name].tolist() for name in ("recall", "precision")}
            outcome.details["discovery"] = Rows(utterances, schema).identity() | by_row
    return outcome


def _roc(aligned: Aligned) -> dict[str, Any]:
    """For each common concept, over the phones of the rows that have it: is this phone the concept's?"""
    counts = Counter(concept for u, _ in aligned for concept in u.concepts or ())
    curves = {}
    for concept in sorted(counts, key=lambda name: (-counts[name], name))[:CURVES]:
        rows = [(u, a) for u, a in aligned if concept in (u.concepts or ())]
        truth = np.array([label == concept for u, _ in rows for label in u.gold or ()])
        if truth.any() and not truth.all():
            scores = np.concatenate([a.evidence[:, 1 + (u.concepts or ()).index(concept)] for u, a in rows])
            false, true, _ = roc_curve(truth, scores)
            kept = np.unique(np.linspace(0, len(true) - 1, POINTS).round().astype(int))
            points = {"false": false[kept].round(4).tolist(), "true": true[kept].round(4).tolist()}
            curves[concept] = {"auc": float(auc(false, true)), "utterances": len(rows), **points}
    return curves


def _lengths(aligned: Aligned) -> Mapping[str, list[int]]:
    """How many words there are of each length, from 0."""
    sources: dict[str, Sequence[Sequence[int]]] = {
        "found words": [a.word_ends for _, a in aligned],
        "gold phrases": [run_ends(u.gold) for u, _ in aligned if u.gold],
        "corpus words": [u.word_ends for u, _ in aligned if u.word_ends],
    }
    return {
        name: np.bincount([b - a for ends in rows for a, b in spans(ends)]).tolist()
        for name, rows in sources.items()
        if rows
    }


def _examples(aligned: Aligned) -> list[dict[str, Any]]:
    """Evenly spaced rows, so that they are not chosen for looking good. Short ones bring their heat maps."""
    chosen = aligned[:: -(-len(aligned) // EXAMPLES)]
    mapped = [u.id for u, a in chosen if u.concepts and len(a.labels) <= 60 and len(u.concepts) <= 12]
    return [
        {
            "id": u.id,
            "text": u.text,
            "phones": u.phones,
            "concepts": u.concepts or (),
            "gold": u.gold,
            "word_ends": u.word_ends,
            "predicted": label_names(u, a.labels),
            "found_ends": [int(end) for end in a.word_ends],
            "probabilities": a.probabilities.round(3).tolist() if u.id in mapped[:HEAT_MAPS] else None,
        }
        for u, a in chosen
    ]
