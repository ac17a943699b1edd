"""Products of dense rows and one vector.

BLAS's threads spin between calls, and so take a core from the search and from the data's digest.
"""

import numpy as np
from numba import uint64

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array, read_only
from rosenblatt.core.threads import share_out, thread_count

_WORTH_A_THREAD = 1 << 19  # numbers


@jit(reorder=True, helper=True)
def dot(left: Array, right: Array) -> float:
    total = 0.0
    for j in range(uint64(len(left))):
        total += left[j] * right[j]
    return total


@jit(reorder=True, helper=True)
def four_dots(rows: Array, p: int, q: int, r: int, s: int, vector: Array) -> tuple[float, ...]:
    """One short product spends most of its time starting and finishing."""
    a = b = c = d = 0.0
    for j in range(uint64(len(vector))):
        a, b = a + rows[p, j] * vector[j], b + rows[q, j] * vector[j]
        c, d = c + rows[r, j] * vector[j], d + rows[s, j] * vector[j]
    return a, b, c, d


@jit(reorder=True)
def _fill(rows: Array, vector: Array, out: Array) -> None:
    last = len(rows) - 1
    for i in range(0, len(rows), 4):
        q, r, s = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        out[i], out[q], out[r], out[s] = four_dots(rows, i, q, r, s, vector)


def dots(rows: Array, vector: Array) -> Array:
    """rows @ vector, for float64."""
    rows, vector = read_only(np.ascontiguousarray(rows)), vector.astype(np.float64)
    out, step = np.empty(len(rows)), 4 + _WORTH_A_THREAD // (1 + len(vector))

    def fill(first: int) -> None:
        _fill(rows[first : first + step], vector, out[first : first + step])

    share_out(fill, range(0, len(rows), step), thread_count(None) if len(rows) > step else 1)
    return out
