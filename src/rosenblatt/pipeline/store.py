"""Encoded rows, kept so that later passes need not parse them again.

Data that fits one window stays in memory. More is spilled to a temporary file in small pieces,
and each pass fills its windows with pieces drawn at random from the whole file. A file that is
sorted by label therefore comes back mixed.
"""

import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from rosenblatt.core.errors import naming_the_temporary_folder
from rosenblatt.core.rows import (
    Array,
    Batch,
    Csr,
    Rows,
    concatenate_rows,
    frozen,
    starts_from,
    values_of,
)
from rosenblatt.core.shuffling import shuffled

WINDOW_BYTES = 96 << 20
_PIECES_IN_A_WINDOW = 1024
_ROW_FACTS = np.dtype([("length", "u4"), ("label", "i4"), ("importance", "f8"), ("held", "?")])


class Window(NamedTuple):
    batch: Batch
    held: Array  # marks the rows that the rehearsal does not learn from

    def with_rows(self, rows: Rows) -> Window:
        return self._replace(batch=replace(self.batch, rows=rows))


def concatenate(batches: Iterable[Batch]) -> Batch | None:
    """Join batches as they come, keeping none of their rows. None if there are none."""
    batches = iter(batches)
    if (first := next(batches, None)) is None:
        return None
    rowless: list[Batch] = []

    def rows_of(batch: Batch) -> Rows:
        rowless.append(replace(batch, rows=np.empty(0)))
        return batch.rows

    rows = concatenate_rows(map(rows_of, chain([first], batches)), WINDOW_BYTES // 2)
    importance = None
    if any(batch.importance is not None for batch in rowless):
        importance = np.concatenate(
            [np.ones(len(b)) if b.importance is None else b.importance for b in rowless]
        )
    return Batch(
        rows, rowless[-1].n_columns, np.concatenate([b.labels for b in rowless]), importance
    )


class RowStore:
    def __init__(self) -> None:
        self._whole: Window | None = None
        self._files: list[Any] = []  # row facts, values and, if sparse, columns
        self._piece_sizes: list[Array] = []  # (rows, entries) of each piece
        self._buffers: list[deque[Array]] = [deque(), deque(), deque()]  # new pages are slow
        self._n_columns = 0
        self._dtype = np.dtype(np.float32)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for file in self._files:
            file.close()

    def keep(self, window: Window) -> None:
        """Hold all the data in memory."""
        self._whole = window

    def spill(self, window: Window) -> None:
        batch, rows = window.batch, window.batch.rows
        facts = np.empty(len(batch), _ROW_FACTS)
        facts["length"] = np.diff(rows.starts) if isinstance(rows, Csr) else rows.shape[1]
        facts["label"], facts["held"] = batch.labels, window.held
        facts["importance"] = 1 if batch.importance is None else batch.importance
        arrays = [facts, values_of(rows), *([rows.columns] if isinstance(rows, Csr) else [])]
        with naming_the_temporary_folder():
            self._files = self._files or [tempfile.TemporaryFile(buffering=0) for _ in arrays]  # noqa: SIM115
            for file, array in zip(self._files, arrays, strict=True):
                unwritten = array.reshape(-1).view(np.uint8).data
                while unwritten:
                    unwritten = unwritten[file.write(unwritten) :]
        count = 1 + batch.nbytes * _PIECES_IN_A_WINDOW // WINDOW_BYTES
        bounds = np.unique(np.linspace(0, len(batch), count + 1).astype(np.int64))
        entries = starts_from(facts["length"])[bounds]
        self._piece_sizes.append(np.column_stack([np.diff(bounds), np.diff(entries)]))
        self._n_columns, self._dtype = batch.n_columns, arrays[1].dtype

    def windows(self, seed: int | None, draw: int) -> Iterator[Window]:
        """One pass; in file order if `seed` is None. Each window lasts until two later."""
        if self._whole is not None:
            yield self._whole
            return
        sizes = np.concatenate(self._piece_sizes)
        offsets = np.cumsum(sizes, axis=0) - sizes
        order = np.arange(len(sizes)) if seed is None else shuffled(len(sizes), seed + 1, draw)
        groups = np.array_split(order, -(-len(order) // _PIECES_IN_A_WINDOW))
        for pieces in groups:
            yield self._load(offsets[pieces], sizes[pieces])

    def _read(self, file: int, dtype: Any, offsets: Array, sizes: Array) -> Array:
        spares, length = self._buffers[file], sizes.sum()
        buffer = spares.popleft() if len(spares) == 2 else np.empty(0, dtype)
        spares.append(buffer if len(buffer) >= length else np.empty(length + length // 8, dtype))
        array: Array = spares[-1][:length]
        unfilled, stream = array.view(np.uint8).data, self._files[file]
        for offset, size in (np.column_stack([offsets, sizes]) * array.itemsize).tolist():
            stream.seek(offset)
            if stream.readinto(unfilled[:size]) != size:
                raise OSError("The temporary file of rows was cut short.")
            unfilled = unfilled[size:]
        return array

    def _load(self, offsets: Array, sizes: Array) -> Window:
        facts = self._read(0, _ROW_FACTS, offsets[:, 0], sizes[:, 0])
        values = self._read(1, self._dtype, offsets[:, 1], sizes[:, 1])
        if len(self._files) == 3:
            columns = self._read(2, np.uint32, offsets[:, 1], sizes[:, 1])
            rows: Any = Csr(starts_from(facts["length"]), columns, values)
        else:
            rows = values.reshape(len(facts), -1)
        importance = None if (facts["importance"] == 1).all() else facts["importance"].copy()
        return Window(
            Batch(frozen(rows), self._n_columns, facts["label"].copy(), importance),
            facts["held"].copy(),
        )
