"""The map from an image's features into the space that it shares with captions."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from phonvis.nn.product import Linear, linear

# An axis with less than this share of the first one's variance is rounding error.
FLAT = 1e-5


class ImageHead(nn.Module):
    """Takes raw features, images × features, and gives images × (members · joint). Call `fit` first.

        z = the leading principal components of the features at unit length, scaled to a root mean square of 1
        y = A·z + C·relu(B·z), scaled to length 1

    Each member has its own A, B and C, and their vectors are joined end to end. In training, z has Gaussian
    noise added. The components are not whitened, so the noise drowns the weak ones.

    Features that are never negative come from a ReLU, and have heavy tails. Their roots are taken first.
    """

    takes_roots: Tensor
    mean: Tensor
    axes: Tensor  # components × features. Those along which the training images do not vary are zero.

    def __init__(
        self,
        features: int,
        components: int,
        members: int,
        joint: int,
        hidden: int,
        dropout: float,
        noise: float,
    ) -> None:
        super().__init__()
        components = min(components, features)
        self.register_buffer("takes_roots", torch.tensor(True))
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("axes", torch.zeros(components, features))
        self.members = nn.ModuleList(
            _Member(components, joint, hidden, dropout, noise) for _ in range(members)
        )

    def fit(self, chunks: Iterable[Tensor]) -> None:
        """Find the principal axes of the training images, which come in chunks of images × features."""
        size = len(self.mean)
        count, total = 0, torch.zeros(size, dtype=torch.float64)
        products = torch.zeros(size, size, dtype=torch.float64)
        for chunk in chunks:
            if not count:
                self.takes_roots.fill_(bool((chunk >= 0).all()))
            scaled = self._scaled(chunk.cpu().double())
            count += len(scaled)
            total += scaled.sum(0)
            products.addmm_(scaled.T, scaled)
        mean = total / count
        variances, axes = torch.linalg.eigh((products / count - mean.outer(mean)).float())
        axes *= variances > FLAT * variances[-1]
        self.mean.copy_(mean)
        self.axes.copy_(axes.T.flip(0)[: len(self.axes)])

    def forward(self, features: Tensor) -> Tensor:
        components = normalize(linear(self._scaled(features) - self.mean, self.axes)) * len(self.axes) ** 0.5
        return torch.cat([member(components) for member in self.members], 1)

    def _scaled(self, features: Tensor) -> Tensor:
        return signed_roots(features) if self.takes_roots else normalize(features)


class _Member(nn.Module):
    def __init__(self, components: int, joint: int, hidden: int, dropout: float, noise: float) -> None:
        super().__init__()
        self.noise = noise
        self.direct = Linear(components, joint)
        self.deep = nn.Sequential(
            Linear(components, hidden), nn.ReLU(), nn.Dropout(dropout), Linear(hidden, joint)
        )

    def forward(self, components: Tensor) -> Tensor:
        if self.training:
            components = components + self.noise * torch.randn_like(components)
        return normalize(self.direct(components) + self.deep(components))


def signed_roots(features: Tensor) -> Tensor:
    """At unit length. The roots tame the heavy tails of a network's features."""
    return normalize(features.abs().sqrt().copysign(features))
