"""The figure that a job returns, for a search to choose settings by."""

from collections.abc import Mapping

from phonvis.errors import UserError, suggest
from phonvis.runs import checkpoint
from phonvis.runs.folder import RunFolder

# The first that a run has is its objective.
MAIN_FIGURES = (
    "val/recall_at_5",
    "val/from_concepts/recall_at_10",
    "val/discovery/f1",
    "val/segmentation/token_f1",
    "val/phone_error_rate",
    "val/loss",
)
LOWER_IS_BETTER = ("loss", "median_rank", "error_rate")


def check_objective(name: str | None, direction: str | None) -> None:
    """`direction` is the search's, if this is one: minimize or maximize."""
    if name is None:
        return
    if not str(name).startswith("val/"):
        raise UserError(
            f"objective={name}: settings are chosen on validation rows. Give a figure under val/."
        )
    right = "minimize" if name.endswith(LOWER_IS_BETTER) else "maximize"
    if direction not in (None, right):
        raise UserError(f"The search would {direction} {name}. Add hydra.sweeper.direction={right}.")


def objective(folder: RunFolder, name: str | None, direction: str | None) -> float | None:
    """Of a finished run's best checkpoint. None if it has no validation figure, and none was asked for."""
    figures: Mapping[str, float] = folder.read_results()
    if (name or MAIN_FIGURES[0]) not in figures:  # Some are only recorded in training.
        figures = {**checkpoint.read(folder.best)["figures"], **figures}
    known = [key for key in figures if key.startswith("val/")]
    name = name or next((key for key in MAIN_FIGURES if key in known), None)
    if name is None and direction is None:
        return None
    if not known:
        raise UserError("The run has no validation figure to choose settings by. Give the corpus val rows.")
    if name is None or name not in known:
        raise UserError(f"objective={name}: the run has no such figure. {suggest(name or '', known)}")
    check_objective(name, direction)
    return figures[name]
