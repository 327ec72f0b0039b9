"""Sparing work the habits of Python's collector of cycles, and of the C library's allocator."""

import ctypes
import functools
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# glibc's names for two of `mallopt`'s settings.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
MOST_BYTES_KEPT = 512 << 20
LARGEST_BLOCK_KEPT = 32 << 20  # As far as glibc would go by itself.


@contextmanager
def uncollected() -> Iterator[None]:
    """The collector would rescan all objects again and again while millions are being made."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@functools.cache
def keep_freed_memory() -> None:
    """Otherwise glibc hands back all but 64 MB, and each training step waits for new pages to be cleared."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK_KEPT)
        mallopt(M_TRIM_THRESHOLD, MOST_BYTES_KEPT)


def give_back() -> None:
    """Return the memory of freed arrays to the system. Python's own objects cannot reuse it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
