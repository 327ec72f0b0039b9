"""Rows with no boundary in them, in a corpus that marks boundaries: one word, or not yet segmented?

The marked rows give a model of a word. The others are taken to be a mixture of single words and of
several words run together, and EM finds the share of each.
"""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy.special import expit, gammaln, logsumexp

from phonvis.data.utterance import Utterance

log = logging.getLogger(__name__)

Word = tuple[str, ...]
EM_STEPS = 200
MOST_ROWS_FOR_EM = 3000
MOST_WORDS_IN_A_ROW = 12  # Counted apart. Rows of more are so plainly not one word that it does not matter.
# Compounds make a few single words look like two, so a lower share shows no unsegmented rows at all.
LEAST_UNSEGMENTED_SHARE = 0.012
PLAINLY_SEVERAL = 12.0  # The log odds that still keep a row out then.
MOST_COMPOUND_SHARE = 0.001  # If no more rows than this have such odds, they are compounds too,
BEYOND_A_COMPOUND = 18.0  # up to these log odds.
MOST_DOUBT = 0.1  # Otherwise, the highest probability of several words at which a row is taken for one.


class WordModel:
    """A word is one of the lexicon's or, as often as words were new, any string of a likely length."""

    def __init__(self, rows: Sequence[Sequence[Word]]) -> None:
        self.counts = Counter(chain.from_iterable(rows))
        self.longest = 2 * max(map(len, self.counts))
        phones = Counter(chain.from_iterable(self.counts))
        total = phones.total() + len(phones)
        self.phones = {phone: math.log((count + 1) / total) for phone, count in phones.items()}
        self.new_phone = -math.log(total)
        more, mean = np.arange(self.longest), phones.total() / len(self.counts) - 0.9
        lengths = more * math.log(mean) - mean - gammaln(more + 1)  # Poisson. scipy.stats is slow to import.
        self.lengths = [0.0, *(lengths + math.log(len(self.counts))).tolist()]
        self.scale = math.log(self.counts.total() + len(self.counts))
        sizes = np.bincount(
            [min(len(row), MOST_WORDS_IN_A_ROW) for row in rows], minlength=MOST_WORDS_IN_A_ROW + 1
        )
        self.sizes = np.log((sizes[2:] + 0.2) / (sizes[2:] + 0.2).sum())

    def odds_of_several(self, phones: Word) -> float:
        """log p(phones | several words) - log p(phones | one word)."""
        if len(phones) > self.longest:
            return math.inf
        spelled = np.cumsum([0, *(self.phones.get(phone, self.new_phone) for phone in phones)]).tolist()
        # forward[end, n]: the log probability that the first `end` phones are n words.
        forward = np.full((len(phones) + 1, MOST_WORDS_IN_A_ROW + 1), -np.inf)
        forward[0, 0] = 0
        for end in range(1, len(phones) + 1):
            last = [self._word(phones[start:end], spelled[end] - spelled[start]) for start in range(end)]
            forward[end, 1:] = np.logaddexp.reduce(forward[:end, :-1] + np.array(last)[:, None])
        return float(logsumexp(forward[-1, 2:] + self.sizes) - forward[-1, 1])

    def _word(self, word: Word, spelled: float) -> float:
        new = self.lengths[len(word)] + spelled
        count = self.counts.get(word)
        return (math.log(count + math.exp(new)) if count else new) - self.scale


def mark_single_words(utterances: Sequence[Utterance]) -> None:
    """Give their one boundary to the unmarked rows that are one word."""
    unmarked = [u.reference for u in utterances if u.reference.phones and u.reference.word_ends is None]
    marked = [u.reference.words() for u in utterances if u.reference.word_ends] if unmarked else []
    if not any(len(words) > 1 for words in marked):
        return
    model = WordModel(marked)
    rows = sorted(reference.phones for reference in unmarked)
    sample = rows[:: math.ceil(len(rows) / MOST_ROWS_FOR_EM)]
    odds = {phones: model.odds_of_several(phones) for phones in set(sample)}
    share = _share_of_several(np.array([odds[phones] for phones in sample]))
    if share > 0.5 and share * len(rows) > len(marked) / 2:
        return  # Much of the corpus is unsegmented. Its one-word rows alone would flatter the scores.

    odds |= {phones: model.odds_of_several(phones) for phones in set(rows) - odds.keys()}
    if share >= LEAST_UNSEGMENTED_SHARE:
        limit = math.log(MOST_DOUBT / (1 - MOST_DOUBT)) - math.log(share / (1 - share))
    elif sum(odds[phones] >= PLAINLY_SEVERAL for phones in rows) > MOST_COMPOUND_SHARE * len(rows):
        limit = PLAINLY_SEVERAL
    else:
        limit = BEYOND_A_COMPOUND
    single = [reference for reference in unmarked if odds[reference.phones] < limit]
    for reference in single:
        reference.word_ends = (len(reference.phones),)
    if single:
        log.info(f"{len(single):,} of the {len(rows):,} rows with no boundary in them are taken as one word.")


def _share_of_several(odds: np.ndarray) -> float:
    share = 0.5
    for _ in range(EM_STEPS):
        share = float(np.clip(expit(odds + math.log(share / (1 - share))).mean(), 1e-6, 1 - 1e-6))
    return share
