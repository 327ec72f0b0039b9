"""Readers parse a corpus's files into a `Corpus`, and do nothing slow."""

from collections.abc import Callable

from phonvis import registry
from phonvis.data.corpus import Corpus

BUILT_IN = {
    name: f"{__name__}.{name}:read"
    for name in ("coco", "flickr8k", "flickr30k", "flickr30k_entities", "scenes", "table")
}


def find(name: str) -> Callable[..., Corpus]:
    return registry.find(name, BUILT_IN, "phonvis.readers")
