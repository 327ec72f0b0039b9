"""`segmental` on a large corpus, the whole command: beside the release, and beside a tenth of the rows."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.grown import grow, invented_rows, labelled_rows
from benchmarks.process import OURS, Cost, measure
from benchmarks.setting import Setting
from benchmarks.timing import Result

WARM_UP_ROWS = 200
FEW_ROWS = 8_000
MANY_ROWS = 80_000
PATIENCE = 2.5  # The release is stopped once it has taken this many times as long.


class Unfinished(Result):
    """Theirs was stopped, so its time and the ratio are lower bounds."""

    def cells(self) -> list[str]:
        work, beside, ours, theirs, ratio, *rest = super().cells()
        return [work, beside, ours, f"over {theirs}", f"over {ratio}", *rest]


def segmental(setting: Setting) -> Iterator[Result]:
    """Each side has its defaults, and has compiled its kernels. The rows are grown from --table's gold."""
    path = setting.keys.get("data.path")
    labelled = labelled_rows(path) if path else []
    rows, source = (labelled, path.name) if labelled else (invented_rows(), "an invented language")
    with TemporaryDirectory() as folder:
        tables = {n: grow(rows, n, Path(folder, f"{n}.tsv")) for n in (WARM_UP_ROWS, FEW_ROWS, MANY_ROWS)}
        _, few, many = map(_train, tables.values())
        yield Result(
            f"segmental, {FEW_ROWS:,} rows",
            f"itself on {MANY_ROWS:,}",
            [few.seconds],
            [many.seconds],
            "≤ 12",
            f"from {source}: {few}; {many}, for a target of 2.5 GB",
        )
        if setting.release:
            _train(tables[WARM_UP_ROWS], setting.release)
            theirs = _train(tables[MANY_ROWS], setting.release, PATIENCE * many.seconds)
            yield (Result if theirs.finished else Unfinished)(
                f"segmental, {MANY_ROWS:,} rows",
                "the release",
                [many.seconds],
                [theirs.seconds],
                "≥ 2",
                f"the release: {theirs}",
            )


def _train(table: Path, tree: Path = OURS, limit: float | None = None) -> Cost:
    words = ["train", "model=segmental", "data=table", f"data.path={table}", "data.backbone=null"]
    return measure(words, tree=tree, limit=limit)
