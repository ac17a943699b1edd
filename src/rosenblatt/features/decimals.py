"""Telling when floats stand for short decimals, which whole-number arithmetic handles exactly."""

import numpy as np

from rosenblatt.core.rows import Array

# A decimal of up to 15 digits survives a float. One digit less leaves room for a few roundings.
SHORT = 1e14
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
