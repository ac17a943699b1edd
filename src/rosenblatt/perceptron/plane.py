"""Finished weights, and the sums that they give to rows."""

import math
from collections.abc import Callable
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np
from numba import uint64

from rosenblatt.core.arrays import not_finite
from rosenblatt.core.decisions import write_best
from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array, Csr, Rows, row_count, rows_per_slice
from rosenblatt.core.threads import share_out, thread_count
from rosenblatt.perceptron.row_math import score, score_all

_FEW_ROWS = 64  # too few to repay a change of the weights' layout
_ROWS_IN_CACHE = 4096
_ROWS_IN_A_PRODUCT, _SCORES_IN_A_PRODUCT = 256, 1 << 19
_MANY_UNITS = 16  # enough for a matrix product to beat our loop


@jit
def _score_one_unit(rows: Rows, weights: Array, start: int, out: Array) -> None:
    for step in range(uint64(len(out))):
        out[step, 0] = score(rows, uint64(start) + step, weights)[0]


@jit
def _score_many_units(rows: Rows, weights: Array, start: int, out: Array) -> None:
    for step in range(len(out)):
        following = start + min(step + 1, len(out) - 1)
        score_all(rows, start + step, weights, out[step], step, following)


@jit(reorder=True)
def _score_by_columns(columns: Array, weights: Array, start: int, out: Array) -> None:
    """For data frames and Fortran order. `out` has a row for each unit, and starts at zero."""
    last = len(columns) - 1
    for first in range(0, out.shape[1], _ROWS_IN_CACHE):
        count = uint64(min(_ROWS_IN_CACHE, out.shape[1] - first))
        # Four columns share each load of the sums. A short final group is padded with zeros.
        for a in range(0, len(columns), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            p, q = columns[a, start + first :], columns[b, start + first :]
            r, s = columns[c, start + first :], columns[d, start + first :]
            for unit in range(len(out)):
                sums, own = out[unit, first:], weights[unit]
                w, x, y, z = own[a], own[b] * (b > a), own[c] * (c > b), own[d] * (d > c)
                for row in range(count):
                    sums[row] += (w * p[row] + x * q[row]) + (y * r[row] + z * s[row])


@jit
def _add_bias(sums: Array, bias: Array) -> bool:
    """Return whether all the results are finite."""
    finite = True
    if len(bias) == 1:  # so that it vectorises over the rows
        for row in range(len(sums)):
            sums.flat[row] += bias[0]
            finite &= abs(sums.flat[row]) < math.inf
        return finite
    for row in range(len(sums)):
        for unit in range(len(bias)):
            sums[row, unit] += bias[unit]
            finite &= abs(sums[row, unit]) < math.inf
    return finite


class Plane(NamedTuple):
    weights: Array  # (units, columns)
    bias: Array  # (units,)

    def scores(self, rows: Rows, n_jobs: int | None = 1) -> Array:
        """The weighted sums, with shape (rows, units)."""
        out = np.empty((row_count(rows), len(self.bias)), self.weights.dtype)
        plane = self._laid_out_for(rows)
        self._each_slice(rows, n_jobs, lambda part: plane._fill(rows, part.start, out[part]))
        return out

    def choose(self, rows: Rows, classes: Array, n_jobs: int | None = 1) -> Array:
        """Each row's item of `classes`. The scores of only a few rows are held at a time."""
        out, plane = np.empty(row_count(rows), classes.dtype), self._laid_out_for(rows)

        def decide(part: slice) -> None:
            sums = np.empty((part.stop - part.start, len(self.bias)), self.weights.dtype)
            plane._fill(rows, part.start, sums)
            write_best(sums, classes, out[part])

        self._each_slice(rows, n_jobs, decide)
        return out

    def _is_one_product(self, rows: Rows) -> bool:
        return len(self.bias) >= _MANY_UNITS and not isinstance(rows, Csr)

    def _laid_out_for(self, rows: Rows) -> Plane:
        if row_count(rows) < _FEW_ROWS or self._is_one_product(rows):
            return self
        return Plane(
            np.asarray(self.weights, order="F" if isinstance(rows, Csr) else "C"), self.bias
        )

    def _each_slice(self, rows: Rows, n_jobs: int | None, work: Callable[[slice], None]) -> None:
        count, units = row_count(rows), len(self.bias)
        if self._is_one_product(rows):  # BLAS has its own threads
            size, n_jobs = max(_ROWS_IN_A_PRODUCT, _SCORES_IN_A_PRODUCT // units), 1
        else:
            size = rows_per_slice(rows, units) // 16 + 1
        if 2 * count <= size:
            return work(slice(0, count))
        pieces = 2 * -(-count // (2 * size))  # even, so that two threads end together
        parts = list(starmap(slice, pairwise(count * at // pieces for at in range(pieces + 1))))
        share_out(work, parts, thread_count(n_jobs))

    def _fill(self, rows: Rows, start: int, out: Array) -> None:
        weights, bias = self
        if self._is_one_product(rows):
            with np.errstate(invalid="ignore", over="ignore"):
                np.matmul(rows[start : start + len(out)], weights.T, out=out)
        elif isinstance(rows, Csr) or rows.flags.c_contiguous:
            (_score_one_unit if len(bias) == 1 else _score_many_units)(rows, weights, start, out)
        else:
            sums = np.zeros(out.shape[::-1], out.dtype)
            _score_by_columns(rows.T, weights, start, sums)
            out[:] = sums.T
        if not _add_bias(out, bias):
            raise not_finite(rows, start + int(np.isfinite(out).all(axis=1).argmin()))
