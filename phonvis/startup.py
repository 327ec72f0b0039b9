"""Importing Lightning without the libraries that it brings along and phonvis seldom needs.

Lightning imports torchmetrics, which imports these wherever they are installed, for metrics that phonvis
never uses. That would add seconds to every command. So each has a stand-in meanwhile.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

DEFERRED = ("transformers", "torchvision", "torchvision.models", "scipy.signal")


class _Deferred:
    """A class or function of a library, which is imported if anyone comes to use it."""

    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(getattr(import_module(self._module), self._name), attribute)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return getattr(import_module(self._module), self._name)(*arguments, **keywords)


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> _Deferred:
        if name.startswith("_"):
            raise AttributeError(name)
        return _Deferred(self.__name__, name)


def import_torchmetrics() -> None:
    """Call it before anything imports Lightning."""
    if "torchmetrics" in sys.modules:
        return
    import_module("torch")
    stand_ins = {name: _StandIn(name) for name in DEFERRED if name not in sys.modules}
    sys.modules.update(stand_ins)
    try:
        import_module("torchmetrics")
    finally:
        for name in stand_ins:
            del sys.modules[name]
