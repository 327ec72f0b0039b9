"""Composing a config with Hydra, and making the objects that it names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, InstantiationException, MissingConfigException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from phonvis.errors import UserError, suggest
from phonvis.nested import flatten
from phonvis.paths import absolute

GROUPS = ("model", "data", "trainer", "optimizer", "scheduler", "probes", "callbacks", "logger", "experiment")


def compose_config(
    command: str, overrides: Sequence[str] = (), config_dir: str | Path | None = None
) -> DictConfig:
    """What Hydra gives a command for these overrides. `config_dir` is the command line's `--config-dir`."""
    if config_dir is not None:
        if not (folder := absolute(config_dir)).is_dir():
            raise UserError(f"config_dir={config_dir}: no such folder. Check the path.")
        overrides = [*overrides, f"hydra.searchpath=[{quoted(f'file://{folder}')}]"]
    with _own_hydra(), hydra.initialize_config_module("phonvis.conf", version_base="1.3"):
        try:
            return hydra.compose(command, list(overrides))
        except HydraException as error:
            raise UserError(explain(error)) from None


def compose_training(settings: Mapping[str, Any], config_dir: str | Path | None = None) -> DictConfig:
    """The same for Python values, by the command line's keys. As there, + adds a key and ~ removes one."""
    choices = {key: value for key, value in settings.items() if key in GROUPS and _names_options(value)}
    overrides = [
        f"{key}={v if isinstance(v, str) else '[' + ','.join(v) + ']'}" for key, v in choices.items()
    ]
    config = compose_config("train", overrides, config_dir)
    for key, value in settings.items():
        if key not in choices:
            _set(config, key, value)
    return config


def literal(value: Any) -> Any:
    """The same value, with nothing in it that OmegaConf would take for an interpolation."""
    if isinstance(value, Mapping):
        return {key: literal(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [literal(inner) for inner in value]
    return str(value).replace("${", "\\${") if isinstance(value, str | Path) else value


def quoted(text: str) -> str:
    """Any text, as one value of an override."""
    return QuotedString(literal(text), Quote.single).with_quotes()


def explain(error: Exception) -> str:
    """One line for an error of Hydra's."""
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        return f"{group}={name} does not exist. {suggest(name, [o for o in error.options if o[0] != '_'])}"
    if match := re.search(
        r"Multiple values for (\S+)\. To override a value use 'override \S+ (\S+)'", str(error)
    ):
        return f"+{match[1]}={match[2]}: there is one already. Leave out the plus."
    return " ".join(str(error).split("\n\n")[0].split())


def build(entry: Mapping[str, Any], **arguments: Any) -> Any:
    """Hydra's `instantiate`, with a mistake in the entry given as one line."""
    try:
        return hydra.utils.instantiate(literal(entry), _convert_="all", **arguments)
    except InstantiationException as error:
        cause = error.__cause__ or error
        if isinstance(cause, UserError):
            raise cause from None
        advice = "that its package is installed" if isinstance(cause, ImportError) else "its settings"
        what = str(cause).partition("\n")[0].rstrip(".:")
        raise UserError(f"_target_={entry.get('_target_')}: {what}. Check {advice}.") from None


def build_all(section: Mapping[str, Any]) -> dict[str, Any]:
    """Each entry of `probes` or `callbacks`. One that is set to null is left out."""
    entries = {name: entry for name, entry in section.items() if entry}
    return {name: build(entry) if isinstance(entry, Mapping) else entry for name, entry in entries.items()}


@contextmanager
def _own_hydra() -> Iterator[None]:
    """Hydra is a singleton, and the caller may be a Hydra application too."""
    running = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        yield
    finally:
        GlobalHydra.instance().hydra = running


def _names_options(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and all(isinstance(v, str) for v in value))


def _set(config: DictConfig, key: str, value: Any) -> None:
    name, adds = key.lstrip("+~"), key.startswith(("+", "trainer"))
    if key.startswith("+") and name in GROUPS and _names_options(value):
        raise UserError(f"{key}: there is one already. Leave out the plus.")
    if key.startswith("~"):
        section, _, inner = name.rpartition(".")
        with open_dict(config):
            (OmegaConf.select(config, section) or {}).pop(inner, None)
        return
    # A path is never an interpolation. Other text is one only if it is nothing else, as in "${model.hidden}".
    interpolates = isinstance(value, str) and re.fullmatch(r"\$\{.*\}", value)
    try:
        OmegaConf.update(config, name, value if interpolates else literal(value), force_add=adds)
    except OmegaConfBaseException as error:
        known = dict(flatten(cast(dict[str, Any], OmegaConf.to_container(config))))
        if name in known:
            raise UserError(f"{name}: {str(error).splitlines()[0]}") from None
        raise UserError(f"{name} is not a setting here. {suggest(name, known)}") from None
