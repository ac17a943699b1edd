"""Values far beyond all the rest of their feature, such as 99999 for "unknown".

A scale taken from them would silence the feature. Strays lie beyond a gap of eight times or more
in size, and are either a handful, or one value that repeats. A long tail has no such gap, and a
second population has too many different values.
"""

import math

import numpy as np

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array, read_only

GAP = 8
CAP = 10.0  # times the farthest ordinary value; a learner is shown none farther
FEWEST_VALUES = 20  # among fewer, gaps come by chance
_DEPTHS, _EMPTY_DEPTHS = 64, int(math.log2(GAP))
_SAME = 0.96  # of the peak, so that the codes 97, 98 and 99 count as one value
_HANDFUL, _HANDFUL_SHARE, _LARGEST_SHARE = 3, 0.001, 0.25


@jit
def _count(
    owners: Array, values: Array, least: float, places: Array, peaks: Array, counts: Array
) -> None:
    """A value's depth is how many times it must be doubled to reach its feature's peak."""
    for entry in range(len(values)):
        place, size = places[owners[entry]], max(least, abs(values[entry]))
        if place >= 0 and size > 0:
            depth = math.log2(_SAME * peaks[place] / size) + 1
            counts[place, int(min(_DEPTHS - 1, depth))] += 1


def ordinary_bounds(
    owners: Array, values: Array, suspects: Array, peaks: Array, least: float = 0
) -> Array:
    """For each suspect feature, a size that only its strays exceed; its peak if it has none.

    `owners` has each value's feature, `suspects` marks features, and `peaks` has the largest size
    in each of those. Sizes under `least` count as `least`, and zeros do not count.
    """
    places = np.where(suspects, np.cumsum(suspects) - 1, -1)
    counts, peaks = np.zeros((len(peaks), _DEPTHS), np.int32), peaks.astype(float)
    _count(read_only(owners), read_only(values), float(least), places, peaks, counts)
    above = np.cumsum(counts, axis=1)
    totals, before_gap = above[:, -1:], above[:, : -_EMPTY_DEPTHS - 1]
    ends_gap = (
        (before_gap == above[:, _EMPTY_DEPTHS:-1])
        & (counts[:, _EMPTY_DEPTHS + 1 :] > 0)
        & (before_gap - counts[:, :1] <= _HANDFUL + _HANDFUL_SHARE * totals)
        & (before_gap <= _LARGEST_SHARE * totals)
        & (totals >= FEWEST_VALUES)
    )
    last_empty = (ends_gap * np.arange(_EMPTY_DEPTHS, _DEPTHS - 1)).max(axis=1)
    return np.where(last_empty, _SAME * peaks / 2.0**last_empty, peaks)
