"""Turning a command line as people type it into one that Hydra accepts."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from phonvis.errors import UserError
from phonvis.nested import flatten
from phonvis.paths import PATH_KEYS, absolute
from phonvis.tasks.settings import quoted

FLAGS_WITH_VALUES = (
    *("--cfg", "-c", "--package", "-p", "--experimental-rerun"),
    *("--config-dir", "-cd", "--config-name", "-cn", "--config-path", "-cp"),
)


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
    words = [plain for word in words for plain in _without_dashes(word)]
    sweep = bool({"-m", "--multirun"} & set(words))
    for word, before in zip(words, ["", *words], strict=False):
        key, equals, value = word.partition("=")
        if word.startswith("-") or before in FLAGS_WITH_VALUES or (before in ("--info", "-i") and not equals):
            arguments.flags.append(word)
            continue
        if not equals and not word.startswith("~"):
            raise UserError(f"'{word}' is not key=value. Put quotes around a path that has spaces.")
        name = key.lstrip("+~")
        if name == "data.known" and value.startswith("[") and value.endswith("]"):
            files = [str(absolute(path.strip(" '\""))) for path in value[1:-1].split(",") if path.strip()]
            word = f"{key}=[{','.join(map(quoted, files))}]"
        elif equals and value != "null" and (name in PATH_KEYS or _looks_like_path(word, value)):
            value = value[1:-1] if len(value) > 1 and value[0] == value[-1] in "'\"" else value
            if not value:
                raise UserError(f"{name}= has no path after it. Give one, or leave the key out.")
            several = sweep and name != "output_dir" and not absolute(value).exists()
            paths = value.split(",") if several else [value]
            if name in PATH_KEYS:
                paths = [str(absolute(path)) for path in paths]
            word = f"{key}={','.join(map(quoted, paths))}"
        arguments.overrides.append(word)
        arguments.typed[name] = value
    return arguments


def _without_dashes(word: str) -> Iterator[str]:
    """`wandb agent` passes `--key=value`, with each value as Python prints it."""
    flag, equals, text = word.partition("=")
    if not (flag.startswith("--") and equals) or flag in (*FLAGS_WITH_VALUES, "--info"):
        yield word
        return
    settings = {flag[2:]: text}
    if text.startswith("{"):  # The sweep has nested parameters.
        with suppress(ValueError, SyntaxError):
            settings = {key: str(value) for key, value in flatten({flag[2:]: ast.literal_eval(text)})}
    for key, value in settings.items():
        plus = "++" if key.startswith("trainer.") else ""  # A sweep's keys have no room for one.
        yield f"{plus}{key}={'null' if value == 'None' else value}"


def _looks_like_path(word: str, value: str) -> bool:
    """For a user's own keys: a value that Hydra cannot read, or a file with a comma in its name."""
    if not value or value[0] in "[{'\"$":
        return False
    try:
        OverridesParser.create().parse_override(word)
    except HydraException:
        return True
    return "," in value and len(value) < 255 and absolute(value).exists()
