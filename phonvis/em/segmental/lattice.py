"""The posterior over one utterance's words: semi-Markov forward-backward, with each concept used about once.

Index [s, j] is the span of j + 1 phones that starts at phone s.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from phonvis.em.segmental.grammar import EDGE, HEAD, N_CLASSES
from phonvis.em.segmental.lexicon import Spans
from phonvis.em.segmental.settings import Settings

# The weights are updated between passes, until none grows or shrinks by more than the tolerance.
MAX_PASSES = 4
WEIGHT_TOLERANCE = 0.05
# Keeps divisions by an impossible event finite.
TINY = 1e-200


class Posterior(NamedTuple):
    words: np.ndarray  # (phones, longest, classes): P(the span is a word of that class)
    heads: np.ndarray  # (phones, longest, concepts): P(the span is that concept's head)
    links: np.ndarray  # (phones + 1, classes + 1, classes + 1): P(class a ends and class b starts here)
    log_weight: float  # log of the summed weight of all paths


@njit(cache=True, fastmath=True)
def _forward(emissions: np.ndarray, transitions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns `ended`, `entering` (phones + 1, classes + 1) and `scales` (phones + 1,).

    ended[t, a] is the weight of paths on which a word of class a ends at t, times scales[1] ... scales[t].
    The scales make each row sum to 1. entering[t] is ended[t] after one transition.
    """
    n_phones, longest, _ = emissions.shape
    ended, entering = np.zeros((n_phones + 1, EDGE + 1)), np.zeros((n_phones + 1, EDGE + 1))
    scales = np.empty(n_phones + 1)
    ended[0, EDGE] = 1.0
    for t in range(n_phones + 1):
        scale = 1.0
        for j in range(min(longest, t)):
            s = t - j - 1
            for k in range(N_CLASSES):
                ended[t, k] += scale * entering[s, k] * emissions[s, j, k]
            scale *= scales[s]
        total = 0.0
        for a in range(EDGE + 1):
            total += ended[t, a]
        scales[t] = 1 / total
        for a in range(EDGE + 1):
            ended[t, a] *= scales[t]
            for b in range(EDGE + 1):
                entering[t, b] += ended[t, a] * transitions[a, b]
    return ended, entering, scales


@njit(cache=True, fastmath=True)
def forward_backward(emissions: np.ndarray, transitions: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """`Posterior.words`, `links` and `log_weight` for `emissions` of shape (phones, longest, classes).

    A path's weight is the product of its words' emissions and its transitions, from EDGE to EDGE.
    """
    n_phones, longest, _ = emissions.shape
    ended, entering, scales = _forward(emissions, transitions)
    words = np.zeros((n_phones, longest, N_CLASSES))
    links = np.empty((n_phones + 1, EDGE + 1, EDGE + 1))
    # The scaled weight of the rest of the utterance, given the class that starts at s, or ends at s.
    from_start, from_end = np.zeros((n_phones + 1, EDGE + 1)), np.zeros((n_phones + 1, EDGE + 1))
    from_start[n_phones, EDGE] = 1 / entering[n_phones, EDGE]
    log_weight = np.log(entering[n_phones, EDGE])
    for s in range(n_phones, -1, -1):
        scale = 1.0
        for j in range(min(longest, n_phones - s)):
            scale *= scales[s + j + 1]
            for k in range(N_CLASSES):
                rest = scale * emissions[s, j, k] * from_end[s + j + 1, k]
                from_start[s, k] += rest
                words[s, j, k] = entering[s, k] * rest
        for a in range(EDGE + 1):
            for b in range(EDGE + 1):
                rest = transitions[a, b] * from_start[s, b]
                from_end[s, a] += rest
                links[s, a, b] = ended[s, a] * rest
        log_weight -= np.log(scales[s])
    return words, links, log_weight


@njit(cache=True, fastmath=True)
def infer(spans: Spans, length_prior: np.ndarray, transitions: np.ndarray, settings: Settings) -> Posterior:
    """The posterior when a head's emission is `sum_c weight_c P(word | c)`.

    Tracking which concepts are used would take 2^concepts states. Instead each pass divides a concept's
    weight by its expected number of heads, between a floor and a ceiling.
    """
    n_phones, longest, n_concepts = spans.by_concept.shape
    by_class, by_concept = spans.by_class, spans.by_concept
    emissions, heads = np.empty(by_class.shape), np.empty(by_concept.shape)
    head_prior = np.empty(longest)
    for j in range(longest):
        head_prior[j] = length_prior[j] * 0.5 ** max(settings.full_head_length - (j + 1), 0)
        for s in range(n_phones):
            for k in range(N_CLASSES):
                emissions[s, j, k] = length_prior[j] * by_class[s, j, k]

    weights = np.full(n_concepts, settings.concept_floor / max(n_concepts, 1))
    for _ in range(MAX_PASSES):
        for s in range(n_phones):
            for j in range(longest):
                emissions[s, j, HEAD] = 0.0
                for c in range(n_concepts):
                    heads[s, j, c] = head_prior[j] * weights[c] * by_concept[s, j, c]
                    emissions[s, j, HEAD] += heads[s, j, c]
        words, links, log_weight = forward_backward(emissions, transitions)
        uses = np.zeros(n_concepts)
        for s in range(n_phones):
            for j in range(longest):
                share = words[s, j, HEAD] / max(emissions[s, j, HEAD], TINY)
                for c in range(n_concepts):
                    heads[s, j, c] *= share
                    uses[c] += heads[s, j, c]
        if _reweight(weights, uses, spans.concept_totals, settings) < WEIGHT_TOLERANCE:
            break
    return Posterior(words, heads, links, log_weight)


@njit(cache=True)
def _reweight(weights: np.ndarray, uses: np.ndarray, concept_totals: np.ndarray, settings: Settings) -> float:
    """Update `weights` in place, and return the largest relative change."""
    change = 0.0
    for c in range(len(weights)):
        ceiling = settings.concept_ceiling / len(weights) / np.sqrt(1 + concept_totals[c])
        weight = max(min(weights[c] / max(uses[c], TINY), ceiling), settings.concept_floor / len(weights))
        change = max(change, abs(weight / weights[c] - 1))
        weights[c] = weight
    return change


@njit(cache=True)
def likely_tokens(posterior: Posterior, concepts: np.ndarray, threshold: float) -> np.ndarray:
    """Rows of (start, length, class, concept, probability) for the words likelier than `threshold`."""
    words, heads = posterior.words, posterior.heads
    # At most 1 / threshold of them can start at one phone.
    found = np.empty((len(words) * int(1 / threshold + 1), 5))
    n_found = 0
    for s in range(words.shape[0]):
        for j in range(words.shape[1]):
            for k in range(N_CLASSES):
                if words[s, j, k] <= threshold:
                    continue
                for c in range(len(concepts) if k == HEAD else 1):
                    concept, probability = (concepts[c], heads[s, j, c]) if k == HEAD else (0, words[s, j, k])
                    if probability > threshold:
                        row = found[n_found]
                        row[0], row[1], row[2], row[3], row[4] = s, j + 1, k, concept, probability
                        n_found += 1
    return found[:n_found].copy()
