"""Work on all of torch's threads, with the same result to the last bit on any number of them.

That holds since the data alone decides how work is divided, and the parts' results are combined in order.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_BLOCKS = 32
FEWEST_ROWS_IN_A_BLOCK = 128


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], at_once: int | None = None
) -> list[Result]:
    """`work` has to release the GIL, as numpy and `nogil` kernels do. `at_once` bounds the memory."""
    threads = min(torch.get_num_threads(), at_once or len(items), len(items))
    if threads <= 1:
        return list(map(work, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def in_blocks(
    work: Callable[[int, int], Result], rows: int, fewest: int = FEWEST_ROWS_IN_A_BLOCK
) -> list[Result]:
    """`work(first, end)` for each of one or more blocks, which together are all the rows."""
    blocks = min(max(rows // fewest, 1), MOST_BLOCKS)
    return in_threads(lambda block: work(rows * block // blocks, rows * (block + 1) // blocks), range(blocks))
