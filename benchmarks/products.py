"""oneDNN's private operators beside plain torch, on the shapes that the models multiply.

`phonvis.nn.product` should choose oneDNN only in rows where it gains.
"""

import time
from collections.abc import Callable, Iterator

import torch
from torch.nn.functional import linear

from benchmarks.setting import Setting
from benchmarks.timing import Result, in_turns
from phonvis.nn import onednn, product

ROUNDS = 5
OPERATIONS_IN_A_ROUND = 2e9
# Rows, inputs and outputs.
ONCE = [(64, 96, 96), (2400, 96, 96), (2400, 256, 256), (64, 256, 4096), (2400, 1024, 1024)]
REUSED = [(40, 96, 192), (40, 256, 256), (40, 1024, 2048), (4096, 256, 40)]


def products(_: Setting) -> Iterator[Result]:
    """In CPU time, on one thread."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        for dtype in filter(onednn.works, (torch.float32, torch.bfloat16)):
            yield from (_product(shape, dtype, reused=False) for shape in ONCE)
            yield from (_product(shape, dtype, reused=True) for shape in REUSED)
        if onednn.works(torch.float32):
            yield from map(_weight_gradient, ONCE)
    finally:
        torch.set_num_threads(threads)


def _product(shape: tuple[int, int, int], dtype: torch.dtype, reused: bool) -> Result:
    rows, inputs, outputs = shape
    x, weight = torch.randn(rows, inputs).to(dtype), torch.randn(outputs, inputs).to(dtype)
    usual_rows = rows if reused else 0
    multiply = onednn.linear(weight, None, usual_rows)
    name = f"{'Reused' if reused else 'Single'} product in {str(dtype).removeprefix('torch.')}"
    chosen = product.prefers_onednn(weight, dtype, usual_rows)
    return _compare(name, shape, lambda: multiply(x), lambda: linear(x, weight), chosen)


def _weight_gradient(shape: tuple[int, int, int]) -> Result:
    rows, inputs, outputs = shape
    x, gradient = torch.randn(rows, inputs), torch.randn(rows, outputs)
    chosen = product.prefers_onednn_gradient(gradient, x, torch.float32)
    ours, plain = lambda: onednn.weight_gradient(gradient, x), lambda: gradient.T @ x
    return _compare("Weight gradient", shape, ours, plain, chosen)


def _compare(name: str, shape: tuple[int, int, int], ours: Callable, plain: Callable, chosen: bool) -> Result:
    rows, inputs, outputs = shape
    calls = max(1, int(OPERATIONS_IN_A_ROUND / (2 * rows * inputs * outputs)))

    def repeat(work: Callable) -> None:
        for _ in range(calls):
            work()

    rivals = {"ours": lambda _: repeat(ours), "plain": lambda _: repeat(plain)}
    seconds = in_turns(rivals, ROUNDS, clock=time.process_time)
    each = {rival: [total / calls for total in totals] for rival, totals in seconds.items()}
    target, note = ("> 1", "oneDNN is used") if chosen else ("", "plain torch is used")
    work = f"{name}, {rows:,} × {inputs:,} × {outputs:,}"
    return Result(work, "plain torch", each["ours"], each["plain"], target, note)
