"""Scores as weighted sums of kernel values: afresh, or from those of an earlier pass."""

import math

import numpy as np

from rosenblatt.core.rows import Array, Csr, Rows, row_count, values_of
from rosenblatt.perceptron.kernel_vectors import Kernel, Support, Vectors

BLOCK = 256  # rows; more would speed up the product with the support vectors, and waste on `gram`
_CELLS = 1 << 23  # of any one matrix in a block's work
_GRAM_BYTES = 200_000_000  # for rows that stay one block in every pass
_CELLS_WORTH_A_CALL = 1 << 18
_MOST_VALUES_KNOWN = 1 << 25  # in the rows; with more, `KnownScores.of` could take a second


def block_size(rows: Rows, support: Support, vectors: int, most: int = BLOCK) -> int:
    """How many rows to compare with that many vectors at once."""
    if support.is_sparse:  # a sparse block is made dense over the columns that it uses
        entries = max(1, values_of(rows).size // max(1, row_count(rows)))
        most = min(most, math.isqrt(_CELLS // entries))
    else:
        most = min(most, _CELLS // max(1, len(support.centre)))
    return max(1, min(most, _CELLS // max(1, vectors)))


def fits_one_block(rows: Rows, support: Support) -> bool:
    """Whether the kernel between all these rows is small enough, and takes about a second."""
    count = row_count(rows)
    values = values_of(rows).size * 16 if support.is_sparse else count * len(support.centre)
    return count**2 * support.vectors.squares.itemsize <= _GRAM_BYTES and values <= _CELLS


def block_scores(kernel: Kernel, vectors: Vectors, weights: Array, block: Vectors) -> Array:
    """Shape (units, rows)."""
    values = kernel.between(vectors, block)
    scores: Array = weights.T.astype(values.dtype, copy=False) @ values
    return scores


def all_scores(
    kernel: Kernel, support: Support, vectors: Vectors, weights: Array, rows: Rows
) -> Array:
    """Shape (rows, units). `vectors` are some of the support's, or all."""
    count, breadth = row_count(rows), len(weights) + len(support.centre) + 1
    size = block_size(rows, support, len(weights), max(BLOCK, _CELLS_WORTH_A_CALL // breadth))
    out = np.empty((count, weights.shape[1]), vectors.squares.dtype)
    for start in range(0, count, size):
        block = support.block(rows, np.arange(start, min(count, start + size)))
        out[start : start + size] = block_scores(kernel, vectors, weights, block).T
    return out


class KnownScores:
    """Every row's scores under earlier weights, for rows that come back in each pass.

    A late pass changes the weights of few support vectors, and only those need the kernel again.
    """

    def __init__(self, rows: Rows, n_classes: int) -> None:
        self._rows = rows
        self._scores, self._weights = (
            np.zeros((row_count(rows), n_classes)),
            np.zeros((0, n_classes)),
        )

    @staticmethod
    def can_hold(rows: Rows, n_classes: int) -> bool:
        cost = values_of(rows).size * (8 if isinstance(rows, Csr) else 1)
        return cost <= _MOST_VALUES_KNOWN and row_count(rows) * max(BLOCK // 8, n_classes) <= _CELLS

    def of(
        self, kernel: Kernel, support: Support, weights: Array, block: Vectors, chosen: Array
    ) -> Array:
        """The scores, (classes, rows), of the `chosen` rows, which `block` holds."""
        if extra := len(weights) - len(self._weights):
            self._weights = np.pad(self._weights, ((0, extra), (0, 0)))
        changes = weights - self._weights
        changed = np.flatnonzero(np.abs(changes) @ np.ones(changes.shape[1]))
        if len(changed) >= BLOCK:
            taken, changed = changed[: 2 * BLOCK], changed[2 * BLOCK :]
            vectors = support.vectors.take(taken)
            self._scores += all_scores(kernel, support, vectors, changes[taken], self._rows)
            self._weights[taken] = weights[taken]
        recent = block_scores(kernel, support.vectors.take(changed), changes[changed], block)
        scores: Array = recent + self._scores[chosen].T
        return scores
