"""First drafts of the cuts: unigram models fitted by EM, each with its own idea of how long a word is.

No one of them suits every language. The network reads them all.
"""

from typing import NamedTuple

import numpy as np

from phonvis.em.words.spans import Spans
from phonvis.em.words.text import Text
from phonvis.em.words.unigram import LENGTHS, Unigram

EM_STEPS = 10
# Each gap's probability of being cut before the first step, for a draft that is held to no mean length.
FIRST_CUT_RATE = 0.3
# One step changes the weight of a word length by this factor at most.
LARGEST_CORRECTION = 3.0
# If a step finds x times too few words, every word's weight is multiplied by x to this power.
CORRECTION_POWER = 2.5


class Draft(NamedTuple):
    order: int  # how many phones the spelling model looks back
    damping: float  # counts of words of n phones are trusted by exp(-damping * n^2)
    mean_length: float | None = None  # the mean length that its words are held to
    shape: float | None = None  # if given, the lengths are held to a gamma distribution of this shape


# The networks were trained on these. A change needs new weights.
DRAFTS = (
    Draft(order=1, damping=0.0),
    Draft(order=3, damping=0.05),
    Draft(order=4, damping=0.1),
    Draft(order=2, damping=0.0, mean_length=3.0, shape=8.0),
    Draft(order=3, damping=0.05, mean_length=4.5, shape=5.0),
    Draft(order=1, damping=0.15, mean_length=3.2),
    Draft(order=2, damping=0.11, mean_length=4.7),
    Draft(order=3, damping=0.035, mean_length=6.5),
)


def fit_draft(text: Text, draft: Draft) -> np.ndarray:
    """The draft's cuts."""
    trust, length_weights = np.exp(-draft.damping * LENGTHS**2), np.ones(len(LENGTHS))
    spans = Spans.of(text.with_edges(1 / draft.mean_length if draft.mean_length else FIRST_CUT_RATE))
    for _ in range(EM_STEPS):
        cuts, spans = Unigram(text, spans, draft.order).infer(trust, length_weights)
        length_weights *= np.clip(_correction(draft, cuts, spans), 1 / LARGEST_CORRECTION, LARGEST_CORRECTION)
    return cuts


def _correction(draft: Draft, cuts: np.ndarray, spans: Spans) -> np.ndarray | float:
    """The factor for each length's weight that moves the words towards the draft's lengths."""
    if draft.mean_length is None:
        return 1.0
    if draft.shape is None:
        return (draft.mean_length * cuts.mean()) ** -CORRECTION_POWER
    wanted = LENGTHS ** (draft.shape - 1) * np.exp(-LENGTHS * draft.shape / draft.mean_length)
    found = np.zeros(len(LENGTHS), np.float32)
    np.add.at(found, spans.lengths, spans.probabilities)
    found += 0.01
    return (wanted / wanted.sum()) / (found / found.sum())
