"""`python -m benchmarks.commands`: each command's time and peak memory.

The written table needs phones with | between words, concepts, images and splits. It is run whole, and with
every tenth row. The spoken table needs audio, text, translations and splits, and gives a hundred of its rows.
"""

import argparse
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.process import Cost, measure
from phonvis.data.delimited import read_rows, write_rows
from phonvis.data.readers.table import LAYOUT

ONE_EPOCH = "trainer.max_epochs=1"
SHORT = ["model.hidden=256", ONE_EPOCH]
MODELS = {
    "word_sum": SHORT,
    "word_gru": SHORT,
    "phon_gru": SHORT,
    "phon_transformer": [ONE_EPOCH],
    "phon_contrastive": [ONE_EPOCH],
    "smt": [],
    "nmt_time": SHORT,
    "nmt_concept": SHORT,
    "segmental": [],
}
API = """
import csv, sys, phonvis
rows = list(csv.DictReader(open(sys.argv[1], encoding="utf-8"), delimiter="\\t"))
phones, concepts = ([row[name] for row in rows] for name in ("phones", "concepts"))
phonvis.load(sys.argv[2]).embed(phones=phones)
phonvis.load(sys.argv[3]).align(phones=phones, concepts=concepts)
"""
CLIPS = 100
SMALL_ENCODER = "data.speech_encoder=openai/whisper-tiny"
SPOKEN_API = """
import csv, sys, phonvis
rows = [row for row in csv.DictReader(open(sys.argv[1], encoding="utf-8"), delimiter="\\t") if row["text"]]
audio, texts, translations = ([row[name] for row in rows] for name in ("audio", "text", "translation"))
recognizer = phonvis.load(sys.argv[2])
recognizer.recognize(audio)
recognizer.time_words(texts, audio=audio)
phonvis.load(sys.argv[3]).spot(audio, translations)
"""


def written_commands(table: Path, features: Path) -> Iterator[tuple[str, Cost]]:
    runs = {model: table.with_name(model) for model in MODELS}
    corpus = ["data=table", f"data.path={table}", f"data.features={features}"]
    yield "prepare", measure(["prepare", *corpus])
    for model, keys in MODELS.items():
        yield (
            f"train {model}",
            measure(["train", f"model={model}", *corpus, *keys, f"output_dir={runs[model]}"]),
        )
    grounding, aligner = (f"checkpoint={runs[model]}" for model in ("phon_gru", "segmental"))
    predict = ["predict", f"input={table}", "output=out.tsv"]
    yield "evaluate phon_gru", measure(["evaluate", grounding])
    yield "probe phon_gru", measure(["probe", grounding])
    yield "predict phon_gru", measure([*predict, grounding, f"gallery={features}"])
    yield "predict segmental", measure([*predict, aligner])
    yield "lexicon", measure(["lexicon", str(table)])
    yield "report of all the runs", measure(["report", *map(str, runs.values())])
    yield (
        "API: embed and align",
        measure([str(table), str(runs["phon_gru"]), str(runs["segmental"])], code=API),
    )


def spoken_commands(table: Path) -> Iterator[tuple[str, Cost]]:
    """The first command hears the recordings, and the others find their frames in the cache."""
    recognizer, spotter = (table.with_name(model) for model in ("recognizer", "spotter"))
    corpus = ["data=table", f"data.path={table}", "data.language=letters", SMALL_ENCODER]
    yield "prepare recognizer", measure(["prepare", "model=recognizer", *corpus])
    for run in (recognizer, spotter):
        train = ["train", f"model={run.name}", *corpus, ONE_EPOCH, f"output_dir={run}"]
        yield f"train {run.name}", measure(train)
        predict = ["predict", f"checkpoint={run}", f"input={table}", "output=out.tsv", "words=words.tsv"]
        yield f"predict {run.name}", measure(predict)
    heard = ["train", "model=segmental", *corpus, f"data.recognizer={recognizer}"]
    yield "train segmental, with the recogniser", measure(heard)
    yield "lexicon", measure(["lexicon", str(table), SMALL_ENCODER])
    yield (
        "API: recognize, time_words and spot",
        measure([str(table), str(recognizer), str(spotter)], code=SPOKEN_API),
    )
    synthetic = ["train", "model=speech_contrastive", "data=scenes", f"data.scenes={CLIPS}", SMALL_ENCODER]
    yield "train speech_contrastive, on spoken scenes", measure([*synthetic, ONE_EPOCH])


def time_each(
    commands: Callable[[Path], Iterator[tuple[str, Cost]]], rows: Sequence[Mapping[str, str]], unit: str
) -> None:
    """The cache starts empty."""
    with TemporaryDirectory() as folder:
        os.environ["PHONVIS_CACHE"] = str(Path(folder, "cache"))
        write_rows(table := Path(folder, "corpus.tsv"), rows)
        for name, cost in commands(table):
            print(f"{len(rows):,} {unit}, {name}: {cost}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.commands")
    parser.add_argument("--written", type=Path, nargs=2, metavar=("TABLE", "FEATURES"), help="and an .npz")
    parser.add_argument("--spoken", type=Path, metavar="TABLE")
    given = parser.parse_args()
    if not (given.written or given.spoken):
        parser.error("give --written, --spoken or both")
    if given.written:
        table, features = given.written
        rows = [row.cells for row in read_rows(table, LAYOUT)]
        for part in (rows[::10], rows):
            time_each(partial(written_commands, features=features.absolute()), part, "rows")
    if given.spoken:
        rows, folder = [row.cells for row in read_rows(given.spoken, LAYOUT)], given.spoken.absolute().parent
        part = rows[:: max(1, len(rows) // CLIPS)][:CLIPS]
        time_each(spoken_commands, [{**row, "audio": str(folder / row["audio"])} for row in part], "clips")


if __name__ == "__main__":
    main()
