"""A recogniser's errors, imitated: some of the input's phones are changed, dropped or added."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, chain

from phonvis.data.cache import digest
from phonvis.data.utterance import Utterance

ERRORS = ("change", "drop", "add")


class Noise:
    """Gives each phone an error with the chance `rate`. New phones are drawn by their frequency.

    A row's errors follow from its id and its phones, so they are the same for every seed, and those at a
    lower rate are among those at a higher one.
    """

    def __init__(self, rate: float, utterances: Sequence[Utterance]) -> None:
        counts = Counter(chain.from_iterable(u.reference.phones for u in utterances))
        self.rate, self.symbols = rate, sorted(counts)
        self.cumulative = list(accumulate(counts[symbol] for symbol in self.symbols))

    def apply(self, utterance: Utterance) -> None:
        """Replace the input's phones, and note their times. The reference is left as it is."""
        transcript = utterance.reference.phones
        word_starts = {0, *(utterance.reference.word_ends or ())}
        key = f"{utterance.id} {' '.join(transcript)}"
        chance = random.Random(key)
        phones: list[str] = []
        starts: list[int] = []
        waiting: int | None = None  # The time of dropped phones that began a word. The next phone takes it.
        for time, phone in enumerate(transcript):
            heard = [phone]
            if chance.random() < self.rate:
                heard = self._mishear(phone, random.Random(f"{key} {time}"))
            if heard:
                phones += heard
                # An added phone takes no time. A dropped one's goes to a neighbour in its own word.
                starts += [time if waiting is None else waiting, time + 1][: len(heard)]
                waiting = None
            elif time in word_starts:
                waiting = time
        utterance.input.key = digest(transcript)
        if phones:  # Otherwise the row stays whole, so that every rate has the same rows.
            utterance.input.phones, utterance.times = tuple(phones), (0, *starts[1:], len(transcript))

    def _mishear(self, phone: str, chance: random.Random) -> list[str]:
        error = chance.choice(ERRORS)
        if error == "drop":
            return []
        other = self._draw(chance)
        while error == "change" and other == phone and len(self.symbols) > 1:
            other = self._draw(chance)
        return [other] if error == "change" else [phone, other]

    def _draw(self, chance: random.Random) -> str:
        return chance.choices(self.symbols, cum_weights=self.cumulative)[0]
