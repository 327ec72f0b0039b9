"""A linear detector of concepts in image features, fitted in closed form."""

from collections.abc import Iterable

import torch
from torch import Tensor

from phonvis.nn.image_head import signed_roots
from phonvis.nn.product import times

RIDGE = 10.0


def detect(training: Iterable[tuple[Tensor, Tensor]], features: Tensor) -> Tensor:
    """images × concepts: the chance that each image of `features` is labelled with each concept.

    `training` yields chunks of features and of 0/1 labels. It is a ridge regression.
    """
    count, sums = 0, [torch.zeros(())] * 4
    for x, y in ((signed_roots(x), y) for x, y in training):
        parts = times(x.T, x.dtype)(x.T), times(y.T, x.dtype)(x.T), x.sum(0), y.sum(0)
        count, sums = count + len(x), [total + part for total, part in zip(sums, parts, strict=True)]
    xx, xy, x, y = (total / count for total in sums)
    covariance = xx - x[:, None] * x
    covariance.diagonal().add_(RIDGE / count * covariance.trace() + torch.finfo().eps)
    weight = torch.cholesky_solve(xy - x[:, None] * y, torch.linalg.cholesky(covariance))
    return ((signed_roots(features) - x) @ weight + y).clamp(0, 1)
