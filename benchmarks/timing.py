"""Timing rivals in turns, so that whatever else the machine does hits them alike."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

Work = Callable[[int], object]  # It gets the round's number.


@dataclass
class Result:
    work: str
    beside: str
    ours: list[float]  # Seconds in each round.
    theirs: list[float]
    target: str
    note: str = ""

    def cells(self) -> list[str]:
        ratios = [theirs / ours for ours, theirs in zip(self.ours, self.theirs, strict=True)]
        seconds = (f"{statistics.median(side):.3g} s" for side in (self.ours, self.theirs))
        spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" * (len(ratios) > 1)
        return [
            self.work,
            self.beside,
            *seconds,
            f"{statistics.median(ratios):.2f}{spread}",
            self.target,
            self.note,
        ]


def in_turns(
    rivals: Mapping[str, Work],
    rounds: int,
    warm_up: bool = True,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for number in range(-warm_up, rounds):
        for name, work in rivals.items():
            start = clock()
            work(number)
            if number >= 0:
                seconds[name].append(clock() - start)
    return seconds


def against_fastest(work: str, seconds: dict[str, list[float]], target: str, note: str = "") -> Result:
    """`seconds` has "ours" and the peers."""
    fastest = min(seconds.keys() - {"ours"}, key=lambda name: statistics.median(seconds[name]))
    return Result(work, fastest, seconds["ours"], seconds[fastest], target, note)
