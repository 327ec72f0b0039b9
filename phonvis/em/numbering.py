"""Numbering keys by a hash table: several times as fast as sorting them, and a kernel can look them up."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

# 2^64 over the golden ratio, as a signed integer: multiplying by it spreads keys over all 64 bits.
KEY_MULTIPLIER = -7046029254386353131
# The table is mostly empty, since most look-ups miss.
SLOTS_PER_KEY = 4
FIRST_CAPACITY = 256
GROWTH = 4
ABSENT = -1


class Numbering(NamedTuple):
    """Distinct keys, numbered in the order in which they first came."""

    keys: np.ndarray
    firsts: np.ndarray  # Where each first came.
    slots: np.ndarray  # Open-addressed. Each holds a number, or ABSENT.

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Each key's number, or ABSENT."""
        return _find_all(self.slots, self.keys, keys)


def number(keys: np.ndarray) -> tuple[Numbering, np.ndarray]:
    """The numbering of some int64 keys, and each key's number in it."""
    numbers = np.empty(len(keys), np.int64)
    distinct, firsts = np.empty((2, FIRST_CAPACITY), np.int64)
    done = count = 0
    while True:
        slots = np.full(SLOTS_PER_KEY * len(distinct), ABSENT, np.int32)
        done, count = _fill(slots, distinct, firsts, count, keys, numbers, done)
        if done == len(keys):
            return Numbering(distinct[:count], firsts[:count], slots), numbers
        distinct, firsts = (np.pad(array, (0, (GROWTH - 1) * count)) for array in (distinct, firsts))


@register_jitable
def find_slot(slots: np.ndarray, keys: np.ndarray, key: int) -> int:
    """The slot that has the key's number, or else the free one that it would get."""
    slot = (key * KEY_MULTIPLIER >> 32) & (len(slots) - 1)
    while slots[slot] != ABSENT and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@njit(cache=True, nogil=True)
def _fill(
    slots: np.ndarray,
    distinct: np.ndarray,
    firsts: np.ndarray,
    count: int,
    keys: np.ndarray,
    numbers: np.ndarray,
    done: int,
) -> tuple[int, int]:
    """Put the `count` keys so far in empty slots, and go on from key `done` while `distinct` has room."""
    for earlier in range(count):
        slots[find_slot(slots, distinct, distinct[earlier])] = earlier
    while done < len(keys) and count < len(distinct):
        slot = find_slot(slots, distinct, keys[done])
        if slots[slot] == ABSENT:
            slots[slot], distinct[count], firsts[count] = count, keys[done], done
            count += 1
        numbers[done] = slots[slot]
        done += 1
    return done, count


@njit(cache=True, nogil=True)
def _find_all(slots: np.ndarray, distinct: np.ndarray, keys: np.ndarray) -> np.ndarray:
    numbers = np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        numbers[i] = slots[find_slot(slots, distinct, keys[i])]
    return numbers
