"""Retrieval, in which a tie counts as its chance of landing in the top k."""

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from phonvis.errors import UserError
from phonvis.metrics import CUTOFFS
from phonvis.nn.product import times

SCORES_AT_ONCE = 1 << 23
COMPARED_AT_ONCE = 1 << 18  # Few enough to stay in the processor's cache.


class Retrieval(Metric):
    """Recall at k and the median rank of the first right answer. It keeps counts, and no scores."""

    full_state_update = False
    counts: list[Tensor]

    def __init__(self, gallery_size: int) -> None:
        super().__init__(sync_on_compute=False)  # One process scores the whole split.
        self.gallery_size = gallery_size
        self.add_state("counts", [], dist_reduce_fx="cat")

    def update(self, scores: Tensor, answers: Tensor) -> None:
        """`scores` is queries × gallery. `answers` has each query's right item, or several padded with -1."""
        if not scores.amax() < torch.inf:
            raise UserError("The model gives scores that are not numbers. Train it with a lower model.lr.")
        answers = answers.reshape(len(scores), -1)
        real = answers >= 0
        own = scores.gather(1, answers.clamp(min=0)).masked_fill(~real, -torch.inf)
        best = own.amax(1, keepdim=True)
        size = max(1, COMPARED_AT_ONCE // scores.shape[1]) if scores.is_cpu else len(scores)
        pieces = zip(scores.split(size), best.split(size), strict=True)
        above, tied = torch.cat([_above_and_tied(*piece) for piece in pieces]).unbind(1)
        self.counts.append(torch.stack([above, tied, ((own == best) & real).sum(1), real.sum(1)], 1))

    def update_cosines(self, queries: Tensor, gallery: Tensor, answers: Tensor) -> None:
        """Rank the gallery's vectors by their cosine to each query's, whose own length changes no rank."""
        cosines = times(normalize(gallery), gallery.dtype)
        size = max(1, SCORES_AT_ONCE // len(gallery))
        for chunk, right in zip(queries.split(size), answers.split(size), strict=True):
            self.update(cosines(chunk), right)

    def ranks(self) -> Tensor:
        """Each query's expected rank, from 1."""
        above, tied, tied_right, _ = self._columns()
        return above + (tied + 1) / (tied_right + 1)

    def hits(self, k: int) -> Tensor:
        """Each query's chance of a right answer in the top k."""
        above, tied, tied_right, _ = self._columns()
        return _chance_among(k - above, tied, tied_right)

    def compute(self) -> dict[str, float]:
        right = self._columns()[3]
        figures = {"gallery_size": self.gallery_size, "median_rank": self.ranks().quantile(0.5).item()}
        for k in CUTOFFS:
            if k < self.gallery_size:  # Otherwise every model would score 1.
                everything = torch.full_like(right, self.gallery_size)
                figures[f"recall_at_{k}"] = self.hits(k).mean().item()
                figures[f"chance_at_{k}"] = (
                    _chance_among(torch.full_like(right, k), everything, right).mean().item()
                )
        return figures

    def _columns(self) -> tuple[Tensor, ...]:
        return dim_zero_cat(self.counts).cpu().double().unbind(1)


def _above_and_tied(scores: Tensor, best: Tensor) -> Tensor:
    marks = torch.empty_like(
        scores, dtype=torch.promote_types(scores.dtype, torch.float32)
    )  # Floats sum fastest.
    return torch.stack([test(scores, best, out=marks).sum(1) for test in (torch.gt, torch.eq)], 1).long()


def _chance_among(places: Tensor, items: Tensor, right: Tensor) -> Tensor:
    """The chance that `places` draws from `items`, without replacement, take one of the `right` ones."""
    missed = torch.ones_like(items)
    for drawn in range(max(0, int(places.max()))):
        wrong = ((items - right - drawn) / (items - drawn).clamp(min=1)).clamp(min=0)
        missed *= torch.where(drawn < places, wrong, 1)
    return 1 - missed
