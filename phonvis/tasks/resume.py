"""Going on with a run that was stopped."""

import math
import re
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from pytorch_lightning import Trainer

from phonvis.errors import UserError, some
from phonvis.nested import flatten
from phonvis.paths import PATH_KEYS
from phonvis.runs.checkpoint import Checkpoint
from phonvis.runs.folder import RunFolder
from phonvis.tasks.job import Job

# They change nothing of what has been learned.
FREE = ("trainer", "probes", "callbacks", "similarity", "logger", "checkpoints", "plots", "objective")
# Lightning's callbacks that do nothing outside the run folder, unless they are given a place.
HARMLESS = ("EarlyStopping", "LearningRateMonitor", "ModelCheckpoint")


def resumed_config(folder: RunFolder, job: Job) -> dict[str, Any]:
    """The run's own config, with the trainer settings and the data's places that were typed again."""
    if jobs := folder.jobs():
        unfinished = [
            str(run.path) for run in jobs if not run.finished or run.read_config()["run"]["out_of_time"]
        ] or ["there is none"]
        raise UserError(f"{folder.path} holds a sweep. Resume each unfinished job: {some(unfinished)}.")
    config = folder.read_config()
    if "output_dir" in job.typed and Path(job.config["output_dir"]).resolve() != folder.path.resolve():
        raise UserError(
            "resume= goes on in the run's own folder. Leave out output_dir, or start anew with init=."
        )
    saved, typed = dict(flatten(config)), dict(flatten(job.config))
    places = {*PATH_KEYS, *config["run"]["paths"]} - {"resume", "output_dir", "init"}
    for key in job.typed:
        group = key.partition(".")[0]
        if key == "trainer":
            raise UserError("trainer= cannot change in a resumed run. Type the keys that are to change.")
        if group in FREE or key in places:
            _copy_key(key, job.config, config)
        elif group not in ("resume", "output_dir", "experiment") and any(
            saved.get(k) != typed.get(k) for k in (key, f"{key}.name", f"{key}._target_")
        ):
            raise UserError(f"{key} cannot change in a resumed run. Leave it out, or start a new run.")
    if callback := config["callbacks"].get("probes"):
        callback |= {key: config[key] for key in ("probes", "similarity")}
    # The folder may be someone else's, so it runs only code that our configs, or this command's, name too.
    if foreign := sorted(set(_targets(config)) - set(_targets(job.config)) - _our_targets()):
        raise UserError(f"The run used {some(foreign)}. If you trust it, repeat the keys that chose it here.")
    return config


def is_over(folder: RunFolder, config: Mapping[str, Any]) -> bool:
    """Whether a run came to its end, by a limit or a callback, and `config` changes neither."""
    if not folder.finished:
        return False
    earlier = folder.read_config()
    stoppers = [{**one["callbacks"], "probes": None} for one in (earlier, config)]
    limits = [[one["trainer"].get(key) for key in ("max_epochs", "max_steps")] for one in (earlier, config)]
    return not earlier["run"]["out_of_time"] and stoppers[0] == stoppers[1] and limits[0] == limits[1]


def has_work_left(last: Checkpoint, trainer: Trainer) -> bool:
    """Whether a resumed run has anything left to train."""
    epochs, steps = (
        limit if limit and limit > 0 else math.inf for limit in (trainer.max_epochs, trainer.max_steps)
    )
    if epochs < last.epoch or steps < last.step:
        raise UserError(
            f"The run has had {last.epoch} epochs and {last.step} steps. Give the trainer no lower limit."
        )
    left = (last.cut_short or last.epoch < epochs) and last.step < steps
    if left and not last.resumable:
        raise UserError(
            "An earlier phonvis stopped this run in the middle of an epoch, and did not save its place. "
            f"Start a new one, with init={last.path} for its weights."
        )
    return left and not getattr(last.model, "converged", False)


def _copy_key(key: str, source: dict[str, Any], target: dict[str, Any]) -> None:
    """A section that the target lacks is copied whole. A key that the source lacks is removed."""
    name, _, rest = key.partition(".")
    if name not in source:
        target.pop(name, None)
    elif rest and isinstance(source[name], dict) and target.get(name):
        _copy_key(rest, source[name], target[name])
    else:
        target[name] = source[name]


def _targets(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        harmless = value.get("_target_") in [f"pytorch_lightning.callbacks.{name}" for name in HARMLESS]
        if "_target_" in value and not (
            harmless and value.keys().isdisjoint({"dirpath", "filename", "_args_"})
        ):
            yield str(value["_target_"])
        yield from _targets(list(value.values()))
    elif isinstance(value, list):
        for inner in value:
            yield from _targets(inner)


def _our_targets() -> set[str]:
    configs = Path(str(files("phonvis.conf"))).rglob("*.yaml")
    return {name for path in configs for name in re.findall(r"_target_: (\S+)", path.read_text("utf-8"))}
