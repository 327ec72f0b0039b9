"""The probability of each link in each sentence, judged from all the other sentences."""

from typing import NamedTuple

import numpy as np
from numba import njit

from phonvis.em.glossing.bitext import Cells
from phonvis.em.glossing.hmm import JUMPS, posteriors

LEAST_RATIO = 1e-9
LISTED_RATIO = 1e9


class Side(NamedTuple):
    """What is known of the forms, or of the lemmas."""

    links: np.ndarray  # Of each word: its expected number of links,
    shares: np.ndarray  # its share of all links,
    fertility: np.ndarray  # how readily it links, with 1 for the average,
    unlinked: np.ndarray  # and how readily it stays unlinked.
    relatives: np.ndarray  # Of each pair: P(partner | word), from the words that share a stem.
    jumps: np.ndarray  # Over the other side, as this side's words link in turn.


class Evidence(NamedTuple):
    """What is known of each pair."""

    counts: np.ndarray
    likeness: np.ndarray  # The factor that its spelling earns.
    listed: np.ndarray
    forms: np.ndarray
    lemmas: np.ndarray
    discount: float


class Own(NamedTuple):
    """Sentence s put weights[first[s]:last[s]] into the counts of the same slice of `pairs`."""

    first: np.ndarray
    last: np.ndarray
    pairs: np.ndarray
    weights: np.ndarray


@njit(cache=True)
def link(
    cells: Cells, evidence: Evidence, forms: Side, lemmas: Side, own: Own, lenient: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's probability, and for each direction the tally of `posteriors`.

    The probability is the product of the two directions' (Liang, Taskar and Klein 2006), which favours links
    of one word to one concept. If `lenient`, it is the root of that.
    """
    result, tallies = np.zeros(len(cells.pairs)), np.zeros((2, 2, JUMPS))
    no_order, no_tallies = np.ones(JUMPS), np.zeros((2, 2, JUMPS))
    counts, form_links, lemma_links = evidence.counts.copy(), forms.links.copy(), lemmas.links.copy()
    for sentence in range(len(cells.ordered)):
        words = cells.forms[cells.word_offsets[sentence] : cells.word_offsets[sentence + 1]]
        concepts = cells.lemmas[cells.concept_offsets[sentence] : cells.concept_offsets[sentence + 1]]
        start, end = cells.offsets[sentence], cells.offsets[sentence + 1]
        if start == end:
            continue
        pairs = cells.pairs[start:end].reshape(len(words), len(concepts))

        for index in range(own.first[sentence], own.last[sentence]):
            pair = own.pairs[index]
            counts[pair] -= own.weights[index]
            form_links[evidence.forms[pair]] -= own.weights[index]
            lemma_links[evidence.lemmas[pair]] -= own.weights[index]
        ratios, listed = _ratios(
            pairs, words, concepts, evidence, forms, lemmas, counts, form_links, lemma_links
        )
        for pair in own.pairs[own.first[sentence] : own.last[sentence]]:
            counts[pair] = evidence.counts[pair]
            form_links[evidence.forms[pair]] = forms.links[evidence.forms[pair]]
            lemma_links[evidence.lemmas[pair]] = lemmas.links[evidence.lemmas[pair]]

        ordered = cells.ordered[sentence]
        tally = tallies if ordered else no_tallies
        onward_jumps, back_jumps = (forms.jumps, lemmas.jumps) if ordered else (no_order, no_order)
        # A listed gloss binds its word, but leaves the concept free: other words may mean it too.
        bound, taught = np.where(listed, LISTED_RATIO, ratios), listed.sum(1) > 0
        onward = posteriors(bound, forms.unlinked[words], lemmas.fertility[concepts], onward_jumps, tally[0])
        back = posteriors(
            ratios.T.copy(), lemmas.unlinked[concepts], forms.fertility[words], back_jumps, tally[1]
        )
        for word in range(len(words)):
            for concept in range(len(concepts)):
                both = onward[word, concept] * back[concept, word]
                agreed = np.sqrt(both) if lenient else both
                result[start + word * len(concepts) + concept] = (
                    onward[word, concept] if taught[word] else agreed
                )
    return result, tallies


@njit(cache=True)
def _ratios(
    pairs: np.ndarray,
    words: np.ndarray,
    concepts: np.ndarray,
    evidence: Evidence,
    forms: Side,
    lemmas: Side,
    counts: np.ndarray,
    form_links: np.ndarray,
    lemma_links: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """words × concepts: how much likelier than chance each link is. And which links are listed glosses.

    P(lemma | form) / P(lemma) and P(form | lemma) / P(form) are the same ratio, smoothed on different sides.
    """
    ratios, listed = np.empty(pairs.shape), np.empty(pairs.shape, np.bool_)
    for word, form in enumerate(words):
        for concept, lemma in enumerate(concepts):
            pair = pairs[word, concept]
            count = max(counts[pair], 0.0)
            count *= count / (count + evidence.discount)
            lemma_given_form = (count + forms.relatives[pair]) / (form_links[form] + 1)
            form_given_lemma = (count + lemmas.relatives[pair]) / (lemma_links[lemma] + 1)
            ratio = (lemma_given_form / lemmas.shares[lemma] + form_given_lemma / forms.shares[form]) / 2
            ratios[word, concept] = ratio * evidence.likeness[pair] + LEAST_RATIO
            listed[word, concept] = evidence.listed[pair]
    return ratios, listed


@njit(cache=True)
def best_concepts(
    cells: Cells, probabilities: np.ndarray, names: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word's likeliest concept, as a place in its sentence, its probability and its lead.

    Concepts of one sentence with equal `names`, which are places too, pool their probabilities.
    """
    places, chances = np.zeros(len(cells.forms), np.int64), np.zeros(len(cells.forms))
    leads = np.zeros(len(cells.forms))
    for sentence in range(len(cells.ordered)):
        own = names[cells.concept_offsets[sentence] : cells.concept_offsets[sentence + 1]]
        cell = cells.offsets[sentence]
        for word in range(cells.word_offsets[sentence], cells.word_offsets[sentence + 1]):
            pooled = np.zeros(len(own) + 1)
            for name in own:
                pooled[name] += probabilities[cell]
                cell += 1
            places[word] = pooled.argmax()
            chances[word] = min(pooled.max(), 1.0)
            pooled[places[word]] = 0
            leads[word] = chances[word] - pooled.max()
    return places, chances, leads
