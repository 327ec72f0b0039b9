"""From evidence to a chance of being right, by logistic regression.

`python -m benchmarks.calibrate` fits the weights, and docs/metrics.md says what counts as right.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from phonvis.data.alignment import Gloss

MOST_CONFIDENT = 0.99  # Only what the user gave has more.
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
        calibrated = chances(self.gloss, gloss_evidence(glosses, given))
        guessed = np.array([gloss.concept is not None and not gloss.listed for gloss in glosses], bool)
        return np.minimum(np.where(guessed, calibrated, probabilities), MOST_CONFIDENT).tolist()


def gloss_evidence(glosses: Sequence[Gloss], given: Sequence[bool]) -> np.ndarray:
    """words × 3. A word whose boundaries were `given` is right more often at the same probability."""
    odds = log_odds(np.array([gloss.probability for gloss in glosses]))
    return np.column_stack([odds, given, odds * given])


def chances(weights: Sequence[float], evidence: np.ndarray) -> np.ndarray:
    return expit(weights[0] + evidence @ np.array(weights[1:]))


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    return logit(np.clip(probabilities, SUREST, 1 - SUREST))


GLOSSER = Calibration(
    gloss=(0.36, 0.42, 0, 0),
    meaning=(0.92, 0.2, 0.13, 1.3, 0.13),
    whole=(0.87, -0.02, 0.53, 0.44, -1.8, 0.43, 0.53, 0.63),
)
# For an aligner that labels phones, and whose words are runs of one label. It is fitted on `smt`.
LABELS = Calibration(
    gloss=(-0.42, 1.01, 4.25, 0.92),
    meaning=(2.11, -0.08, 0.19, 1.67, 0.53),
    whole=(-3.98, -0.37, 0.07, 2.85, -0.35, 0.79, 0.9, 2.29),
)
HEADS = replace(LABELS, whole=GLOSSER.whole)  # For whole words with no glosser, as in format 1.
