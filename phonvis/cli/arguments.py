"""Turning a command line as people type it into one that Hydra accepts."""

from collections.abc import Sequence
from dataclasses import dataclass

from hydra.core.override_parser.types import Quote, QuotedString

from phonvis.errors import UserError
from phonvis.paths import PATH_KEYS, absolute

FLAGS_WITH_VALUES = ("--cfg", "-c", "--package", "-p", "--config-dir", "-cd", "--config-name", "-cn")


@dataclass
class Arguments:
    flags: list[str]
    overrides: list[str]
    typed: dict[str, str]  # Each key, without its + or ~, and its value as it was typed.

    @property
    def sweep(self) -> bool:
        return bool({"-m", "--multirun"} & set(self.flags))


def parse(words: Sequence[str]) -> Arguments:
    """Part flags from overrides, which Hydra will not have mixed, and quote paths for it."""
    arguments = Arguments([], [], {})
    sweep = bool({"-m", "--multirun"} & set(words))
    for word, before in zip(words, ["", *words], strict=False):
        key, equals, value = word.partition("=")
        if word.startswith("-") or before in FLAGS_WITH_VALUES or (before in ("--info", "-i") and not equals):
            arguments.flags.append(word)
            continue
        if not equals and not word.startswith("~"):
            raise UserError(f"'{word}' is not key=value. Put quotes around a path that has spaces.")
        name = key.lstrip("+~")
        if name in PATH_KEYS and equals and value != "null":
            value = value[1:-1] if len(value) > 1 and value[0] == value[-1] in "'\"" else value
            if not value:
                raise UserError(f"{name}= has no path after it. Give one, or leave the key out.")
            several = sweep and name != "output_dir" and not absolute(value).exists()
            word = f"{key}={','.join(_quote(path) for path in (value.split(',') if several else [value]))}"
        arguments.overrides.append(word)
        arguments.typed[name] = value
    return arguments


def _quote(path: str) -> str:
    return QuotedString(str(absolute(path)).replace("${", "\\${"), Quote.single).with_quotes()
