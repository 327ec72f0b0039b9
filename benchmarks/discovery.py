"""How good the aligners are, beyond what a run reports. `python -m benchmarks.discovery --help`"""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.setting import Setting
from phonvis import models
from phonvis.cli import console
from phonvis.data.corpus import SPLITS
from phonvis.data.schema import Schema
from phonvis.data.segments import spans
from phonvis.data.subset import Subset
from phonvis.data.utterance import NULL, Input, Reference, Utterance
from phonvis.lexicon.entries import entries_of
from phonvis.lexicon.evidence import confidences
from phonvis.lexicon.words import Word, words_of
from phonvis.metrics import intervals
from phonvis.metrics.discovery import Discovery
from phonvis.report.tables import Table, rate
from phonvis.tasks.discover import calibration_of, label_names, lemmas_of
from phonvis.tasks.reopen import reopen

SIZES = (250, 500, 1000, 2000, 4000)
LEVELS = (0, 0.2, 0.4, 0.6, 0.8, 0.9)
HMM_ITERATIONS = 10


def f1(labels: Sequence[Sequence[str]], utterances: Sequence[Utterance]) -> str:
    metric = Discovery()
    metric.update(intervals.runs(labels), intervals.runs([u.reference.gold or () for u in utterances]))
    return rate(metric.compute()["f1"])


def model_f1(model: Any, subset: Subset) -> str:
    aligned = zip(subset.utterances, model.align(subset.rows), strict=True)
    return f1([label_names(u, a.labels) for u, a in aligned], subset.utterances)


def fitted_f1(config: dict[str, Any], utterances: Sequence[Utterance]) -> str:
    phones = sorted({phone for u in utterances for phone in u.phones})
    concepts = sorted({concept for u in utterances for concept in u.input.concepts or ()})
    subset = Subset(utterances, Schema("phones", tuple(phones), tuple(concepts)))
    model: Any = models.build(config["model"], subset.schema, seed=1)
    model.initialise(subset.rows)
    for _ in range(config["trainer"]["max_epochs"]):
        model.iterate(subset.rows)
        if model.converged:
            break
    return model_f1(model, subset)


def hmm_f1(utterances: Sequence[Utterance]) -> str:
    """sil-thot's HMM, started from its IBM Model 1."""
    from thot.alignment import HmmAlignmentModel, Ibm1AlignmentModel

    pairs = [(list(u.input.concepts or ()), list(u.phones)) for u in utterances]
    model = Ibm1AlignmentModel()
    for concepts, phones in pairs:
        if concepts:
            model.add_sentence_pair(concepts, phones)
    for last in (False, True):
        model = HmmAlignmentModel(model) if last else model
        model.start_training()
        for _ in range(HMM_ITERATIONS):
            model.train()
        model.end_training()
    labels = []
    for concepts, phones in pairs:
        links = model.get_best_alignment(concepts, phones)[1].to_numpy().T if concepts else ()
        labels.append(
            [concepts[row.argmax()] if row.any() else NULL for row in links] or [NULL] * len(phones)
        )
    return f1(labels, utterances)


def rewritten(
    utterance: Utterance, phones: Sequence[str], concepts: Sequence[str], gold: Sequence[str]
) -> Utterance:
    row = Input(tuple(phones), concepts=tuple(sorted(concepts)))
    return replace(utterance, input=row, reference=Reference(tuple(phones), gold=tuple(gold)))


def renamed(utterances: Sequence[Utterance]) -> list[Utterance]:
    chance = random.Random(0)
    names: dict[str, str] = defaultdict(lambda: str(chance.random()), {NULL: NULL})

    def swap(symbols: Sequence[str] | None) -> list[str]:
        return [names[symbol] for symbol in symbols or ()]

    return [rewritten(u, swap(u.phones), swap(u.input.concepts), swap(u.reference.gold)) for u in utterances]


def curve(path: Path) -> Iterator[Table]:
    """Each subset is fitted and scored on itself."""
    setting = Setting("table", {"data.path": path, "data.backbone": None}, None)
    ours = {name: setting.config(name) for name in ("segmental", "smt")}
    every = [u for u in setting.build("smt")[1].utterances(*SPLITS) if u.reference.gold]
    random.Random(0).shuffle(every)
    subsets = [every[:size] for size in (*SIZES, len(every)) if size <= len(every)]
    rows = [
        [f"{len(part):,}", *(fitted_f1(one, part) for one in ours.values()), hmm_f1(part)] for part in subsets
    ]
    yield Table("F by the corpus's size", ["rows", *ours, "sil-thot HMM"], rows)
    backwards = [
        rewritten(u, u.phones[::-1], u.input.concepts or (), (u.reference.gold or ())[::-1]) for u in every
    ]
    changed = [fitted_f1(ours["segmental"], part) for part in (renamed(every), backwards)]
    yield Table("segmental's F", ["as it is", "renamed", "reversed"], [[rows[-1][1], *changed]])


def in_gold_phrase(word: Word) -> bool:
    return set((word.utterance.true_labels() or ())[word.start : word.end]) == {word.gloss.concept}


def is_whole(word: Word) -> bool:
    return (word.start, word.end) in spans(word.utterance.true_ends() or ())


def inspect(path: Path) -> Iterator[Table]:
    run = reopen(path, {}, None)
    data, saved = run.data, run.saved
    model: Any = saved.model
    subset = data.subset(*SPLITS)
    if hasattr(model, "encoder"):
        scores = [model_f1(model, subset), model_f1(saved.untrained(), subset)]
        yield Table("F", ["trained", "untrained"], [scores])
    aligned = list(zip(subset.utterances, model.find_words(subset.rows), strict=True))
    words = words_of(aligned, data.transcriber)
    entries = entries_of(words, lemmas_of(model, subset.utterances), subset.schema.known)
    ranked = sorted(
        zip(confidences(entries, words, calibration_of(model, aligned)), entries, strict=True),
        key=lambda pair: -pair[0],
    )
    if any(u.reference.gold for u in subset.utterances):
        levels = defaultdict(list)
        for confidence, entry in ranked:
            if verdicts := [in_gold_phrase(word) for word in entry.words if word.utterance.reference.gold]:
                levels[max(level for level in LEVELS if level <= confidence)].append(fmean(verdicts))
        cells = [
            [f"{level:g}", f"{len(shares):,}", rate(fmean(shares))]
            for level, shares in sorted(levels.items())
        ]
        note = (
            "Right: the mean share of an entry's occurrences that lie wholly in a gold phrase of its concept."
        )
        yield Table("The lexicon against gold", ["confidence from", "entries", "right"], cells, [note])
    if any(u.reference.word_ends for u in subset.utterances):
        marked = ([w for w in e.forms[e.phones] if w.utterance.reference.word_ends] for _, e in ranked)
        verdicts = [fmean(map(is_whole, found)) > 0.5 for found in marked if found]
        cells = [[str(top), str(sum(verdicts[:top]))] for top in (20, 100, 500)]
        note = "Whole: most of a headword's occurrences are exactly one of the corpus's words."
        yield Table("The lexicon against the corpus's words", ["first entries", "whole words"], cells, [note])


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.discovery")
    parser.add_argument(
        "paths", nargs="+", type=Path, help="a table with gold, for a learning curve; or aligners' runs"
    )
    for given in parser.parse_args().paths:
        print(f"\n{given}")
        console.show(inspect(given) if given.is_dir() else curve(given))
