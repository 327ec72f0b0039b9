"""Mistakes that a user can mend, and the wording that they share."""

import difflib
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import ParamSpec, TypeVar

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
                key = f"{section}.{fault['loc'][0]}"
                if fault["type"] == "unexpected_keyword_argument":
                    raise UserError(f"{key} is not a setting. Remove it, or check its spelling.") from None
                if fault["type"].startswith("missing") or fault["input"] is None:
                    raise UserError(f"{key} is needed. Add {key}=... to the command.") from None
                raise UserError(f"{key}={fault['input']}: {fault['msg']}.") from None

        return call

    return decorate
