"""L2 logistic regression with C chosen by cross-validation.

It has scikit-learn's objective, C · Σ log loss + |w|² / 2, with a free intercept. Every C and fold is a
column of one weight matrix, so one pass over the data serves them all.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor
from torch.nn.functional import softplus

from phonvis.errors import UserError
from phonvis.nn.product import times

ROWS_AT_ONCE = 4096
CURVATURE = 0.1  # A typical p(1 − p). It only shapes the search, and not the optimum.
LEAST_CURVATURE = 1e-3  # Likewise. It is far above the rounding errors of a covariance matrix.
ITERATIONS = 1000  # Of one search. Few need 100.
SEARCHES = 3  # Each goes on from where the one before it stopped short.
# The most that a column's mean loss may lie above its least, going by its gradient. Flickr8k's are near 1e-5.
GAP = 1e-4

Map = Callable[[Tensor], Tensor]


class Classifier(NamedTuple):
    weight: Tensor
    bias: Tensor
    c: float


class Design:
    """Rows of features, in the chunks and coordinates that the search uses."""

    spread: Tensor  # The mean square of each coordinate.
    chunk: int

    def margins(self, weight: Tensor) -> Callable[[int], Tensor]:
        """For columns × features weights: from a chunk's number to its rows × columns."""
        raise NotImplementedError

    def gradient(self, number: int, residuals: Tensor) -> Tensor:
        """columns × features"""
        raise NotImplementedError

    def shape(self, penalty: Tensor) -> tuple[Map, Map]:
        """From the search's coordinates to weights, and its transpose.

        In those coordinates the objective curves about equally in all directions, so L-BFGS needs few steps.
        """
        unit = (CURVATURE * self.spread + penalty).rsqrt()
        return unit.mul, unit.mul

    def restore(self, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """A classifier for the features as they were given."""
        return weight, bias


class Dense(Design):
    """Z-scores the features, in place. It suits one C; for a grid, `Turned` is faster."""

    chunk = ROWS_AT_ONCE

    def __init__(self, features: Tensor) -> None:
        self.chunks = features.split(self.chunk)
        # Added up as they come: a list of small sums would pin each chunk's freed memory in the heap.
        zero = features.new_zeros(features.shape[1], dtype=torch.float64)
        self.mean = (sum((x.double().sum(0) for x in self.chunks), zero) / len(features)).float()
        if not self.mean.isfinite().all():
            raise UserError("The encoder's states are not finite, so no classifier can be fitted to them.")
        squares = sum((x.sub_(self.mean).square().sum(0) for x in self.chunks), zero)
        sd = (squares / len(features)).sqrt().float()
        self.scale = torch.where(sd > 1e-6 * self.mean.abs(), 1 / sd, 0)
        features *= self.scale
        self.spread = (self.scale > 0).float()
        self.covariance = features.new_zeros(2 * features.shape[1:], dtype=torch.float64)
        for x in self.chunks:
            self.covariance.add_(times(x.T, x.dtype)(x.T), alpha=1 / len(features))

    def margins(self, weight: Tensor) -> Callable[[int], Tensor]:
        multiply = times(weight, weight.dtype, self.chunk)
        return lambda number: multiply(self.chunks[number])

    def gradient(self, number: int, residuals: Tensor) -> Tensor:
        return times(self.chunks[number].T, residuals.dtype)(residuals.T)

    def shape(self, penalty: Tensor) -> tuple[Map, Map]:
        curvature = CURVATURE * self.covariance
        curvature.diagonal().add_(penalty.mean().clamp(min=LEAST_CURVATURE))
        root, solve = torch.linalg.cholesky(curvature).float(), torch.linalg.solve_triangular
        return lambda x: solve(root.T, x.T, upper=True).T, lambda x: solve(root, x.T, upper=False).T

    def restore(self, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        weight = self.scale * weight
        return weight, bias - self.mean @ weight


class Turned(Dense):
    """Also turns the features onto their principal axes, which moves no optimum and suits every C at once."""

    def __init__(self, features: Tensor) -> None:
        super().__init__(features)
        values, axes = torch.linalg.eigh(self.covariance)
        self.spread, self.axes = values.clamp(min=0).float(), axes.float()
        turn = times(self.axes.T, features.dtype)
        for x in self.chunks:
            x.copy_(turn(x))

    shape = Design.shape

    def restore(self, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        return super().restore(self.axes @ weight, bias)


class Indicators(Design):
    """Each row lists the features that are 1. They are not z-scored."""

    def __init__(self, active: Tensor, features: int, weights: Tensor) -> None:
        self.active, self.chunk = active, len(active)
        flat = active.flatten()
        self.spread = (
            torch.bincount(flat, weights.repeat_interleave(active.shape[1]), features) / weights.sum()
        )
        sizes = torch.bincount(flat, minlength=features)
        self.rows, self.starts = flat.argsort(stable=True) // active.shape[1], sizes.cumsum(0) - sizes

    def margins(self, weight: Tensor) -> Callable[[int], Tensor]:
        return lambda _: torch.nn.functional.embedding_bag(self.active, weight.T.contiguous(), mode="sum")

    def gradient(self, number: int, residuals: Tensor) -> Tensor:
        return torch.nn.functional.embedding_bag(self.rows, residuals, self.starts, mode="sum").T


def fit(
    design: Design, labels: Tensor, folds: Tensor, grid: Sequence[float], weights: Tensor | None = None
) -> Classifier:
    """Refit on all rows with the C of the best mean accuracy over `folds`; ties go to the smallest."""
    weights = torch.ones(len(labels), device=labels.device) if weights is None else weights
    signs, c, start = labels.float() * 2 - 1, grid[0], None
    if len(grid) > 1:
        count = int(folds.max()) + 1
        held = torch.arange(count, device=folds.device).repeat(len(grid))
        cs = torch.tensor(grid, device=folds.device).repeat_interleave(count)
        weight, bias = _solve(design, signs, weights[:, None] * (folds[:, None] != held), cs)
        margins, right = design.margins(weight), torch.zeros_like(cs, dtype=torch.float64)
        for number, (y, fold, w) in enumerate(
            zip(*(t.split(design.chunk) for t in (labels, folds, weights)), strict=True)
        ):
            right += w @ (((margins(number) + bias > 0) == y[:, None]) & (fold[:, None] == held)).float()
        best = int((right.view(-1, count) / torch.bincount(folds, weights)).mean(1).argmax())
        c, start = grid[best], torch.column_stack([weight, bias]).unflatten(0, (-1, count))[best].mean(0)
    weight, bias = _solve(design, signs, weights[:, None], torch.tensor([c], device=labels.device), start)
    return Classifier(*design.restore(weight[0], bias[0]), c)


def _solve(
    design: Design, signs: Tensor, weights: Tensor, cs: Tensor, start: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Weights (columns × features) and biases. `weights` is rows × columns, and 0 for a held-out row."""
    totals = weights.sum(0)
    penalty = (1 / (cs * totals))[:, None]
    (to_weights, from_weights), bias_unit = design.shape(penalty), CURVATURE**-0.5
    point = penalty.new_zeros(len(cs), len(design.spread) + 1)
    chunks = list(
        zip((-signs[:, None]).split(design.chunk), (weights / totals).split(design.chunk), strict=True)
    )

    def reached() -> tuple[Tensor, Tensor]:
        both = torch.column_stack([to_weights(point[:, :-1]), point[:, -1] * bias_unit])
        both = both if start is None else both + start
        return both[:, :-1], both[:, -1]

    def objective() -> float:
        weight, bias = reached()
        margins = design.margins(weight)
        d_weight, d_bias = penalty * weight, torch.zeros_like(totals)
        loss = (d_weight * weight).double().sum() / 2
        for number, (against, share) in enumerate(chunks):
            errors = margins(number).add_(bias).mul_(against)
            loss += softplus(errors).mul_(share).sum()
            residuals = errors.sigmoid_().mul_(share).mul_(against)
            d_weight += design.gradient(number, residuals)
            d_bias += residuals.sum(0)
        point.grad = torch.column_stack([from_weights(d_weight), d_bias * bias_unit])
        return loss.item()

    _minimise(objective, point, cs)
    return reached()


def _minimise(objective: Callable[[], float], point: Tensor, cs: Tensor) -> None:
    """Move `point` to the optimum, or refuse. L-BFGS stops in the same way whether or not it got there."""
    for number in range(SEARCHES):
        search = torch.optim.LBFGS(
            [point],
            max_iter=ITERATIONS,
            tolerance_grad=1e-4,
            tolerance_change=1e-6 * len(cs) / 100**number,
            history_size=10,
            line_search_fn="strong_wolfe",
        )
        search.step(objective)
        objective()  # The last gradient may be that of a step that the search did not take.
        gaps = cast(Tensor, point.grad).square().sum(1) / 2  # The curvature is about 1 in all directions.
        if gaps.max() <= GAP:
            return
    raise UserError(
        f"The probe's classifier did not converge with C={cs[gaps.argmax()]:g}, so it gives no figure. "
        "Try lower values in probes.boundaries.grid."
    )
