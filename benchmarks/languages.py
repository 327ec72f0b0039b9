"""How well `segmental` finds and glosses words in four languages. `python -m benchmarks.languages --help`

DATA holds brent.tsv, mboshi.tsv, glossed/tsez.tsv and glossed/natugu.tsv. Runs and rivals' results are kept
in OUTPUT, and a later call reuses them, so empty it after a change to the model.
"""

import argparse
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

import phonvis
from benchmarks import glossing
from benchmarks.segmented import (
    CORPUS_WEIGHTS,
    Ends,
    Row,
    found_ends,
    morfessor_ends,
    read_segmented,
    token_f,
    without_tones,
    write_segmented,
)
from phonvis.cli import console
from phonvis.em.words.drafts import DRAFTS, fit_draft
from phonvis.em.words.evidence import Evidence
from phonvis.em.words.network import load_networks
from phonvis.em.words.text import Text
from phonvis.report.tables import Table, rate

FILES = {
    "Brent": "brent.tsv",
    "Mboshi": "mboshi.tsv",
    "Tsez": "glossed/tsez.tsv",
    "Natugu": "glossed/natugu.tsv",
}
GLOSSED = ("Tsez", "Natugu")
TONELESS = "Mboshi without tones"
THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7)


class Languages:
    def __init__(self, data: Path, output: Path) -> None:
        self.paths, self.output = {name: data / file for name, file in FILES.items()}, output
        self.rows = {name: read_segmented(path) for name, path in self.paths.items()}
        self.rows[TONELESS] = without_tones(self.rows["Mboshi"])
        output.mkdir(parents=True, exist_ok=True)

    def run(self, name: str, n_given: int = 0, label: str = "", **data: Any) -> Path:
        """A run with the defaults, on a copy of the corpus in which only the first rows have boundaries."""
        folder = self.output / "-".join(f"{name} {n_given} {label}".lower().split())
        if not (folder / "results.json").exists():
            path = write_segmented(folder.with_suffix(".tsv"), self.rows[name], n_given)
            data = {"path": path, "fit_on": "all", "boundaries": "given" if n_given else "hidden"} | data
            if not {"concepts", "translation"} & set(self.rows[name][0].cells):
                data["concepts"] = "none"
            phonvis.train(folder, "segmental", "table", {f"data.{key}": value for key, value in data.items()})
        return folder

    def token_f(self, name: str, n_given: int = 0) -> float:
        others = self.rows[name][n_given:]
        return token_f(others, found_ends(others, self.run(name, n_given)))

    def gloss_accuracy(self, name: str, n_given: int) -> float:
        return glossing.gloss_accuracy(self.paths[name], self.run(name, n_given))

    def morfessor(self, name: str, weight: float, train_only: bool = False) -> list[Ends]:
        rows = self.rows[name]
        fitted = _split(rows, "train") if train_only else rows
        return self.kept(
            f"morfessor {name} {weight} {len(fitted)}", lambda: morfessor_ends(fitted, rows, weight)
        )

    def eflomal(self, name: str) -> float:
        return max(
            self.kept(f"eflomal {name}", lambda: glossing.eflomal_accuracies(self.paths[name])).values()
        )

    def kept(self, name: str, compute: Callable[[], Any]) -> Any:
        path = self.output / f"{'-'.join(name.lower().split())}.json"
        if not path.exists():
            path.write_text(json.dumps(compute()))
        return json.loads(path.read_text())


def _split(rows: Sequence[Row], split: str) -> list[Row]:
    return [row for row in rows if row.cells.get("split", "train") == split]


def words_table(languages: Languages) -> Iterator[Table]:
    names = list(languages.rows)
    rows = [
        [f"Token F, {what}", *(rate(languages.token_f(name, n_given)) for name in names)]
        for what, n_given in (
            ("no boundaries given", 0),
            ("given the first 10", 10),
            ("given the first 200", 200),
        )
    ]
    yield Table("Words, on the rows whose boundaries were not given", ["", *names], rows)


def glosses_table(languages: Languages) -> Iterator[Table]:
    rows = [
        [
            "All boundaries given",
            *(rate(languages.gloss_accuracy(n, len(languages.rows[n]))) for n in GLOSSED),
        ],
        ["None given", *(rate(languages.gloss_accuracy(name, 0)) for name in GLOSSED)],
        ["eflomal at its best, given all", *(rate(languages.eflomal(name)) for name in GLOSSED)],
    ]
    yield Table("Gloss accuracy", ["", *GLOSSED], rows)
    yield from glossing.calibration_table(
        {name: (languages.paths[name], languages.run(name)) for name in GLOSSED}
    )


def known_table(languages: Languages) -> Iterator[Table]:
    cells = []
    for name in GLOSSED:
        corpus, rows = languages.paths[name], languages.rows[name]
        known = glossing.write_known(corpus, languages.output / f"{name.lower()}-known.tsv")
        runs = languages.run(name), languages.run(name, label="known", known=known)
        figures = [
            *(token_f(rows, found_ends(rows, run)) for run in runs),
            *(glossing.gloss_accuracy(corpus, run) for run in runs),
            glossing.known_returned(corpus, runs[1], known),
            glossing.known_recall(corpus, runs[1], known),
        ]
        cells.append([name, *map(rate, figures)])
    header = [
        "",
        "token F",
        "with the list",
        "gloss accuracy",
        "with the list",
        "found whole",
        "token recall",
    ]
    yield Table(f"With {glossing.KNOWN_WORDS} known words", header, cells)


def left_out_table(languages: Languages) -> Iterator[Table]:
    """The networks were trained on none of these. This chooses how many to use, and `cut_above`."""
    scores = {name: _scores_by_setting(_split(languages.rows[name], "train")) for name in FILES}
    cells = []
    for name, of_name in scores.items():
        others = [of_other for other, of_other in scores.items() if other != name]
        chosen = max(of_name, key=lambda setting: fmean(of_other[setting] for of_other in others))
        cells.append([name, *map(str, chosen), rate(of_name[chosen])])
    header = ["left out", "rounds", "cut_above", "token F"]
    yield Table("With the settings that are best on the other languages (Mboshi: train rows)", header, cells)


def _scores_by_setting(rows: Sequence[Row]) -> dict[tuple[int, float], float]:
    ids: dict[str, int] = {}
    index = {phones: i for i, phones in enumerate(dict.fromkeys(row.phones for row in rows))}
    text = Text([np.array([ids.setdefault(phone, len(ids)) for phone in phones]) for phones in index])
    evidence = Evidence(text, [fit_draft(text, draft) for draft in DRAFTS])
    cuts, scores = evidence.first_guess(), {}
    for rounds, network in enumerate(load_networks(), 1):
        cuts = network.revise(evidence, cuts)
        for threshold in THRESHOLDS:
            ends = [
                np.flatnonzero(cuts[a + 1 : b + 1] > threshold) + 1
                for a, b in itertools.pairwise(text.offsets)
            ]
            scores[rounds, threshold] = token_f(rows, (ends[index[row.phones]].tolist() for row in rows))
    return scores


def morfessor_table(languages: Languages) -> Iterator[Table]:
    scores = {
        name: [token_f(rows, languages.morfessor(name, weight)) for weight in CORPUS_WEIGHTS]
        for name, rows in languages.rows.items()
    }
    cells = [[f"{w:g}", *(rate(s[i]) for s in scores.values())] for i, w in enumerate(CORPUS_WEIGHTS)]
    cells.append(["best", *(rate(max(of_name)) for of_name in scores.values())])
    yield Table("Morfessor's token F", ["corpus weight", *scores], cells)


def held_out_table(languages: Languages) -> Iterator[Table]:
    """Morfessor gets the weight that is best on the test rows themselves."""
    rows = languages.rows["Mboshi"]
    test = _split(rows, "test")
    ours = {
        "segmental": languages.run("Mboshi", label="train", fit_on="train"),
        "segmental, data.concepts=none": languages.run(
            "Mboshi", label="alone", fit_on="train", concepts="none"
        ),
    }
    cells = [[name, rate(token_f(test, found_ends(test, run)))] for name, run in ours.items()]
    is_test = [row.cells["split"] == "test" for row in rows]
    rival = [itertools.compress(languages.morfessor("Mboshi", w, True), is_test) for w in CORPUS_WEIGHTS]
    cells.append(["Morfessor at its best", rate(max(token_f(test, ends) for ends in rival))])
    yield Table("Mboshi's test rows, after fitting the train rows", ["", "token F"], cells)


TABLES = {
    "words": words_table,
    "glosses": glosses_table,
    "known": known_table,
    "left-out": left_out_table,
    "held-out": held_out_table,
    "morfessor": morfessor_table,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.languages", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("output", type=Path, metavar="OUTPUT")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    corpora = Languages(arguments.data, arguments.output)
    for table in arguments.only:
        console.show(TABLES[table](corpora))
