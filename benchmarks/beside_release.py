"""Work that the first release does too, with each side in a new process."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.process import OURS, Cost, measure
from benchmarks.setting import Setting
from benchmarks.timing import Result
from phonvis.data.corpus import SPLITS
from phonvis.data.delimited import write_rows
from phonvis.data.segments import spell

SMALL_ROWS = 500
ROUNDS = 3


def short(setting: Setting) -> Iterator[Result]:
    """Commands on a small table, where most of the time goes on starting and stopping."""
    release = _release(setting)
    utterances = setting.build("smt")[1].utterances(*SPLITS)
    rows = [
        {"id": u.id, "phones": spell(u.phones, u.true_ends()), "concepts": " ".join(u.input.concepts or ())}
        for u in utterances[:: max(1, len(utterances) // SMALL_ROWS)][:SMALL_ROWS]
    ]
    with TemporaryDirectory() as folder:
        write_rows(table := Path(folder, "small.tsv"), rows)
        corpus = ["data=table", f"data.path={table}"]
        train, lexicon = ["train", "model=segmental", *corpus], ["lexicon", str(table)]
        predict = {}
        for tree, run in ((OURS, Path(folder, "ours")), (release, Path(folder, "theirs"))):
            measure([*train, f"output_dir={run}"], tree=tree)  # It also has numba compile and cache its code.
            predict[tree] = ["predict", f"checkpoint={run}", f"input={table}", "output=out.tsv"]
        for name, ours, theirs in (
            ("prepare", ["prepare", *corpus], ["prepare", *corpus]),
            ("predict, with segmental", predict[OURS], predict[release]),
            ("lexicon", lexicon, train),
        ):
            rounds = [(measure(ours), measure(theirs, tree=release)) for _ in range(ROUNDS)]
            yield _whole(f"{name}, {len(rows)} rows", f"the release's {theirs[0]}", rounds)


def _whole(work: str, beside: str, rounds: Sequence[tuple[Cost, Cost]]) -> Result:
    ours, theirs = zip(*rounds, strict=True)
    memory = f"{ours[-1].gigabytes:.2f} GB to its {theirs[-1].gigabytes:.2f}"
    return Result(work, beside, [c.seconds for c in ours], [c.seconds for c in theirs], "≥ 2", memory)


def _release(setting: Setting) -> Path:
    if setting.release is None:
        sys.exit("This benchmark needs --release DIR. `make bench` gives it one.")
    return setting.release
