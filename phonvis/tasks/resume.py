"""Going on with a run that was stopped."""

import math
import re
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from pytorch_lightning import Trainer

from phonvis.errors import UserError, some
from phonvis.nested import flatten, section_of
from phonvis.paths import PATH_KEYS
from phonvis.runs.checkpoint import Checkpoint
from phonvis.runs.folder import RunFolder
from phonvis.tasks.job import Job

# They change nothing that is learned.
FREE = ("probes", "callbacks", "similarity", "logger", "checkpoints", "objective")


def resumed_config(folder: RunFolder, job: Job) -> dict[str, Any]:
    """The run's own config, with the trainer settings and the data's places that were typed again."""
    if jobs := folder.jobs():
        unfinished = [str(run.path) for run in jobs if not run.finished] or ["there is none"]
        raise UserError(f"{folder.path} holds a sweep. Resume each unfinished job: {some(unfinished)}.")
    config = folder.read_config()
    if "output_dir" in job.typed and Path(job.config["output_dir"]).resolve() != folder.path.resolve():
        raise UserError(
            "resume= goes on in the run's own folder. Leave out output_dir, or start anew with init=."
        )
    saved, typed = dict(flatten(config)), dict(flatten(job.config))
    places = {*PATH_KEYS, *config["run"].get("paths", ())}
    for key in job.typed:
        group, _, name = key.partition(".")
        if (name and group in ("trainer", "logger")) or key in places - {
            "resume",
            "output_dir",
            "similarity",
        }:
            section, name = section_of(config, key)
            section[name] = section_of(job.config, key)[0].get(name)
        elif group in FREE:
            config[group] = job.config[group]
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


def _targets(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        if "_target_" in value:
            yield str(value["_target_"])
        yield from _targets(list(value.values()))
    elif isinstance(value, list):
        for inner in value:
            yield from _targets(inner)


def _our_targets() -> set[str]:
    configs = Path(str(files("phonvis.conf"))).rglob("*.yaml")
    return {name for path in configs for name in re.findall(r"_target_: (\S+)", path.read_text("utf-8"))}
