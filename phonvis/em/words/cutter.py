"""Cutting new utterances in the manner of some that are already cut."""

from collections.abc import Sequence

import numpy as np

from phonvis.em.words.classifier import Classifier, Gaps
from phonvis.em.words.evidence import log_odds
from phonvis.em.words.spans import Spans
from phonvis.em.words.text import Text
from phonvis.em.words.unigram import Unigram

SPELLING_ORDER = 3


class Cutter:
    """A unigram model of the examples' words makes a guess, and a classifier corrects it."""

    def __init__(
        self, examples: Sequence[np.ndarray], is_cut: np.ndarray, classifier: Classifier | None = None
    ) -> None:
        """The classifier is fitted here, unless that of an earlier Cutter of the same examples is given."""
        self._examples = Text(examples, word_ends=np.flatnonzero(is_cut))
        self._spans = Spans.of(is_cut.astype(float))
        self._unigram = Unigram(self._examples, self._spans, SPELLING_ORDER)
        if classifier is None:
            inner = self._examples.inner
            classifier = Classifier.fit(self._read(None), np.arange(len(inner)), is_cut[inner])
        self.classifier = classifier

    def cuts(self, utterances: Sequence[np.ndarray]) -> np.ndarray:
        """Those of one utterance do not depend on the others."""
        text = Text(utterances, numbered_as=self._examples)
        return text.with_edges(self.classifier.predict(self._read(text)))

    def _read(self, other: Text | None) -> Gaps:
        """The gaps of another text, or of the examples with each word left out in turn."""
        text = other or self._examples
        guess, _ = self._unigram.infer(other=other)
        by_spelling, _ = self._unigram.infer(trust=0.0, other=other)
        features = [log_odds(guess[text.inner]), log_odds(by_spelling[text.inner])]
        for start, end in text.pieces(text.likely(guess), text.inner).values():
            counts = self._unigram.counts[text.between(start, end)]
            if other is None:
                counts = np.maximum(counts - self._spans.between(start, end), 0)
            features += [np.log1p(counts), counts > 0, np.log(end - start)]
        return Gaps.read(text, guess, features[0], np.array(features, np.float32).T)
