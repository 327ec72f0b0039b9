"""The paper's cell as numba kernels, for x86 processors. Import its modules only where `suits` is true.

Numba renews a cached kernel only when its own file changes. After editing one that others call, delete
`__pycache__`.
"""

import ctypes
import functools
import sys

import torch
from torch import Tensor

from phonvis.nn.product import INSTRUCTIONS, product_dtype

PANEL = 64  # The kernels take this many of a matrix's columns at a time.
FEWEST_UNITS = 128  # A smaller layer gains less than it takes to load the kernels.


def suits(state: Tensor) -> bool:
    """Whether the kernels can run a layer whose state is like this vector."""
    whole_panels = len(state) >= FEWEST_UNITS and len(state) % PANEL == 0
    float32 = state.dtype == product_dtype(state) == torch.float32
    return state.is_cpu and float32 and whole_panels and _can_run()


@functools.cache
def _can_run() -> bool:
    """They need wide registers, and the OpenMP library that torch has loaded."""
    if sys.platform != "linux" or INSTRUCTIONS not in ("AVX2", "AVX512"):
        return False
    return hasattr(ctypes.CDLL(None), "GOMP_parallel")
