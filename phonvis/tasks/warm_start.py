"""`init=RUN`: starting from another run's weights."""

import logging
from dataclasses import replace

from torch import Tensor

from phonvis.data.schema import Schema
from phonvis.errors import UserError, some
from phonvis.models.base import GradientModel
from phonvis.runs.checkpoint import Checkpoint

log = logging.getLogger(__name__)


def extend_schema(schema: Schema, source: Checkpoint) -> Schema:
    """The source's symbols and concepts keep their ids, and the corpus's new ones come after them."""
    old = source.metadata.schema
    if old.unit != schema.unit:
        raise UserError(f"init={source.path} reads {old.unit}, and this model reads {schema.unit}.")
    symbols = tuple(dict.fromkeys([*old.symbols, *schema.symbols]))
    concepts = tuple(dict.fromkeys([*old.concept_names, *schema.concept_names]))
    new = len(symbols) - len(old.symbols)
    log.info(f"Starting from {source.path}. Of {len(schema.symbols):,} {schema.unit}, {new:,} are new to it.")
    return replace(schema, symbols=symbols, concept_names=concepts)


def take_weights(model: GradientModel, source: Checkpoint) -> None:
    """Copy each tensor that both models have. The rows of new symbols stay as they were drawn."""
    old, new = source.metadata.schema, model.schema
    growths = {(len(old.vocabulary), len(new.vocabulary)), (len(old.concepts), len(new.concepts))}
    own, given = model.state_dict(), model.adopt(source.model)
    shared = [name for name in own if isinstance(given.get(name), Tensor)]
    if not set(shared) & dict(model.named_parameters()).keys():
        raise UserError(
            f"init={source.path} has none of this model's weights. Choose a run of the same model."
        )
    for name in shared:
        theirs, ours = tuple(given[name].shape), tuple(own[name].shape)
        sizes = zip(theirs, ours, strict=False)
        if len(theirs) != len(ours) or any(a != b and (a, b) not in growths for a, b in sizes):
            raise UserError(
                f"init={source.path}: {name} has the shape {theirs} there, and {ours} here. "
                "Give the model that run's sizes, and the same kind of image features."
            )
        own[name][tuple(map(slice, theirs))].copy_(given[name])
    if fresh := [name for name, _ in model.named_parameters() if name not in given]:
        log.info(f"It lacks these weights, which start at random: {some(fresh)}.")
    if unused := [name for name, _ in source.model.named_parameters() if name not in own]:
        log.info(f"These weights of it are not used: {some(unused)}.")
