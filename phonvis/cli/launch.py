"""Running a command through Hydra, once or as a sweep."""

import os
import re
import secrets
import sys
import time
from collections.abc import Sequence
from importlib import import_module
from itertools import product
from typing import Any, cast

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from phonvis.cli import console
from phonvis.cli.arguments import Arguments, parse
from phonvis.errors import UserError, suggest
from phonvis.nested import flatten
from phonvis.paths import absolute
from phonvis.progress import console as screen
from phonvis.quiet import quiet
from phonvis.runs.folder import RunFolder
from phonvis.startup import import_quickly
from phonvis.tasks.settings import compose_config, explain, literal

GROUPS = ("model", "data", "experiment")
INFORMATION = ("--help", "-h", "--hydra-help", "--cfg", "-c", "--info", "-i", "--version")


def launch(command: str, words: Sequence[str]) -> int:
    """Return the exit status: 1 if any job failed."""
    arguments = parse(words)
    works = not any(flag.partition("=")[0] in INFORMATION for flag in arguments.flags)
    overrides = arguments.overrides
    sweep = None
    if command == "train":
        name = _launch_name()
        overrides = [f"launch='{name}'", *overrides]
        if (
            arguments.typed.get("hydra/sweeper") == "optuna"
            and "hydra.sweeper.direction" not in arguments.typed
        ):
            overrides.append("hydra.sweeper.direction=maximize")  # Optuna's own default would seek the worst.
        if arguments.sweep and works:
            if "resume" in arguments.typed:
                raise UserError("resume= goes on with one run. Leave out -m, and give a job's own folder.")
            sweep = RunFolder(absolute(arguments.typed.get("output_dir", f"outputs/{name}")))
            sweep.check_unused()  # Before Hydra writes into it.
    elif arguments.sweep:
        raise UserError(f"Only train takes -m. Run {command} once for each setting.")
    if {"checkpoint", "resume"} & arguments.typed.keys() and "data" not in arguments.typed:
        overrides = [re.sub(r"^\+*data\.", "++data.", word) for word in overrides]  # The rest is the run's.

    statuses: list[int] = []

    @hydra.main("pkg://phonvis.conf", command, version_base="1.3")
    def application(config: DictConfig) -> float | None:
        """A failure is reported at once and not raised, so that the other jobs of a sweep go on."""
        figure = None
        with console.reporting_errors() as status:
            figure = _run_job(command, config)
        statuses.append(status.code)
        return figure

    # Hydra reads only sys.argv, and prints its errors at length unless it is told to raise them.
    argv, sys.argv = sys.argv, [f"phonvis {command}", *arguments.flags, *overrides]
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        application()
    except (HydraException, OmegaConfBaseException) as error:
        raise UserError(_explain(error, command, arguments)) from None
    except ValueError:
        if not (statuses and all(statuses)):  # Otherwise it is a search, which has no best job to name.
            raise
    finally:
        sys.argv = argv
    if sweep:
        statuses.append(import_module("phonvis.cli.train").summarise(sweep))
    return int(any(statuses))


def _launch_name() -> str:
    """`wandb agent` starts a preempted run again under its id. With the same name, it is resumed."""
    if os.environ.get("WANDB_SWEEP_ID") and (run_id := os.environ.get("WANDB_RUN_ID")):
        return "wandb_" + re.sub(r"\W", "_", run_id)
    return f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(2)}"


def _run_job(command: str, config: DictConfig) -> float | None:
    hydra_config = HydraConfig.get()
    unresolved = cast(list[str], OmegaConf.to_container(hydra_config.overrides.task))
    overrides = [word for word in unresolved if not word.startswith("launch=")]
    in_sweep = hydra_config.mode == RunMode.MULTIRUN
    if in_sweep:
        config.output_dir = literal(hydra_config.runtime.output_dir)
    module = import_quickly(f"phonvis.cli.{command}", needs_lightning=command != "prepare")
    from phonvis.tasks.job import make_job  # Here, so that --help waits for no torch.

    console.set_up()
    job = make_job(command, config, [word.partition("=")[0] for word in overrides])
    if in_sweep:
        job.number = hydra_config.job.num
        direction = hydra_config.sweeper.get("direction")
        job.direction = getattr(direction, "name", direction)  # Optuna's default is an enum.
        screen.print(f"\nJob {job.number}: {' '.join(overrides)}", style="bold", soft_wrap=True)
    elif hydra_config.sweeper.get("params"):
        screen.print("This is one run of an experiment. Add -m for its whole sweep.")
    with quiet():
        return module.run(job)


def _explain(error: Exception, command: str, arguments: Arguments) -> str:
    message = str(error)
    if match := re.search(r"Could not override '(.+?)'", message):
        return f"{match[1]} is not a setting here. {_similar_key(match[1], command, arguments)}"
    if match := re.search(r"Ambiguous value for argument '(.+)'", message):
        return f"{match[1]} has several values. Add -m to sweep over them."
    if override := getattr(error, "override", None):
        return f"Cannot read '{override}'. Write key=value, with quotes around a value that has other signs."
    if arguments.typed.get("hydra/sweeper") == "optuna" and "sweeper/optuna" in message:
        return "hydra/sweeper=optuna is not installed. Run: pip install hydra-optuna-sweeper"
    return explain(error)


def _similar_key(key: str, command: str, arguments: Arguments) -> str:
    swept = [
        [f"{group}={one}" for one in arguments.typed[group].split(",")]
        for group in GROUPS
        if group in arguments.typed and group != key
    ]
    try:
        configs = {chosen: compose_config(command, chosen) for chosen in product(*swept)}
    except UserError:
        return "See --help for the settings."
    config = cast(dict[str, Any], OmegaConf.to_container(next(iter(configs.values()))))
    lacking = [chosen for chosen, one in configs.items() if OmegaConf.select(one, key, default=...) is ...]
    if 0 < len(lacking) < len(configs):
        return f"{' '.join(lacking[0])} does not have it. Sweep that apart."
    keys = [name for name, _ in flatten(config) if ".small." not in name and not name.endswith("_target_")]
    section = key.rpartition(".")[0] + "."
    if inside := [name.removeprefix(section) for name in keys if name.startswith(section)]:
        advice = suggest(key.removeprefix(section), inside).replace("mean ", f"mean {section}")
        if command == "train" and section in ("trainer.", "optimizer.", "scheduler."):
            advice += f" Other arguments of its class need a plus: +{key}=..."
        return advice
    return suggest(key, {*keys, *config})
