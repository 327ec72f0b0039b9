"""The defaults in conf/ for the Python API, and the objects that a config names."""

import inspect
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf

from phonvis.errors import UserError, suggest
from phonvis.runs.sweep import flatten

PROBES = ("boundaries", "similarity", "substrings")


def compose(model: str, data: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    """What `phonvis train model=... data=...` would use, with `changes` by dotted key."""
    groups = {"data": data, "trainer": "default", "callbacks": "default", "logger": "wandb"}
    config = OmegaConf.merge(
        {group: _read(group, option) for group, option in groups.items()},
        _read("model", model),
        {"probes": OmegaConf.merge(*(_read("probes", name) for name in PROBES))},
        _read(".", "train", follow=False),
    )
    known = dict(flatten(cast(dict[str, Any], OmegaConf.to_container(config))))
    for key, value in changes.items():
        if not key.startswith("trainer.") and not any(f"{name}.".startswith(f"{key}.") for name in known):
            raise UserError(f"{key} is not a setting here. {suggest(key, known)}")
        plain = str(value) if isinstance(value, Path) else value
        OmegaConf.update(config, key, plain.replace("${", "\\${") if isinstance(plain, str) else plain)
    if missing := sorted(OmegaConf.missing_keys(config)):
        raise UserError(f"{missing[0]} is needed. Add it to the settings.")
    resolved = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
    resolved["data"].pop("small", None)  # Its sizes have been copied to where they are used.
    return resolved


def build(entry: Any) -> Any:
    """Make the objects that an entry names by `_target_`, innermost first."""
    if not isinstance(entry, Mapping):
        return entry
    arguments = {key: build(value) for key, value in entry.items() if key != "_target_"}
    if "_target_" not in entry:
        return arguments
    try:
        kind = resolve_name(entry["_target_"])
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"_target_={entry['_target_']}: {error}. Check that its package is installed."
        ) from None
    try:
        inspect.signature(kind).bind(**arguments)
    except TypeError as error:
        raise UserError(f"_target_={entry['_target_']}: {error}. Check its settings.") from None
    return kind(**arguments)


def build_all(section: Mapping[str, Any]) -> dict[str, Any]:
    """An entry that is set to null is left out."""
    return {name: build(entry) for name, entry in section.items() if entry}


def _read(group: str, option: str, follow: bool = True) -> DictConfig:
    folder = files("phonvis.conf") / group
    if not (folder / f"{option}.yaml").is_file():
        options = [file.name.removesuffix(".yaml") for file in folder.iterdir() if file.name[0] != "_"]
        raise UserError(f"{group}={option} does not exist. {suggest(option, options)}")
    own = cast(DictConfig, OmegaConf.create((folder / f"{option}.yaml").read_text(encoding="utf-8")))
    parents = own.pop("defaults", ())
    return cast(
        DictConfig, OmegaConf.merge({}, *(_read(group, p) for p in parents if follow and p != "_self_"), own)
    )
