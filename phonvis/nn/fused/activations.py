"""Functions of one float32, in forms that numba runs on many numbers at once. NaN stays NaN."""

import math

import numpy as np

from phonvis.nn.fused.team import kernel

# A plain number would turn the arithmetic into float64.
ZERO = np.float32(0)
ONE = np.float32(1)
LARGEST_POWER = np.float32(80)
LOG2_E = np.float32(1 / math.log(2))
# In two parts, of which the first is so short that its multiples are exact.
LN2_HIGH = np.float32(355 / 512)
LN2_LOW = np.float32(math.log(2) - 355 / 512)
TAYLOR_TERMS = 7
# How a float32 is laid out.
EXPONENT_BIAS = 127
FRACTION_BITS = 23


@kernel
def clamp(x: np.float32, low: np.float32, high: np.float32) -> np.float32:
    x = low if x < low else x
    return high if x > high else x


@kernel
def sigmoid(x: np.float32) -> np.float32:
    """To float32's precision. Numba's own exp would take the numbers one at a time."""
    power = clamp(-x, -LARGEST_POWER, LARGEST_POWER)
    # e^power = 2^whole · e^rest, and the rest is small enough for a short series.
    whole = np.rint(power * LOG2_E)
    rest = power - whole * LN2_HIGH - whole * LN2_LOW
    series = ONE
    for order in range(TAYLOR_TERMS, 0, -1):
        series = ONE + series * (rest * np.float32(1 / order))
    whole = whole if whole == whole else ZERO  # NaN is no integer.
    doubling = np.int32((np.int32(whole) + EXPONENT_BIAS) << FRACTION_BITS).view(np.float32)
    return ONE / (ONE + doubling * series)
