"""Training, scoring and probing from Python. Each writes what its command would, but nothing to W&B."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback
from pytorch_lightning.loggers import Logger

from phonvis.data.ratings import read_ratings
from phonvis.device import best_device
from phonvis.paths import make_absolute
from phonvis.probes.base import Probe
from phonvis.quiet import quiet
from phonvis.runs.folder import RunFolder
from phonvis.tasks import evaluate as scoring
from phonvis.tasks import probe as probing
from phonvis.tasks import train as training
from phonvis.tasks.reopen import data_changes, reopen
from phonvis.tasks.settings import build_all, compose


def train(
    output_dir: str | Path,
    model: str = "phon_gru",
    data: str = "scenes",
    settings: Mapping[str, Any] | None = None,
    callbacks: Sequence[Callback] = (),
    logger: Logger | None = None,
) -> dict[str, float]:
    """Train into a new run folder, and return its results.

    `settings` has the command line's keys: `{"model.layers": 2, "seed": 3}`. `logger` is any of Lightning's.
    """
    config = compose(model, data, {**(settings or {}), "output_dir": output_dir})
    make_absolute(config)
    config["run"] = training.describe_run(config, list(settings or {}), group=None)
    every = [*build_all(config["callbacks"]).values(), *callbacks]
    with quiet():
        return training.train(
            config, RunFolder(Path(config["output_dir"])), every, lambda: nullcontext(logger)
        )


def evaluate(
    run: str | Path, data: Mapping[str, Any] | None = None, output_dir: str | Path | None = None
) -> dict[str, float]:
    """Score a run again. `data` changes its data settings, as in `{"path": "moved/corpus.tsv"}`."""
    opened = reopen(*_places(run, data, output_dir))
    outcome = scoring.score(opened.saved, opened.data, best_device())
    if opened.target:
        scoring.save(outcome, opened.target)
    return outcome.figures


def probe(
    run: str | Path,
    similarity: str | Path | None = None,
    probes: Mapping[str, Probe] | None = None,
    data: Mapping[str, Any] | None = None,
    output_dir: str | Path | None = None,
) -> dict[str, float]:
    """Run the three probes, or your own, and add their figures to the run folder."""
    ratings = read_ratings(Path(similarity).expanduser()) if similarity else None
    chosen = build_all(compose("phon_gru", "scenes", {})["probes"]) if probes is None else probes
    opened = reopen(*_places(run, data, output_dir))
    if not ratings and "similarity" in chosen:
        ratings = probing.last_ratings(opened)
    return probing.probe(opened, chosen, ratings).figures


def _places(
    run: str | Path, data: Mapping[str, Any] | None, output_dir: str | Path | None
) -> tuple[Path, dict[str, Any], Path | None]:
    config: dict[str, Any] = {"checkpoint": run, "data": dict(data or {}), "output_dir": output_dir}
    make_absolute(config)
    if name := config["data"].get("name"):  # Another corpus starts from its own defaults.
        fresh = compose("phon_gru", name, {f"data.{key}": value for key, value in config["data"].items()})
        config["data"] = data_changes(fresh["data"], config["data"])
    return Path(config["checkpoint"]), config["data"], Path(config["output_dir"]) if output_dir else None
