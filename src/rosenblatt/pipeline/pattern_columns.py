"""How the cells of a table become the units of a memory, and its units cells again.

Every column is a choice among the values that it holds. A choice of two takes one unit, and any
other takes a unit for each value.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.core.errors import InputError
from rosenblatt.core.memory import require_memory
from rosenblatt.core.rows import Array, starts_from
from rosenblatt.core.spellings import is_missing
from rosenblatt.core.strings import as_text
from rosenblatt.core.threads import map_ahead
from rosenblatt.features.categories import tidy_spelling
from rosenblatt.features.columns import Column
from rosenblatt.features.matching import match_columns
from rosenblatt.features.numbers import Ambiguous, as_mask, parse_numbers
from rosenblatt.files.chunks import TableChunk
from rosenblatt.files.csv_output import csv_cells, csv_lines

_CELLS_WRITTEN_AT_ONCE = 1 << 21
UNKNOWN, UNSEEN = -1, -2  # the choices of a cell that is missing, or has no stored value

Values = dict[str, str]  # from the key by which a cell is matched to the way it was written


def _coded(
    chunk: TableChunk, columns: list[Any], threshold: float | None
) -> tuple[Array, list[str], list[str]]:
    """A number for each cell, (columns, rows), and for each number its key and its spelling."""
    texts = [cells if pa.types.is_string(cells.type) else as_text(cells) for cells in columns]
    coded = pa.concat_arrays(texts).dictionary_encode(null_encoding="encode")
    codes, spelled = coded.indices.to_numpy(), as_text(coded.dictionary)
    try:
        numbers = parse_numbers(spelled, chunk.decimal).values
    except Ambiguous as error:
        row = int((codes == error.row).argmax()) % len(chunk)
        raise InputError(f"{chunk.place(row)}: {error}") from None
    if threshold is not None:
        spelled = pc.if_else(np.isnan(numbers), spelled, np.where(numbers > threshold, "1", "0"))
        numbers = np.where(np.isnan(numbers), np.nan, numbers > threshold)
    exact = np.abs(numbers) < 2**53  # longer numbers are codes, whose last digits matter
    words = pc.utf8_lower(tidy_spelling(spelled))
    keys = pc.if_else(exact, pa.array(numbers + 0.0).cast(pa.string()), words)
    keys = pc.if_else(as_mask(pc.equal(keys, "?")), "", keys)
    return codes.reshape(len(columns), -1), keys.to_pylist(), spelled.to_pylist()


def present(codes: Array, count: int) -> list[int]:
    """Which of `count` codes occur."""
    distinct = np.flatnonzero(np.bincount(codes)) if count <= len(codes) else np.unique(codes)
    return distinct.tolist()


@dataclass(frozen=True)
class TableLayout:
    columns: list[Column]  # of kind "category", "label" (the pattern's name) or "ignored"
    values: list[Values]  # for each category column
    has_header: bool
    threshold: float | None = None

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        columns = [Column(str(name), kind) for name, kind in values["columns"]]
        choices = [{key: str(text) for key, text in one.items()} for one in values["values"]]
        threshold = None if values["threshold"] is None else float(values["threshold"])
        layout = cls(columns, choices, bool(values["has_header"]), threshold)
        if len(layout.stored) != len(choices) or not all(choices):
            raise InputError("its columns do not fit their values")
        return layout

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "columns": [(column.name, column.kind) for column in self.columns]}

    @classmethod
    def of_units(cls, units: int, off: int) -> Self:
        columns = [Column(f"column {at + 1}", "category") for at in range(units)]
        return cls(columns, [{str(off): str(off), "1": "1"}] * units, has_header=False)

    @property
    def stored(self) -> list[str]:
        return [column.name for column in self.columns if column.kind == "category"]

    @property
    def label(self) -> str | None:
        return next((column.name for column in self.columns if column.kind == "label"), None)

    @property
    def starts(self) -> Array:
        return starts_from(np.array([1 if len(one) == 2 else len(one) for one in self.values]))

    @property
    def shape(self) -> tuple[int, ...]:
        return (int(self.starts[-1]),)

    @property
    def off(self) -> int:
        """A table of -1 and +1 makes a net that takes the same from Python."""
        return -1 if all(list(one) == ["-1", "1"] for one in self.values) else 0

    def cells(self, chunk: TableChunk) -> dict[str, Any]:
        return match_columns(chunk, self.columns, self.has_header)

    def coded(self, chunk: TableChunk) -> tuple[Array, list[str], list[str]]:
        cells = self.cells(chunk)
        return _coded(chunk, [cells[name] for name in self.stored], self.threshold)

    def choices(self, codes: Array, keys: list[str], blank_is_value: bool) -> Array:
        """Each cell's position among its column's values."""
        choices, table = np.empty(codes.shape, np.int16), np.empty(len(keys), np.int16)
        for column, values in enumerate(self.values):
            positions = {key: at for at, key in enumerate(values) if key or blank_is_value}
            for code in present(codes[column], len(keys)):
                absent = UNKNOWN if is_missing(keys[code]) else UNSEEN
                table[code] = positions.get(keys[code], absent)
            choices[column] = table[codes[column]]
        return choices

    def units(self, choices: Array) -> Array:
        """Rows of units for `choices`, which has a row for each column."""
        require_memory(8 * choices.shape[1] * self.shape[0], "The patterns", "Give fewer rows.")
        widths = np.diff(self.starts)
        wanted = np.concatenate([[1] if len(one) == 2 else range(len(one)) for one in self.values])
        spread = np.repeat(choices, widths, axis=0).T
        on: Array = np.equal(spread, wanted.astype(np.int16), order="C")
        return on

    def labels(self, chunk: TableChunk) -> list[str]:
        given = self.cells(chunk).get(self.label) if self.label else None
        return (
            [""] * len(chunk)
            if given is None
            else [text or "" for text in as_text(given).to_pylist()]
        )

    def csv(self, on: Array, names: list[str], threads: int) -> Iterator[bytes]:
        """A cell is left blank where its units do not pick one value."""
        written = [column for column in self.columns if column.kind != "ignored"]
        if self.has_header:
            header = csv_cells(pa.array([column.name for column in written], pa.string()))
            yield (",".join(header.to_pylist()) + "\n").encode()
        safe = cache(lambda *texts: csv_cells(pa.array([*texts, ""], pa.string())))
        step = max(1, _CELLS_WRITTEN_AT_ONCE // len(written))

        def lines(first: int) -> bytes:
            cells, units = [], np.ascontiguousarray(on[first : first + step].T)
            for values, own in zip(self.values, np.split(units, self.starts[1:-1]), strict=True):
                if len(values) == 2:
                    chosen = own[0].view(np.uint8)
                else:
                    chosen = np.where(own.sum(axis=0) == 1, own.argmax(axis=0), len(values))
                cells.append(safe(*values.values()).take(chosen))
            if self.label:
                at = [column.kind for column in written].index("label")
                cells.insert(at, csv_cells(pa.array(names[first : first + step], pa.string())))
            return csv_lines(cells)

        yield from map_ahead(lines, range(0, len(on), step), threads)
