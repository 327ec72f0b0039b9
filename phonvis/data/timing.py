"""When the phones and words of a clip are said."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, slots=True)
class Timing:
    phones: tuple[str, ...]
    word_ends: tuple[int, ...]  # The offset just past each word's last phone.
    seconds: np.ndarray  # phones × 2: when each starts and ends, from the start of the clip.

    def word_seconds(self) -> np.ndarray:
        """words × 2."""
        ends = np.array(self.word_ends, int)
        starts = np.append(0, ends)[:-1]
        return np.stack([self.seconds[starts, 0], self.seconds[ends - 1, 1]], 1)

    def phones_at(self, times: np.ndarray) -> np.ndarray:
        """The index of the phone that is being said at each time, or -1 in a pause."""
        latest = np.searchsorted(self.seconds[:, 0], times, side="right") - 1
        return np.where((latest >= 0) & (times < self.seconds[latest, 1]), latest, -1)
