"""Files as the input of a model that was fitted to an array in Python."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from rosenblatt.core.rows import Csr, Rows, frozen
from rosenblatt.core.strings import Strings
from rosenblatt.features.columns import Column
from rosenblatt.features.encoder import Encoder, Prepared, Recipe, input_kind
from rosenblatt.files.chunks import Chunk, TableChunk, TermChunk


class ArrayEncoder(Encoder):
    """A table's numbers are used as they are, and an svmlight index is a column number."""

    def __init__(self, count: int, names: list[str] | None, dtype: str) -> None:
        super().__init__(Recipe("table", 1, names is not None, scaled=False, dtype=dtype), [])
        self._count, self.numeric_names = count, names or []

    def __len__(self) -> int:
        return self._count

    def names(self) -> Strings:
        if self.numeric_names:
            return pa.array(self.numeric_names)
        return pa.array(np.arange(self._count)).cast(pa.string())

    @cached_property
    def _for_tables(self) -> Encoder:  # built late, since a sparse model has millions of columns
        columns = [Column(name, "number") for name in self.names().to_pylist()]
        return Encoder(self.recipe, [*columns, Column("", "label")])

    def cells(self, chunk: TableChunk) -> dict[str, Any]:
        return self._for_tables.cells(chunk)

    def prepare(self, chunk: Chunk) -> Prepared:
        if isinstance(chunk, TermChunk) and input_kind(chunk) == "svmlight":
            return Prepared(np.empty(0), [chunk.terms.keep_entries(chunk.terms.keys < self._count)])
        return self._for_tables.prepare(chunk)

    def rows(self, prepared: Prepared, grow: bool) -> Rows:
        if not prepared.terms:
            return frozen(prepared.numbers)
        terms = prepared.terms[0]
        return frozen(Csr(terms.starts, terms.keys.astype(np.uint32), terms.values))
