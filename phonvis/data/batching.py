"""Utterances as the tensors that a model reads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from phonvis.data.cache import digest
from phonvis.data.corpus import Utterance
from phonvis.data.features import ImageFeatures
from phonvis.data.schema import END, PAD, Schema, tokens_of


@dataclass
class Batch:
    """It holds neither word boundaries nor gold labels, so no model can learn from them."""

    indices: Tensor  # Which of the rows these are.
    tokens: Tensor  # batch × time: END after each utterance, then padding.
    lengths: Tensor  # END included.
    concepts: Tensor  # batch × most concepts, padded.
    counts: Tensor
    images: Tensor  # Equal for captions of one image.
    features: Tensor  # batch × feature size, or batch × 0 for a model that needs none.

    def take(self, rows: Tensor) -> "Batch":
        part = Batch(**{name: tensor[rows] for name, tensor in vars(self).items()})
        part.tokens = part.tokens[:, : part.lengths.max()]
        return part

    def to(self, device: torch.device) -> "Batch":
        return Batch(**{name: tensor.to(device) for name, tensor in vars(self).items()})


def pad(sequences: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
    """The sequences as rows of one matrix, and their lengths."""
    lengths = np.array([len(sequence) for sequence in sequences])
    padded = np.full((len(sequences), lengths.max()), PAD)
    padded[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(sequences)
    return torch.from_numpy(padded), torch.from_numpy(lengths)


class Rows:
    """Some utterances, encoded by a model's schema."""

    def __init__(
        self, utterances: Sequence[Utterance], schema: Schema, features: ImageFeatures | None = None
    ) -> None:
        self.utterances, self.schema, self.features = utterances, schema, features
        self._encoded: list[np.ndarray | None] = [None] * len(utterances)

    def __len__(self) -> int:
        return len(self.utterances)

    def select(self, indices: Iterable[int]) -> "Rows":
        return Rows([self.utterances[index] for index in indices], self.schema, self.features)

    @cached_property
    def tokens(self) -> list[np.ndarray]:
        """Each utterance's ids, END included."""
        return list(map(self._tokens, range(len(self))))

    def _tokens(self, index: int) -> np.ndarray:
        """A row is encoded when it is first used, so a large corpus does not delay the first step."""
        if (ids := self._encoded[index]) is None:
            symbols = tokens_of(self.utterances[index], self.schema.unit, self.schema.language)
            ids = self._encoded[index] = np.array([*self.schema.vocabulary.encode(symbols), END], np.int32)
        return ids

    @cached_property
    def phones(self) -> list[np.ndarray]:
        """The same, without END."""
        return [tokens[:-1] for tokens in self.tokens]

    @cached_property
    def concepts(self) -> list[np.ndarray]:
        encode, none = self.schema.concepts.encode, np.empty(0, np.int32)
        return [np.array(encode(u.concepts), np.int32) if u.concepts else none for u in self.utterances]

    @cached_property
    def groups(self) -> list[str]:
        """The distinct images or, for rows that have none, the distinct utterances."""
        return list(dict.fromkeys(u.group for u in self.utterances))

    @cached_property
    def group_of(self) -> np.ndarray:
        """Each row's index in `groups`."""
        indices = {group: index for index, group in enumerate(self.groups)}
        return np.array([indices[u.group] for u in self.utterances], np.int64)

    def identity(self) -> dict[str, Any]:
        """What results by row are saved with, so that those of the same rows can be paired."""
        content = digest((u.image, u.text or u.phones, u.gold, u.word_ends) for u in self.utterances)
        return {"rows": content, "id": [u.id for u in self.utterances], "group": self.group_of.tolist()}

    def image_features(self, images: Sequence[str]) -> Tensor:
        if self.features is None or not self.schema.feature_size:
            return torch.empty(len(images), 0)
        return self.features[images]

    def batch(self, indices: np.ndarray) -> Batch:
        images = self.group_of[indices]
        return Batch(
            torch.from_numpy(indices),
            *pad([self._tokens(index) for index in indices]),
            *pad([self.concepts[index] for index in indices]),
            torch.from_numpy(images),
            self.image_features([self.groups[image] for image in images]),
        )

    def dictionary_order(self) -> np.ndarray:
        """In it, the rows of a batch share as much of their prefixes as they can."""
        return np.array(sorted(range(len(self)), key=lambda index: self.tokens[index].tobytes()))

    def batches(self, size: int = 256, order: np.ndarray | None = None) -> Iterator[Batch]:
        """By default in order of length, which wastes least on padding. `Batch.indices` undoes it."""
        if order is None:
            order = np.argsort([len(tokens) for tokens in self.tokens], kind="stable")
        for start in range(0, len(order), size):
            yield self.batch(order[start : start + size])


class ShuffledBatches:
    """Random batches whose order follows from the seed and the epoch alone, so a resume repeats it."""

    def __init__(self, rows: Rows, size: int, seed: int, epoch: Callable[[], int]) -> None:
        self.rows, self.size, self.seed, self.epoch = rows, size, seed, epoch

    def __len__(self) -> int:
        return -(-len(self.rows) // self.size)

    def __iter__(self) -> Iterator[Batch]:
        # A generator, so the epoch is read at the first batch: Lightning calls `iter` before it resumes.
        order = np.random.default_rng([self.seed, self.epoch()]).permutation(len(self.rows))
        yield from self.rows.batches(self.size, order)


class OneBatch:
    """A loader that gives all its rows at once. Lightning would take a plain list for several loaders."""

    def __init__(self, rows: Rows | None) -> None:
        self.batches = [] if rows is None else [rows]

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[Rows]:
        return iter(self.batches)
