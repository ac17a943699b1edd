"""Finished weights, and the sums that they give to rows."""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from rosenblatt.core.arrays import not_finite
from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array, Csr, Rows, row_count, rows_per_slice
from rosenblatt.core.threads import map_ahead, thread_count
from rosenblatt.perceptron.row_math import score, score_all

_FEW_ROWS = 64  # too few to repay a change of the weights' layout
_ROWS_IN_CACHE = 2048
_MANY_UNITS = 16  # enough for a matrix product to beat our loop


@jit
def _score_one_unit(rows: Rows, weights: Array, bias: Array, start: int, out: Array) -> bool:
    finite = True
    for step in range(len(out)):
        out[step, 0] = score(rows, start + step, weights)[0] + bias[0]
        finite &= math.isfinite(out[step, 0])
    return finite


@jit
def _score_many_units(rows: Rows, weights: Array, bias: Array, start: int, out: Array) -> bool:
    finite = True
    for step in range(len(out)):
        following = start + min(step + 1, len(out) - 1)
        score_all(rows, start + step, weights, out[step], step, following)
        for unit in range(len(bias)):
            out[step, unit] += bias[unit]
            finite &= math.isfinite(out[step, unit])
    return finite


@jit(reorder=True)
def _score_by_columns(columns: Array, weights: Array, bias: Array, start: int, out: Array) -> bool:
    """For data frames and Fortran order. `out` has a row for each unit."""
    finite = True
    for first in range(0, out.shape[1], _ROWS_IN_CACHE):
        count = uint64(min(_ROWS_IN_CACHE, out.shape[1] - first))
        for column in range(len(columns)):
            values = columns[column, start + first :]
            for unit in range(len(bias)):
                sums, weight = out[unit, first:], weights[unit, column]
                for row in range(count):
                    sums[row] += weight * values[row]
        for unit in range(len(bias)):
            for row in range(first, min(first + _ROWS_IN_CACHE, out.shape[1])):
                out[unit, row] += bias[unit]
                finite &= math.isfinite(out[unit, row])
    return finite


class Plane(NamedTuple):
    weights: Array  # (units, columns)
    bias: Array  # (units,)

    def scores(self, rows: Rows, n_jobs: int | None = 1) -> Array:
        """The weighted sums, with shape (rows, units)."""
        count, units = row_count(rows), len(self.bias)
        weights = self.weights
        if count >= _FEW_ROWS:
            weights = np.asarray(weights, order="F" if isinstance(rows, Csr) else "C")
        loop = _score_one_unit if units == 1 else _score_many_units
        out = np.empty((count, units), weights.dtype)
        size = rows_per_slice(rows, units) // 16 + 1

        def fill(start: int) -> bool:
            part = out[start : start + size]
            if isinstance(rows, Csr) or rows.flags.c_contiguous:
                return loop(rows, weights, self.bias, start, part)
            sums = np.zeros(part.shape[::-1], part.dtype)
            finite = _score_by_columns(rows.T, weights, self.bias, start, sums)
            part[:] = sums.T
            return finite

        if units >= _MANY_UNITS and not isinstance(rows, Csr):
            with np.errstate(invalid="ignore", over="ignore"):
                np.matmul(rows, weights.T, out=out)
                out += self.bias
            finite = bool(np.isfinite(out).all())
        elif count <= size:
            finite = fill(0)
        else:
            finite = all(map_ahead(fill, range(0, count, size), thread_count(n_jobs)))
        if not finite:
            raise not_finite(rows, int(np.isfinite(out).all(axis=1).argmin()))
        return out
