"""`python -m benchmarks.commands TABLE FEATURES`: each command's time and peak memory, at two sizes.

The table needs phones with | between words, concepts, images and splits. The small corpus is every tenth row.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.process import Cost, measure
from phonvis.data.delimited import read_rows, write_rows
from phonvis.data.readers.table import LAYOUT

SHORT = ["model.hidden=256", "trainer.max_epochs=1"]
MODELS = {
    "word_sum": SHORT,
    "word_gru": SHORT,
    "phon_gru": SHORT,
    "phon_contrastive": ["trainer.max_epochs=1"],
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


def commands(table: Path, features: Path) -> Iterator[tuple[str, Cost]]:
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
    yield "report, all eight runs", measure(["report", *map(str, runs.values())])
    yield (
        "API: embed and align",
        measure([str(table), str(runs["phon_gru"]), str(runs["segmental"])], code=API),
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.commands")
    parser.add_argument("table", type=Path)
    parser.add_argument("features", type=Path, help="an .npz for the table's images")
    given = parser.parse_args()
    rows = [row.cells for row in read_rows(given.table, LAYOUT)]
    for part in (rows[::10], rows):
        with TemporaryDirectory() as folder:
            write_rows(table := Path(folder, "corpus.tsv"), part)
            for name, cost in commands(table, given.features.absolute()):
                print(f"{len(part):,} rows, {name}: {cost}", flush=True)


if __name__ == "__main__":
    main()
