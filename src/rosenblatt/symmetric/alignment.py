"""Arrays that start on a cache line. NumPy's need not, which slows our row sums by a quarter."""

import numpy as np

from rosenblatt.core.machine import CACHE_LINE
from rosenblatt.core.rows import Array


def aligned_copy(array: Array) -> Array:
    space = np.empty(array.nbytes + CACHE_LINE, np.uint8)
    copy: Array = np.ndarray(array.shape, array.dtype, space, -space.ctypes.data % CACHE_LINE)
    copy[...] = array
    return copy
