"""The small networks that weigh the evidence at a gap. `benchmarks/train_networks.py` trains them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from phonvis.em.words.evidence import Evidence

WEIGHTS = Path(__file__).with_name("networks.npz")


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
        return evidence.text.with_edges(expit(self.log_odds(evidence.features(cuts))))


def load_networks(path: Path = WEIGHTS) -> list[Network]:
    """One for each round. Each was trained on the guesses of the one before."""
    with np.load(path) as arrays:
        return [Network(*parts) for parts in zip(*(arrays[name] for name in Network._fields), strict=True)]


def save_networks(networks: list[Network], path: Path) -> None:
    stacked = (np.array(part, np.float32) for part in zip(*networks, strict=True))
    np.savez(path, allow_pickle=False, **dict(zip(Network._fields, stacked, strict=True)))
