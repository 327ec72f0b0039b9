"""The contrastive loss of an ensemble, whose members' vectors are joined end to end."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from phonvis.nn.image_head import ImageHead
from phonvis.nn.losses import Objective, info_nce
from phonvis.nn.product import linear

SIBLING_TEMPERATURE = 0.15
BANK = 8192


class EnsembleInfoNCE(Objective):
    """Each member is scored alone, so that their errors differ.

    In training, a caption is also matched with its image's other captions. Outside it, vectors have the two
    further columns of the hub correction.
    """

    def __init__(
        self, head: ImageHead, members: int, joint: int, temperature: float, hub_strength: float
    ) -> None:
        super().__init__()
        self.head, self.members, self.width, self.temperature = head, members, members * joint, temperature
        self.siblings, self.hubs = (
            Siblings(self.width),
            HubCorrection(self.width, BANK, temperature, hub_strength),
        )

    def captions(self, vectors: Tensor) -> Tensor:
        return vectors if self.training else self.hubs.captions(vectors)

    def images(self, features: Tensor) -> Tensor:
        return self.head(features) if self.training else self.hubs.images(self.head(features))

    def forward(self, captions: Tensor, images: Tensor, ids: Tensor) -> Tensor:
        loss = self._mean(captions, images, ids, self.temperature)
        if self.training:
            self.hubs.remember(captions)
            earlier = self.siblings(captions, ids)
            if (paired := earlier.any(1)).any():
                loss = loss + self._mean(captions[paired], earlier[paired], ids[paired], SIBLING_TEMPERATURE)
        return loss

    def _mean(self, left: Tensor, right: Tensor, ids: Tensor, temperature: float) -> Tensor:
        pairs = zip(*(side[:, : self.width].chunk(self.members, 1) for side in (left, right)), strict=True)
        return torch.stack([info_nce(first, second, ids, temperature) for first, second in pairs]).mean()


class Siblings(nn.Module):
    """For each caption, the sum of its image's captions in the earlier batches of this epoch.

    Nothing carries over between epochs, so only a checkpoint from the middle of one holds it.
    """

    sums: Tensor  # images × width

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("sums", torch.zeros(0, width), persistent=False)

    def forget(self) -> None:
        self.sums.zero_()

    def forward(self, captions: Tensor, ids: Tensor) -> Tensor:
        if (missing := int(ids.max()) + 1 - len(self.sums)) > 0:
            self.sums = pad(self.sums, (0, 0, 0, missing))
        earlier = self.sums[ids]
        self.sums.index_add_(0, ids, captions.detach().to(self.sums.dtype))
        return earlier


class HubCorrection(nn.Module):
    """Marks down the images that are close to many captions, and would crowd every ranking.

        hubness(v) = strength · τ · log mean exp(cos(v, b) / τ), over the last `size` training captions b

    Two more columns put it inside the cosine. A caption c becomes (ĉ, 1, 0) and an image v becomes
    (v̂, −hubness, √(1 − hubness²)). Both have length √2, so their cosine is (cos(c, v) − hubness(v)) / 2.
    `strength` is at most 1.
    """

    bank: Tensor  # size × width, newest first. Rows that are not yet filled are zero.

    def __init__(self, width: int, size: int, temperature: float, strength: float) -> None:
        super().__init__()
        self.temperature, self.strength = temperature, strength
        self.register_buffer("bank", torch.zeros(size, width))

    def remember(self, captions: Tensor) -> None:
        """Call with each training batch's caption vectors."""
        self.bank = torch.cat([normalize(captions.detach()), self.bank])[: len(self.bank)]

    def captions(self, vectors: Tensor) -> Tensor:
        return pad(pad(normalize(vectors), (0, 1), value=1), (0, 1))

    def images(self, vectors: Tensor) -> Tensor:
        vectors = normalize(vectors)
        bank = self.bank[: max(1, int(self.bank.any(1).sum()))]
        logits = linear(vectors, bank) / self.temperature
        log_mean = logits.logsumexp(1, keepdim=True) - logits.new_tensor(len(bank)).log()
        hubness = self.strength * self.temperature * log_mean
        return torch.cat([vectors, -hubness, (1 - hubness.square()).relu().sqrt()], 1)
