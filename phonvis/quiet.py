"""Keeping the libraries' known noise off the console. Any other warning of theirs is shown."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# Lightning greets the user at level INFO, and gives tips. Its warnings still show.
LEVELS = {
    "pytorch_lightning": logging.WARNING,
    "lightning_fabric": logging.WARNING,
    "pytorch_lightning.profilers": logging.INFO,  # It speaks only when it is asked to.
}
# How each warning starts.
KNOWN_WARNINGS = (
    r"The number of training batches \(\d+\) is smaller than the logging interval",  # EM has one batch.
    r"`LightningModule.configure_optimizers` returned `None`",  # EM has no optimiser.
    r"You're resuming from a checkpoint that ended before the epoch ended",  # Our batches do resume.
    r"GPU available but not used",  # The user chose the device, and is told which it is.
    r"The `srun` command is available on your system but is not used",
    r"`isinstance\(treespec, LeafSpec\)` is deprecated",  # Lightning's use of torch.
    r"`broadcast_buffers` is deprecated",  # torch 2.9 lacks its successor.
    r"(Image size \(\d+ pixels\) exceeds limit|Palette images with Transparency)",  # Both are handled.
)
# How each record starts, by its logger.
KNOWN_RECORDS = {
    "huggingface_hub.utils._http": (
        r"Warning: You are sending unauthenticated requests",
        r"Retrying in |'.*' thrown while requesting",  # If the last try fails, we name its cause.
    ),
    "matplotlib.font_manager": ("Matplotlib is building the font cache",),
}


class _Drop(logging.Filter):
    def __init__(self, starts: tuple[str, ...]) -> None:
        super().__init__()
        self.pattern = re.compile("|".join(starts), re.DOTALL)

    def filter(self, record: logging.LogRecord) -> bool:
        return not self.pattern.match(record.getMessage())


@contextmanager
def quiet() -> Iterator[None]:
    """Enter it after the libraries are imported, since they set their own log levels."""
    with warnings.catch_warnings(), ExitStack() as undo:
        for start in KNOWN_WARNINGS:
            warnings.filterwarnings("ignore", message=start)
        for name, level in LEVELS.items():
            logger = logging.getLogger(name)
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(level)
        for name, starts in KNOWN_RECORDS.items():
            logger, drop = logging.getLogger(name), _Drop(starts)
            logger.addFilter(drop)
            undo.callback(logger.removeFilter, drop)
        yield
