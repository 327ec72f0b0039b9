"""One job of a command: Hydra's config as plain values, once every key in it is known to be read."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import Parameter
from pathlib import Path
from typing import Any, cast, get_args

from hydra.utils import get_object
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from phonvis.data import readers
from phonvis.data.dataset import Dataset
from phonvis.data.images.defaults import default_backbone
from phonvis.errors import UserError, parameters_of, suggest
from phonvis.nested import flatten, section_of
from phonvis.paths import PATH_KEYS, make_absolute
from phonvis.startup import import_quickly
from phonvis.tasks.settings import compose_config

INTERPOLATION = re.compile(r"(?<!\\)\$\{\s*(?:oc\.select:\s*)?(\.*)([\w.]+)\s*[,}\[]")
# What people reach for, and the key that does it here.
OTHER_NAMES = {"checkpoint": "resume or init", "ckpt_path": "resume", "epochs": "trainer.max_epochs"}
NEEDED = ("data", "model", "trainer", "logger", "checkpoint", "input", "output_dir")


@dataclass
class Job:
    config: dict[str, Any]
    typed: list[str]  # The keys that the user set.
    paths: list[str] = field(default_factory=list)  # The keys that are paths, besides PATH_KEYS.
    small: dict[str, Any] = field(default_factory=dict)  # The sizes that the data lent to the model.
    number: int | None = None  # In a sweep.
    direction: str | None = None  # In a search: whether it looks for the minimum or the maximum.

    @property
    def typed_data(self) -> list[str]:
        return [key.removeprefix("data.") for key in self.typed if key.startswith("data.")]

    @property
    def accelerator(self) -> str | None:
        return self.config["trainer"]["accelerator"]

    def path(self, key: str) -> Path | None:
        return Path(self.config[key]) if self.config[key] else None


def make_job(command: str, composed: DictConfig, typed: Sequence[str]) -> Job:
    """`typed` has the keys that the user set, each with its + or ~ if it had one."""
    job = Job(_resolve(composed), [key.lstrip("+~") for key in typed])
    config, defaults = job.config, _defaults(command)
    _check_needed(job, command)
    if command == "prepare" and "model" not in job.typed:
        del config["model"]  # Nothing would read it, and its class needs Lightning.
    interpolated = set(_interpolated(cast(dict[str, Any], OmegaConf.to_container(composed))))
    sections = dict(_sections(config))
    for key, _ in list(flatten(config)):
        section, name = section_of(config, key)
        parameters = sections.get(key.rpartition(".")[0])
        if any(f"{key}.".startswith(f"{source}.") for source in interpolated):
            if parameters is not None and name not in parameters and name not in ("name", "_target_"):
                del section[name]  # It has been copied to where it is used.
        elif key.partition(".")[0] not in defaults or (key.startswith("data.small.") and key not in defaults):
            raise _unread(key, defaults)
        elif command != "train" and key in job.typed and key.startswith("trainer.") and name != "accelerator":
            raise UserError(
                f"{key} is not a setting here. Of the trainer's, {command} reads only accelerator."
            )
        if parameters and name in parameters and _is_path(parameters[name]) and key not in PATH_KEYS:
            job.paths.append(key)
    job.small = config["data"].pop("small", {})
    if config["data"].get("backbone") == "auto":
        config["data"]["backbone"] = default_backbone(config.get("model", {}).get("name"), config["data"])
    make_absolute(config, job.paths)
    return job


def _resolve(config: DictConfig) -> dict[str, Any]:
    try:
        return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
    except MissingMandatoryValue as error:
        raise UserError(f"{error.full_key} is needed. Add {error.full_key}=... to the command.") from None
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from None


@functools.cache
def _defaults(command: str) -> frozenset[str]:
    """The command's own keys and sections."""
    config = cast(dict[str, Any], OmegaConf.to_container(compose_config(command)))
    return frozenset([*config, *dict(flatten(config))])


def _check_needed(job: Job, command: str) -> None:
    config = job.config
    optional = ("callbacks", "probes", "optimizer", "scheduler", *NEEDED)
    if removed := [
        key
        for key in job.typed
        if key in _defaults(command) and "." not in key and key not in (*config, *optional)
    ]:
        raise UserError(f"{removed[0]} cannot be left out.")
    for key in NEEDED:
        if key not in job.typed or key not in _defaults(command) or config.get(key) is not None:
            continue
        if key == "logger":
            raise UserError(
                "logger cannot be left out or null. To log only in the run folder, add logger=none."
            )
        if key == "output_dir" and command == "train":
            raise UserError("output_dir cannot be null. Leave it out for a new folder in outputs/.")
        if key != "output_dir":
            raise UserError(f"{key} cannot be left out or null.")
    if command == "train":
        for key in ("callbacks", "probes", "optimizer", "scheduler"):
            config[key] = config.get(key) or {}


def _interpolated(config: Mapping[str, Any]) -> Iterator[str]:
    """The keys that an interpolation reads."""
    for key, value in flatten(config):
        for dots, source in INTERPOLATION.findall(str(value)):
            yield ".".join([*key.split(".")[: -len(dots)], source]) if dots else source


def _sections(config: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Parameter]]]:
    """Each section that is the arguments of some code, and that code's parameters."""
    if "name" in config.get("model", {}):
        models = import_quickly("phonvis.models")
        yield "model", parameters_of(models.find(config["model"]["name"]))
    if "name" in config["data"]:
        yield "data", parameters_of(Dataset) | parameters_of(readers.find(config["data"]["name"]))
    for key, target in flatten(config):
        if key.endswith("._target_") and key.startswith(("probes.", "callbacks.")):
            try:
                kind = cast(Callable[..., Any], get_object(target))
            except (ImportError, ValueError):
                raise UserError(
                    f"{key}={target} cannot be imported. Check that its package is installed."
                ) from None
            yield key.removesuffix("._target_"), parameters_of(kind)


def _is_path(parameter: Parameter) -> bool:
    """Whether it is annotated `Path`, `list[Path]`, or a union of those and None."""
    kinds = set(get_args(parameter.annotation) or [parameter.annotation]) - {type(None)}
    return bool(kinds) and kinds <= {Path, list[Path]}


def _unread(key: str, defaults: frozenset[str]) -> UserError:
    namesakes = sorted(known for known in defaults if known.endswith(f".{key}") and ".small." not in known)
    if "resume" in defaults and key in OTHER_NAMES:
        namesakes = [OTHER_NAMES[key]]
    advice = (
        f"Did you mean {namesakes[0]}?" if namesakes else suggest(key, {k for k in defaults if "." not in k})
    )
    return UserError(f"{key} is not a setting: nothing reads it. {advice}")
