"""Inputs as the tensors that a model reads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from phonvis.data.images.features import ImageFeatures
from phonvis.data.schema import END, PAD, UNK, Schema, tokens_of
from phonvis.data.utterance import Input


@dataclass
class Batch:
    indices: Tensor  # Which of the rows these are.
    tokens: Tensor  # batch × time: END after each utterance, then padding.
    lengths: Tensor  # END included.
    concepts: Tensor  # batch × most concepts, padded.
    counts: Tensor
    images: Tensor  # Equal for captions of one image.
    features: Tensor  # batch × feature size, or batch × 0 for a model that needs none.

    def take(self, rows: Tensor) -> Self:
        part = type(self)(**{name: tensor[rows] for name, tensor in vars(self).items()})
        part.tokens = part.tokens[:, : part.lengths.max()]
        return part

    def to(self, device: torch.device) -> Self:
        return type(self)(**{name: tensor.to(device) for name, tensor in vars(self).items()})


def pad(sequences: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
    """The sequences as rows of one matrix, and their lengths."""
    lengths = np.array([len(sequence) for sequence in sequences])
    padded = np.full((len(sequences), lengths.max()), PAD)
    padded[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(sequences)
    return torch.from_numpy(padded), torch.from_numpy(lengths)


class Rows:
    """The inputs of some utterances, encoded by a model's schema. It is all that a model is ever handed."""

    def __init__(
        self, inputs: Sequence[Input], schema: Schema, features: ImageFeatures | None = None
    ) -> None:
        self.inputs, self.schema, self.features = inputs, schema, features
        self._encoded: list[np.ndarray | None] = [None] * len(inputs)

    def __len__(self) -> int:
        return len(self.inputs)

    def select(self, indices: Iterable[int]) -> Self:
        return type(self)([self.inputs[index] for index in indices], self.schema, self.features)

    @cached_property
    def tokens(self) -> list[np.ndarray]:
        """Each utterance's ids, END included."""
        return list(map(self._tokens, range(len(self))))

    def _tokens(self, index: int) -> np.ndarray:
        """A row is encoded when it is first used, so a large corpus does not delay the first step."""
        if (ids := self._encoded[index]) is None:
            symbols = tokens_of(self.inputs[index], self.schema.unit)
            ids = self._encoded[index] = np.array([*self.schema.vocabulary.encode(symbols), END], np.int32)
        return ids

    @cached_property
    def phones(self) -> list[np.ndarray]:
        """The same, without END."""
        return [tokens[:-1] for tokens in self.tokens]

    @cached_property
    def concepts(self) -> list[np.ndarray]:
        encode, none = self.schema.concepts.encode, np.empty(0, np.int32)
        return [np.array(encode(row.concepts), np.int32) if row.concepts else none for row in self.inputs]

    @cached_property
    def known_words(self) -> list[np.ndarray]:
        """The ids of each word that the user vouches for, unless it has a phone that the model lacks."""
        words = [self.schema.vocabulary.encode(word.phones) for word in self.schema.known if word.vouched]
        return [np.array(ids, np.int32) for ids in words if UNK not in ids]

    @cached_property
    def groups(self) -> list[str]:
        """The distinct images or, for rows that have none, the distinct utterances."""
        return list(dict.fromkeys(row.group for row in self.inputs))

    @cached_property
    def group_of(self) -> np.ndarray:
        """Each row's index in `groups`."""
        indices = {group: index for index, group in enumerate(self.groups)}
        return np.array([indices[row.group] for row in self.inputs], np.int64)

    def image_features(self, images: Sequence[str]) -> Tensor:
        if self.features is None or not self.schema.feature_size:
            return torch.empty(len(images), 0)
        return self.features[images]

    def batch(self, indices: np.ndarray) -> Batch:
        images, rows = self.group_of[indices], indices.tolist()
        return Batch(
            torch.from_numpy(indices),
            *pad([self._tokens(row) for row in rows]),
            *pad([self.concepts[row] for row in rows]),
            torch.from_numpy(images),
            self.image_features([self.groups[image] for image in images.tolist()]),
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
