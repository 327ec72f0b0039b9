"""How well words are glossed. `python -m benchmarks.glossing --help`"""

import argparse
import itertools
import random
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean

from benchmarks.glossed import NOT_DUE, Glossed, Judge, accuracy, commonest, read, read_glossed
from phonvis.cli import console
from phonvis.data.delimited import write_cells
from phonvis.data.segments import join, spans
from phonvis.data.utterance import NULL
from phonvis.em.glossing.bitext import Sentence
from phonvis.em.glossing.glosser import Glosser, Settings
from phonvis.em.glossing.lemmas import Lemmas
from phonvis.em.glossing.listed import gloss
from phonvis.report.tables import Table, rate
from phonvis.runs.folder import RunFolder

KNOWN_WORDS = 300
BANDS = ((0, 0.2), (0.2, 0.4), (0.4, 0.6), (0.6, 0.75), (0.75, 0.85), (0.85, 0.95), (0.95, 1))
GRID = {"iterations": (6, 10), "longest_piece": (4, 6), "discount": (0.25, 1.0), "unlinked": (0.03, 0.3)}
EFLOMAL_LETTERS = (None, 3, 4, 5)  # How much of each word it sees.


def gloss_accuracy(corpus: Path, run: Path) -> float:
    """From the run's words.tsv."""
    return Judge(corpus, run).gloss_accuracy()


def eflomal_accuracies(corpus: Path) -> dict[str, float]:
    """eflomal's gloss accuracy, given the words, under each setting. The rival's figure is the highest.

    It samples and takes no seed, so its figures vary by a few thousandths.
    """
    rows = read_glossed(corpus)
    lemmatise = Lemmas.of(word for row in rows for word in row.translation)
    scores = {}
    for letters, lemmas in itertools.product(EFLOMAL_LETTERS, (False, True)):
        words = [" ".join("".join(word[:letters]) for word in row.words) for row in rows]
        translations = [
            " ".join((lemmatise(word) if lemmas else word)[:letters] for word in row.translation)
            for row in rows
        ]
        name = f"{letters or 'all'} letters, {'lemmas' if lemmas else 'as written'}"
        forward, reverse = eflomal_links(words, translations)
        both = [
            [*(link for link in one if link in other), *other, *one]
            for one, other in zip(forward, reverse, strict=True)
        ]
        for direction, links in (("forward", forward), ("reverse", reverse), ("both", both)):
            scores[f"{name}, {direction}"] = accuracy(rows, map(_first_links, rows, links))
    return scores


def eflomal_links(words: Sequence[str], translations: Sequence[str]) -> list[list[list[tuple[int, ...]]]]:
    """For each direction and each row, the pairs of a word and a word of the translation."""
    import eflomal

    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("forward", "reverse")]
        eflomal.Aligner().align(words, translations, *map(str, paths))
        return [
            [
                [tuple(map(int, link.split("-"))) for link in line.split()]
                for line in path.read_text().splitlines()
            ]
            for path in paths
        ]


def _first_links(row: Glossed, links: Sequence[tuple[int, ...]]) -> list[tuple[int, str]]:
    concepts = {word: row.translation[target] for word, target in reversed(links)}
    return [(len(word), concepts.get(index, NULL)) for index, word in enumerate(row.words)]


def write_known(corpus: Path, path: Path, count: int = KNOWN_WORDS, seed: int = 0) -> Path:
    """A list for data.known. Words are met as in a shuffled text, and each has its commonest due gloss."""
    met = [pair for row in read_glossed(corpus) for pair in zip(row.words, row.due, strict=True)]
    random.Random(seed).shuffle(met)
    due: dict[tuple[str, ...], list[str]] = {}
    for word, concept in met:
        if concept != NOT_DUE:
            due.setdefault(word, []).append(concept)
    rows = [(" ".join(word), commonest(concepts)) for word, concepts in list(due.items())[:count]]
    write_cells(path, [("word", "gloss"), *rows])
    return path


def known_returned(corpus: Path, run: Path, known: Path) -> float:
    """The share of the listed words that words.tsv has whole at one or more of their true occurrences."""
    return fmean(map(any, _known_cut_whole(corpus, run, known)))


def known_recall(corpus: Path, run: Path, known: Path) -> float:
    """The share of the listed words' true occurrences that words.tsv has whole."""
    return fmean(itertools.chain.from_iterable(_known_cut_whole(corpus, run, known)))


def _known_cut_whole(corpus: Path, run: Path, known: Path) -> list[list[bool]]:
    found = {(word["id"], int(word["from"]), int(word["to"])) for word in read(run / "words.tsv", "word")}
    whole: dict[tuple[str, ...], list[bool]] = {tuple(row["word"].split()): [] for row in read(known, "word")}
    for row in read_glossed(corpus):
        for word, (start, end) in zip(row.words, spans(join(row.words)[1]), strict=True):
            if word in whole:
                whole[word].append((row.id, start, end) in found)
    return list(whole.values())


def calibration_table(runs: Mapping[str, tuple[Path, Path]]) -> Iterator[Table]:
    """`runs` has a corpus and a run folder under each name."""
    entries, words = [], []
    for name, (corpus, run) in runs.items():
        judge = Judge(corpus, run)
        verdicts = map(judge.entry_verdict, judge.entries)
        entries.append([name, *by_band((float(e["confidence"]) for e in judge.entries), verdicts)])
        words.append([name, *by_band((float(w["confidence"]) for w in judge.words), judge.word_verdicts())])
    notes = ["The weights were fitted on Tsez and Natugu. benchmarks.calibrate leaves each out in turn."]
    yield replace(band_table("entries", entries), notes=notes)
    yield replace(band_table("words' concepts", words), notes=notes)


def by_band(confidences: Iterable[float], verdicts: Iterable[bool | None]) -> list[str]:
    """What the user gave has a confidence of 1, and is in no band."""
    judged = [(c, right) for c, right in zip(confidences, verdicts, strict=True) if right is not None]
    bands = [[right for c, right in judged if low <= c < high] for low, high in BANDS]
    return [f"{fmean(band):.2f} ({len(band):,})" if band else "" for band in bands]


def band_table(what: str, rows: Sequence[Sequence[str]]) -> Table:
    header = ["run", *(f"{low:g} to {high:g}" for low, high in BANDS)]
    return Table(
        f"The share of {what} that are right (and how many were judged), by confidence", header, rows
    )


def settings_table(corpora: Sequence[Path]) -> Iterator[Table]:
    """The glosser alone, given all boundaries. Each language also gets the best settings of the others."""
    grid = [Settings(**dict(zip(GRID, values, strict=True))) for values in itertools.product(*GRID.values())]
    scores: dict[Settings, list[float]] = {settings: [] for settings in (Settings(), *grid)}
    for rows in map(read_glossed, corpora):
        sentences = [Sentence(row.words, row.translation, True) for row in rows]
        for settings, found in scores.items():
            glosses = gloss(Glosser.fit(sentences, {}, settings), sentences, ())
            labelled = (
                [(len(word), g.concept or NULL) for word, g in zip(row.words, of_row, strict=True)]
                for row, of_row in zip(rows, glosses, strict=True)
            )
            found.append(accuracy(rows, labelled))
    names = [corpus.stem for corpus in corpora]
    cells = [[*map(str, asdict(settings).values()), *map(rate, found)] for settings, found in scores.items()]
    yield Table("Gloss accuracy by setting; the first are the defaults", [*GRID, *names], cells)
    left_out = []
    for index, name in enumerate(names):
        chosen = max(scores, key=lambda settings: sum(scores[settings]) - scores[settings][index])
        left_out.append([name, *map(str, asdict(chosen).values()), rate(scores[chosen][index])])
    yield Table(
        "With the settings that are best on the other languages", ["left out", *GRID, "accuracy"], left_out
    )


def rival_table(corpora: Sequence[Path]) -> Iterator[Table]:
    scores = [eflomal_accuracies(corpus) for corpus in corpora]
    rows = [[name, *(rate(of_corpus[name]) for of_corpus in scores)] for name in scores[0]]
    rows.append(["best", *(rate(max(of_corpus.values())) for of_corpus in scores)])
    yield Table("eflomal's gloss accuracy", ["setting", *(corpus.stem for corpus in corpora)], rows)


def runs_table(paths: Sequence[Path]) -> Iterator[Table]:
    runs = {str(run): (corpus_of(run), run) for run in paths}
    rows = [[name, rate(gloss_accuracy(*pair))] for name, pair in runs.items()]
    yield Table("Gloss accuracy", ["run", "accuracy"], rows)
    yield from calibration_table(runs)


def corpus_of(run: Path) -> Path:
    return Path(RunFolder(run).read_config()["data"]["path"])


COMMANDS: dict[str, Callable[[Sequence[Path]], Iterator[Table]]] = {
    "runs": runs_table,
    "settings": settings_table,
    "eflomal": rival_table,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.glossing")
    parser.add_argument("command", choices=COMMANDS)
    parser.add_argument("paths", nargs="+", type=Path, help="run folders for `runs`; else tables with `due`")
    arguments = parser.parse_args()
    console.show(COMMANDS[arguments.command](arguments.paths))
