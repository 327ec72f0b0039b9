import argparse
import platform
from pathlib import Path

import torch

from benchmarks import aligning, epochs, products, recurrent, scoring
from benchmarks.setting import Setting
from phonvis.cli import console
from phonvis.quiet import quiet
from phonvis.report.tables import Table

BENCHMARKS = {
    work.__name__: work
    for work in (
        recurrent.step,
        recurrent.encode,
        products.products,
        epochs.epoch,
        scoring.ranking,
        scoring.features,
        scoring.probe,
        aligning.smt,
    )
}


def processor() -> str:
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    return names[0].partition(":")[2].strip() if names else platform.processor()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; by default all")
    parser.add_argument("--corpus", type=Path, help="Flickr8k's folder; by default scenes are used")
    parser.add_argument("--features", type=Path, help="its .npz; by default one in that folder")
    parser.add_argument("--table", type=Path, help="a table with concepts, for smt")
    parser.add_argument("--similarity", type=Path, help="ratings, for the probes of an epoch")
    parser.add_argument("--run", type=Path, help="a phon_gru run on the corpus, for probe")
    given = parser.parse_args()
    if unknown := set(given.names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark named {min(unknown)}")
    captions = concepts = Setting("scenes", {}, given.run)
    if given.corpus:
        features = given.features or next(given.corpus.glob("*.npz"), None)
        keys = {"data.path": given.corpus, "data.features": features, "similarity": given.similarity}
        captions = Setting("flickr8k", keys, given.run)
    if given.table:
        concepts = Setting("table", {"data.path": given.table, "data.backbone": None}, None)
    hardware = f"{processor()} ({torch.backends.cpu.get_cpu_capability()}), {torch.get_num_threads()} threads"
    header = ["work", "beside", "ours", "theirs", "theirs / ours (range)", "target", "note"]
    table = Table(f"{hardware}, torch {torch.__version__}, data={captions.data}", header, [])
    for name in given.names or BENCHMARKS:
        print(f"Timing {name}", flush=True)
        with quiet():
            table.rows += [
                result.cells() for result in BENCHMARKS[name](concepts if name == "smt" else captions)
            ]
    console.show([table])


if __name__ == "__main__":
    main()
