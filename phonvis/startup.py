"""Importing Lightning without the libraries that it brings along and phonvis seldom needs.

Lightning imports torch's compiler, and torchmetrics imports whatever any of its metrics or plots could use.
That would more than double the time of a short command. So while those two are imported, each such library
has a stand-in. What they take from a stand-in imports the real thing when it is used, and everyone who
imports the library afterwards gets the real one.
"""

import functools
import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from operator import attrgetter
from types import ModuleType
from typing import Any

from phonvis.memory import uncollected

COMPILER = "torch._dynamo"
# Each library, and those of its modules that are imported by name.
DEFERRED = {
    COMPILER: (),
    "matplotlib": ("axes", "pyplot"),
    "scipy.signal": (),
    "torchvision": ("models",),
    "transformers": (),
}

owns_process = False  # A command sets it. A program that imports phonvis keeps its collector as it was.


def import_quickly(name: str, needs_lightning: bool = True) -> ModuleType:
    """Import one of our modules that bring large libraries with them."""
    is_new = name not in sys.modules
    with uncollected():
        if needs_lightning and "pytorch_lightning" not in sys.modules:
            _import_lightning()
        module = import_module(name)
        if is_new and owns_process:
            gc.freeze()  # What the imports made lasts to the end. Scanning it for garbage takes a second.
    return module


def _import_lightning() -> None:
    import_module("torch")
    for library, parts in DEFERRED.items():
        if library not in sys.modules:
            sys.modules[library] = whole = _StandIn(library)
            for part in parts:
                sys.modules[f"{library}.{part}"] = vars(whole)[part] = _StandIn(f"{library}.{part}")
    try:
        import_module("pytorch_lightning")
    finally:
        _withdraw_stand_ins()


def _withdraw_stand_ins() -> None:
    for name, module in list(sys.modules.items()):
        if type(module) is _StandIn:
            del sys.modules[name]


def _stands_in(module: str) -> bool:
    return type(sys.modules.get(module)) is _StandIn


def _real(module: str, name: str) -> Any:
    """If something is really used while Lightning is imported, the stand-ins go early. That is only slow."""
    if _stands_in(module):
        _withdraw_stand_ins()
    return attrgetter(name)(import_module(module))


def _take(module: str, name: str) -> Any:
    """`name` may be dotted."""
    if name.rpartition(".")[2].startswith("__"):  # Python and `typing` look for these on anything.
        raise AttributeError(name)
    if not _stands_in(module):
        return _real(module, name)
    return DECORATORS.get(f"{module}.{name}") or _Deferred(module, name)


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return _take(self.__name__, name)


class _Deferred:
    """A class, function or module that was taken from a stand-in."""

    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    def __getattr__(self, attribute: str) -> Any:
        return _take(self._module, f"{self._name}.{attribute}")

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return _real(self._module, self._name)(*arguments, **keywords)

    def __instancecheck__(self, instance: object) -> bool:
        """A class has no instances before it is imported."""
        return self._module in sys.modules and isinstance(instance, _real(self._module, self._name))

    def __mro_entries__(self, bases: object) -> tuple[type]:
        return (_real(self._module, self._name),)

    def __or__(self, other: object) -> Any:
        """For annotations."""
        return Any

    __ror__ = __or__


def _never_compiled(function: Callable[..., Any], *options: Any, **named: Any) -> Callable[..., Any]:
    """`torch.compiler.disable`, which has nothing to do until someone imports the compiler."""

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        compiler = sys.modules.get(COMPILER)
        chosen = compiler.disable(function, *options, **named) if compiler else function
        return chosen(*arguments, **keywords)

    return call


@contextmanager
def _plot_style(*arguments: Any) -> Iterator[None]:
    with _real("matplotlib.pyplot", "style.context")(*arguments):
        yield


# The two things that are called during the import, and ours for each, which waits for the decorated call.
DECORATORS: dict[str, Any] = {
    f"{COMPILER}.disable": _never_compiled,
    "matplotlib.pyplot.style.context": _plot_style,
}
