"""The one progress bar. Where there is no terminal to redraw, it prints a line now and then."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30
console = Console(markup=False, highlight=False, emoji=False)


@contextmanager
def progress(description: str, total: int | None, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work done. With no `total`, no time left is given."""
    ending = (
        [TimeRemainingColumn(), TextColumn("left")] if total else [TimeElapsedColumn(), TextColumn("so far")]
    )
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        *ending,
        console=console,
        transient=True,
        refresh_per_second=2,
        disable=not (shown and console.is_terminal),
    )
    task = bar.add_task(description, total=total)
    started = printed = time.monotonic()

    def advance(amount: int) -> None:
        nonlocal printed
        bar.advance(task, amount)
        now = time.monotonic()
        if shown and total and bar.disable and amount and now - printed > SECONDS_BETWEEN_LINES:
            done, printed = int(bar.tasks[0].completed), now
            left = timedelta(seconds=round((now - started) * (total - done) / done))
            log.info(f"{description}: {done:,}/{total:,}, {left} left")

    if bar.disable:
        yield advance
    else:
        with bar:
            yield advance
