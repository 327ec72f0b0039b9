"""What every reader produces."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from phonvis.data.utterance import Utterance

SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Ratings:
    """How similar the two words of each pair are."""

    source: str
    pairs: Sequence[tuple[str, str]]
    scores: Sequence[float]
    file: Path | None = None
    synthetic: bool = False  # Made by a program, and not by people.


@dataclass
class Corpus:
    utterances: list[Utterance]
    image_folders: Sequence[Path] = ()
    notes: list[str] = field(default_factory=list)  # What a reader of the figures has to know.
    ratings: Ratings | None = None
    add_concepts: Callable[[], None] | None = None  # Where they are slow to read: called only for aligners.
    language: str | None = None  # The text's code, such as apy, where its files state one.
    translation_language: str | None = None

    def tell_ids_apart(self) -> None:
        """A reader refuses an id that one file repeats, but each split's file may count from 1 again."""
        taken: set[str] = set()
        for utterance in self.utterances:
            if utterance.id in taken:
                utterance.id = f"{utterance.split}/{utterance.id}"
            taken.add(utterance.id)
