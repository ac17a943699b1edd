"""Telling when floats stand for short decimals, which whole-number arithmetic handles exactly."""

import math
from decimal import Decimal

import numpy as np

from rosenblatt.core.rows import Array

SAFE_DIGITS = 15  # a decimal of this many survives a float, and the three roundings of a product
SHORT = 1e14  # a whole number below this is safe, even if its size was only estimated
_BLOCK = 1 << 15


def decimal_places(values: Array) -> int | None:
    """The fewest places after the point that write every value, if that makes each SHORT."""
    flat, places, largest = values.reshape(-1), 0, 0.0
    for start in range(0, len(flat), _BLOCK):
        block = flat[start : start + _BLOCK]
        largest = max(largest, float(block.max()), -float(block.min()))
        while True:
            if places > 22 or not largest * 10**places < SHORT:
                return None
            unit = float(10**places)
            if ((np.rint(block * unit) / unit if places else np.rint(block)) == block).all():
                break
            places += 1
    return places


def significant_digits(values: Array) -> float:
    """The most that any value prints with; infinite if a product of two could leave the range."""
    sizes = np.unique(abs(values[values != 0]))
    if len(sizes) and not (sizes[0] > 1e-150 and sizes[-1] < 1e150):
        return math.inf
    printed = (Decimal(repr(size)).normalize().as_tuple().digits for size in sizes.tolist())
    return max(map(len, printed), default=0)


def shortened(values: Array) -> Array:
    """Rounded to SAFE_DIGITS."""
    distinct, places = np.unique(values, return_inverse=True)
    return np.array([float(f"{value:.{SAFE_DIGITS}g}") for value in distinct.tolist()])[places]
