import argparse
import platform
from importlib import import_module
from pathlib import Path

import torch

from benchmarks.process import RELEASE_COMMIT, usable_release
from benchmarks.setting import Setting
from phonvis.cli import console
from phonvis.quiet import quiet
from phonvis.report.tables import Table

# Each function's module. It is imported when its turn comes, so only its own peers need to be installed.
BENCHMARKS = {
    "step": "recurrent",
    "encode": "recurrent",
    "products": "products",
    "epoch": "epochs",
    "ranking": "scoring",
    "features": "scoring",
    "probe": "scoring",
    "smt": "aligning",
    "segmental": "large_corpus",
    "glossing": "glossing_speed",
    "short": "beside_release",
    "nmt": "beside_release",
}
ON_CONCEPTS = {"nmt", "segmental", "short", "smt"}  # These get --table, and the others --corpus.


def processor() -> str:
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    return names[0].partition(":")[2].strip() if names else platform.processor()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; by default all")
    parser.add_argument("--corpus", type=Path, help="Flickr8k's folder; by default scenes are used")
    parser.add_argument("--features", type=Path, help="its .npz; by default one in that folder")
    parser.add_argument("--table", type=Path, help="a table with concepts, for the aligners")
    parser.add_argument("--glossed", type=Path, help="a table with word boundaries and translations")
    parser.add_argument("--similarity", type=Path, help="ratings, for the probes of an epoch")
    parser.add_argument("--run", type=Path, help="a phon_gru run on the corpus, for probe")
    parser.add_argument("--release", type=Path, help=f"a checkout of commit {RELEASE_COMMIT}, to run beside")
    given = parser.parse_args()
    if unknown := set(given.names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark named {min(unknown)}")
    release = usable_release(given.release) if given.release else None
    captions = concepts = glossed = Setting("scenes", {}, given.run, release)
    if given.corpus:
        features = given.features or next(given.corpus.glob("*.npz"), None)
        keys = {"data.path": given.corpus, "data.features": features, "similarity": given.similarity}
        captions = Setting("flickr8k", keys, given.run, release)
    if given.table:
        concepts = Setting(
            "table", {"data.path": given.table.absolute(), "data.backbone": None}, None, release
        )
    if given.glossed:
        glossed = Setting("table", {"data.path": given.glossed.absolute(), "data.backbone": None}, None)
    hardware = f"{processor()} ({torch.backends.cpu.get_cpu_capability()}), {torch.get_num_threads()} threads"
    header = ["work", "beside", "ours", "theirs", "theirs / ours (range)", "target", "note"]
    table = Table(f"{hardware}, torch {torch.__version__}, data={captions.data}", header, [])
    for name in given.names or BENCHMARKS:
        print(f"Timing {name}", flush=True)
        work = getattr(import_module(f"benchmarks.{BENCHMARKS[name]}"), name)
        setting = glossed if name == "glossing" else concepts if name in ON_CONCEPTS else captions
        with quiet():
            table.rows += [result.cells() for result in work(setting)]
    console.show([table])


if __name__ == "__main__":
    main()
