"""What speaks for an entry: for its concept, and for its headword's being a word. It needs no reference."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, pairwise

import numpy as np

from phonvis.data.known_spelling import Form
from phonvis.data.utterance import NULL
from phonvis.em.numbering import ABSENT, number
from phonvis.lexicon.confidence import MOST_CONFIDENT, Calibration, chances, log_odds
from phonvis.lexicon.entries import Entry
from phonvis.lexicon.words import Word

MEANING_EVIDENCE = 5
WHOLE_EVIDENCE = 9
LEAST_TAKEN = 0.01
SEARCHED_AT_ONCE = 10_000  # Utterances.


def confidences(entries: Sequence[Entry], words: Sequence[Word], calibration: Calibration) -> list[float]:
    """For each entry, the chance that its headword is a word and has that concept."""
    meaning = chances(calibration.meaning, meaning_evidence(entries, words))
    meaning[[entry.concept == NULL for entry in entries]] = 0
    meaning[[entry.known_gloss for entry in entries]] = 1
    whole, doubtful = np.ones(len(entries)), np.flatnonzero(cut_by_model(entries, words)).tolist()
    whole[doubtful] = chances(calibration.whole, whole_evidence([entries[i] for i in doubtful], words))
    most = [1 if entry.known_word and entry.known_gloss else MOST_CONFIDENT for entry in entries]
    return np.minimum(meaning * whole, most).tolist()


def cut_by_model(entries: Sequence[Entry], words: Sequence[Word]) -> list[bool]:
    """For each entry, whether only the model says that its headword is a word."""
    given = {word.phones for word in words if word.given}
    return [not entry.known_word and entry.phones not in given for entry in entries]


def meaning_evidence(entries: Sequence[Entry], words: Sequence[Word]) -> np.ndarray:
    """entries × MEANING_EVIDENCE. An utterance that is repeated counts once."""
    words = _distinct(words)
    of_form = Counter(word.phones for word in words)
    linked = Counter(word.gloss.concept for word in words)
    rows = [word.utterance.input for word in words if word.start == 0]
    offered = Counter(concept for row in rows for concept in row.translation or row.concepts or ())
    evidence = np.zeros((len(entries), MEANING_EVIDENCE))
    for row, entry in zip(evidence, entries, strict=True):
        if own := _distinct(entry.words):
            odds = log_odds(np.array([word.gloss.probability for word in own]))
            of_headword = np.array([word.phones == entry.phones for word in own])
            elsewhere = max(0, sum(of_form[form] for form in entry.forms) - len(own))
            concepts = {word.gloss.concept or NULL for word in own}
            taken = sum(linked[c] for c in concepts) / max(1, sum(offered[c] for c in concepts))
            row[:] = (
                odds[of_headword].mean() if of_headword.any() else odds.mean(),
                odds.max(),
                len(own) == 1,
                np.log((len(own) + 0.5) / (elsewhere + 0.5)),  # How seldom its forms mean something else.
                np.log(np.clip(taken, LEAST_TAKEN, 1)),  # Low for a word like `the`, which few words mean.
            )
    return evidence


def whole_evidence(entries: Sequence[Entry], words: Sequence[Word]) -> np.ndarray:
    """entries × WHOLE_EVIDENCE.

    An utterance's edges are certain boundaries. So a form that never opens one may be a suffix, and then the
    word before it may be only a stem.
    """
    evidence = np.zeros((len(entries), WHOLE_EVIDENCE))
    if not entries:
        return evidence
    words = _distinct(words)
    counts = Counter(word.phones for word in words)
    opening = Counter(word.phones for word in words if word.start == 0)
    closing = Counter(word.phones for word in words if word.end == len(word.utterance.phones))
    usual = max(opening.total(), 1) / len(words)

    def at_edge(form: Form, edge: Counter[Form]) -> float:
        """How readily the form stands at that edge, as a log ratio to the average form, and at most 0."""
        return min(0.0, np.log((edge[form] + 1) / (usual * counts[form] + 1)))

    opens, closes = ({form: at_edge(form, edge) for form in counts} for edge in (opening, closing))
    starts, ends = dict.fromkeys(opening, 0.0), dict.fromkeys(closing, 0.0)
    for before, after in {(one.phones, other.phones) for one, other in pairwise(words) if other.start > 0}:
        starts[after] = max(starts.get(after, -np.inf), closes[before])
        ends[before] = max(ends.get(before, -np.inf), opens[after])

    forms, texts = {entry.phones for entry in entries}, [w.utterance.phones for w in words if w.start == 0]
    occurrences: Counter[Form] = Counter()
    for start in range(0, len(texts), SEARCHED_AT_ONCE):
        occurrences.update(_occurrences(forms, texts[start : start + SEARCHED_AT_ONCE]))
    usual_length = np.mean([len(word.phones) for word in words])
    for row, entry in zip(evidence, entries, strict=True):
        form = entry.phones
        odds = log_odds(np.array([_whole_by_cuts(word) for word in entry.forms[form]] or [0.5]))
        length = np.log(len(form) / usual_length)
        row[:] = (
            np.log(max(counts[form], 1)),
            np.log(min(1, max(counts[form], 1) / occurrences[form])),
            length,
            length**2,
            starts.get(form, 0),
            ends.get(form, 0),
            bool(opening[form]) + bool(closing[form]),
            odds.mean(),
            odds.max(),
        )
    return evidence


def _whole_by_cuts(word: Word) -> float:
    """The segmenter's probability of a cut at both ends and none between, or one half if it gives none."""
    if (cuts := word.alignment.cut_probabilities) is None:
        return 0.5
    first, *inner, last = cuts[word.start : word.end + 1].tolist()
    return first * last * math.prod([1 - cut for cut in inner])


def _distinct(words: Iterable[Word]) -> list[Word]:
    """Those of the first of any utterances that have the same phones."""
    first: dict[Form, str] = {}
    kept: list[Word] = []
    utterance, is_first = None, False
    for word in words:
        if word.utterance is not utterance:  # Hashing its phones for each of its words would be slow.
            utterance = word.utterance
            is_first = first.setdefault(utterance.phones, utterance.id) == utterance.id
        if is_first:
            kept.append(word)
    return kept


def _occurrences(forms: Collection[Form], utterances: Collection[Form]) -> Counter[Form]:
    """How often each form is in the utterances, cut there or not."""
    ids = {phone: index for index, phone in enumerate(set().union(*forms, *utterances))}
    text = np.fromiter(map(ids.__getitem__, chain.from_iterable(utterances)), np.int32)
    left = np.concatenate([np.arange(len(phones), 0, -1, dtype=np.int32) for phones in utterances])
    # A trie of the forms is walked from all the places in the text at once, one phone further each time.
    starts, nodes = np.arange(len(text), dtype=np.int32), np.zeros(len(text), np.int64)
    longer, form_nodes = list(forms), np.zeros(len(forms), np.int64)
    counts: Counter[Form] = Counter()
    for length in range(1, max(map(len, forms)) + 1):
        branches, form_nodes = number(form_nodes * len(ids) + [ids[form[length - 1]] for form in longer])
        nodes = branches.find(nodes * len(ids) + text[starts + length - 1])
        reached = np.bincount(nodes[nodes != ABSENT], minlength=len(branches.keys))[form_nodes].tolist()
        counts.update({form: n for form, n in zip(longer, reached, strict=True) if len(form) == length})
        goes_on = (nodes != ABSENT) & (left[starts] > length)
        starts, nodes = starts[goes_on], nodes[goes_on]
        form_nodes = form_nodes[[len(form) > length for form in longer]]
        longer = [form for form in longer if len(form) > length]
    return counts
