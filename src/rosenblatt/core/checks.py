"""Checks on the value of one option. Each returns the value as a plain int or float."""

import math
from numbers import Integral, Real
from typing import Any

from rosenblatt.core.errors import InputError

# The plain types come first, since asking about an abstract class is slow.
_WHOLE, REAL = (int, Integral), (float, Real)


def checked_count(value: Any, name: str, least: int = 1, most: float = math.inf) -> int:
    if not (isinstance(value, _WHOLE) and least <= int(value) <= most):
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {limits}, not {value!r}.")
    return int(value)


def checked_number(value: Any, name: str) -> float:
    if not (isinstance(value, REAL) and 0 <= float(value) < math.inf):
        raise InputError(f"{name} must be a number, 0 or more, not {value!r}.")
    return float(value)


def checked_positive(value: Any, name: str, below: float = math.inf) -> float:
    if not (isinstance(value, REAL) and 0 < float(value) < below):
        limit = f" and below {below}" if below < math.inf else ""
        raise InputError(f"{name} must be a number above 0{limit}, not {value!r}.")
    return float(value)
