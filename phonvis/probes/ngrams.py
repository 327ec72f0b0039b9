"""The boundary probe's baselines: the same classifier on the last few phones, with no encoder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from phonvis.data.cache import cached, digest
from phonvis.probes import logistic


def predict(
    known: np.ndarray, labels: np.ndarray, folds: np.ndarray, asked: np.ndarray, grid: Sequence[float]
) -> np.ndarray:
    """Learn the labels of the `known` windows, and give those of the `asked` ones. Both are phones × n.

    Runs on one corpus share the answer through the cache, whose key covers the code that gave it.
    """
    table = np.column_stack([known, labels, folds])
    code = [Path(file).read_bytes() for file in (__file__, logistic.__file__)]
    key = digest([*code, torch.__version__, grid, table.shape, table.tobytes().hex(), asked.tobytes().hex()])
    return np.load(cached(f"ngrams/{key}.npy", lambda path: np.save(path, _solve(table, asked, grid))))


def _solve(table: np.ndarray, asked: np.ndarray, grid: Sequence[float]) -> np.ndarray:
    """A row of `table` is a window, its label and its fold. Equal rows are one case, with a weight."""
    cases, counts = np.unique(table, axis=0, return_counts=True)
    active, features = _features(np.concatenate([cases[:, :-2], asked]))
    weights = torch.from_numpy(counts).float()
    labels, folds = torch.from_numpy(cases[:, -2:].T.copy())
    design = logistic.Indicators(active[: len(cases)], features, weights)
    weight, bias, _ = logistic.fit(design, labels > 0, folds, grid, weights)
    return (weight[active[len(cases) :]].sum(1) + bias > 0).numpy()


def _features(windows: np.ndarray) -> tuple[torch.Tensor, int]:
    """Number each k-gram at each offset. Gives the numbers that each window has, and how many there are."""
    columns, size = [], 0
    for start in range(windows.shape[1]):
        grams = np.zeros(len(windows), np.int64)
        for column in windows.T[start:]:
            grams = np.unique(grams * (windows.max() + 1) + column, return_inverse=True)[1]
            columns.append(size + grams)
            size += int(grams.max()) + 1
    return torch.from_numpy(np.stack(columns, 1)), size
