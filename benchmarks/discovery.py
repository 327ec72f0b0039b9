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
from phonvis.data.batching import Rows
from phonvis.data.corpus import SPLITS
from phonvis.data.schema import Schema
from phonvis.data.utterance import NULL, Utterance
from phonvis.metrics.discovery import Discovery
from phonvis.report.tables import Table, rate
from phonvis.tasks.discover import label_names
from phonvis.tasks.lexicon import lexicon, named_words
from phonvis.tasks.reopen import reopen

SIZES = (250, 500, 1000, 2000, 4000)
LEVELS = (0, 0.05, 0.1, 0.2, 0.4, 0.6)
HMM_ITERATIONS = 10


def f1(labels: Sequence[Sequence[str]], utterances: Sequence[Utterance]) -> str:
    metric = Discovery()
    metric.update(labels, [u.gold or () for u in utterances])
    return rate(metric.compute()["f1"])


def model_f1(model: Any, rows: Rows) -> str:
    return f1(
        [label_names(u, a.labels) for u, a in zip(rows.utterances, model.align(rows), strict=True)],
        rows.utterances,
    )


def fitted_f1(settings: dict[str, Any], utterances: Sequence[Utterance]) -> str:
    phones, concepts = (
        tuple(sorted({x for u in utterances for x in getattr(u, name)})) for name in ("phones", "concepts")
    )
    rows = Rows(utterances, Schema("phones", phones, concepts))
    model: Any = models.build(settings, rows.schema, seed=1)
    model.initialise(rows)
    while not model.converged:
        model.iterate(rows)
    return model_f1(model, rows)


def hmm_f1(utterances: Sequence[Utterance]) -> str:
    """sil-thot's HMM, started from its IBM Model 1."""
    from thot.alignment import HmmAlignmentModel, Ibm1AlignmentModel

    pairs = [(list(u.concepts or ()), list(u.phones or ())) for u in utterances]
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


def renamed(utterances: Sequence[Utterance]) -> list[Utterance]:
    chance = random.Random(0)
    names: dict[str, str] = defaultdict(lambda: str(chance.random()), {NULL: NULL})
    swap = lambda symbols: tuple(names[symbol] for symbol in symbols)  # noqa: E731
    return [
        replace(u, phones=swap(u.phones), concepts=tuple(sorted(swap(u.concepts))), gold=swap(u.gold))
        for u in utterances
    ]


def curve(path: Path) -> Iterator[Table]:
    """Each subset is fitted and scored on itself."""
    setting = Setting("table", {"data.path": path, "data.backbone": None}, None)
    ours = {name: setting.config(name)["model"] for name in ("segmental", "smt")}
    every = [u for u in setting.build("smt")[1].utterances(*SPLITS) if u.gold]
    random.Random(0).shuffle(every)
    subsets = [every[:size] for size in (*SIZES, len(every)) if size <= len(every)]
    rows = [
        [f"{len(part):,}", *(fitted_f1(one, part) for one in ours.values()), hmm_f1(part)] for part in subsets
    ]
    yield Table("F by the corpus's size", ["rows", *ours, "sil-thot HMM"], rows)
    backwards = [replace(u, phones=(u.phones or ())[::-1], gold=(u.gold or ())[::-1]) for u in every]
    changed = [fitted_f1(ours["segmental"], part) for part in (renamed(every), backwards)]
    yield Table("segmental's F", ["as it is", "renamed", "reversed"], [[rows[-1][1], *changed]])


def inspect(path: Path) -> Iterator[Table]:
    run = reopen(path, {}, None)
    data, saved = run.data, run.saved
    model: Any = saved.model
    rows = data.rows(*SPLITS)
    if hasattr(model, "encoder"):
        yield Table(
            "F", ["trained", "untrained"], [[model_f1(model, rows), model_f1(saved.untrained(), rows)]]
        )
    alignments, right, whole = model.align(rows), defaultdict(list), defaultdict(list)
    for u, alignment in zip(rows.utterances, alignments, strict=True):
        for concept, word, start in named_words(u, alignment):
            entry, end = (concept, " ".join(word)), start + len(word)
            if u.gold:
                right[entry].append(set(u.gold[start:end]) == {concept})
            if u.word_ends:
                whole[entry].append([at for at in (0, *u.word_ends) if start <= at <= end] == [start, end])
    entries = {(e["concept"], e["phones"]): e["confidence"] for e in lexicon(rows.utterances, alignments)}
    if right:
        levels = defaultdict(list)
        for entry, verdicts in right.items():
            levels[max(level for level in LEVELS if level <= entries[entry])].append(fmean(verdicts))
        cells = [
            [f"{level:g}", f"{len(shares):,}", rate(fmean(shares))]
            for level, shares in sorted(levels.items())
        ]
        note = (
            "Right: the mean share of an entry's occurrences that lie wholly in a gold phrase of its concept."
        )
        yield Table("The lexicon against gold", ["confidence from", "entries", "right"], cells, [note])
    if whole:
        verdicts = [fmean(whole[entry]) > 0.5 for entry in entries if entry in whole]
        cells = [[str(top), str(sum(verdicts[:top]))] for top in (20, 100, 500)]
        note = "Whole: most of an entry's occurrences are exactly one of the corpus's words."
        yield Table("The lexicon against the corpus's words", ["first entries", "whole words"], cells, [note])


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.discovery")
    parser.add_argument(
        "paths", nargs="+", type=Path, help="a table with gold, for a learning curve; or aligners' runs"
    )
    for given in parser.parse_args().paths:
        print(f"\n{given}")
        console.show(inspect(given) if given.is_dir() else curve(given))
