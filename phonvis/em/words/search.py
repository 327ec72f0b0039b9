"""The search for a text's words. Its results are each gap's probability of being a cut.

1. Unigram models with different word lengths each cut a draft (`drafts.py`).
2. In each of several rounds, a network reads the evidence at each gap (`evidence.py`) and guesses again. The
   networks come with the package. They were trained on other languages, and never see which phone is which.
3. If some rows have their boundaries, a classifier learns from them to correct the guess (`classifier.py`).
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from phonvis.em.threads import in_threads
from phonvis.em.words.classifier import Classifier, Gaps
from phonvis.em.words.drafts import DRAFTS, fit_draft
from phonvis.em.words.evidence import Evidence, log_odds
from phonvis.em.words.known import Occurrences
from phonvis.em.words.network import load_networks
from phonvis.em.words.text import Text

# Each takes a few hundred bytes for each phone of the text.
DRAFTS_AT_ONCE = 4


class Search(NamedTuple):
    """`is_given` says of each gap of the rows whether it is settled, and `given_cuts` whether as a cut."""

    known: Sequence[np.ndarray]
    known_bonus: float

    def cuts(self, rows: Sequence[np.ndarray], is_given: np.ndarray, given_cuts: np.ndarray) -> np.ndarray:
        if is_given.all():
            return given_cuts.astype(float)
        text = Text(rows)
        listed = Occurrences.find(self.known, text.phones, text.is_edge)
        evidence = Evidence(text, in_threads(partial(fit_draft, text), DRAFTS, DRAFTS_AT_ONCE))
        guess = evidence.first_guess()
        for network in load_networks():
            guess = listed.favour_rare(network.revise(evidence, guess), self.known_bonus)
        if is_given[text.inner].any():
            guess = _correct(evidence, guess, is_given[text.inner], given_cuts[text.inner])
        return np.where(is_given, given_cuts, guess)

    def cuts_from_both_ends(
        self, rows: Sequence[np.ndarray], is_given: np.ndarray, given_cuts: np.ndarray
    ) -> np.ndarray:
        """The mean of a search of the text and of its mirror image. On a small text, they err differently."""
        mirror = self._replace(known=[word[::-1] for word in self.known])
        backwards = mirror.cuts([row[::-1] for row in reversed(rows)], is_given[::-1], given_cuts[::-1])
        return (self.cuts(rows, is_given, given_cuts) + backwards[::-1]) / 2


def _correct(evidence: Evidence, guess: np.ndarray, is_given: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The guess has not seen the given boundaries, so it errs on their rows as it does on the others."""
    text, features = evidence.text, evidence.features(guess)
    features -= features.mean(axis=0, dtype=float)
    features /= features.std(axis=0) + 0.01
    gaps = Gaps.read(text, guess, log_odds(guess[text.inner]), features)
    return text.with_edges(Classifier.fit(gaps, np.flatnonzero(is_given), labels).predict(gaps))
