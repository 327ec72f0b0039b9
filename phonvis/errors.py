"""Mistakes that a user can mend, and the wording that they share."""

import difflib
import functools
import inspect
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class UserError(Exception):
    """Shown as one line, with no traceback: what is wrong, where, and what to do."""


def some(names: Sequence[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known word, or else lists them."""
    known = sorted(known)
    close = difflib.get_close_matches(word, known, n=1, cutoff=0.7)
    return f"Did you mean {close[0]}?" if close else f"Choose from {some(known, 20)}."


def checked(section: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Check a function's keyword arguments against its annotations, naming each as `section.argument`."""
    import pydantic  # Here, so that `phonvis --help` does not wait for it.

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        validated = pydantic.validate_call(config={"arbitrary_types_allowed": True})(function)

        @functools.wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            try:
                return validated(*args, **kwargs)
            except pydantic.ValidationError as error:
                fault = error.errors()[0]
                raise _bad_setting(f"{section}.{fault['loc'][0]}", fault) from None

        return call

    return decorate


def parameters_of(kind: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The named arguments of a function, or of a class and the bases that it passes `**settings` on to."""
    functions = [kind]
    if isinstance(kind, type):
        functions = [vars(base)["__init__"] for base in kind.__mro__[:-1] if "__init__" in vars(base)]
    found: dict[str, inspect.Parameter] = {}
    for function in functions:
        parameters = inspect.signature(function, eval_str=True).parameters.values()
        named = (p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
        found = {p.name: p for p in named if p.name != "self"} | found
        if not any(p.kind == p.VAR_KEYWORD for p in parameters):
            break
    return found


def check_arguments(
    kind: type, section: str, settings: Mapping[str, Any], skipped: Container[str] = ()
) -> dict[str, Any]:
    """What `checked` does, without calling anything. Returns the settings as their annotations read them."""
    import pydantic

    parameters, values = parameters_of(kind), {}
    for key, value in settings.items():
        if key in skipped:
            continue
        if key not in parameters:
            raise _bad_setting(f"{section}.{key}", {"type": "unexpected_keyword_argument"})
        annotation = parameters[key].annotation
        annotation = Any if annotation is inspect.Parameter.empty else annotation
        try:
            values[key] = pydantic.TypeAdapter(annotation).validate_python(value)
        except pydantic.ValidationError as error:
            raise _bad_setting(f"{section}.{key}", error.errors()[0]) from None
    return values


def _bad_setting(key: str, fault: Mapping[str, Any]) -> UserError:
    """From one of pydantic's faults."""
    if fault["type"] == "unexpected_keyword_argument":
        return UserError(f"{key} is not a setting. Remove it, or check its spelling.")
    if fault["type"].startswith("missing") or fault["input"] is None:
        return UserError(f"{key} is needed. Add {key}=... to the command.")
    return UserError(f"{key}={fault['input']}: {fault['msg']}.")
