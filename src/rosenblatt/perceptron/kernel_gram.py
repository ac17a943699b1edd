"""The kernel between every two rows of a block."""

from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array
from rosenblatt.perceptron.kernel_vectors import Kernel, Vectors, gaussians

_FEW_COLUMNS = 16  # with no more, a dot product costs less than its exponential


class Gram(NamedTuple):
    """Only a row that causes an update needs its line, so narrow rows wait until they do."""

    lines: Array  # (rows, rows), filled from the top
    numbers: Array  # of each row's line, or -1; and last, how many lines are filled
    columns: Array  # (columns, rows) of the block; this and the rest are for `line_of`
    squares: Array
    gamma: float


def is_narrow(kernel: Kernel, vectors: Vectors) -> bool:
    matrix = vectors.matrix
    return (
        kernel.name == "rbf" and isinstance(matrix, np.ndarray) and matrix.shape[1] <= _FEW_COLUMNS
    )


def gram_of(kernel: Kernel, vectors: Vectors, strip: int) -> Gram:
    """Wide rows take matrix products, `strip` rows at a time, for half of the symmetric whole."""
    count, dtype = len(vectors.squares), vectors.squares.dtype
    lines, numbers = np.empty((count, count), dtype), np.arange(count + 1)
    columns = np.empty((0, count), dtype)
    if is_narrow(kernel, vectors):
        columns, numbers[:-1], numbers[-1] = vectors.matrix.T.copy(), -1, 0
    for start in range(0, numbers[-1], strip):
        stop = start + strip
        values = kernel.between(vectors.take(slice(stop)), vectors.take(slice(start, stop)))
        lines[:stop, start:stop] = values
        for first in range(0, start, strip):  # a square at a time stays in the cache
            lines[start:stop, first : first + strip] = values[first : first + strip].T
    return Gram(lines, numbers, columns, vectors.squares, kernel.gamma)


@jit(helper=True, reorder=True)
def line_of(gram: Gram, row: int) -> int:
    """The number of the line that holds the kernel between that row and each row."""
    if gram.numbers[row] < 0:
        gram.numbers[row] = gram.numbers[-1]
        gram.numbers[-1] += 1
        dots = gram.lines[gram.numbers[row]]
        dots[:] = 0
        for column in range(len(gram.columns)):
            values = gram.columns[column]
            value = values[row]
            for other in range(len(dots)):
                dots[other] += value * values[other]
        gaussians(dots, gram.squares[row], gram.squares, gram.gamma)
    return int(gram.numbers[row])
