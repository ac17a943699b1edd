"""Shards in their own numbering of the columns, so that those they never use cost nothing."""

from dataclasses import dataclass, replace

import numpy as np

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array, Csr, read_only
from rosenblatt.pipeline.store import Window


@dataclass(frozen=True)
class Shard:
    """Rows in the model's numbering, unless `Narrowed`."""

    window: Window

    def __sizeof__(self) -> int:
        """Dask goes by this when it chooses what to spill and what to move."""
        return self.window.batch.nbytes


@dataclass(frozen=True)
class Narrowed(Shard):
    columns: Array  # the model's number for each of its own, ascending


@jit
def _translate(table: Array, columns: Array, out: Array) -> None:
    for entry in range(len(out)):
        out[entry] = table[columns[entry]]


def _renumbered(window: Window, table: Array, n_columns: int) -> Window:
    """Column i becomes table[i]. Indexing would first copy all the columns to 64 bits."""
    rows = window.batch.rows
    if not isinstance(rows, Csr):
        return window
    columns = np.empty_like(rows.columns)
    _translate(read_only(table), read_only(rows.columns), columns)
    batch = replace(window.batch, rows=rows._replace(columns=columns), n_columns=n_columns)
    return window._replace(batch=batch)


def narrowed(shard: Shard, table: Array | None = None) -> Narrowed:
    """`table` has the model's column for each of the shard's, if those are not the model's."""
    batch = shard.window.batch
    if not isinstance(batch.rows, Csr):
        return Narrowed(shard.window, np.arange(batch.n_columns, dtype=np.uint32))
    present = batch.rows.columns if table is None else table
    is_used = np.zeros(int(present.max(initial=0)) + 1, bool)
    is_used[present] = True
    columns = np.flatnonzero(is_used).astype(np.uint32)
    places = np.zeros(len(is_used), np.uint32)
    places[columns] = np.arange(len(columns))
    places = places if table is None else places[table]
    return Narrowed(_renumbered(shard.window, places, len(columns)), columns)


def widened(shard: Narrowed) -> Shard:
    return Shard(_renumbered(shard.window, shard.columns, int(shard.columns.max(initial=0)) + 1))
