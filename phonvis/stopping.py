"""SIGTERM, by which a cluster or a user asks a job to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

STOPPED = 130  # The exit status after SIGTERM or Ctrl-C.


def _stop(*_: Any) -> None:
    raise SystemExit(STOPPED)


@contextmanager
def stopping_on_sigterm() -> Iterator[None]:
    """Exit cleanly, unless a launcher has a handler: submitit waits for a second signal, and requeues."""
    ours = threading.current_thread() is threading.main_thread()
    ours = ours and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if ours:
        signal.signal(signal.SIGTERM, _stop)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
