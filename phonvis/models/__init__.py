"""LightningModules: grounding models and aligners."""

from collections.abc import Mapping
from typing import Any

import torch

from phonvis import registry
from phonvis.data.schema import Schema
from phonvis.models.base import Model

BUILT_IN = {
    "phon_gru": f"{__name__}.recurrent:PhonGRU",
    "word_gru": f"{__name__}.recurrent:WordGRU",
    "word_sum": f"{__name__}.word_sum:WordSum",
    "phon_contrastive": f"{__name__}.phon_contrastive:PhonContrastive",
    "smt": f"{__name__}.smt:SMT",
    "nmt_time": f"{__name__}.nmt:NMTOverTime",
    "nmt_concept": f"{__name__}.nmt:NMTOverConcepts",
    "segmental": f"{__name__}.segmental:Segmental",
}


def build(settings: Mapping[str, Any], schema: Schema, seed: int) -> Model:
    """The untrained model of this seed. `settings` are its registered `name` and its arguments."""
    arguments = dict(settings)
    kind = registry.find(arguments.pop("name"), BUILT_IN, "phonvis.models")
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return kind(schema, **arguments)
