"""Between a word as the user spells it and its phones, in the manner of one corpus."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import regex

from phonvis.data.text.transcriber import Transcriber
from phonvis.data.utterance import NULL, Source, Utterance

Form = tuple[str, ...]  # A word as its phones.


def written_word(utterance: Utterance, start: int, end: int) -> str:
    """Those phones as the user spelled them, without a | that the word may reach across."""
    spelling = utterance.spelling(start, end)
    return " ".join((spelling.replace("|", " ") if utterance.source.phones else spelling).split())


class Speller:
    def __init__(self, utterances: Sequence[Utterance], transcriber: Transcriber) -> None:
        self.utterances, self.transcriber = utterances, transcriber
        self.symbols = set(chain.from_iterable(u.phones for u in utterances))
        self.concept_counts = Counter(chain.from_iterable(u.input.concepts or () for u in utterances))
        self.typed = any(u.source.phones for u in utterances)
        self.has_text = transcriber.language is not None and any(u.source.text for u in utterances)
        longest_first = sorted(self.symbols, key=lambda symbol: (-len(symbol), symbol))
        self._phone = regex.compile("|".join([*map(regex.escape, longest_first), r"(?=\S)\X"]))

    def words(self, spelling: str) -> list[Form]:
        """Where a corpus has typed phones, a word is its phones, with or without the spaces."""
        if self.typed:
            readings = [
                self._typed_words(s) for s in (spelling, spelling.lower(), spelling.lower().replace("’", "'"))
            ]
            for words in readings:
                if self.symbols.issuperset(chain.from_iterable(words)):
                    return words
            if not self.has_text:
                return readings[0]
        return [tuple(word) for word in next(iter(self.transcriber([spelling]))) if word]

    def concept(self, gloss: str) -> str:
        """What to look for: the gloss if it is a concept, or else its rarest word, as `dog` in `the dog`."""
        if gloss == NULL or gloss in self.concept_counts:
            return gloss
        example = Utterance("gloss", Source(f"the gloss '{gloss}'", translation=gloss))
        self.transcriber.read_concepts([example])
        return min(example.input.translation or [gloss], key=self.concept_counts.__getitem__)

    def is_said(self, phones: Form) -> bool:
        """Whether some utterance has these phones in a row."""
        return f" {' '.join(phones)} " in self._all_phones

    @cached_property
    def _all_phones(self) -> str:
        return "\n".join(f" {' '.join(u.phones)} " for u in self.utterances)

    def _typed_words(self, spelling: str) -> list[Form]:
        return [word for part in spelling.split("|") if (word := tuple(self._phone.findall(part)))]
