"""Matrix products whose right side is first copied into panels, each depth × PANEL and in one piece.

One thread adds up all of a sum, in order, so no result depends on the number of threads. Arrays are float32
and have no gaps, and nothing checks their sizes.
"""

import math

import numpy as np
import torch

from phonvis.nn.fused import PANEL
from phonvis.nn.fused.team import (
    first_task,
    in_team,
    kernel,
    launcher,
    next_task,
    share,
    thread_number,
    wait_for_team,
)
from phonvis.nn.fused.tile import TILE_ROWS, add_tile

# A block of the left side, of this size, stays in a core's cache beside as much of a panel.
BLOCK_ROWS = 72
BLOCK_DEPTH = 1024
LINE = 16  # Numbers in a line of the cache.
TURNED_AT_ONCE = 8  # Many more rows would push each other out of the cache.


def empty(*shape: int) -> np.ndarray:
    """It starts on a line of the cache. Unlike torch, numpy asks for huge pages, which are faster."""
    size = math.prod(shape)
    room = np.empty(size + LINE, np.float32)
    start = -(room.ctypes.data // room.itemsize) % LINE
    return room[start : start + size].reshape(shape)


def empty_panels(depth: int, width: int) -> np.ndarray:
    return empty(width // PANEL, depth, PANEL)


def product(left: np.ndarray, right: np.ndarray, bias: np.ndarray, turned: bool = False) -> np.ndarray:
    """left·right + bias, or left·rightᵀ + bias if `turned`. It must be whole panels wide."""
    total, panels = empty(len(left), len(bias)), empty_panels(left.shape[1], len(bias))
    _launch_product(torch.get_num_threads(), (total, left, right, bias, turned, panels))
    return total


def weight_gradient(total: np.ndarray, gradient: np.ndarray, first: int, inputs: np.ndarray) -> None:
    """total = gradientᵀ·inputs, for the gradient's columns from `first` on. Its sides are whole panels."""
    threads, panels = torch.get_num_threads(), empty_panels(*inputs.shape)
    blocks = empty(threads, BLOCK_DEPTH, PANEL)
    _launch_weight_gradient(threads, (total, gradient, first, inputs, panels, blocks))


@kernel
def pack(panel: np.ndarray, matrix: np.ndarray, column: int) -> None:
    """Copy the matrix's columns, from `column` on."""
    for row in range(len(matrix)):
        source = matrix[row, column:]
        for place in range(PANEL):
            panel[row, place] = source[place]


@kernel
def pack_turned(panel: np.ndarray, matrix: np.ndarray, row: int) -> None:
    """Copy the matrix's rows, from `row` on, as the panel's columns."""
    for first in range(0, PANEL, TURNED_AT_ONCE):
        source, target = matrix[row + first :], panel[:, first:]
        for column in range(matrix.shape[1]):
            for place in range(TURNED_AT_ONCE):
                target[column, place] = source[place, column]


@kernel("void(float32[:, ::1], int64, float32[:, :], float32[:, :, :])")  # Or each layout would be compiled.
def add_product(total: np.ndarray, column: int, left: np.ndarray, panels: np.ndarray) -> None:
    """Add left·panels to the total's columns, from `column` on. `left` may have gaps."""
    for start in range(0, left.shape[1], BLOCK_DEPTH):
        deep = slice(start, start + BLOCK_DEPTH)
        for index in range(len(panels)):
            for row in range(0, len(left), TILE_ROWS):
                rows = slice(row, row + TILE_ROWS)
                add_tile(total[rows, column + index * PANEL :], left[rows, deep], panels[index, deep])


@kernel
def _product(
    total: np.ndarray, left: np.ndarray, right: np.ndarray, bias: np.ndarray, turned: bool, panels: np.ndarray
) -> None:
    for index in range(*share(len(panels))):
        if turned:
            pack_turned(panels[index], right, index * PANEL)
        else:
            pack(panels[index], right, index * PANEL)
    wait_for_team()
    task = first_task(math.ceil(len(left) / BLOCK_ROWS))
    while task >= 0:
        rows = slice(task * BLOCK_ROWS, (task + 1) * BLOCK_ROWS)
        block = total[rows]
        for row in range(len(block)):
            for column in range(len(bias)):
                block[row, column] = bias[column]
        add_product(block, 0, left[rows], panels)
        task = next_task()


@kernel
def _weight_gradient(
    total: np.ndarray,
    gradient: np.ndarray,
    first: int,
    inputs: np.ndarray,
    panels: np.ndarray,
    blocks: np.ndarray,
) -> None:
    for index in range(*share(len(panels))):
        pack(panels[index], inputs, index * PANEL)
    wait_for_team()
    task = first_task(len(total) // PANEL)
    while task >= 0:
        rows = total[task * PANEL : (task + 1) * PANEL]
        for row in range(PANEL):
            for column in range(rows.shape[1]):
                rows[row, column] = 0
        for start in range(0, len(gradient), BLOCK_DEPTH):
            deep = slice(start, start + BLOCK_DEPTH)
            block = blocks[thread_number(), : len(gradient[deep])]
            pack(block, gradient[deep], first + task * PANEL)
            add_product(rows, 0, block.T, panels[:, deep])
        task = next_task()


@launcher
def _launch_product(threads: int, arguments: tuple) -> None:
    in_team(_product, threads, arguments)


@launcher
def _launch_weight_gradient(threads: int, arguments: tuple) -> None:
    in_team(_weight_gradient, threads, arguments)
