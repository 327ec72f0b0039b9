"""Aligning a corpus, and scoring the result against its gold labels and word boundaries."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from phonvis.data import known_checksums as checksums
from phonvis.data.corpus import SPLITS
from phonvis.data.dataset import Dataset
from phonvis.data.schema import Schema
from phonvis.data.segments import run_ends, spans, spell
from phonvis.data.subset import Subset
from phonvis.data.utterance import NULL, Utterance
from phonvis.em.glossing.lemmas import Lemmas
from phonvis.lexicon import confidence, sources
from phonvis.lexicon.entries import entries_of
from phonvis.lexicon.table import LEXICON_COLUMNS, lexicon_table
from phonvis.lexicon.words import WORD_COLUMNS, word_table, words_of
from phonvis.memory import give_back, uncollected
from phonvis.metrics import intervals
from phonvis.metrics.discovery import Discovery
from phonvis.metrics.segmentation import Segmentation
from phonvis.models.aligner import Aligner, Alignment, WordAligner
from phonvis.models.base import Outcome

log = logging.getLogger(__name__)

CURVES = 10
POINTS = 200
EXAMPLES = 300
HEAT_MAPS = 6
SCORED_AT_ONCE = 4096
PAIRED_SPLITS = {"all": "", "test": "test_"}  # Their results are kept by row, under names that start so.
Aligned = Sequence[tuple[Utterance, Alignment]]


@uncollected()
def discover(model: Aligner, data: Dataset) -> Outcome:
    subset = data.subset(*SPLITS)
    shown = range(0, len(subset), -(-len(subset) // EXAMPLES))  # Evenly spaced, not chosen for looking good.
    soft = {*shown, *(index for index, u in enumerate(subset.utterances) if u.reference.gold)}
    alignments = model.find_words(subset.rows, soft)
    aligned = list(zip(subset.utterances, alignments, strict=True))
    examples = _examples([aligned[index] for index in shown])
    outcome = Outcome(details={"alignments": examples, "lengths": _lengths(aligned)})
    with_gold = [(u, a) for u, a in aligned if u.reference.gold]
    with_words = [(u, a) for u, a in aligned if u.reference.word_ends]
    for kind, scored in (("gold", with_gold), ("word boundaries", with_words)):
        if 0 < len(scored) < len(aligned):
            log.info(f"{len(aligned) - len(scored):,} rows have no {kind}, and are left out of those scores.")
    if with_gold:
        outcome.add(_score_labels(with_gold, subset.schema))
        outcome.details["roc"] = _roc(with_gold)
    hidden = [(u, a) for u, a in with_words if u.input.word_ends is None and not u.input.corrections]
    if len(hidden) < len(with_words):
        log.info(f"{len(with_words) - len(hidden):,} rows were given boundaries, so theirs are not scored.")
    if subset.schema.known:
        log.info("The model has known words, which help its scores. See known_share in results.json.")
    if hidden:
        outcome.add(_score_words(hidden, subset.schema))
    give_back()
    words, calibration = words_of(aligned, data.transcriber), calibration_of(model, aligned)
    lemmas = lemmas_of(model, subset.utterances)
    entries = entries_of(words, lemmas, subset.schema.known)
    outcome.details[sources.DETAILS] = sources.source_details(data.corpus.utterances, lemmas.language)
    outcome.tables["lexicon"] = lexicon_table(entries, words, calibration), LEXICON_COLUMNS
    outcome.tables["words"] = word_table(words, calibration), WORD_COLUMNS
    give_back()
    outcome.tables["alignments"] = alignment_table(data.corpus.utterances, aligned), ()
    return outcome


def calibration_of(model: Aligner, aligned: Aligned) -> confidence.Calibration:
    calibration = confidence.GLOSSER if model.glosser else confidence.LABELS
    if not isinstance(model, WordAligner):
        return calibration
    has_cuts = any(alignment.cut_probabilities is not None for _, alignment in aligned)
    return replace(calibration, whole=confidence.GLOSSER.whole if has_cuts else confidence.WHOLE_WITHOUT_CUTS)


def lemmas_of(model: Aligner, utterances: Sequence[Utterance]) -> Lemmas:
    if model.glosser:
        return model.glosser.lemmatise
    return Lemmas.of(concept for u in utterances for concept in u.input.concepts or ())


def label_names(utterance: Utterance, columns: np.ndarray) -> list[str]:
    names = (NULL, *(utterance.input.concepts or ()))
    return list(map(names.__getitem__, columns.tolist()))


def alignment_table(utterances: Sequence[Utterance], aligned: Aligned) -> list[dict[str, Any]]:
    """Each utterance's own columns and the model's. Those that were not aligned have no phones."""
    found = {u.id: alignment for u, alignment in aligned}
    table = []
    for u in utterances:
        source, reference, concepts = u.source, u.reference, u.input.concepts or ()
        known: dict[str, Any] = {"id": u.id, "image": source.image, "split": u.split, "text": source.text}
        row: dict[str, Any] = dict(source.columns or {**known, "gold": " ".join(reference.gold or ())})
        row["id"] = u.id
        row["phones"] = row.get("phones") or spell(reference.phones, reference.word_ends)
        if set(row.get("concepts", "").split()) != set(concepts):
            row["concepts_used" if row.get("concepts") else "concepts"] = " ".join(concepts)
        alignment = found.get(u.id)
        row["predicted"] = " ".join(label_names(u, alignment.labels)) if alignment else ""
        row["segmented"] = spell(u.phones, alignment.word_ends) if alignment else ""
        # With no checksum, a row counts as the user's own when the table is given to the next run.
        row[checksums.ALIGNMENTS_COLUMN] = (
            "" if u.input.ends_corrected else checksums.checksum(row["segmented"])
        )
        table.append(row)
    return table


def _score_words(aligned: Aligned, schema: Schema) -> Outcome:
    outcome, utterances = Outcome(), [u for u, _ in aligned]
    known = {word.phones for word in schema.known if word.vouched}
    for split, part in _parts(utterances):
        if known:
            listed = [word in known for index in part for word in utterances[index].reference.words()]
            outcome.figures[f"{split}/segmentation/known_share"] = sum(listed) / len(listed)
        metric = Segmentation()
        for chunk in _chunks([aligned[index] for index in part]):
            metric.update(*_found_and_due_words(chunk))
        outcome.add(Outcome({**metric.compute(), "utterances": len(part)}), f"{split}/segmentation/")
        if split in PAIRED_SPLITS:
            right, given, true = metric.tokens_by_utterance().unbind(1)
            by_row = {"right": right.tolist(), "words": (given + true).tolist()}
            rows = Subset(utterances, schema).select(part).identity()
            outcome.details[f"{PAIRED_SPLITS[split]}segmentation"] = rows | by_row
    return outcome


def _found_and_due_words(aligned: Aligned) -> tuple[intervals.Intervals, intervals.Intervals]:
    phones, ends, times = zip(*((u.phones, a.word_ends, u.times) for u, a in aligned), strict=True)
    references = [u.reference for u, _ in aligned]
    due = intervals.words([r.phones for r in references], [r.word_ends or () for r in references])
    return intervals.words(phones, ends, times), due


def _score_labels(aligned: Aligned, schema: Schema) -> Outcome:
    chance = np.random.default_rng(0)
    systems: dict[str, Callable[[Alignment], np.ndarray]] = {
        "": lambda a: a.labels,
        "all_null/": lambda a: np.zeros_like(a.labels),
        "random/": lambda a: chance.integers(a.probabilities.shape[1], size=len(a.labels)),
    }
    metrics = {system: Discovery() for system in systems}
    for chunk in _chunks(aligned):
        gold, times = intervals.runs([u.reference.gold or () for u, _ in chunk]), [u.times for u, _ in chunk]
        for system, labels_of in systems.items():
            metrics[system].update(
                intervals.runs([label_names(u, labels_of(a)) for u, a in chunk], times), gold
            )
    outcome, utterances = Outcome(), [u for u, _ in aligned]
    for system, metric in metrics.items():
        for split, part in _parts(utterances):
            outcome.add(Outcome(metric.over(part)), f"{split}/discovery/{system}")
            if not system and split in PAIRED_SPLITS:
                by_row = {
                    name: metric.by_utterance()[name][part].tolist() for name in ("recall", "precision")
                }
                rows = Subset(utterances, schema).select(part).identity()
                outcome.details[f"{PAIRED_SPLITS[split]}discovery"] = rows | by_row
    return outcome


def _chunks(aligned: Aligned) -> Iterator[Aligned]:
    return (aligned[start : start + SCORED_AT_ONCE] for start in range(0, len(aligned), SCORED_AT_ONCE))


def _parts(utterances: Sequence[Utterance]) -> Iterator[tuple[str, list[int]]]:
    """The indices of all the utterances, and then of each split's."""
    for split in ("all", *SPLITS):
        if part := [index for index, u in enumerate(utterances) if split in ("all", u.split)]:
            yield split, part


def _roc(aligned: Aligned) -> dict[str, Any]:
    """For each common concept, over the phones of the rows that have it: is this phone the concept's?"""
    from sklearn.metrics import auc, roc_curve  # It is slow to import, and only a corpus with gold needs it.

    counts = Counter(concept for u, _ in aligned for concept in u.input.concepts or ())
    curves = {}
    for concept in sorted(counts, key=lambda name: (-counts[name], name))[:CURVES]:
        rows = [(u, a) for u, a in aligned if concept in (u.input.concepts or ())]
        truth = np.array([label == concept for u, _ in rows for label in u.true_labels() or ()])
        if truth.any() and not truth.all():
            scores = np.concatenate(
                [a.evidence[:, 1 + (u.input.concepts or ()).index(concept)] for u, a in rows]
            )
            false, true, _ = roc_curve(truth, scores)
            kept = np.unique(np.linspace(0, len(true) - 1, POINTS).round().astype(int))
            points = {"false": false[kept].round(4).tolist(), "true": true[kept].round(4).tolist()}
            curves[concept] = {"auc": float(auc(false, true)), "utterances": len(rows), **points}
    return curves


def _lengths(aligned: Aligned) -> Mapping[str, list[int]]:
    """How many words there are of each length, from 0."""
    sources: dict[str, Sequence[Sequence[int]]] = {
        "found words": [a.word_ends for _, a in aligned],
        "gold phrases": [run_ends(u.reference.gold) for u, _ in aligned if u.reference.gold],
        "corpus words": [u.reference.word_ends for u, _ in aligned if u.reference.word_ends],
    }
    return {
        name: np.bincount([b - a for ends in rows for a, b in spans(ends)]).tolist()
        for name, rows in sources.items()
        if rows
    }


def _examples(chosen: Aligned) -> list[dict[str, Any]]:
    """Short rows bring their heat maps."""
    mapped = [
        u.id for u, a in chosen if u.input.concepts and len(a.labels) <= 60 and len(u.input.concepts) <= 12
    ]
    return [
        {
            "id": u.id,
            "text": u.source.text,
            "phones": u.phones,
            "concepts": u.input.concepts or (),
            "gold": u.true_labels(),
            "word_ends": u.true_ends(),
            "predicted": label_names(u, a.labels),
            "found_ends": [int(end) for end in a.word_ends],
            "probabilities": a.probabilities.round(3).tolist() if u.id in mapped[:HEAT_MAPS] else None,
        }
        for u, a in chosen
    ]
