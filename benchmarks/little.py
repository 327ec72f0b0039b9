"""How little data is worth learning from. The limits of `phonvis lexicon` rest on these figures.

python -m benchmarks.little text GLOSSED_TABLE OUTPUT_DIR
python -m benchmarks.little speech TABLE OUTPUT_DIR
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import phonvis
from benchmarks.glossed import Judge, read
from phonvis.cli import console
from phonvis.data.delimited import write_rows
from phonvis.data.readers import table
from phonvis.data.speech import audio
from phonvis.report.tables import Table, rate
from phonvis.tasks.lexicon.steps import longer_training

SENTENCES = (5, 10, 20, 50, 200)
STRETCHES = 3
TRANSCRIBED_SECONDS = (60, 120)
UNTRANSCRIBED_ROWS = 500
TRANSLATED_ROWS = (50, 100, 300, 1000)


def text(corpus: Path, folder: Path) -> Iterator[Table]:
    """Each figure is a mean over some stretches of consecutive rows, as a short text would be."""
    rows = read(corpus, "due")
    header = ["sentences", "phones", "glosses right", "entries right", "their confidence", "token F"]
    found = Table("By the number of sentences", header, [])
    for count in SENTENCES:
        starts = range(0, len(rows), len(rows) // STRETCHES)[:STRETCHES]
        figures = [_stretch(rows[at : at + count], folder / f"{count}-from-{at}") for at in starts]
        phones, *shares = map(fmean, zip(*figures, strict=True))
        found.rows.append([str(count), f"{phones:,.0f}", *map(rate, shares)])
    yield found


def _stretch(rows: list[dict[str, str]], folder: Path) -> list[float]:
    """Glosses and entries are judged with the boundaries given, and token F without."""
    write_rows(path := folder / "corpus.tsv", rows)
    settings = {"data.path": path, "data.fit_on": "all", "trainer.max_epochs": 1}
    cut = phonvis.train(folder / "hidden", "segmental", "table", settings)
    phonvis.train(folder / "given", "segmental", "table", settings | {"data.boundaries": "given"})
    judge = Judge(path, folder / "given")
    judged = [entry for entry in judge.entries if judge.entry_verdict(entry) is not None]
    return [
        sum(len(word) for row in judge.rows for word in row.words),
        fmean([right for right in judge.word_verdicts() if right is not None] or [0]),
        fmean([bool(judge.entry_verdict(entry)) for entry in judged] or [0]),
        fmean([float(entry["confidence"]) for entry in judged] or [0]),
        cut["all/segmentation/token_f1"],
    ]


def speech(corpus: Path, folder: Path) -> Iterator[Table]:
    """The first train rows are learned from, and the test rows scored."""
    utterances = table.read(path=corpus).utterances
    train, test = (
        [{**u.source.columns, "audio": u.source.audio.absolute()} for u in utterances if u.split == split]
        for split in ("train", "test")
    )
    train = train[:: len(train) // max(TRANSLATED_ROWS)]  # So that the first rows have every speaker.
    train.sort(key=lambda row: row["id"][::-1])
    spotted = Table("spotter, by the translated rows", ["rows", "minutes", "recall at 10"], [])
    for count in TRANSLATED_ROWS:
        results = _run("spotter", train[:count] + test, folder / f"spotter-{count}", {})
        minutes = sum(audio.duration(row["audio"]) for row in train[:count]) / 60
        spotted.rows.append([str(count), f"{minutes:.0f}", rate(results["test/from_concepts/recall_at_10"])])
    yield spotted

    heard = Table("recognizer, by the seconds transcribed", ["seconds", "rows", "phone error rate"], [])
    for seconds in TRANSCRIBED_SECONDS:
        count, passed = 0, 0.0
        while passed < seconds:
            count, passed = count + 1, passed + audio.duration(train[count]["audio"])
        bare = [row | {"text": ""} for row in train[count : count + UNTRANSCRIBED_ROWS]]
        rows, settings = train[:count] + bare + test, {"data.language": "letters", **longer_training(count)}
        results = _run("recognizer", rows, folder / f"recognizer-{seconds}", settings)
        heard.rows.append([str(seconds), str(count), rate(results["test/phone_error_rate"])])
    yield heard


def _run(model: str, rows: list[dict], folder: Path, settings: dict) -> dict[str, float]:
    write_rows(path := folder.with_suffix(".tsv"), rows)
    fitted = {"data.path": path, "data.fit_on": "train_val", "callbacks": "none"}
    return phonvis.train(folder, model, "table", fitted | settings)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.little")
    parser.add_argument("kind", choices=["text", "speech"])
    parser.add_argument("table", type=Path, help="for text, one with `due`; for speech, one with test rows")
    parser.add_argument("output_dir", type=Path)
    arguments = parser.parse_args()
    console.show({"text": text, "speech": speech}[arguments.kind](arguments.table, arguments.output_dir))
