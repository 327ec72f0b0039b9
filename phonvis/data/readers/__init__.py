"""Readers parse a corpus's files into a `Corpus`, and do nothing slow.

The reader of `conf/data/NAME.yaml` is the function `read` in `NAME.py`.
"""

from collections.abc import Callable

from phonvis import registry
from phonvis.data.corpus import Corpus
from phonvis.errors import checked

BUILT_IN = {name: f"{__name__}.{name}:read" for name in registry.options("data")}


def find(name: str) -> Callable[..., Corpus]:
    """The reader of this name, with its arguments checked against its annotations."""
    return checked("data")(registry.find(name, BUILT_IN, "phonvis.readers"))
