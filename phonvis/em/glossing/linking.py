"""The probability of each link in each sentence, judged from all the other sentences."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from phonvis.em.glossing.bitext import Cells
from phonvis.em.glossing.hmm import JUMPS, posteriors
from phonvis.em.threads import in_blocks

LEAST_RATIO = 1e-9
LISTED_RATIO = 1e9
UNORDERED, ORDERED = 0, 1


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


class Counts(NamedTuple):
    """One thread's copy of the links of each pair, form and lemma. It takes a sentence's own out of them."""

    pairs: np.ndarray
    forms: np.ndarray
    lemmas: np.ndarray


def link(
    cells: Cells, evidence: Evidence, forms: Side, lemmas: Side, own: Own, lenient: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's probability, and for each direction the tally of `posteriors`.

    The probability is the product of the two directions' (Liang, Taskar and Klein 2006), which favours links
    of one word to one concept. If `lenient`, it is the root of that.
    """
    result = np.zeros(len(cells.pairs))
    jumps = np.array([np.ones((2, JUMPS)), [forms.jumps, lemmas.jumps]])

    def of_block(first: int, end: int) -> np.ndarray:
        counts = Counts(evidence.counts.copy(), forms.links.copy(), lemmas.links.copy())
        tallies = np.zeros((2, 2, 2, JUMPS))
        _link(cells, first, end, evidence, forms, lemmas, own, counts, jumps, lenient, result, tallies)
        return tallies[ORDERED]

    return result, np.sum(in_blocks(of_block, len(cells.ordered)), axis=0)


@njit(cache=True, nogil=True, error_model="numpy")
def _link(
    cells: Cells,
    first: int,
    end: int,
    evidence: Evidence,
    forms: Side,
    lemmas: Side,
    own: Own,
    counts: Counts,
    jumps: np.ndarray,
    lenient: bool,
    result: np.ndarray,
    tallies: np.ndarray,
) -> None:
    """`jumps` and `tallies` are indexed by whether a sentence is ordered, and then by direction."""
    for sentence in range(first, end):
        words = cells.forms[cells.word_offsets[sentence] : cells.word_offsets[sentence + 1]]
        concepts = cells.lemmas[cells.concept_offsets[sentence] : cells.concept_offsets[sentence + 1]]
        pairs = cells.pairs[cells.offsets[sentence] : cells.offsets[sentence + 1]]
        if len(pairs) == 0:
            continue
        for index in range(own.first[sentence], own.last[sentence]):
            pair = own.pairs[index]
            counts.pairs[pair] -= own.weights[index]
            counts.forms[evidence.forms[pair]] -= own.weights[index]
            counts.lemmas[evidence.lemmas[pair]] -= own.weights[index]

        # A listed gloss binds its word, but leaves the concept free: other words may mean it too.
        bound, free = np.empty((len(words), len(concepts))), np.empty((len(concepts), len(words)))
        listed = np.zeros(len(words))
        for word in range(len(words)):
            for concept in range(len(concepts)):
                form, lemma, pair = words[word], concepts[concept], pairs[word * len(concepts) + concept]
                # P(lemma | form) / P(lemma) and P(form | lemma) / P(form): one ratio, smoothed two ways.
                count = max(counts.pairs[pair], 0.0)
                count *= count / (count + evidence.discount)
                lemma_given_form = (count + forms.relatives[pair]) / (counts.forms[form] + 1)
                form_given_lemma = (count + lemmas.relatives[pair]) / (counts.lemmas[lemma] + 1)
                ratio = (lemma_given_form / lemmas.shares[lemma] + form_given_lemma / forms.shares[form]) / 2
                free[concept, word] = ratio * evidence.likeness[pair] + LEAST_RATIO
                bound[word, concept] = LISTED_RATIO if evidence.listed[pair] else free[concept, word]
                listed[word] += evidence.listed[pair]

        for index in range(own.first[sentence], own.last[sentence]):
            pair = own.pairs[index]
            counts.pairs[pair] = evidence.counts[pair]
            counts.forms[evidence.forms[pair]] = forms.links[evidence.forms[pair]]
            counts.lemmas[evidence.lemmas[pair]] = lemmas.links[evidence.lemmas[pair]]

        kind = ORDERED if cells.ordered[sentence] else UNORDERED
        unlinked, fertility = _take(forms.unlinked, words), _take(lemmas.fertility, concepts)
        onward = posteriors(bound, unlinked, fertility, jumps[kind, 0], tallies[kind, 0])
        unlinked, fertility = _take(lemmas.unlinked, concepts), _take(forms.fertility, words)
        back = posteriors(free, unlinked, fertility, jumps[kind, 1], tallies[kind, 1])
        for word in range(len(words)):
            for concept in range(len(concepts)):
                both = onward[word, concept] * back[concept, word]
                agreed = math.sqrt(both) if lenient else both
                cell = cells.offsets[sentence] + word * len(concepts) + concept
                result[cell] = onward[word, concept] if listed[word] else agreed


@register_jitable
def _take(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`values[indices]`, which numba is slow to compile."""
    taken = np.empty(len(indices))
    for i in range(len(indices)):
        taken[i] = values[indices[i]]
    return taken


@njit(cache=True)
def best_concepts(
    cells: Cells, probabilities: np.ndarray, names: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word's likeliest concept, as a place in its sentence, its probability and its lead.

    Concepts of one sentence with equal `names`, which are places too, pool their probabilities.
    """
    places, chances = np.empty(len(cells.forms), np.int64), np.empty(len(cells.forms))
    leads = np.empty(len(cells.forms))
    for sentence in range(len(cells.ordered)):
        own = names[cells.concept_offsets[sentence] : cells.concept_offsets[sentence + 1]]
        cell = cells.offsets[sentence]
        for word in range(cells.word_offsets[sentence], cells.word_offsets[sentence + 1]):
            pooled = np.zeros(len(own))
            for name in own:
                pooled[name] += probabilities[cell]
                cell += 1
            best_place, best, second = 0, 0.0, 0.0
            for place in range(len(own)):
                second = max(second, min(best, pooled[place]))
                if pooled[place] > best:
                    best_place, best = place, pooled[place]
            places[word], chances[word] = best_place, min(best, 1.0)
            leads[word] = chances[word] - second
    return places, chances, leads
