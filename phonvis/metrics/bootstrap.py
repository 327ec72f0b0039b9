"""95% intervals by the percentile bootstrap. A resample is a weight for each item: how often it was drawn."""

from collections.abc import Callable

import numpy as np

RESAMPLES = 1000
AT_ONCE = 100
Statistic = Callable[[np.ndarray], np.ndarray]  # From resamples × items to a value for each resample.


def resampled(statistic: Statistic, items: int) -> np.ndarray:
    """The statistic of each resample. The same number of items always gets the same resamples."""
    chance, values = np.random.default_rng(0), []
    for _ in range(RESAMPLES // AT_ONCE):
        draws = chance.integers(items, size=(AT_ONCE, items))
        with np.errstate(divide="ignore", invalid="ignore"):
            values.append(
                statistic(np.stack([np.bincount(row, minlength=items) for row in draws]).astype(float))
            )
    return np.concatenate(values)


def estimate(name: str, statistic: Statistic, items: int, interval: bool = True) -> dict[str, float]:
    """`name`, with `name_low` and `name_high`. It is empty where the statistic is undefined."""
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(statistic(np.ones((1, items)))[0])
    if not np.isfinite(value):
        return {}
    if not interval:
        return {name: value}
    low, high = np.nanpercentile(resampled(statistic, items), [2.5, 97.5]).tolist()
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def ratio(
    name: str, above: np.ndarray, below: np.ndarray, groups: np.ndarray, interval: bool = True
) -> dict[str, float]:
    """Σ above / Σ below, resampling whole groups."""
    groups = np.unique(groups, return_inverse=True)[1]
    tops, bottoms = np.bincount(groups, above), np.bincount(groups, below)
    return estimate(name, lambda weights: (weights @ tops) / (weights @ bottoms), len(tops), interval)


def spearman(first: np.ndarray, second: np.ndarray) -> Statistic:
    """Spearman's ρ, with tied values sharing their mean rank."""
    ties = [np.unique(values, return_inverse=True)[1] for values in (first, second)]

    def statistic(weights: np.ndarray) -> np.ndarray:
        ranks = []
        for tie in ties:
            sizes = np.stack([np.bincount(tie, row) for row in weights])
            ranks.append((sizes.cumsum(1) - sizes / 2 - len(tie) / 2)[:, tie])
        x, y = ranks
        return (weights * x * y).sum(1) / np.sqrt((weights * x * x).sum(1) * (weights * y * y).sum(1))

    return statistic
