"""The decimal that each float prints as, mostly found without printing it."""

import math

import numpy as np
from numba import int64, uint64

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array, read_only

_UNKNOWN = -1000  # no float has this many places


def decimal_parts(values: Array) -> tuple[Array, Array]:
    """Flat int64 `digits` and `places`: each value prints as digits / 10^places."""
    flat = read_only(np.ascontiguousarray(values, np.float64).ravel())
    digits, places = np.empty(len(flat), np.int64), np.empty(len(flat), np.int64)
    if _fill(flat, digits, places):
        hard = places == _UNKNOWN
        digits[hard], places[hard] = zip(*map(_printed, flat[hard].tolist()), strict=True)
    return digits, places


def _printed(value: float) -> tuple[int, int]:
    number, _, exponent = repr(value).partition("e")
    whole, _, fraction = number.partition(".")
    return int(whole + fraction), len(fraction) - int(exponent or 0)


@jit
def _fill(values: Array, digits: Array, places: Array) -> bool:
    """Return whether any value is left _UNKNOWN."""
    some_left = False
    for at in range(len(values)):
        size, whole, point = abs(values[at]), 0, _UNKNOWN
        if size < 2.0**53 and size == np.floor(size):
            whole, point = int64(size), 0
        elif 1e-7 <= size < 1e15:
            whole, point = _shortest(size)
        digits[at], places[at] = -whole if values[at] < 0 else whole, point
        some_left |= point == _UNKNOWN
    return some_left


@jit(helper=True)
def _shortest(size: float) -> tuple[int, int]:
    """The nearest decimal of 15, 16 or 17 digits, whichever first reads back as this float.

    Exactly, size * 10^places = mantissa * fives / 2^shift, and the next float is `fives` further.
    """
    fraction, exponent = math.frexp(size)
    mantissa, places = uint64(fraction * 2.0**53), 16 - math.floor(math.log10(size))
    fives, shift = 5**places, 53 - exponent - places
    estimate = int64(math.ldexp(size * fives, places))
    for unit in (100, 10, 1):
        digits, step = estimate // unit, unit << shift
        # Both products wrap around, but their difference is small.
        rest = int64(mantissa * uint64(fives) - uint64(digits) * uint64(step))
        more = (2 * rest + step) // (2 * step)
        digits, gap = digits + more, 2 * abs(rest - more * step)
        if gap < fives:
            # A tie, or a power of two, whose lower neighbour is nearer than its upper one.
            if gap == step or (gap and fraction == 0.5):
                break
            places -= (unit > 1) + (unit > 10)
            while digits % 10 == 0:
                digits, places = digits // 10, places - 1
            return digits, places
    return 0, _UNKNOWN
