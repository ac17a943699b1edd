"""Separability as a system of strict inequalities, a_i . w > 0.

With two classes, a_i is row i and its constant 1, negated for the negative class. With more,
w holds one block of weights for each class, and a row has one inequality for each rival class:
the row stands in its own class's block, and negated in the rival's.
"""

from functools import cached_property

import numpy as np
import scipy

from rosenblatt.core.arrays import is_sparse
from rosenblatt.core.memory import require_memory
from rosenblatt.core.rows import Array, take_entries
from rosenblatt.proofs.dataset import Matrix
from rosenblatt.proofs.deadline import Deadline
from rosenblatt.proofs.products import dots
from rosenblatt.proofs.rational import floats, product, rationals
from rosenblatt.proofs.system import EPSILON, UNDERFLOW, System, compact, matrix_of


class Inequalities(System):
    def __init__(self, X: Matrix, labels: Array, n_classes: int, bias: bool) -> None:
        self.X, self.labels, self.n_classes, self.bias = X, labels, n_classes, bias
        self.n_rows, self.n_columns = X.shape
        self.span = self.n_columns + bias  # weights in one block
        self.blocks = 1 if n_classes == 2 else n_classes
        self.per_row = n_classes - 1
        self.count, self.width = self.n_rows * self.per_row, self.blocks * self.span
        require_memory(
            64 * (self.count + self.width),
            f"Checking {n_classes:,} classes and {self.n_columns:,} columns",
            "Check one class against the rest, or drop the empty columns.",
        )
        self._sides = 2.0 * labels - 1

    def rows_and_rivals(self, ids: Array) -> tuple[Array, Array]:
        rows, turns = np.divmod(ids, self.per_row)
        return rows, (self.labels[rows] + 1 + turns) % self.n_classes

    def id_of(self, row: int, rival: int) -> int:
        return int(row * self.per_row + (rival - self.labels[row] - 1) % self.n_classes)

    def contents(self, row: int) -> bytes:
        """Equal for two rows only if their numbers are."""
        X = self.X
        if not is_sparse(X):
            return bytes((X[row] + 0.0).tobytes())
        entries = slice(X.indptr[row], X.indptr[row + 1])
        return bytes(X.indices[entries].tobytes() + X.data[entries].tobytes())

    @cached_property
    def blur(self) -> float:
        """How far an a_i may lie from what `take` gives, besides the reading of decimals."""
        return 0.0

    @cached_property
    def _score_places(self) -> tuple[Array, Array]:
        """Where each inequality's own and rival scores lie in a (rows, classes) array."""
        rows, rivals = self.rows_and_rivals(np.arange(self.count))
        return rows * self.blocks + self.labels[rows], rows * self.blocks + rivals

    @cached_property
    def squared_lengths(self) -> Array:
        """Of the rows, with their constant 1."""
        X = self.X
        squares = X.power(2).sum(axis=1) if is_sparse(X) else np.einsum("ij,ij->i", X, X)
        return np.asarray(squares + self.bias)

    @cached_property
    def radius(self) -> float:
        """An upper bound on the length of a row with its constant 1."""
        radius = np.sqrt(self.squared_lengths.max())
        if not 1e-140 < radius < 1e140:  # the squares left the range of a float
            largest = max(abs(self.X).max() if self.X.size else 0, self.bias, UNDERFLOW)
            squares = ((self.X / largest) ** 2).sum(axis=1) + (self.bias / largest) ** 2
            radius = largest * np.sqrt(squares.max()) + UNDERFLOW
        return float((radius + self.blur) * (1 + self.rounding))

    @property
    def rounding(self) -> float:
        """Bounds the error of a slack, relative to the sum of its terms' magnitudes.

        A sum of n products errs by at most n * EPSILON / 2 in any order, and reading the two
        factors as decimals adds EPSILON. The factor of 2 to spare covers the bound's own rounding.
        """
        return float(self.span + 8) * EPSILON

    def slacks(self, weights: Array) -> Array:
        table = weights.reshape(self.blocks, self.span)
        coef = table[:, : self.n_columns]
        if self.blocks == 1 and not is_sparse(self.X):
            scores = dots(self.X, coef[0])
        else:
            scores = self.X @ (coef[0] if self.blocks == 1 else coef.T)
        scores = scores.reshape(self.n_rows, -1)
        if self.bias:
            scores += table[:, -1]
        scores = scores.reshape(-1)
        if self.blocks == 1:
            scores *= self._sides
            return scores
        own, rival = self._score_places
        return np.asarray(scores[own] - scores[rival])

    def combine(self, multipliers: Array) -> Array:
        """The sum of multipliers[i] * a_i, in floating point."""
        if self.blocks == 1:
            shares = (multipliers * self._sides)[:, None]
        else:
            shares = np.zeros((self.n_rows, self.blocks))
            own, rival = self._score_places
            shares.flat[rival] = -multipliers
            shares.flat[own[:: self.per_row]] = multipliers.reshape(self.n_rows, -1).sum(axis=1)
        sums = [shares.T @ self.X, shares.sum(axis=0)[:, None]]
        return np.hstack(sums[: 1 + self.bias]).reshape(-1)

    def uses(self, marks: Array) -> Array:
        """For each row of a two-class system, whether it has a number under a marked weight."""
        if self.bias and marks[-1]:
            return np.ones(self.count, bool)
        return np.asarray((self.X[:, np.flatnonzero(marks)] != 0).sum(axis=1) > 0)

    def take(self, ids: Array) -> Matrix:
        # Each sparse operation has a fixed cost, about that of 2^16 dense numbers.
        if self.blocks == 1 and not (is_sparse(self.X) and len(ids) * self.width > 1 << 16):
            return self._dense_rows(ids) * self._sides[ids, None]
        rows, rivals = self.rows_and_rivals(ids)
        block = scipy.sparse.csr_array(self.X[rows])
        values, columns, starts = block.data, block.indices.astype(np.int64), block.indptr
        if self.bias:
            values = np.insert(values, starts[1:], 1.0)
            columns = np.insert(columns, starts[1:], self.n_columns)
            starts = starts + np.arange(len(starts))
        lengths, shape = np.diff(starts), (len(ids), self.width)
        if self.blocks == 1:
            values = values * np.repeat(self._sides[rows], lengths)
            return scipy.sparse.csr_array((values, columns, starts), shape)
        own, rival = (
            scipy.sparse.csr_array(
                (values, columns + np.repeat(k * self.span, lengths), starts), shape
            )
            for k in (self.labels[rows], rivals)
        )
        return own - rival

    def _dense_rows(self, rows: Array) -> Array:
        """With their constant 1."""
        X, block = self.X, np.zeros((len(rows), self.span))
        block[:, self.n_columns :] = 1
        if is_sparse(X):
            starts, entries = take_entries(X.indptr, rows)
            owners = np.repeat(np.arange(len(rows)), np.diff(starts))
            block[owners, X.indices[entries]] = X.data[entries]
        else:
            block[:, : self.n_columns] = X[rows]
        return block

    def subset(self, rows: Array) -> Inequalities:
        return Inequalities(self.X[rows], self.labels[rows], self.n_classes, self.bias)

    def exact(self, ids: Array, deadline: Deadline) -> tuple[Array, Array]:
        columns, block = self.used_part(ids)
        return columns, rationals(block, deadline)

    @cached_property
    def whole_sizes(self) -> Array:
        """The largest magnitude in each column, or infinity if it holds a fraction."""
        X, sizes = self.X, np.ones(self.span)

        def magnitudes(values: Array) -> Array:
            return np.where(values == np.rint(values), abs(values), np.inf)

        if is_sparse(X):
            others = np.flatnonzero(X.data != 1)
            np.maximum.at(sizes, X.indices[others], magnitudes(X.data[others]))
            return sizes
        own, step = sizes[: self.n_columns], 1 + (1 << 16) // self.span
        for block in (X[first : first + step] for first in range(0, len(X), step)):
            np.maximum(own, magnitudes(block).max(axis=0, initial=0), out=own)
        return sizes

    def _sums_are_exact(self, weights: Array) -> bool:
        """Floats add and multiply whole numbers exactly while they stay below 2^53."""
        if weights.dtype == object or (weights != np.rint(weights)).any():
            return False
        used = np.flatnonzero(weights)
        return bool(self.whole_sizes[used % self.span] @ abs(weights[used]) < 2.0**52)

    def proved_slacks(
        self, weights: Array, deadline: Deadline, needed: Array | None = None
    ) -> Array:
        rounded = floats(weights)
        slacks = self.slacks(rounded)
        if self._sums_are_exact(weights):
            return slacks
        sizes = abs(rounded) + UNDERFLOW * (weights != 0)
        floor = UNDERFLOW * (sizes.sum() + self.width)
        error = 2 * self.rounding * self.radius * sizes.sum() + floor
        doubtful = np.flatnonzero(~(abs(slacks) > 1024 * error) | np.isinf(slacks))
        proved: Array = slacks - np.copysign(error, slacks)
        proved[doubtful] = np.nan
        used = np.flatnonzero(sizes)
        entries = len(doubtful) * (1 + self.X.size // self.n_rows)
        parts = 1 + entries // (1 << 18 if needed is None else 1 << 14)
        for ids in (doubtful[part::parts] for part in range(min(parts, len(doubtful)))):
            deadline.check()
            rows = self.take(ids)[:, used]
            error = self.rounding * (abs(rows) @ sizes[used]) + floor
            clear = (abs(slacks[ids]) > 2 * error) & np.isfinite(slacks[ids])
            proved[ids] = slacks[ids] - np.copysign(error, slacks[ids])
            if not clear.all():
                proved[ids[~clear]] = _exact_slacks(rows[~clear], weights[used], deadline)
            if needed is not None and (proved[ids] <= 0)[needed[ids]].any():
                break
        return proved

    def origin(self) -> Array | None:
        """A middling value of each column, if the bias can absorb it and no zeros would be lost."""
        if not self.bias or is_sparse(self.X):
            return None
        sample = self.X[:: 1 + self.n_rows // 200]
        return np.asarray(np.sort(sample, axis=0)[len(sample) // 2])

    def centring(self) -> Matrix:
        if (origin := self.origin()) is None:
            return super().centring()
        starts = np.arange(self.blocks)[:, None] * self.span
        biases = np.repeat(starts + self.n_columns, self.n_columns)
        others = (starts + np.arange(self.n_columns)).reshape(-1)
        shifts = matrix_of(np.tile(origin, self.blocks), biases, others, (self.width, self.width))
        return super().centring() - shifts

    def focus(self, multipliers: Array, size: int) -> Array:
        if self.blocks == 1 or size < self.span / 2:
            return super().focus(multipliers, size)
        # A conflict between two classes is a conflict of the whole, in far fewer unknowns.
        rows, rivals = self.rows_and_rivals(np.arange(self.count))
        own = self.labels[rows]
        pairs = np.minimum(own, rivals) * self.n_classes + np.maximum(own, rivals)
        return np.flatnonzero(pairs == np.bincount(pairs, multipliers).argmax())


def _exact_slacks(rows: Matrix, weights: Array, deadline: Deadline) -> Array:
    """rows @ weights, rounded towards zero but never to it."""
    slacks = np.zeros(rows.shape[0])
    touched = np.flatnonzero((rows != 0).sum(axis=1))
    for part in np.array_split(touched, 1 + len(touched) * len(weights) // (1 << 16)):
        columns, block = compact(rows[part])
        distinct, places = np.unique(block, axis=0, return_inverse=True)
        exact = product(rationals(distinct, deadline), rationals(weights[columns]))
        signs = (exact > 0).astype(float) - (exact < 0)
        sizes = np.maximum(abs(floats(exact)) * (1 - EPSILON), UNDERFLOW)
        slacks[part] = (signs * sizes)[places.reshape(-1)]
    return slacks
