"""The time limit."""

import math
import time
from numbers import Real

from rosenblatt.core.errors import InputError

DEFAULT_TIME_LIMIT = 120.0


class OutOfTime(Exception):
    """Unwinds a search. The public functions turn it into an undecided result."""


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        if seconds is not None and not (isinstance(seconds, Real) and seconds > 0):
            raise InputError(f"The time limit must be a positive number of seconds, not {seconds}.")
        self._end = time.monotonic() + (math.inf if seconds is None else seconds)

    @property
    def left(self) -> float:
        return self._end - time.monotonic()

    def check(self) -> None:
        if self.left <= 0:
            raise OutOfTime

    def share(self, fraction: float) -> Deadline:
        """A deadline that ends after this fraction of the time that is left."""
        return Deadline(max(self.left * fraction, 1e-9))
