"""Speaking to a linguist: amounts in words, and the other tasks' messages without their jargon."""

import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from phonvis.errors import UserError

# They speak of epochs and scores, or repeat what the survey of the corpus has said.
MUTED = (
    *("phonvis.tasks", "phonvis.models", "phonvis.runs", "phonvis.report", "phonvis.device"),
    *("phonvis.data.dataset", "phonvis.data.readers", "phonvis.data.text", "phonvis.data.delimited"),
    "phonvis.data.speech.frames",
)
REWORDED = {
    r"(\d+) concepts; the limit is (\d+)\. Split the row": (
        r"the translation has \1 different words, and the limit is \2. Split it into sentences"
    ),
    r"(\d) phones; the limit is ([\d,]+)\. Split the row": (
        r"\1 letters, and the limit is \2. Split it into sentences"
    ),
    r", or give a concepts column": "",
    r", or give a folder that save_pretrained wrote": ". It is downloaded the first time that it is needed",
    r"Mend or remove the rows of these recordings": "Mend these recordings, or take them out of the corpus",
}


def counted(number: int, noun: str) -> str:
    amount = f"{number:,}" if number else "no"
    return f"{amount} {noun}" if number == 1 else f"{amount} {noun}s"


def spoken_length(seconds: float) -> str:
    if seconds < 59.5:
        return counted(max(1, round(seconds)), "second")
    if seconds < 90 * 60:
        return counted(round(seconds / 60), "minute")
    return f"{seconds / 3600:.1f} hours"


@contextmanager
def muted() -> Iterator[None]:
    with ExitStack() as undo:
        for logger in map(logging.getLogger, MUTED):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        yield


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(plainly(error)) from None


def plainly(error: UserError) -> str:
    message = str(error)
    for pattern, plain in REWORDED.items():
        message = re.sub(pattern, plain, message)
    return message
