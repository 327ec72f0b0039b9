"""Keeping the libraries' chatter off the console."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

NOISY = (
    "pytorch_lightning",
    "lightning_fabric",
    "lightning_utilities",
    "huggingface_hub",
    "timm",
    "matplotlib",
)


@contextmanager
def quiet() -> Iterator[None]:
    """Enter it after the libraries are imported, since they set their own log levels."""
    levels = {logger: logger.level for logger in map(logging.getLogger, NOISY)}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="|".join([*NOISY, "torchmetrics", "PIL", r"torch\."]))
        for logger in levels:
            logger.setLevel(logging.ERROR)
        try:
            yield
        finally:
            for logger, level in levels.items():
                logger.setLevel(level)
