"""Importing Lightning without the speech library.

Lightning imports torchmetrics, which imports transformers wherever it is installed, for a metric that
phonvis never uses. That would add a second to every command.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any


class _Deferred:
    """A class of transformers, which is imported if anyone comes to use it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(getattr(import_module("transformers"), self.name), attribute)


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> _Deferred:
        if name.startswith("_"):
            raise AttributeError(name)
        return _Deferred(name)


def import_torchmetrics() -> None:
    """Call it before anything imports Lightning."""
    if "transformers" in sys.modules or "torchmetrics" in sys.modules:
        return
    import_module("torch")
    sys.modules["transformers"] = _StandIn("transformers")
    try:
        import_module("torchmetrics")
    finally:
        del sys.modules["transformers"]
