"""The posterior over one utterance's words: semi-Markov forward-backward, with each concept used about once.

Index [s, j] is the span of j + 1 phones that starts at phone s.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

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


class Chart(NamedTuple):
    """The weights of parts of paths. Each has a row for each place from 0 to the number of phones.

    ended[t, a] is the weight of paths on which a word of class a ends at t, times scales[1] ... scales[t].
    The scales make each row sum to 1.
    """

    scales: np.ndarray
    ended: np.ndarray
    entering: np.ndarray  # `ended`, after one transition
    from_start: np.ndarray  # the scaled weight of the rest of the utterance, given the class that starts here
    from_end: np.ndarray  # the same, given the class that ends here


@register_jitable
def new_chart(n_phones: int) -> Chart:
    shape = (n_phones + 1, EDGE + 1)
    return Chart(np.empty(n_phones + 1), np.empty(shape), np.empty(shape), np.empty(shape), np.empty(shape))


@register_jitable(fastmath=True)
def forward_backward(emissions: np.ndarray, transitions: np.ndarray, chart: Chart, words: np.ndarray) -> None:
    """Fill in the chart and `Posterior.words`, for `emissions` of shape (phones, longest, classes).

    A path's weight is the product of its words' emissions and its transitions, from EDGE to EDGE.
    """
    n_phones, longest, _ = emissions.shape
    scales, ended, entering, from_start, from_end = chart
    for t in range(n_phones + 1):
        for a in range(EDGE + 1):
            ended[t, a] = t == 0 and a == EDGE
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
            total = 0.0
            for a in range(EDGE + 1):
                total += ended[t, a] * transitions[a, b]
            entering[t, b] = total

    for s in range(n_phones, -1, -1):
        for b in range(EDGE + 1):
            from_start[s, b] = 1 / entering[s, b] if s == n_phones and b == EDGE else 0.0
        scale = 1.0
        for j in range(min(longest, n_phones - s)):
            scale *= scales[s + j + 1]
            for k in range(N_CLASSES):
                rest = scale * emissions[s, j, k] * from_end[s + j + 1, k]
                from_start[s, k] += rest
                words[s, j, k] = entering[s, k] * rest
        for a in range(EDGE + 1):
            total = 0.0
            for b in range(EDGE + 1):
                total += transitions[a, b] * from_start[s, b]
            from_end[s, a] = total


@register_jitable(fastmath=True)
def links_and_log_weight(chart: Chart, transitions: np.ndarray) -> tuple[np.ndarray, float]:
    """Those of `Posterior`."""
    scales, ended, entering, from_start, _ = chart
    links = np.empty((len(scales), EDGE + 1, EDGE + 1))
    log_weight = math.log(entering[-1, EDGE])
    for s in range(len(scales)):
        log_weight -= math.log(scales[s])
        for a in range(EDGE + 1):
            for b in range(EDGE + 1):
                links[s, a, b] = ended[s, a] * transitions[a, b] * from_start[s, b]
    return links, log_weight


@register_jitable(fastmath=True)
def infer(spans: Spans, length_prior: np.ndarray, transitions: np.ndarray, settings: Settings) -> Posterior:
    """The posterior when a head's emission is `sum_c weight_c P(word | c)`.

    Tracking which concepts are used would take 2^concepts states. Instead each pass divides a concept's
    weight by its expected number of heads, between a floor and a ceiling.
    """
    n_phones, longest, n_concepts = spans.by_concept.shape
    by_class, by_concept = spans.by_class, spans.by_concept
    emissions, heads = np.empty(by_class.shape), np.empty(by_concept.shape)
    chart, words, head_prior = new_chart(n_phones), np.zeros(by_class.shape), np.empty(longest)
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
        forward_backward(emissions, transitions, chart, words)
        uses = np.zeros(n_concepts)
        for s in range(n_phones):
            for j in range(longest):
                share = words[s, j, HEAD] / max(emissions[s, j, HEAD], TINY)
                for c in range(n_concepts):
                    heads[s, j, c] *= share
                    uses[c] += heads[s, j, c]
        if _reweight(weights, uses, spans.concept_totals, settings) < WEIGHT_TOLERANCE:
            break
    links, log_weight = links_and_log_weight(chart, transitions)
    return Posterior(words, heads, links, log_weight)


@register_jitable
def _reweight(weights: np.ndarray, uses: np.ndarray, concept_totals: np.ndarray, settings: Settings) -> float:
    """Update `weights` in place, and return the largest relative change."""
    change = 0.0
    for c in range(len(weights)):
        ceiling = settings.concept_ceiling / len(weights) / math.sqrt(1 + concept_totals[c])
        weight = max(min(weights[c] / max(uses[c], TINY), ceiling), settings.concept_floor / len(weights))
        change = max(change, abs(weight / weights[c] - 1))
        weights[c] = weight
    return change
