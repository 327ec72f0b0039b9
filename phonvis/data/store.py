"""Where a front end keeps what it has computed, item by item, so that no finished work is done twice."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import numpy as np

from phonvis.data.cache import locked


class Store:
    """The values of every item in one file, and in another a line for each: its key and how many it has.

    Both only grow. A line is written once its values are on disk, so a kill leaves at worst a spare tail.
    """

    def __init__(self, folder: Path, dtype: str) -> None:
        self.index_file, self.value_file = folder / "index.txt", folder / f"rows.{dtype}"
        self.dtype = np.dtype(dtype)
        self._read_index()

    def __contains__(self, key: str) -> bool:
        return key in self.places

    def complete(self, keys: Collection[str], fill: Callable[[list[str]], None]) -> None:
        """Have `fill` append the keys that are missing, in one process at a time."""
        if all(key in self for key in keys):
            return
        with locked(self.index_file):
            self._read_index()
            if missing := [key for key in dict.fromkeys(keys) if key not in self]:
                fill(missing)

    def append(self, items: Mapping[str, np.ndarray]) -> None:
        lines = "".join(f"{key} {item.size:7}\n" for key, item in items.items()).encode()
        content = b"".join(item.astype(self.dtype, copy=False).tobytes() for item in items.values())
        _write_after(self.value_file, self._value_count * self.dtype.itemsize, content)
        _write_after(self.index_file, self._index_bytes, lines)
        self._take_lines(lines)

    def values(self) -> np.ndarray:
        """All of them, memory-mapped. `places` says which are whose."""
        if not self.places:
            return np.empty(0, self.dtype)
        return np.asarray(np.memmap(self.value_file, self.dtype, "r", shape=(self._value_count,)))

    def _read_index(self) -> None:
        self.places: dict[str, slice] = {}
        self._value_count = self._index_bytes = 0
        text = self.index_file.read_bytes() if self.index_file.exists() else b""
        self._take_lines(text[: text.rfind(b"\n") + 1])

    def _take_lines(self, lines: bytes) -> None:
        self._index_bytes += len(lines)
        for key, count in map(str.split, lines.decode().splitlines()):
            start, self._value_count = self._value_count, self._value_count + int(count)
            self.places[key] = slice(start, self._value_count)


def _write_after(path: Path, kept_bytes: int, content: bytes) -> None:
    with path.open("ab") as file:
        file.truncate(kept_bytes)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
