"""Work that the first release does too, with each side in a new process."""

import json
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
# A high rate, so that a few epochs give a model that has learned something.
NMT_TRAINING = ["model.hidden=256", "model.lr=0.003", "trainer.max_epochs=2", "callbacks.probes=null"]
TRAIN_UNSCORED = """
import sys
from phonvis.cli.main import main
from phonvis.tasks import evaluate
evaluate.retrieve = lambda *_: evaluate.Outcome()
sys.exit(main())
"""
RETRIEVE = """
import json, sys, time
from pathlib import Path
from phonvis.tasks.reopen import reopen
from phonvis.tasks.retrieve import retrieve
run = reopen(Path(sys.argv[1]), {}, None)
start = time.perf_counter()
(details,) = retrieve(run.saved.model, run.data).details.values()
print(json.dumps([time.perf_counter() - start, details["rank"]]))
"""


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


def nmt(setting: Setting) -> Iterator[Result]:
    """Retrieval from concepts. Both sides open one run, which the release trains."""
    release = _release(setting)
    keys = setting.keys | {"data.backbone": None}
    corpus = [f"data={setting.data}", *(f"{key}={'null' if v is None else v}" for key, v in keys.items())]
    for model in ("nmt_time", "nmt_concept"):
        with TemporaryDirectory() as folder:
            run = Path(folder, model)
            words = ["train", f"model={model}", *corpus, *NMT_TRAINING, f"output_dir={run}"]
            measure(words, TRAIN_UNSCORED, release)
            _retrieve(run, OURS)  # numba compiles and caches its code.
            yield _retrieval(run, release)


def _retrieval(run: Path, release: Path) -> Result:
    (ours, our_ranks), (theirs, ranks) = _retrieve(run, OURS), _retrieve(run, release)
    differences = [abs(one - other) for one, other in zip(our_ranks, ranks, strict=True) if one != other]
    same = f"{len(differences)} differ, by {max(differences):g} at most" if differences else "all the same"
    note = f"the mean rank is {sum(ranks) / len(ranks):.0f}; {same}"
    return Result(
        f"{run.name}'s retrieval, {len(ranks):,} queries", "the release", [ours], [theirs], "≥ 4", note
    )


def _retrieve(run: Path, tree: Path) -> tuple[float, list[float]]:
    seconds, ranks = json.loads(measure([str(run)], RETRIEVE, tree).printed.splitlines()[-1])
    return seconds, ranks


def _whole(work: str, beside: str, rounds: Sequence[tuple[Cost, Cost]]) -> Result:
    ours, theirs = zip(*rounds, strict=True)
    memory = f"{ours[-1].gigabytes:.2f} GB to its {theirs[-1].gigabytes:.2f}"
    return Result(work, beside, [c.seconds for c in ours], [c.seconds for c in theirs], "≥ 2", memory)


def _release(setting: Setting) -> Path:
    if setting.release is None:
        sys.exit("This benchmark needs --release DIR. `make bench` gives it one.")
    return setting.release
