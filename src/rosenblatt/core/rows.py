"""Rows of numbers, dense or sparse, in the form that compiled loops take."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from rosenblatt.core.jit import jit

Array = NDArray[Any]


class Csr(NamedTuple):
    """Compressed sparse rows. Unsigned indices spare the loops a test for negative ones."""

    starts: Array  # int64, (rows + 1,)
    columns: Array  # uint32, (entries,)
    values: Array  # float32 or float64, (entries,)


Rows = Array | Csr


def row_count(rows: Rows) -> int:
    return len(rows.starts) - 1 if isinstance(rows, Csr) else len(rows)


def values_of(rows: Rows) -> Array:
    return rows.values if isinstance(rows, Csr) else rows


def read_only(array: Array) -> Array:
    """A view that cannot be written. Numba would compile again for one that can."""
    view = array.view()
    view.setflags(write=False)
    return view


def frozen[Storage: Rows](rows: Storage) -> Storage:
    view = Csr(*map(read_only, rows)) if isinstance(rows, Csr) else read_only(rows)
    return cast(Storage, view)


def rows_per_slice(rows: Rows, units: int) -> int:
    """How many rows a loop may take at once and still answer Ctrl-C within about 0.1 s."""
    budget = 1 << 23 if isinstance(rows, Csr) else 1 << 26
    row_cost = (values_of(rows).size // max(1, row_count(rows)) + 16) * (1 + units // 8)
    return max(1, budget // row_cost)


def starts_from(lengths: Array) -> Array:
    """Where each of a run of pieces starts, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


@dataclass(frozen=True)
class Batch:
    """Labelled rows: what a learner learns from."""

    rows: Rows
    n_columns: int
    labels: Array  # int32 class numbers, (rows,)
    importance: Array | None = None  # float64, (rows,); None means 1 for each

    def __len__(self) -> int:
        return len(self.labels)

    def weighted(self, factors: Array) -> Batch:
        """A factor of 0 hides a row from a learner, without a copy of the rows."""
        return replace(
            self, importance=factors * (1.0 if self.importance is None else self.importance)
        )

    @property
    def nbytes(self) -> int:
        arrays = self.rows if isinstance(self.rows, Csr) else [self.rows]
        return sum(array.nbytes for array in arrays) + self.labels.nbytes


class _Pile:
    """An array that grows into room set aside, which costs no memory until it is filled."""

    def __init__(self, first: Array, room: int) -> None:
        self.array, self._memory = first, np.empty_like(first[:0])
        self._room = room // max(1, math.prod(first.shape[1:]))

    def add(self, part: Array) -> None:
        filled, count = len(self.array), len(self.array) + len(part)
        if count > len(self._memory):
            length = self._room if count <= self._room else 2 * count
            self._memory = np.empty((length, *part.shape[1:]), part.dtype)
            self._memory[:filled] = self.array
        self._memory[filled:count] = part
        self.array = self._memory[:count]


def concatenate_rows(parts: Iterable[Rows], room: int) -> Rows:
    """Stack one or more parts, all dense or all sparse, expecting up to `room` values.

    Each is copied as it comes, so that its memory can serve the next. A lone one is not copied.
    """
    piles: list[_Pile] = []
    starts: list[Array] = []
    for part in parts:
        arrays = part[1:] if isinstance(part, Csr) else [part]
        for pile, array in zip(piles, arrays, strict=False):
            pile.add(array)
        piles = piles or [_Pile(array, room) for array in arrays]
        starts += [part.starts] if isinstance(part, Csr) else []
    if len(starts) > 1:
        starts = [starts_from(np.concatenate([np.diff(some) for some in starts]))]
    whole = [pile.array for pile in piles]
    return frozen(Csr(starts[0], *whole) if starts else whole[0])


def take_entries(starts: Array, chosen: Array) -> tuple[Array, Array]:
    """For the chosen rows: their new starts, and the old positions of their entries."""
    lengths = starts[chosen + 1] - starts[chosen]
    new_starts = starts_from(lengths)
    shifts = np.repeat(starts[chosen] - new_starts[:-1], lengths)
    return new_starts, shifts + np.arange(len(shifts))


@jit
def _copy_rows(rows: Csr, firsts: Array, out: Csr) -> None:
    for row, first in enumerate(firsts):
        columns, values, start = rows.columns[first:], rows.values[first:], out.starts[row]
        for entry in range(out.starts[row + 1] - start):
            out.columns[start + entry], out.values[start + entry] = columns[entry], values[entry]


def take_rows(rows: Rows, chosen: Array) -> Rows:
    if not isinstance(rows, Csr):
        return frozen(rows[chosen])
    firsts = rows.starts[chosen]
    starts = starts_from(rows.starts[chosen + 1] - firsts)
    out = Csr(starts, *(np.empty(starts[-1], array.dtype) for array in rows[1:]))
    _copy_rows(frozen(rows), firsts, out)
    return frozen(out)


def sparse_from_dense(rows: Array) -> Csr:
    """Zeros are kept."""
    count, width = rows.shape
    columns = np.tile(np.arange(width, dtype=np.uint32), count)
    return Csr(np.arange(count + 1) * width, columns, rows.reshape(-1))


def take_batch(batch: Batch, chosen: Array) -> Batch:
    importance = None if batch.importance is None else batch.importance[chosen]
    return Batch(take_rows(batch.rows, chosen), batch.n_columns, batch.labels[chosen], importance)
