"""Products of inputs up to an order, each on its own or summed over the orbits of a group.

Products are numbered by degree, and within a degree in dictionary order: a, b, aa, ab, bb. Those
that begin with b are then b times a run of the degree before: its products from b on. So a
product's number is that of its other factors, plus a shift for its degree and first factor.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
lazy from scipy import sparse

from rosenblatt.core.arrays import as_rows, is_sparse
from rosenblatt.core.errors import InputError
from rosenblatt.core.memory import require_memory
from rosenblatt.core.rows import Array, Csr, read_only, starts_from
from rosenblatt.features.groups import as_generators, orbits_of
from rosenblatt.features.product_loops import Plan, dense_products, orbit_sums, sparse_products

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


class Products:
    """The features of `n_inputs` columns. With generators, each is the sum over one orbit."""

    def __init__(self, n_inputs: int, order: int, powers: bool, generators: Any = ()) -> None:
        self.count = require_few(n_inputs, order, powers)
        self.n_inputs, self.order, self.powers = n_inputs, order, powers
        self.generators = as_generators(generators, n_inputs)
        self.is_summed = bool(len(self.generators) and self.count)
        self._step, degrees = int(not powers), order if powers else min(order, max(1, n_inputs))
        # For each degree, where the products that begin with each input start, and the last ends.
        self._starts = [np.arange(n_inputs + 1)]
        self._shifts = np.empty((degrees - 1, n_inputs), np.int32)
        for shifts in self._shifts:
            end, runs = self._starts[-1][-1], self._starts[-1][self._step :][:n_inputs]
            self._starts.append(end + starts_from(end - runs))
            shifts[:] = self._starts[-1][:-1] - runs

    def __len__(self) -> int:
        return len(self.sizes) if self.is_summed else self.count

    @cached_property
    def _splits(self) -> list[tuple[Array, Array]]:
        """For each degree from 2: its products' first factors, and the numbers of their rests."""
        splits = []
        for starts, shifts in zip(self._starts[1:], self._shifts, strict=True):
            firsts = np.repeat(np.arange(self.n_inputs, dtype=np.int32), np.diff(starts))
            splits.append((firsts, np.arange(starts[0], starts[-1]) - shifts[firsts]))
        return splits

    @cached_property
    def factors(self) -> list[Array]:
        """For each degree, (products, degree)."""
        tables = [np.arange(self.n_inputs, dtype=np.int32)[:, np.newaxis]]
        for (firsts, rests), starts in zip(self._splits, self._starts, strict=False):
            tables.append(np.column_stack([firsts, tables[-1][rests - starts[0]]]))
        return tables

    @cached_property
    def orbits(self) -> Array:
        """Each product's feature."""
        if not self.is_summed:
            return np.arange(self.count)
        return orbits_of(np.array([self._images(one) for one in self.generators]))

    @cached_property
    def sizes(self) -> Array:
        """How many products each feature sums."""
        return np.bincount(self.orbits)

    def _images(self, generator: Array) -> Array:
        images = []
        for table in self.factors:
            last, *earlier = np.sort(generator[table], axis=1).T[::-1]
            images.append(last + sum(map(np.take, self._shifts, earlier, strict=False)))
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
        rows, shape = read_only(np.ascontiguousarray(X)), (len(X), len(self))
        if self.is_summed:
            scratch = np.empty(self.count, X.dtype), np.empty(self.count, np.int32)
            loop = partial(orbit_sums, self.orbits.astype(np.uint32), *scratch, self._plan())
            out = np.zeros(shape, X.dtype)
        else:
            loop, out = partial(dense_products, self._plan()), np.empty(shape, X.dtype)
        step = 1 + 8 * _AT_ONCE // (self.count + 1)
        for start in range(0, len(X), step):
            loop(rows[start : start + step], out[start : start + step])
        return out

    def _plan(self) -> Plan:
        return Plan(self._shifts, self._step, np.empty(self.n_inputs + 1, np.int64))

    def _of_sparse(self, X: Any) -> Any:
        X = X.tocsr()
        rows = as_rows(X)  # refuses a damaged matrix, which SciPy would read past the end of
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
            rows = as_rows(X)
        assert isinstance(rows, Csr)
        filled = np.diff(rows.starts)
        counts = np.bincount(filled)
        for length in np.flatnonzero(counts).tolist():
            counts[length] = product_count(length, self.order, self.powers)
        lengths = counts[filled]
        kept = int(np.minimum(lengths, len(self)).sum())
        self._require_room(len(lengths), kept * (12 + 12 * self.is_summed))
        if not self.is_summed:
            return self._unsummed(rows, lengths)
        entries = np.ones(self.count, rows.values.dtype), self.orbits, np.arange(self.count + 1)
        summing = sparse.csr_array(entries, (self.count, len(self)))
        parts = [self._unsummed(_part(rows, at), lengths[at]) @ summing for at in _slices(lengths)]
        return sparse.vstack(parts, "csr").sorted_indices()

    def _unsummed(self, rows: Csr, lengths: Array) -> Any:
        starts, plan = starts_from(lengths), self._plan()
        out = Csr(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], rows.values.dtype))
        for at in _slices(lengths):
            sparse_products(plan, _part(rows, at), _part(out, at))
        narrow = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        return sparse.csr_array((out.values, out.columns, narrow), (len(lengths), self.count))

    def exact(self, row: Array) -> Array:
        """The features of one row of integers or rationals, as an array of objects."""
        values, alive = np.empty(self.count, object), np.zeros(self.count, bool)
        values[: len(row)], alive[: len(row)] = row, row != 0
        for (firsts, rests), starts in zip(self._splits, self._starts[1:], strict=True):
            used = np.flatnonzero(alive[firsts] & alive[rests])
            values[starts[0] + used] = values[firsts[used]] * values[rests[used]]
            alive[starts[0] + used] = True
        sums = np.zeros(len(self), object)
        np.add.at(sums, self.orbits[alive], values[alive])
        return sums


def _part(rows: Csr, chosen: slice) -> Csr:
    return Csr(rows.starts[chosen.start : chosen.stop + 1], rows.columns, rows.values)


def _slices(lengths: Array) -> Iterator[slice]:
    """Runs of rows that are small enough to hold, and to finish between two looks at Ctrl-C."""
    cuts = np.flatnonzero(np.diff(np.cumsum(lengths) // _AT_ONCE)) + 1
    return map(slice, [0, *cuts.tolist()], [*cuts.tolist(), len(lengths)], strict=True)
