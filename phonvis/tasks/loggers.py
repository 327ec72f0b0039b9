"""The logger that a run's config names."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pytorch_lightning.loggers import Logger

from phonvis.errors import UserError
from phonvis.runs.folder import RunFolder
from phonvis.tasks.job import make_job
from phonvis.tasks.settings import build, compose_config


def make_logger(settings: Mapping[str, Any], folder: RunFolder) -> Logger | None:
    """None for `logger=none`. A `save_dir` of null is the run folder."""
    if not settings:
        return None
    logger = build(
        {**settings, "save_dir": folder.path} if settings.get("save_dir", "") is None else settings
    )
    if not isinstance(logger, Logger):
        raise UserError(
            f"logger: {logger!r} is not one of Lightning's loggers. Check its keys and its _target_."
        )
    return logger


@contextmanager
def logging_to(logger: Logger, folder: RunFolder) -> Iterator[Logger]:
    """Give the logger the run's settings, and close it afterwards."""
    if session := getattr(logger, "session", None):  # It opens and closes itself, as W&B's does.
        with session(folder):
            yield logger
        return
    try:
        logger.log_hyperparams({key: value for key, value in folder.read_config().items() if key != "run"})
    except TypeError as error:  # TensorBoard's looks at its arguments only now.
        raise UserError(f"logger: {error}. Check its settings.") from None
    yield logger
    logger.save()
    logger.finalize("success")


@contextmanager
def wandb_run(folder: RunFolder) -> Iterator[Logger]:
    """Go on with a finished run in W&B. One that had another logger begins there."""
    defaults = make_job("train", compose_config("train"), []).config["logger"]
    own = folder.read_config()["logger"]
    settings = own if own.get("_target_") == defaults["_target_"] else {}
    with logging_to(
        build(defaults | {key: settings[key] for key in defaults if key in settings}), folder
    ) as logger:
        yield logger
