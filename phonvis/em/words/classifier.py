"""A logistic regression at each gap. It is fitted to one corpus, so it knows phones and words by name."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable
from scipy.special import expit

from phonvis.em.words.text import UNSEEN, Text

# How many phones before and after a gap make a string that gets a weight.
WINDOWS = (*((before, total - before) for total in range(1, 6) for before in range(total + 1)), (3, 3))
# These get a second weight at gaps that the guess already cuts.
WINDOWS_AT_CUTS = ((1, 0), (2, 0), (0, 1), (0, 2))
# Strings share weights by their remainder after division by this prime.
N_WEIGHTS = 1_048_573
# The guess's log odds, times this, are what the regression adds to.
TRUST_IN_GUESS = 0.7
# AdaGrad's passes over the labelled gaps, and its rates for strings and for real-valued features.
PASSES = 6
STRING_RATE = 0.3
FEATURE_RATE = 0.02


class Gaps(NamedTuple):
    """What the classifier reads, with a row for each inner gap."""

    log_odds: np.ndarray  # of a guess
    features: np.ndarray  # real values of about unit size
    slots: np.ndarray  # the weights of the strings around the gap, or UNSEEN

    @classmethod
    def read(cls, text: Text, cuts: np.ndarray, log_odds: np.ndarray, features: np.ndarray) -> "Gaps":
        gaps = text.inner
        strings = [text.around(gaps, *window) for window in WINDOWS]
        strings += [np.where(cuts[gaps] > 0.5, text.around(gaps, *w), UNSEEN) for w in WINDOWS_AT_CUTS]
        strings += [text.between(*piece) for piece in text.pieces(text.likely(cuts), gaps).values()]
        slots = np.empty((len(gaps), len(strings)), np.int32)
        for kind, ids in enumerate(strings):
            slots[:, kind] = np.where(
                ids == UNSEEN, UNSEEN, (ids.astype(np.int64) * len(strings) + kind) % N_WEIGHTS
            )
        with_bias = np.ones((len(gaps), features.shape[1] + 1), np.float32)  # A gap's are side by side.
        with_bias[:, :-1] = features
        return cls(log_odds, with_bias, slots)


class Classifier(NamedTuple):
    string_weights: np.ndarray  # The last is for UNSEEN, and stays 0.
    feature_weights: np.ndarray

    @classmethod
    def fit(cls, gaps: Gaps, labelled: np.ndarray, labels: np.ndarray) -> "Classifier":
        """`labelled` lists the rows to learn from. `labels` says of every row whether it is cut."""
        classifier = cls(np.zeros(N_WEIGHTS + 1, np.float32), np.zeros(gaps.features.shape[1], np.float32))
        random = np.random.default_rng(0)
        order = np.concatenate([random.permutation(labelled) for _ in range(PASSES)])
        _adagrad(classifier, cls(*map(np.ones_like, classifier)), gaps, labels.astype(float), order)
        return classifier

    def predict(self, gaps: Gaps) -> np.ndarray:
        return expit(_all_log_odds(self, gaps))


@register_jitable
def _log_odds(classifier: Classifier, gaps: Gaps, row: int) -> float:
    total = TRUST_IN_GUESS * gaps.log_odds[row]
    for j in range(gaps.slots.shape[1]):
        total += classifier.string_weights[gaps.slots[row, j]]
    for j in range(gaps.features.shape[1]):
        total += classifier.feature_weights[j] * gaps.features[row, j]
    return total


@njit(cache=True, nogil=True)
def _all_log_odds(classifier: Classifier, gaps: Gaps) -> np.ndarray:
    found = np.empty(len(gaps.slots))
    for row in range(len(found)):
        found[row] = _log_odds(classifier, gaps, row)
    return found


@njit(cache=True, nogil=True)
def _adagrad(
    classifier: Classifier, squares: Classifier, gaps: Gaps, labels: np.ndarray, order: np.ndarray
) -> None:
    """Each weight's step is divided by the root of its `squares`: 1 plus its squared gradients so far."""
    string_weights, feature_weights = classifier
    string_squares, feature_squares = squares
    for row in order:
        error = 1 / (1 + np.exp(-_log_odds(classifier, gaps, row))) - labels[row]
        for slot in gaps.slots[row]:
            if slot != UNSEEN:
                string_squares[slot] += error**2
                string_weights[slot] -= STRING_RATE * error / np.sqrt(string_squares[slot])
        for j in range(len(feature_weights)):
            gradient = error * gaps.features[row, j]
            feature_squares[j] += gradient**2
            feature_weights[j] -= FEATURE_RATE * gradient / np.sqrt(feature_squares[j])
