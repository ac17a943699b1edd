"""The centre and scale of numeric columns, from a sample of their values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rosenblatt.core.rows import Array
from rosenblatt.features.columns import Column
from rosenblatt.features.strays import GAP, census

_VALUES_FOR_A_MEDIAN = 100


def _strays(values: Array, kind: str) -> Array:
    """1 for each that is far above the median, -1 far below, or 0. Sorting puts the gaps last."""
    some = np.sort(values[:, :: 1 + values.shape[1] // _VALUES_FOR_A_MEDIAN], axis=1)
    middles = (~np.isnan(some)).sum(axis=1, keepdims=True) // 2
    medians = np.nan_to_num(np.take_along_axis(some, middles, axis=1))
    offsets = np.nan_to_num(values / 2 - medians / 2, copy=False)  # halves cannot overflow
    distances = abs(offsets)
    peaks = distances.max(axis=1)
    near = (distances > 0) & (distances < peaks[:, np.newaxis] / GAP)
    suspects = near.sum(axis=1) > np.count_nonzero(distances, axis=1) / 2
    if suspects.any():
        owners = np.repeat(np.arange(len(values), dtype=np.uint32), values.shape[1])
        found = census(owners, offsets.ravel(), values.ravel(), suspects, peaks[suspects], kind)
        peaks[suspects] = found.before_strays()
    bounds = peaks[:, np.newaxis]
    strays: Array = (offsets > bounds).view(np.int8) - (offsets < -bounds)
    return strays


def measured(columns: Sequence[Column], values: Array, standardise: bool) -> list[Column]:
    """`values` has a row for each column. They are all of one kind."""
    gaps = np.isnan(values)
    flags = (gaps.sum(axis=1) > 0).tolist()
    if not standardise:
        return [replace(one, flags_missing=flag) for one, flag in zip(columns, flags, strict=True)]
    strays = _strays(values, columns[0].kind)
    gaps |= strays != 0
    known, counts = np.where(gaps, 0, values), np.maximum(1, (~gaps).sum(axis=1))
    sizes = np.abs(known).max(axis=1, initial=0)
    sizes[sizes == 0] = 1
    known /= sizes[:, np.newaxis]  # squares of huge values would overflow
    means = known.sum(axis=1) / counts
    known -= means[:, np.newaxis]
    known[gaps] = 0
    squares = np.square(known, out=known)
    spreads = np.sqrt(squares.sum(axis=1) / counts)
    spreads[spreads == 0] = 1
    reaches = np.maximum(1, np.sqrt(squares.max(axis=1)) / spreads)
    figures = np.array([means * sizes, spreads * sizes, reaches]).T.tolist()
    sides = np.array([strays.max(axis=1), -strays.min(axis=1)], bool).T.tolist()
    every = zip(columns, flags, figures, sides, strict=True)
    return [
        Column(one.name, one.kind, centre, scale, flag, one.day_first, reach, *far)
        for one, flag, (centre, scale, reach), far in every
    ]
