"""LightningModules. The model of `conf/model/NAME.yaml` is the `MODEL` of `NAME.py`."""

from collections.abc import Mapping
from typing import Any

import torch

from phonvis import registry
from phonvis.data.schema import Schema
from phonvis.errors import UserError
from phonvis.models.base import GradientModel, Model
from phonvis.models.grounding import Grounding

BUILT_IN = {name: f"{__name__}.{name}:MODEL" for name in registry.options("model")}
_registered: dict[str, type[Model]] = {}


def register(kind: type[Model]) -> str:
    """Let this process find a class of the user's own, and return the name that checkpoints will hold."""
    if not (isinstance(kind, type) and issubclass(kind, Model)):
        raise UserError(f"model={kind!r} is neither a name nor a subclass of phonvis.models.base.Model.")
    for name in BUILT_IN:
        if find(name) is kind:
            return name
    _registered[kind.__name__] = kind
    return kind.__name__


def find(name: str) -> type[Model]:
    return _registered.get(name) or registry.find(name, BUILT_IN, "phonvis.models")


def build(settings: Mapping[str, Any], schema: Schema, seed: int) -> Model:
    """The untrained model of this seed. `settings` are its registered `name` and its arguments."""
    arguments = dict(settings)
    kind = find(arguments.pop("name"))
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return kind(schema, **arguments)


def base_config(kind: type[Model]) -> str:
    """The config in `conf/model` that a class starts from: that of its nearest base that has one."""
    configs = {find(name): name for name in BUILT_IN}
    configs |= {Grounding: "_grounding", GradientModel: "_gradient", Model: "_em"}
    return next(configs[base] for base in kind.__mro__ if base in configs)
