"""Products of inputs up to an order, each on its own or summed over the orbits of a group.

Products are numbered by degree, and within a degree in dictionary order: a, b, aa, ab, bb. They
form a tree, in which a product's children have one more factor, no earlier than its last. The
children are numbered in a run, so a product's number is its parent's offset plus its last factor.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from rosenblatt.core.arrays import as_rows, is_sparse
from rosenblatt.core.errors import InputError
from rosenblatt.core.jit import jit
from rosenblatt.core.memory import require_memory
from rosenblatt.core.rows import Array, Csr, read_only, starts_from
from rosenblatt.features.groups import as_generators, orbits_of

MAX_FEATURES = 1 << 20
MAX_ORDER = 64
_AT_ONCE = 1 << 22  # products


class TooManyFeatures(InputError):
    """The features would pass a limit."""


def product_count(n_inputs: int, order: int, powers: bool) -> int:
    """With `powers`, an input may be a factor more than once."""
    if powers:
        return math.comb(n_inputs + order, order) - 1
    return sum(math.comb(n_inputs, degree) for degree in range(1, order + 1))


def require_few(n_inputs: int, order: int, powers: bool) -> int:
    """The count of products, if it is within the limit."""
    count = product_count(n_inputs, order, powers)
    if count > max(MAX_FEATURES, n_inputs):
        raise TooManyFeatures(
            f"{n_inputs:,} inputs have {count:,} products up to order {order}, and the limit is "
            f"{MAX_FEATURES:,}. Lower the order, leave out columns, or use a polynomial kernel."
        )
    return count


@jit
def _dense_products(
    rows: Array, lowest: Array, offsets: Array, orbits: Array, parents: Array, out: Array
) -> None:
    for i in range(len(rows)):
        parents[0] = 1
        for node in range(len(parents)):
            value, tail = parents[node], rows[i, lowest[node] :]
            first = offsets[node] + lowest[node]
            if first + 1 < len(parents):
                children = parents[first + 1 :]
                for j in range(len(tail)):
                    children[j] = value * tail[j]
            if value == 0:
                continue
            if len(orbits):
                sums, places = out[i], orbits[first:]
                for j in range(len(tail)):
                    sums[places[j]] += value * tail[j]
            else:
                run = out[i, first:]
                for j in range(len(tail)):
                    run[j] = value * tail[j]


@jit
def _sparse_products(rows: Csr, offsets: Array, step: int, lasts: Array, out: Csr) -> None:
    """Each row's output is also its queue of parents. `lasts` says where their last factors lie."""
    for i in range(len(rows.starts) - 1):
        start = out.starts[i]
        node, value, first, parent, count = 0, 1.0, rows.starts[i], 0, 0
        while node < len(offsets):
            for entry in range(first, rows.starts[i + 1]):
                out.columns[start + count] = offsets[node] + rows.columns[entry]
                out.values[start + count] = value * rows.values[entry]
                lasts[count] = entry
                count += 1
            if parent == count:
                break
            node, value = out.columns[start + parent] + 1, out.values[start + parent]
            first, parent = lasts[parent] + step, parent + 1


class Products:
    """The features of `n_inputs` columns. With generators, each is the sum over one orbit."""

    def __init__(self, n_inputs: int, order: int, powers: bool, generators: Any = ()) -> None:
        self.count = require_few(n_inputs, order, powers)
        self.n_inputs, self.order, self.powers = n_inputs, order, powers
        self.generators = as_generators(generators, n_inputs)
        self.factors: list[Array] = []  # for each degree, (products, degree)
        self._parents: list[Array] = []  # for each degree, places among those of the last
        lowest, offsets, done = [np.zeros(1, np.intp)], [], 0
        table = np.zeros((1, 0), np.int32)
        for _ in range(order if powers else min(order, max(1, n_inputs))):
            starts = starts_from(n_inputs - lowest[-1])
            offsets.append(done + starts[:-1] - lowest[-1])
            parents = np.repeat(np.arange(len(table)), np.diff(starts))
            lasts = done + np.arange(len(parents)) - offsets[-1][parents]
            table = np.column_stack([table[parents], lasts.astype(np.int32)])
            self.factors.append(table)
            self._parents.append(parents)
            lowest.append(lasts + (not powers))
            done += len(table)
        self._lowest, self._offsets = np.concatenate(lowest[:-1]), np.concatenate(offsets)
        self.is_summed = bool(len(self.generators) and self.count)
        self.orbits = np.arange(self.count)  # each product's feature
        if self.is_summed:
            self.orbits = orbits_of(np.array([self._images(one) for one in self.generators]))
        self.sizes = np.bincount(self.orbits)  # products in each feature

    def __len__(self) -> int:
        return len(self.sizes)

    def _images(self, generator: Array) -> Array:
        images = []
        for table in self.factors:
            numbers = np.full(len(table), -1)
            for factor in np.sort(generator[table], axis=1).T:
                numbers = self._offsets[numbers + 1] + factor
            images.append(numbers)
        return np.concatenate(images)

    @cached_property
    def degrees(self) -> Array:
        """Of each feature."""
        degrees = np.empty(len(self), np.intp)
        counts = list(map(len, self.factors))
        degrees[self.orbits] = np.repeat(np.arange(1, len(counts) + 1), counts)
        return degrees

    def names(self, inputs: Sequence[str]) -> list[str]:
        """As in "a * b". A sum is named after its first product: "orbit(a * b)"."""
        firsts, names = np.unique(self.orbits, return_index=True)[1], []
        for table in self.factors:
            chosen = table[firsts[(firsts >= 0) & (firsts < len(table))]].tolist()
            names += [" * ".join([inputs[column] for column in factors]) for factors in chosen]
            firsts = firsts - len(table)
        summed = (self.sizes > 1).tolist()
        return [
            f"orbit({name})" if many else name for name, many in zip(names, summed, strict=True)
        ]

    def transform(self, X: Any) -> Any:
        """In floating point, from a float array or a sparse matrix. The result is of that kind."""
        return self._of_sparse(X) if is_sparse(X) else self._of_dense(X)

    def _require_room(self, rows: int, size: int) -> None:
        purpose = f"{len(self):,} features of {rows:,} rows"
        try:
            require_memory(size, purpose, "Lower the order, or use fewer rows or columns.")
        except InputError as error:
            raise TooManyFeatures(str(error)) from None

    def _of_dense(self, X: Array) -> Array:
        self._require_room(len(X), len(X) * len(self) * X.itemsize)
        rows, out = read_only(np.ascontiguousarray(X)), np.zeros((len(X), len(self)), X.dtype)
        orbits = self.orbits[: self.count * self.is_summed].astype(np.uint32)
        tree = self._lowest, self._offsets, orbits, np.empty(len(self._offsets), X.dtype)
        step = 1 + 8 * _AT_ONCE // (self.count + 1)
        for start in range(0, len(X), step):
            _dense_products(rows[start : start + step], *tree, out[start : start + step])
        return out

    def _of_sparse(self, X: Any) -> Any:
        from scipy import sparse

        as_rows(X)  # refuses a damaged matrix
        X = sparse.csr_array(X)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        distinct, places = np.unique(np.diff(X.indptr), return_inverse=True)
        counts = [product_count(length, self.order, self.powers) for length in distinct.tolist()]
        lengths = np.array(counts, np.int64)[places]
        kept = int(np.minimum(lengths, len(self)).sum())
        self._require_room(len(lengths), kept * (12 + 12 * self.is_summed))
        if not self.is_summed:
            return self._unsummed(X, lengths)
        entries = np.ones(self.count, X.dtype), self.orbits, np.arange(self.count + 1)
        summing = sparse.csr_array(entries, (self.count, len(self)))
        parts = [self._unsummed(X[rows], lengths[rows]) @ summing for rows in _slices(lengths)]
        return sparse.vstack(parts, "csr").sorted_indices()

    def _unsummed(self, X: Any, lengths: Array) -> Any:
        from scipy import sparse

        rows, starts = as_rows(X), starts_from(lengths)
        assert isinstance(rows, Csr)
        out = Csr(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], rows.values.dtype))
        lasts, step = np.empty(lengths.max(initial=0), np.int64), int(not self.powers)
        for part in _slices(lengths):
            ends = slice(part.start, part.stop + 1)
            source, target = (one._replace(starts=one.starts[ends]) for one in (rows, out))
            _sparse_products(source, self._offsets, step, lasts, target)
        narrow = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        return sparse.csr_array((out.values, out.columns, narrow), (len(lengths), self.count))

    def exact(self, row: Array) -> Array:
        """The features of one row of integers or rationals, as an array of objects."""
        sums, filled, done = np.zeros(len(self), object), row != 0, 0
        values, alive = np.ones(1, object), np.ones(1, bool)
        for table, parents in zip(self.factors, self._parents, strict=True):
            alive = alive[parents] & filled[table[:, -1]]
            used = np.flatnonzero(alive)
            found = values[parents[used]] * row[table[used, -1]]
            values = np.empty(len(table), object)
            values[used] = found
            np.add.at(sums, self.orbits[done + used], found)
            done += len(table)
        return sums


def _slices(lengths: Array) -> Iterator[slice]:
    """Runs of rows that are small enough to hold, and to finish between two looks at Ctrl-C."""
    cuts = np.flatnonzero(np.diff(np.cumsum(lengths) // _AT_ONCE)) + 1
    return map(slice, [0, *cuts.tolist()], [*cuts.tolist(), len(lengths)])
