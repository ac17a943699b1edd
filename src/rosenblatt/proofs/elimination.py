"""Exact Gaussian elimination. Run as a script, it serves one request from `rational.NullSpace`.

As a script it imports only FLINT, and so starts in a few hundredths of a second.
"""

import pickle
import sys

from flint import fmpq, fmpq_mat


def eliminate(matrix: fmpq_mat) -> tuple[list[int], list[fmpq]]:
    """The pivot columns, and row by row how each depends on the other columns."""
    reduced, rank = matrix.rref()
    pivots: list[int] = []
    free = []
    for column in range(matrix.ncols()):
        if len(pivots) < rank and reduced[len(pivots), column] != 0:
            pivots.append(column)
        else:
            free.append(column)
    return pivots, [-reduced[row, column] for row in range(rank) for column in free]


def _serve() -> None:
    rows, columns = pickle.load(sys.stdin.buffer)
    matrix = fmpq_mat(rows, columns)
    for row in range(rows):
        for column, fraction in enumerate(pickle.load(sys.stdin.buffer)):
            matrix[row, column] = fmpq(*fraction)
    pivots, relation = eliminate(matrix)
    pickle.dump((pivots, [(int(value.p), int(value.q)) for value in relation]), sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
