"""Utterances in flat arrays, with a number for each string of phones in them.

Gap t lies just before phone t, so N phones have N + 1 gaps. The gap between two utterances belongs to both. A
*cut* is a gap at which a word ends, and an array called `cuts` holds each gap's probability of being one.
Index [s, n] of a two-dimensional array is the span of n phones that starts at gap s.
"""

from collections.abc import Sequence

import numpy as np

# Counts are kept for strings up to this length. It does not limit the words that are found.
LONGEST_STRING = 24
# Strings up to this length are numbered even if they occur only once, since the spelling models read them.
LONGEST_GRAM = 6
# The number of the empty string.
EMPTY = 0
# The number of a string that has none. Each table has a last entry of 0 for it.
UNSEEN = -1


class Text:
    """Utterance u is `phones[offsets[u] : offsets[u + 1]]`, and `ids[s, n]` is a span's string."""

    def __init__(
        self,
        utterances: Sequence[np.ndarray],
        *,
        word_ends: np.ndarray | None = None,
        numbered_as: "Text | None" = None,
    ) -> None:
        """A long string that occurs once is UNSEEN, unless it begins a word by the gaps in `word_ends`.

        With `numbered_as`, each string has its number in that other text, to look up its counts there.
        """
        self.phones = np.concatenate(utterances, dtype=np.int64)
        self.offsets = np.cumsum([0, *map(len, utterances)])
        lengths = np.diff(self.offsets)
        gaps = np.arange(len(self.phones))
        # For each gap, the phones before and after it in the utterance that goes on from it.
        self.before = np.append(gaps - np.repeat(self.offsets[:-1], lengths), 0)
        self.after = np.append(np.repeat(self.offsets[1:], lengths) - gaps, 0)
        self.is_edge = self.before == 0
        self.inner = np.flatnonzero(~self.is_edge)

        self.ids = np.full((len(self.phones) + 1, LONGEST_STRING + 1), UNSEEN, np.int32)
        self.ids[:, 0] = EMPTY
        self._codes: list[np.ndarray] = []  # For each length, the sorted codes of its numbered strings.
        self._number(word_ends, numbered_as)
        self.table_size = self.strings_up_to(LONGEST_STRING) + 1

    def strings_up_to(self, length: int) -> int:
        """How many strings are no longer than this, with the empty one. They have the lowest numbers."""
        return 1 + sum(map(len, self._codes[:length]))

    def around(self, gaps: np.ndarray, before: int, after: int) -> np.ndarray:
        """The string from `before` phones before each gap to `after` after it, if its utterance has those."""
        fits = (self.before[gaps] >= before) & (self.after[gaps] >= after)
        return np.where(fits, self.ids[np.where(fits, gaps - before, 0), before + after], UNSEEN)

    def between(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        lengths = ends - starts
        return np.where(
            lengths <= LONGEST_STRING, self.ids[starts, np.minimum(lengths, LONGEST_STRING)], UNSEEN
        )

    def likely(self, cuts: np.ndarray) -> np.ndarray:
        """The gaps that are cuts more likely than not."""
        return np.flatnonzero((cuts > 0.5) | self.is_edge)

    def pieces(self, likely: np.ndarray, gaps: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Starts and ends of the two words that a cut at each gap would make, and of the one it splits."""
        previous = likely[np.searchsorted(likely, gaps) - 1]
        following = likely[np.searchsorted(likely, gaps, "right")]
        return {"left": (previous, gaps), "right": (gaps, following), "joined": (previous, following)}

    def with_edges(self, inner_cuts: np.ndarray | float) -> np.ndarray:
        """The cuts of all gaps, from those of the inner ones."""
        cuts = np.ones(len(self.is_edge))
        cuts[self.inner] = inner_cuts
        return cuts

    def _number(self, word_ends: np.ndarray | None, other: "Text | None") -> None:
        always = np.full(len(self.phones), LONGEST_GRAM)
        if word_ends is not None:
            always[word_ends[:-1]] = np.maximum(np.diff(word_ends), LONGEST_GRAM)
        starts, first_id = np.arange(len(self.phones)), EMPTY + 1
        for length in range(1, LONGEST_STRING + 1):
            starts = starts[self.after[starts] >= length]
            # A string's code is the number of all but its last phone, beside that phone.
            codes = self.ids[starts, length - 1].astype(np.int64) << 32 | self.phones[starts + length - 1]
            if other is None:
                distinct, kinds, counts = np.unique(codes, return_inverse=True, return_counts=True)
                wanted = counts > 1
                wanted[kinds[always[starts] >= length]] = True
                numbered, places, found = distinct[wanted], (wanted.cumsum() - 1)[kinds], wanted[kinds]
            else:
                numbered = other._codes[length - 1]
                places, found = _find(numbered, codes)
            starts = starts[found]
            self.ids[starts, length] = first_id + places[found]
            self._codes.append(numbered)
            first_id += len(numbered)


def _find(numbered: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each code's place among the sorted `numbered` ones, and whether it is there."""
    order, places = codes.argsort(), np.empty(len(codes), np.int64)  # A search in order stays in the cache.
    places[order] = numbered.searchsorted(codes[order])
    found = places < len(numbered)
    found[found] = numbered[places[found]] == codes[found]
    return places, found
