"""The language of the translations, and the dictionary form of each of their words."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import py3langid
import simplemma
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

SAMPLED_WORDS = 300
LEAST_KNOWN_SHARE = 0.6  # Of the sampled words. Labels such as `c17` are not words of any language.
SIMPLEMMA_CODES = {"no": "nb", "bs": "hbs", "hr": "hbs", "sr": "hbs"}


@dataclass
class Lemmas:
    """Plain values only. With no `language`, each word is its own lemma."""

    language: str | None = None
    table: dict[str, str] = field(default_factory=dict)  # Saved, so that a newer simplemma changes nothing.

    @classmethod
    def of(cls, words: Iterable[str]) -> "Lemmas":
        """Find the language of a corpus's words."""
        counts = Counter(words)
        sample = sorted(counts, key=lambda word: (-counts[word], word))[:SAMPLED_WORDS]
        if not sample:
            return cls()
        guess, _ = py3langid.classify(" ".join(sample))
        language = SIMPLEMMA_CODES.get(guess, guess)
        if language not in SUPPORTED_LANGUAGES:
            return cls()
        known = sum(simplemma.is_known(word, language) for word in sample)
        return cls(language if known >= LEAST_KNOWN_SHARE * len(sample) else None)

    def __call__(self, word: str) -> str:
        if self.language is None:
            return word
        if word not in self.table:
            self.table[word] = simplemma.lemmatize(word, self.language).lower()
        return self.table[word]
