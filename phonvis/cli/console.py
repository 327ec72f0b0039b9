"""What the user sees: our own lines and tables, and one line for a mistake."""

import logging
import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import rich.box
import rich.table

from phonvis.errors import UserError
from phonvis.progress import console
from phonvis.stopping import STOPPED

if TYPE_CHECKING:
    from phonvis.report.tables import Table


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        console.print(prefix + record.getMessage(), soft_wrap=True)


@dataclass
class Status:
    code: int = 0


def set_up() -> None:
    ours = logging.getLogger("phonvis")
    ours.handlers, ours.propagate = [_Lines()], False
    ours.setLevel(logging.INFO)
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")


@contextmanager
def reporting_errors() -> Iterator[Status]:
    """Report an error and carry on after the block. Only our own bugs get a traceback."""
    status = Status()
    try:
        yield status
    except UserError as error:
        status.code = _fail(str(error))
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        status.code = _fail(
            f"{where}{error.strerror or error}. Check the path, its permissions and the disk."
        )
    except KeyboardInterrupt:
        sys.exit(STOPPED)
    except Exception:
        traceback.print_exc()
        status.code = 1


def _fail(message: str) -> int:
    print(f"Error: {message}", file=sys.stderr, flush=True)
    return 1


def show(tables: Iterable["Table"]) -> None:
    for table in tables:
        if not table.rows:
            continue
        drawn = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in table.header:
            drawn.add_column(name, overflow="fold")  # An ellipsis would hide digits.
        for row in table.rows:
            drawn.add_row(*row)
        console.print(f"\n{table.title}", style="bold", soft_wrap=True)
        if not console.is_terminal:
            console.width = 200
        console.print(drawn)
        for note in table.notes:
            console.print(note, soft_wrap=True)
