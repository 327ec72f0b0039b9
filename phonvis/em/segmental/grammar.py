"""The word classes, which may follow which, and how each stage of fitting starts.

A phrase is `[OPENER] MODIFIER* (HEAD | NULL_HEAD)`, and all its words take the head's label. Background
words lie between phrases. The grammar is head-final; a head-initial corpus is read backwards.
"""

import numpy as np

from phonvis.em.packed import Packed
from phonvis.em.segmental.spelling import count_copies, number_words
from phonvis.em.segmental.tokens import Tokens

HEAD = 0  # names one of the utterance's concepts
NULL_HEAD = 1  # ends a phrase that has no concept
OPENER = 2
MODIFIER = 3
# Three background classes start alike but for their place: after a phrase, in between, before the next.
AFTER, BETWEEN, BEFORE = 4, 5, 6
N_CLASSES = 7
EDGE = N_CLASSES  # the row and column of the transitions for the utterance's start and end

# Added to the expected count of every allowed transition, so that none dies out.
TRANSITION_SMOOTHING = 0.1
# A token is a seed for MODIFIER unless it is this sure that a head came earlier in the utterance.
SURE_OF_HEAD = 0.9


def _normalise(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True)


def reestimate(transitions: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The M step for transitions, shape (classes + 1, classes + 1). A zero stays a zero."""
    return _normalise((counts + TRANSITION_SMOOTHING) * (transitions > 0))


def word_transitions() -> np.ndarray:
    """Stage 1: a unigram model of words, all in one background class."""
    weights = np.zeros((EDGE + 1, EDGE + 1))
    weights[:, AFTER] = 1.0
    weights[AFTER, EDGE] = 0.1
    return _normalise(weights)


def head_transitions() -> np.ndarray:
    """Stage 2: heads and background words in any order."""
    weights = np.zeros((EDGE + 1, EDGE + 1))
    weights[:, [HEAD, AFTER]] = 0.3, 1.0
    weights[[HEAD, AFTER], EDGE] = 0.1
    return _normalise(weights)


def phrase_transitions() -> np.ndarray:
    """Stage 3: the whole grammar. The zeros define it, and the other values only tell the classes apart."""
    weights = [
        # HEAD, NULL_HEAD, OPENER, MODIFIER, AFTER, BETWEEN, BEFORE, EDGE
        [0.05, 0.010, 0.1, 0.02, 1.00, 0.30, 0.30, 0.40],  # from HEAD
        [0.05, 0.010, 0.1, 0.02, 1.00, 0.30, 0.30, 0.40],  # from NULL_HEAD
        [0.50, 0.100, 0.0, 0.50, 0.00, 0.00, 0.00, 0.00],  # from OPENER
        [0.50, 0.100, 0.0, 0.50, 0.00, 0.00, 0.00, 0.00],  # from MODIFIER
        [0.03, 0.006, 0.3, 0.03, 0.10, 1.00, 0.10, 0.05],  # from AFTER
        [0.03, 0.006, 0.3, 0.03, 0.10, 0.10, 1.00, 0.05],  # from BETWEEN
        [0.10, 0.020, 1.0, 0.10, 0.10, 0.10, 0.10, 0.05],  # from BEFORE
        [0.10, 0.020, 1.0, 0.10, 0.01, 0.01, 0.01, 0.00],  # from EDGE
    ]
    return _normalise(np.array(weights))


def seed_heads(tokens: Tokens) -> Tokens:
    """Start stage 2: a head is as likely to be any word as a background word is."""
    return Tokens.join([tokens, tokens.as_class(HEAD)])


def is_head_initial(corpus: Packed, tokens: Tokens) -> bool:
    """Whether utterances end in more frequent words than they start with.

    Openers are few and frequent and heads are many and rare, so openers lie on the frequent side.
    """
    _, words = number_words(corpus, tokens)
    log_counts = tokens.weight * np.log(np.bincount(words, tokens.weight)[words])
    return bool(log_counts[tokens.phones_after(corpus) == 0].sum() > log_counts[tokens.start == 0].sum())


def seed_phrases(corpus: Packed, tokens: Tokens) -> Tokens:
    """Start stage 3 from the edges of utterances, which are taken to be edges of phrases too.

    First words seed OPENER, later words up to the first head seed MODIFIER, and last words that name
    no concept seed NULL_HEAD.
    """
    heads = tokens.select(tokens.word_class == HEAD)
    others = tokens.select(tokens.word_class != HEAD)
    inner = others.select(others.start > 0)

    probabilities = heads.weight * count_copies(corpus)[heads.utterance]
    heads_so_far = np.cumsum(np.bincount(heads.positions(corpus) + 1, probabilities, len(corpus.values) + 1))
    earlier = heads_so_far[inner.positions(corpus)] - heads_so_far[corpus.offsets[inner.utterance]]
    modifiers = inner._replace(weight=inner.weight * (1 - earlier)).select(earlier < SURE_OF_HEAD)

    return Tokens.join(
        [
            heads,
            others.select(others.phones_after(corpus) == 0).as_class(NULL_HEAD),
            others.select(others.start == 0).as_class(OPENER),
            modifiers.as_class(MODIFIER),
            *(inner.as_class(background) for background in (AFTER, BETWEEN, BEFORE)),
        ]
    )
