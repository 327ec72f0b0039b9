"""The figures on speech in docs/results.md. Times are the processor's: set OMP_NUM_THREADS=1.

python -m benchmarks.speech extraction TABLE
python -m benchmarks.speech curve TABLE OUTPUT_DIR [--first TABLE] [--minutes 5 15 30 60 inf]
python -m benchmarks.speech times WORDS_TSV TRUE_TIMES_TSV
python -m benchmarks.speech synthetic TABLE OUTPUT_DIR --language en-gb
"""

import argparse
import csv
import math
import statistics
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
import transformers

import phonvis
from benchmarks.timing import in_turns
from phonvis.cli import console
from phonvis.data.cache import digest
from phonvis.data.delimited import write_rows
from phonvis.data.readers import table
from phonvis.data.speech import FRAME_SAMPLES, SAMPLE_RATE, audio, synthesis
from phonvis.data.speech.encoder import DEFAULT_ENCODER, SpeechEncoder
from phonvis.data.speech.network import Network
from phonvis.nn.product import times
from phonvis.report.tables import Table, rate

TIMED_CLIPS = 8
ROUNDS = 2
SQUARE_SIDE = 2048
TOLERANCE_SECONDS = 0.05
RATES = (150, 175, 200)


def extraction(corpus: Path) -> Table:
    """From files to frames, beside the best matrix product and transformers' own call, at one precision."""
    sources = [u.source for u in table.read(path=corpus).utterances]
    sources = sources[:: len(sources) // TIMED_CLIPS][:TIMED_CLIPS]
    encoder = SpeechEncoder.named(DEFAULT_ENCODER)
    network, features = Network(encoder.name, encoder.layer), transformers.WhisperFeatureExtractor()
    theirs = transformers.WhisperModel.from_pretrained(encoder.name, dtype=network.dtype).encoder
    del theirs.layers[encoder.layer :]
    square = torch.randn(SQUARE_SIDE, SQUARE_SIDE, dtype=network.dtype)
    packed = times(square, network.dtype, SQUARE_SIDE)

    def clips() -> list[np.ndarray]:
        return [audio.read(source.audio, source.start or 0, source.end) for source in sources]

    def by_transformers(_: int) -> None:
        for clip in clips():
            theirs(
                features(clip, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features.to(
                    network.dtype
                )
            )

    rivals = {
        "phonvis": lambda _: [network(clip, [encoder.layer]) for clip in clips()],
        "transformers, with the same layers": by_transformers,
        "plain": lambda _: [square @ square for _ in range(TIMED_CLIPS)],
        "packed": lambda _: [packed(square) for _ in range(TIMED_CLIPS)],
    }
    with torch.inference_mode():
        rounds = in_turns(rivals, ROUNDS, clock=time.process_time)
    seconds = {name: statistics.median(each) for name, each in rounds.items()}
    best = TIMED_CLIPS * 2 * SQUARE_SIDE**3 / min(seconds.pop("plain"), seconds.pop("packed"))
    width, lengths = encoder.width, [len(clip) / FRAME_SAMPLES for clip in clips()]
    convolutions = 3 * width * (2 * features.feature_size + width)
    needed = sum(2 * n * (convolutions + encoder.layer * (12 * width**2 + 2 * n * width)) for n in lengths)
    speech = sum(lengths) * FRAME_SAMPLES / SAMPLE_RATE
    rows = [[name, f"{speech / s:.1f}", f"{needed / s / best:.0%}"] for name, s in seconds.items()]
    title = f"Extraction in {network.dtype}, where the best product does {best / 1e9:.0f} GFLOP/s"
    return Table(title, ["by", "times real time", "needed operations, as a share of that"], rows)


def curve(corpus: Path, folder: Path, first: Path | None, minutes: Sequence[float]) -> Table:
    """Each amount has the transcripts of the smaller ones. Those that `first` has come before all others."""
    utterances = table.read(path=corpus).utterances
    listed = table.read(path=first).utterances if first else []
    early = {u.id for u in listed if u.source.text and u.split == "train"}
    train = [u for u in utterances if u.split == "train"]
    train.sort(key=lambda u: (u.id not in early, digest([u.id])))
    passed = np.cumsum(
        [(u.source.end or audio.duration(u.source.audio)) - (u.source.start or 0) for u in train]
    )
    header = ["minutes", "rows", "phone error rate", "R@10", "token F", "with boundaries", "seconds"]
    found = Table("By the minutes transcribed, on the test rows", header, [])
    for amount in minutes:
        is_first = early and round(passed[len(early) - 1] / 60) == amount
        count = len(early) if is_first else int(np.sum(passed <= 60 * amount))
        hidden, path = {u.id for u in train[count:]}, folder / f"{amount:g}.tsv"
        rows = ({**u.source.columns, "audio": u.source.audio.absolute()} for u in utterances)
        write_rows(path, (row | {"text": ""} if row["id"] in hidden else row for row in rows))
        data, asr = {"data.path": path, "data.language": "letters"}, folder / f"{amount:g}-recognizer"
        heard, learning = _timed_run(asr, "recognizer", data)
        data["data.recognizer"] = asr
        plain, finding = _timed_run(folder / f"{amount:g}-hidden", "segmental", data)
        given, _ = _timed_run(folder / f"{amount:g}-given", "segmental", data | {"data.boundaries": "given"})
        figures = [heard["test/phone_error_rate"], plain["test/from_concepts/recall_at_10"]]
        figures += [run["test/segmentation/token_f1"] for run in (plain, given)]
        label = f"{passed[count - 1] / 60:.0f}"
        found.rows.append([label, f"{count:,}", *map(rate, figures), f"{learning:.0f} + {finding:.0f}"])
    return found


def _timed_run(folder: Path, model: str, settings: Mapping[str, object]) -> tuple[dict[str, float], float]:
    """A run that has begun is resumed."""
    start = time.process_time()
    figures = phonvis.resume(folder) if folder.exists() else phonvis.train(folder, model, "table", settings)
    return figures, time.process_time() - start


def start_errors(found: Mapping[str, Sequence[float]], true: Mapping[str, Sequence[float]]) -> Table:
    """Over the rows that have as many words in both."""
    pairs = [(found[key], true[key]) for key in found if len(true.get(key, ())) == len(found[key])]
    errors = np.concatenate([np.subtract(ours, due) for ours, due in pairs])
    bias = np.median(errors)
    within = (np.mean(abs(errors - shift) <= TOLERANCE_SECONDS) for shift in (0, bias))
    cells = [f"{len(pairs):,} of {len(found):,}", f"{len(errors):,}", f"{1000 * bias:+.0f}"]
    header = ["rows", "words", "median error, ms", "mean, ms", "within 50 ms", "with the median taken off"]
    return Table("Word starts", header, [[*cells, f"{1000 * errors.mean():+.0f}", *map(rate, within)]])


def read_starts(path: Path) -> dict[str, list[float]]:
    starts: dict[str, list[float]] = {}
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            starts.setdefault(row["id"], []).append(float(row["start"]))
    return starts


def synthetic(corpus: Path, folder: Path, language: str) -> Table:
    """Speak a table's text, train briefly on it, and align its test rows, whose voices are others."""
    utterances = table.read(path=corpus).utterances
    synthesis.speak(utterances, language, RATES)
    spans = {u.id: (u.source.audio, u.source.start, u.source.end) for u in utterances}
    write_rows(
        folder / "spoken.tsv",
        (
            u.source.columns | dict(zip(("audio", "start", "end"), spans[u.id], strict=True))
            for u in utterances
        ),
    )
    settings = {"data.path": folder / "spoken.tsv", "data.language": language, "trainer.max_epochs": 2}
    _timed_run(folder / "recognizer", "recognizer", settings)
    test = [u for u in utterances if u.split == "test"]
    timed = phonvis.load(folder / "recognizer").time_words(
        [u.source.text for u in test], audio=[spans[u.id] for u in test]
    )
    found = {u.id: [word.start for word in words] for u, words in zip(test, timed, strict=True)}
    return start_errors(found, {u.id: u.source.start + u.reference.timing.word_seconds()[:, 0] for u in test})


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speech")
    parser.add_argument("what", choices=["extraction", "curve", "times", "synthetic"])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--first", type=Path)
    parser.add_argument("--minutes", nargs="+", type=float, default=[5, 15, 30, 60, math.inf])
    parser.add_argument("--language", default="en-gb")
    given = parser.parse_args()
    work = {
        "extraction": lambda: extraction(*given.paths),
        "curve": lambda: curve(*given.paths, given.first, given.minutes),
        "times": lambda: start_errors(*map(read_starts, given.paths)),
        "synthetic": lambda: synthetic(*given.paths, given.language),
    }
    console.show([work[given.what]()])


if __name__ == "__main__":
    main()
