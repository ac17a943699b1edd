"""Values far beyond all the rest of their feature, such as 99999 for "unknown".

A scale taken from them would silence the feature. Strays lie beyond a gap of about eight times in
size, and all but a few are well-known codes. Other common values are taken to be real.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array, read_only

GAP = 8
CAP = 10.0  # times the farthest ordinary value; a learner is shown none farther
FEWEST_VALUES = 20  # among fewer, gaps come by chance
_DEPTHS, _EMPTY_DEPTHS = 64, int(math.log2(GAP)) - 1
_FEW, _FEW_SHARE, _LARGEST_SHARE = 3, 0.01, 1 / 3
_FILL_VALUE = 1e20  # and beyond, as netCDF and instruments write

_POWERS = 10.0 ** np.arange(2, 16)
_NEVER = (
    "0001-01-01 1753-01-01 1800-01-01 1899-12-30 1899-12-31 1900-01-01 1970-01-01 "
    "2099-12-31 2999-12-31 9999-01-01 9999-12-31"
)
_CODES: dict[str, list[Any]] = {  # without sign or fraction
    "number": [
        *(_POWERS - less for less in (1, 2, 3)),
        *((_POWERS - 1) / 9 * digit for digit in (6, 7, 8)),
        [2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1],
    ],
    "date": [np.array(_NEVER.split(), "datetime64[D]").astype(int)],
}


class Census(NamedTuple):
    """A value's depth is how often its size can be doubled without passing its feature's peak."""

    peaks: Array  # (features,)
    counts: Array  # (2, features, depths): of values that are not codes, and of those that are

    def _below(self, depths: Array) -> Array:
        """A size under that of any value so shallow; the peak at a depth of -1."""
        bounds: Array = self.peaks / 2.0 ** (depths + 1)
        return bounds

    def before_strays(self) -> Array:
        """For each feature, a size that only its strays exceed."""
        plain, every = np.cumsum(self.counts[0], axis=1), np.cumsum(self.counts.sum(axis=0), axis=1)
        totals, depths = every[:, -1:], np.arange(_EMPTY_DEPTHS, _DEPTHS - 1)
        ends_gap = (
            (every[:, depths - _EMPTY_DEPTHS] == every[:, depths])
            & (every[:, depths] < every[:, depths + 1])
            & (plain[:, depths] <= _FEW + _FEW_SHARE * totals)
            & (every[:, depths] <= _LARGEST_SHARE * totals)
            & (totals >= FEWEST_VALUES)
        )
        return self._below(np.where(ends_gap, depths, -1).max(axis=1))

    def before_tail(self) -> Array:
        """For each feature, a size that only a few of its values exceed."""
        every = np.cumsum(self.counts.sum(axis=0), axis=1)
        return self._below((every <= _FEW_SHARE * every[:, -1:]).sum(axis=1) - 1)


@jit(helper=True)
def _is_among(value: float, rising: Array) -> bool:
    low, high = 0, len(rising) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rising[middle] < value else (low, middle)
    return bool(rising[low] == value)


@jit
def _count(
    owners: Array,
    sizes: Array,
    values: Array,
    places: Array,
    codes: Array,
    least: float,
    out: Census,
) -> None:
    for entry in range(len(sizes)):
        place, size = places[owners[entry]], max(least, abs(sizes[entry]))
        if place >= 0 and size > 0:
            depth = int(min(_DEPTHS - 1, math.log2(out.peaks[place] / size)))
            value = abs(np.trunc(values[entry]))
            is_code = value >= _FILL_VALUE or _is_among(value, codes)
            out.counts[int(is_code), place, depth] += 1


def census(
    owners: Array,
    sizes: Array,
    values: Array,
    suspects: Array,
    peaks: Array,
    kind: str = "number",
    least: float = 0,
) -> Census:
    """Of the features that `suspects` marks, whose largest sizes are `peaks`.

    Each of the `values` has an owner and a size. Sizes under `least` count as `least`, and sizes of
    0 do not count.
    """
    places = np.where(suspects, np.cumsum(suspects) - 1, -1)
    codes = np.sort(abs(np.concatenate(_CODES[kind]))).astype(values.dtype)
    out = Census(peaks.astype(float), np.zeros((2, len(peaks), _DEPTHS), np.int32))
    _count(read_only(owners), read_only(sizes), read_only(values), places, codes, float(least), out)
    return out
