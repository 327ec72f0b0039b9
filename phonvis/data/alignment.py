"""What every aligner says of an utterance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonvis.data.segments import run_ends


class Gloss(NamedTuple):
    """What one word itself means."""

    concept: str | None  # One of its utterance's, or else a gloss that the user gave. None is NULL.
    probability: float  # The model's own, which is not calibrated.
    listed: bool = False  # Whether the user gave it for the word in general,
    corrected: bool = False  # or for this very place.


@dataclass
class Alignment:
    """Column 0 is NULL, and the others are the utterance's concepts in sorted order."""

    probabilities: np.ndarray  # phones × columns; each row sums to 1.
    labels: np.ndarray  # A column for each phone.
    word_ends: Sequence[int]  # The offset just past each word's last phone.
    naming: np.ndarray  # For each phone, whether its word names the concept, and is not just in its phrase.
    evidence: np.ndarray  # phones × columns: what ROC curves put a threshold on.
    glosses: Sequence[Gloss] = ()  # For each word. `Aligner.find_words` adds them.
    cut_probabilities: np.ndarray | None = None  # At each offset from 0 to the end, that a word ends there.

    @classmethod
    def by_runs(cls, probabilities: np.ndarray, evidence: np.ndarray | None = None) -> "Alignment":
        """Label each phone alone, with ties to NULL and then to the first concept. A word is a run."""
        labels = probabilities.argmax(1)
        evidence = probabilities if evidence is None else evidence
        return cls(probabilities, labels, run_ends(labels.tolist()), labels > 0, evidence)
