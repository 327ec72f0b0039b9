"""Losses for grounding. Each owns the maps into the space where captions meet images."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, normalize

from phonvis.nn.orthogonal import orthogonal
from phonvis.nn.product import Linear, linear


class Objective(nn.Module):
    """Called with mapped captions, their mapped images (both batch × width) and the images' ids."""

    captions: Callable[[Tensor], Tensor]
    images: Callable[[Tensor], Tensor]


class Cosine(Objective):
    """Predict the image's features: the mean of 1 − cos(prediction, features)."""

    def __init__(self, width: int, features: int) -> None:
        super().__init__()
        self.captions, self.images = _orthogonal(width, features), nn.Identity()

    def forward(self, captions: Tensor, images: Tensor, ids: Tensor) -> Tensor:
        return 1 - cosine_similarity(captions, images).mean()


class InfoNCE(Objective):
    """Pick each caption's image from the batch, and each image's caption, by cosine over a temperature."""

    def __init__(self, width: int, features: int, joint: int, dropout: float, temperature: float) -> None:
        super().__init__()
        self.temperature = temperature
        self.captions = _orthogonal(width, joint)
        self.images = nn.Sequential(nn.Dropout(dropout), _orthogonal(features, joint))

    def forward(self, captions: Tensor, images: Tensor, ids: Tensor) -> Tensor:
        return info_nce(captions, images, ids, self.temperature)


def info_nce(left: Tensor, right: Tensor, ids: Tensor, temperature: float) -> Tensor:
    """Match the rows of two matrices, both ways. Rows with one id are not each other's negatives."""
    logits = linear(normalize(left) / temperature, normalize(right))
    logits = logits.masked_fill((ids[:, None] == ids).fill_diagonal_(False), -torch.inf)
    return -(logits.log_softmax(0).diagonal().mean() + logits.log_softmax(1).diagonal().mean()) / 2


def _orthogonal(inputs: int, outputs: int) -> Linear:
    layer = Linear(inputs, outputs)
    layer.weight = nn.Parameter(orthogonal(outputs, inputs))
    nn.init.zeros_(layer.bias)
    return layer
