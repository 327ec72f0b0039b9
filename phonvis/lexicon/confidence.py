"""From evidence to a chance of being right, by logistic regression.

`python -m benchmarks.calibrate` fits the weights, and docs/metrics.md says what counts as right.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from phonvis.data.alignment import Gloss

MOST_CONFIDENT = 0.99  # Only what the user gave has more.
FAINT = 0.1  # Most words with a fainter link have no gloss to be judged by, so the fit flatters them.
SUREST = 1e-3  # A model's probabilities count as no nearer than this to 0 and 1.


@dataclass(frozen=True)
class Calibration:
    """Each has an intercept, and then a weight for each piece of evidence."""

    gloss: Sequence[float]  # That one word's concept is right.
    meaning: Sequence[float]  # That an entry's concept is right, if its headword is a word.
    whole: Sequence[float]  # That a headword that the model cut is a word.

    def of_glosses(self, glosses: Sequence[Gloss], given: Sequence[bool]) -> list[float]:
        """No reference says which words have no concept, so NULL keeps the model's own probability."""
        probabilities = np.array([gloss.probability for gloss in glosses])
        calibrated = chances(self.gloss, gloss_evidence(glosses, given)) * np.minimum(
            1, probabilities / FAINT
        )
        guessed = np.array([gloss.concept is not None and not gloss.listed for gloss in glosses], bool)
        return np.minimum(np.where(guessed, calibrated, probabilities), MOST_CONFIDENT).tolist()


def gloss_evidence(glosses: Sequence[Gloss], given: Sequence[bool]) -> np.ndarray:
    """words × 3. A word whose boundaries were `given` is right more often at the same probability."""
    odds = log_odds(np.array([gloss.probability for gloss in glosses]))
    return np.column_stack([odds, given, odds * given])


def chances(weights: Sequence[float], evidence: np.ndarray) -> np.ndarray:
    # Not by BLAS, whose rounding may depend on its number of threads.
    return expit(weights[0] + np.einsum("ij,j", evidence, weights[1:]))


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    return logit(np.clip(probabilities, SUREST, 1 - SUREST))


GLOSSER = Calibration(
    gloss=(0.86, 0.37, 0.59, -0.01),
    meaning=(-1.09, 0.02, 0.3, 1.09, 0.81, 1.08),
    whole=(0.69, -0.16, 0.13, -1.28, -1.03, 0.04, 0.04, 0.35, 0.25, 0.54),
)
# For an aligner that labels phones, and whose words are runs of one label. It is fitted on `smt`.
LABELS = Calibration(
    gloss=(-0.42, 1.01, 4.25, 0.92),
    meaning=(-0.28, -0.66, 0.27, 0.12, 1.05, 0.42),
    whole=(-3.96, -0.39, -0.05, 2.06, 0.24, 0.84, 0.95, 2.3, 0, 0),
)
# For `segmental` where it gives no probabilities of cuts: in format 1, or with a `length_penalty`.
WHOLE_WITHOUT_CUTS = (0.87, -0.02, 0.53, 0.44, -1.8, 0.43, 0.53, 0.63, 0, 0)
