"""What the user knows before a run: words, their glosses, and corrections to single utterances."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True)
class KnownGloss:
    text: str  # As the user wrote it, or NULL for a word that has no concept.
    concept: str  # What to look for in a row. Of a gloss of several words, it is the rarest.

    @property
    def is_concept(self) -> bool:
        """Whether the concept says all that the text does."""
        return self.text.casefold() == self.concept.casefold()


@dataclass(frozen=True)
class KnownWord:
    """Plain values only: it is saved in each checkpoint."""

    phones: tuple[str, ...]
    spelling: str
    glosses: tuple[KnownGloss, ...] = ()
    rejected: tuple[str, ...] = ()  # Concepts that a run gave it, and that the user took away.
    # False for the other forms of a corrected entry. They take its gloss, but their cut is only a guess.
    vouched: bool = True

    @classmethod
    def from_plain(cls, values: Mapping[str, Any]) -> "KnownWord":
        """The opposite of `dataclasses.asdict`."""
        return cls(**{**values, "glosses": tuple(KnownGloss(**gloss) for gloss in values["glosses"])})


class Correction(NamedTuple):
    """The phones from `start` to `end` of one utterance are a word."""

    start: int
    end: int
    gloss: str | None  # None if the user gave none.
