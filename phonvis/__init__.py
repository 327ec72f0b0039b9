"""Learn language from unsegmented phones paired with images. See docs/api.md.

Each name is imported when it is first used, since torch takes seconds to load.
"""

from typing import TYPE_CHECKING, Any

from phonvis.errors import UserError
from phonvis.startup import import_quickly

if TYPE_CHECKING:
    from phonvis.tasks.api import evaluate, probe, resume, train
    from phonvis.tasks.lexicon.drafting import draft_lexicon
    from phonvis.tasks.trained import Aligned, Clip, Match, Timed, Trained, load

__all__ = [
    "Aligned",
    "Clip",
    "Match",
    "Timed",
    "Trained",
    "UserError",
    "draft_lexicon",
    "evaluate",
    "load",
    "probe",
    "resume",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'phonvis' has no attribute '{name}'")
    if name == "draft_lexicon":
        return import_quickly("phonvis.tasks.lexicon.drafting", needs_lightning=False).draft_lexicon
    module = "api" if name in ("evaluate", "probe", "resume", "train") else "trained"
    return getattr(import_quickly(f"phonvis.tasks.{module}"), name)


def __dir__() -> list[str]:
    return __all__
