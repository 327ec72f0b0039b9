"""The time and peak memory of a whole command in a new process, from this checkout or from the release's."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

OURS = Path(__file__).parents[1]
RELEASE_COMMIT = "c8f84a2"
COMMAND = "import sys; from phonvis.cli.main import main; sys.exit(main())"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float
    finished: bool  # If not, it was stopped at the time limit, and the figures are lower bounds.
    printed: str

    def __str__(self) -> str:
        over = "" if self.finished else "over "
        return f"{over}{self.seconds:.1f} s ({self.cpu_seconds:.1f} s of CPU), {self.gigabytes:.1f} GB"


def usable_release(folder: Path) -> Path:
    """Give the checkout its configs as `phonvis.conf`. It would get the installed phonvis's otherwise."""
    if not (folder / "phonvis/cli/main.py").exists():
        sys.exit(f"{folder} is not a checkout of phonvis. `make bench` makes one of commit {RELEASE_COMMIT}.")
    if not (configs := folder / "phonvis/conf").exists():
        configs.symlink_to("../conf")
    return folder.absolute()


def measure(
    words: Sequence[str],
    code: str = COMMAND,
    tree: Path = OURS,
    limit: float | None = None,
    environment: Mapping[str, str] | None = None,
) -> Cost:
    """Run `phonvis WORDS`, or other `code`, from a checkout and in an empty folder, with W&B offline.

    `limit` is in seconds. `environment` is added to this process's own.
    """
    variables = {**os.environ, "WANDB_MODE": "offline", "PYTHONPATH": str(tree), **(environment or {})}
    with TemporaryDirectory() as folder:
        watched = subprocess.run(
            [sys.executable, "-I", __file__, json.dumps(limit), sys.executable, "-c", code, *words],
            cwd=folder,
            env=variables,
            stdout=subprocess.PIPE,
        )
    if watched.returncode:
        sys.exit(f"This failed in {tree}: {' '.join(words)}")
    return Cost(*json.loads(watched.stdout))


def _watch(limit: float | None, command: Sequence[str]) -> Cost:
    """This has a small process to itself, since on Linux a child's peak memory starts at its parent's."""
    with TemporaryFile("w+", encoding="utf-8") as output:
        start, finished = time.perf_counter(), True
        process = subprocess.Popen(command, stdout=output)
        try:
            if status := process.wait(limit):
                sys.exit(status)
        except subprocess.TimeoutExpired:
            finished = False
            process.kill()
            process.wait()
        seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        output.seek(0)
        return Cost(seconds, usage.ru_utime + usage.ru_stime, gigabytes, finished, output.read())


if __name__ == "__main__":
    print(json.dumps(_watch(json.loads(sys.argv[1]), sys.argv[2:])))
