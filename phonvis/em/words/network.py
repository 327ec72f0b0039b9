"""The small networks that weigh the evidence at a gap. `benchmarks/train_networks.py` trains them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from phonvis.em.threads import in_blocks
from phonvis.em.words.evidence import Evidence, Guess

WEIGHTS = Path(__file__).with_name("networks.npz")
FEWEST_GAPS_IN_A_BLOCK = 10_000


class Network(NamedTuple):
    """One hidden layer of rectified units."""

    hidden_weights: np.ndarray  # (features, units)
    hidden_biases: np.ndarray  # (units,)
    output_weights: np.ndarray  # (units,)
    output_bias: np.ndarray  # ()

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        hidden = np.maximum(features @ self.hidden_weights + self.hidden_biases, 0)
        return hidden @ self.output_weights + self.output_bias

    def revise(self, evidence: Evidence, cuts: np.ndarray) -> np.ndarray:
        """A better guess at the cuts."""
        guess, gaps = Guess(evidence, cuts), evidence.text.inner
        with threadpool_limits(1, "blas"):  # How BLAS rounds may depend on its number of threads.
            blocks = in_blocks(
                lambda first, end: self.log_odds(guess.features(gaps[first:end])),
                len(gaps),
                FEWEST_GAPS_IN_A_BLOCK,
            )
        return evidence.text.with_edges(expit(np.concatenate(blocks)))


def load_networks(path: Path = WEIGHTS) -> list[Network]:
    """One for each round. Each was trained on the guesses of the one before."""
    with np.load(path) as arrays:
        stacked = [_without_denormals(arrays[name]) for name in Network._fields]
    return [Network(*parts) for parts in zip(*stacked, strict=True)]


def _without_denormals(weights: np.ndarray) -> np.ndarray:
    """Those of unused units have decayed so far. They change no sum, but slow a processor many times over."""
    return np.where(np.abs(weights) < np.finfo(weights.dtype).tiny, 0, weights)


def save_networks(networks: list[Network], path: Path) -> None:
    stacked = (np.array(part, np.float32) for part in zip(*networks, strict=True))
    np.savez(path, allow_pickle=False, **dict(zip(Network._fields, stacked, strict=True)))
