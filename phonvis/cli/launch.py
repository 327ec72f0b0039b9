"""Running a command through Hydra, once or as a sweep."""

import os
import re
import secrets
import sys
import time
from collections.abc import Sequence
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from phonvis.cli import console
from phonvis.cli.arguments import Arguments, parse
from phonvis.cli.job import Job
from phonvis.errors import UserError, suggest
from phonvis.memory import uncollected
from phonvis.paths import absolute
from phonvis.progress import console as screen
from phonvis.quiet import quiet
from phonvis.runs.folder import RunFolder

GROUPS = ("model", "data", "experiment")
INFORMATION = ("--help", "-h", "--hydra-help", "--cfg", "-c", "--info", "-i", "--version")


def launch(command: str, words: Sequence[str]) -> int:
    """Return the exit status: 1 if any job failed."""
    arguments = parse(words)
    works = not any(flag.partition("=")[0] in INFORMATION for flag in arguments.flags)
    overrides = arguments.overrides
    sweep = None
    if command == "train":
        name = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(2)}"
        overrides = [f"launch='{name}'", *overrides]
        if arguments.sweep and works:
            if "resume" in arguments.typed:
                raise UserError("resume= goes on with one run. Leave out -m, and give a job's own folder.")
            sweep = RunFolder(absolute(arguments.typed.get("output_dir", f"outputs/{name}")))
            sweep.check_unused()  # Before Hydra writes into it.
    elif arguments.sweep:
        raise UserError(f"Only train takes -m. Run {command} once for each setting.")
    if {"checkpoint", "resume"} & arguments.typed.keys() and "data" not in arguments.typed:
        overrides = [re.sub(r"^\+*data\.", "++data.", word) for word in overrides]  # The rest is the run's.

    failures: list[int] = []

    @hydra.main("pkg://phonvis.conf", command, version_base="1.3")
    def application(config: DictConfig) -> None:
        failures.append(_run_job(command, config))

    # Hydra reads only sys.argv, and prints its errors at length unless it is told to raise them.
    argv, sys.argv = sys.argv, [f"phonvis {command}", *arguments.flags, *overrides]
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        application()
    except (HydraException, OmegaConfBaseException) as error:
        raise UserError(_explain(error, command, arguments)) from None
    finally:
        sys.argv = argv
    if sweep:
        failures.append(import_module("phonvis.cli.train").summarise(sweep))
    return int(any(failures))


def _run_job(command: str, config: DictConfig) -> int:
    """Report a failure at once and return, so that the other jobs of a sweep go on."""
    hydra_config = HydraConfig.get()
    typed = [word for word in hydra_config.overrides.task if not word.startswith("launch=")]
    number = hydra_config.job.num if hydra_config.mode == RunMode.MULTIRUN else None
    with console.reporting_errors() as status:
        job = Job(_resolve(config), typed, number, Path(hydra_config.runtime.output_dir))
        with uncollected():
            module = import_module(f"phonvis.cli.{command}")
        console.set_up()
        if number is not None:
            screen.print(f"\nJob {number}: {' '.join(typed)}", style="bold", soft_wrap=True)
        elif hydra_config.sweeper.get("params"):
            screen.print("This is one run of an experiment. Add -m for its whole sweep.")
        with quiet():
            module.run(job)
    return status.code


def _resolve(config: DictConfig) -> dict[str, Any]:
    try:
        return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
    except MissingMandatoryValue as error:
        raise UserError(f"{error.full_key} is needed. Add {error.full_key}=... to the command.") from None
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from None


def _explain(error: Exception, command: str, arguments: Arguments) -> str:
    message = str(error)
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        return f"{group}={name} does not exist. {suggest(name, [o for o in error.options if o[0] != '_'])}"
    if match := re.search(r"Could not override '(.+?)'", message):
        return f"{match[1]} is not a setting here. {_similar_key(match[1], command, arguments)}"
    if match := re.search(r"Ambiguous value for argument '(.+)'", message):
        return f"{match[1]} has several values. Add -m to sweep over them."
    if override := getattr(error, "override", None):
        return f"Cannot read '{override}'. Write key=value, with quotes around a value that has other signs."
    return " ".join(message.split("\n\n")[0].split())


def _similar_key(key: str, command: str, arguments: Arguments) -> str:
    from phonvis.runs.sweep import flatten

    swept = [
        [f"{group}={one}" for one in arguments.typed[group].split(",")]
        for group in GROUPS
        if group in arguments.typed and group != key
    ]
    try:
        with hydra.initialize_config_module("phonvis.conf", version_base="1.3"):
            configs = {chosen: hydra.compose(command, list(chosen)) for chosen in product(*swept)}
    except HydraException:
        return "See --help for the settings."
    config = cast(dict[str, Any], OmegaConf.to_container(next(iter(configs.values()))))
    lacking = [chosen for chosen, one in configs.items() if OmegaConf.select(one, key, default=...) is ...]
    if 0 < len(lacking) < len(configs):
        return f"{' '.join(lacking[0])} does not have it. Sweep that apart."
    keys = [name for name, _ in flatten(config) if ".small." not in name]
    section = key.rpartition(".")[0] + "."
    if inside := [name.removeprefix(section) for name in keys if name.startswith(section)]:
        other = f" Lightning's other arguments need a plus: +{key}=..." * (section == "trainer.")
        return suggest(key.removeprefix(section), inside).replace("mean ", f"mean {section}") + other
    return suggest(key, {*keys, *config})
