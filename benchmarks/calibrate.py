"""Fits the weights of phonvis/lexicon/confidence.py, and tests them on each language left out in turn.

`python -m benchmarks.calibrate RUN...` takes runs of one kind of aligner on tables with `due`.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.glossed import Judge
from benchmarks.glossing import band_table, by_band, corpus_of
from phonvis.cli import console
from phonvis.data.corpus import SPLITS
from phonvis.lexicon import evidence
from phonvis.lexicon.confidence import Calibration, gloss_evidence
from phonvis.lexicon.entries import entries_of
from phonvis.lexicon.words import words_of
from phonvis.report.tables import Table
from phonvis.tasks.discover import lemmas_of
from phonvis.tasks.reopen import reopen

Examples = tuple[np.ndarray, np.ndarray]  # The evidence, and whether each was right.


class Judged:
    """One run's words and entries, with the verdict on each."""

    def __init__(self, path: Path) -> None:
        self.name, self.corpus = path.name, corpus_of(path)
        run, judge = reopen(path, {}, None), Judge(self.corpus, path)
        model: Any = run.saved.model
        subset = run.data.subset(*SPLITS)
        aligned = list(zip(subset.utterances, model.find_words(subset.rows), strict=True))
        self.words = words_of(aligned, run.data.transcriber)
        self.entries = entries_of(self.words, lemmas_of(model, subset.utterances))
        rows = {(row["phones"], row["concept"]): row for row in judge.entries}
        self.word_verdicts = list(judge.word_verdicts())
        self.verdicts = [judge.entry_verdict(rows[" ".join(e.phones), e.concept]) for e in self.entries]

        judged = np.array([verdict is not None for verdict in self.verdicts])
        right = np.array(self.verdicts, bool)
        whole = np.array([entry.phones in judge.due for entry in self.entries])
        doubtful = np.array(evidence.cut_by_model(self.entries, self.words))
        odds = gloss_evidence([word.gloss for word in self.words], [word.given for word in self.words])
        judged_words = np.array([verdict is not None for verdict in self.word_verdicts])
        self.examples: dict[str, Examples] = {
            "gloss": (odds[judged_words], np.array(self.word_verdicts, bool)[judged_words]),
            "meaning": (
                evidence.meaning_evidence(self.entries, self.words)[judged & whole],
                right[judged & whole],
            ),
            "whole": (
                evidence.whole_evidence(self.entries, self.words)[judged & doubtful],
                whole[judged & doubtful],
            ),
        }


def fit(runs: Sequence[Judged]) -> Calibration:
    """Each run counts the same, however large it is."""
    weights = {}
    for name in runs[0].examples:
        parts = [run.examples[name] for run in runs if len(run.examples[name][1])]
        features, right = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        shares = np.concatenate(
            [np.full(len(part), len(right) / len(parts) / len(part)) for _, part in parts]
        )
        regression = LogisticRegression(max_iter=1000).fit(features, right, shares)
        weights[name] = tuple(np.append(regression.intercept_, regression.coef_).round(2).tolist())
    return Calibration(**weights)


def left_out(runs: Sequence[Judged]) -> Iterator[Table]:
    entries, words = [], []
    for run in runs:
        calibration = fit([other for other in runs if other.corpus != run.corpus])
        entries.append(
            [run.name, *by_band(evidence.confidences(run.entries, run.words, calibration), run.verdicts)]
        )
        chances = calibration.of_glosses(
            [word.gloss for word in run.words], [word.given for word in run.words]
        )
        words.append([run.name, *by_band(chances, run.word_verdicts)])
    yield band_table("entries", entries)
    yield band_table("words' concepts", words)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.calibrate")
    parser.add_argument("runs", nargs="+", type=Path, help="run folders, of at least two corpora")
    given = list(map(Judged, parser.parse_args().runs))
    print("With weights fitted on the other languages:")
    console.show(left_out(given))
    print(f"Fitted on all: {fit(given)}")
