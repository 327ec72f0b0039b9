"""Some utterances of a corpus with all their parts, for scores and probes. A model gets only their `rows`."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from phonvis.data.batching import Rows
from phonvis.data.cache import digest
from phonvis.data.images.features import ImageFeatures
from phonvis.data.schema import Schema
from phonvis.data.speech.rows import FrameRows
from phonvis.data.utterance import Utterance


class Subset:
    def __init__(
        self, utterances: Sequence[Utterance], schema: Schema, features: ImageFeatures | None = None
    ) -> None:
        self.utterances, self.schema, self.features = utterances, schema, features

    def __len__(self) -> int:
        return len(self.utterances)

    @cached_property
    def rows(self) -> Rows:
        """The inputs alone, in the same order."""
        kind = FrameRows if self.schema.unit == "frames" else Rows
        return kind([u.input for u in self.utterances], self.schema, self.features)

    def select(self, indices: Iterable[int]) -> "Subset":
        return Subset([self.utterances[index] for index in indices], self.schema, self.features)

    def identity(self) -> dict[str, Any]:
        """What results by row are saved with, so that those of the same rows can be paired."""
        content = digest(
            (
                u.source.image,
                u.source.text or u.reference.phones or u.input.clip,
                u.reference.gold,
                u.reference.word_ends,
            )
            for u in self.utterances
        )
        numbers: dict[str, int] = {}
        groups = [numbers.setdefault(u.group, len(numbers)) for u in self.utterances]
        return {"rows": content, "id": [u.id for u in self.utterances], "group": groups}
