"""The rows of a table as the patterns of a memory, and its states as rows again.

Every column is a choice among the values that it holds. A choice of two takes one unit, and any
other takes a unit for each value.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.core.errors import InputError
from rosenblatt.core.memory import require_memory
from rosenblatt.core.rows import Array, starts_from
from rosenblatt.core.spellings import is_missing, looks_numeric, name_key
from rosenblatt.features.categories import tidy_spelling
from rosenblatt.features.columns import Column, Kind, find_columns, listed
from rosenblatt.features.matching import match_columns
from rosenblatt.features.numbers import Ambiguous, as_mask, as_text, parse_numbers
from rosenblatt.files.chunks import ReadOptions, Remark, Remarks, TableChunk
from rosenblatt.files.csv_output import csv_cells, csv_lines
from rosenblatt.files.formats import read_chunks
from rosenblatt.files.sources import Source
from rosenblatt.pipeline.patterns import Patterns

MOST_VALUES = 256
_NAMING_COLUMNS = ("name", "id", "label", "pattern")
_CELLS_WRITTEN_AT_ONCE = 1 << 22
_UNKNOWN, _UNSEEN = -1, -2

Values = dict[str, str]  # from the key by which a cell is matched to the way it was written


def _chunks(sources: Sequence[Source], options: ReadOptions) -> Iterator[TableChunk]:
    rows = 0
    for parse in read_chunks(sources, options):
        if not isinstance(chunk := parse(), TableChunk):
            raise InputError(f"{chunk.source} is not a table. If it is, name its --format.")
        rows += len(chunk)
        yield chunk
    if not rows:
        raise InputError(f"There are no rows in {listed(source.name for source in sources)}.")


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


def _present(codes: Array, count: int) -> list[int]:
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
            for code in _present(codes[column], len(keys)):
                absent = _UNKNOWN if is_missing(keys[code]) else _UNSEEN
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

    def cues(self, sources: Sequence[Source], options: ReadOptions) -> Patterns:
        """Blank cells, ? and NA are unknown. So are absent columns, and values never stored."""
        names = (*self.stored, *filter(None, [self.label])) if self.has_header else ()
        options = replace(options, labels_optional=True, expected_names=names)
        worded = any(key.isalpha() for values in self.values for key in values)
        if options.header is None and worded and not self.has_header:  # a wrong word is no header
            options = replace(options, header=False)
        parts, places, labels, remarks = [], list[str](), list[str](), Remarks()
        for chunk in _chunks(sources, options):
            remarks.add(chunk.remarks)
            if not len(chunk):
                continue
            self._check_width(chunk)
            whole = self._with_every_column(chunk, remarks)
            codes, keys, spelled = self.coded(whole)
            labels += self.labels(whole)
            parts.append(self.choices(codes, keys, blank_is_value=False))
            places += map(chunk.place, range(len(chunk)))
            if (unseen := parts[-1].T == _UNSEEN).any():
                row, column = np.argwhere(unseen)[0]
                cell = f"{self.stored[column]}: {listed([spelled[codes[column, row]]])!r}"
                what = "Values that no stored row has, taken as unknown"
                remarks.add([Remark(what, int(unseen.sum()), f"{chunk.place(row)}, {cell}")])
        choices = np.hstack(parts)
        known = np.repeat(choices.T >= 0, np.diff(self.starts), axis=1)
        partial = (choices == _UNKNOWN).any(axis=0)
        return Patterns(self.units(choices), places, remarks.sentences(), known, partial, labels)

    def labels(self, chunk: TableChunk) -> list[str]:
        given = self.cells(chunk).get(self.label) if self.label else None
        return (
            [""] * len(chunk)
            if given is None
            else [text or "" for text in as_text(given).to_pylist()]
        )

    def _with_every_column(self, chunk: TableChunk, remarks: Remarks) -> TableChunk:
        """A table that shares no column with the memory is left as it is, to be refused."""
        present = set(map(name_key, chunk.columns))
        absent = [name for name in self.stored if name_key(name) not in present]
        is_named = self.label is not None and name_key(self.label) in present
        is_related = is_named or len(absent) < len(self.stored)
        if not (absent and is_related and chunk.has_header and self.has_header):
            return chunk
        what = "Rows that lack columns, which are taken as unknown"
        remarks.add([Remark(what, len(chunk), f"{chunk.place(0)}, {listed(absent)}")])
        blanks = dict.fromkeys(absent, pa.nulls(len(chunk), pa.string()))
        return replace(chunk, columns={**chunk.columns, **blanks})

    def _check_width(self, chunk: TableChunk) -> None:
        if chunk.has_header or len(chunk.columns) >= len(self.stored):
            return
        raise InputError(
            f"{chunk.source} has {len(chunk.columns):,} columns with values, and the memory has "
            f"{len(self.stored):,}. If the last ones are unknown, write ? in them."
        )

    def csv(self, on: Array, names: list[str]) -> Iterator[bytes]:
        """A cell is left blank where its units do not pick one value."""
        written = [column for column in self.columns if column.kind != "ignored"]
        if self.has_header:
            header = csv_cells(pa.array([column.name for column in written], pa.string()))
            yield (",".join(header.to_pylist()) + "\n").encode()
        safe = cache(lambda *texts: csv_cells(pa.array([*texts, ""], pa.string())))
        step = max(1, _CELLS_WRITTEN_AT_ONCE // len(written))
        for first in range(0, len(on), step):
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
            yield csv_lines(cells)


def _naming_column(chunk: TableChunk) -> str | None:
    names = list(chunk.columns)
    for usual in _NAMING_COLUMNS:
        if found := [name for name in names if name_key(name) == usual]:
            return found[0]
    first = as_text(chunk.columns[names[0]])
    unnamed = chunk.has_header and names[0] == "column 1"  # as pandas and R write row names
    distinct = len(first.unique()) == len(first) > 2
    return names[0] if unnamed or (distinct and parse_numbers(first).dirty.all()) else None


def _plan(chunk: TableChunk, label: str | None, ignore: Sequence[str]) -> list[Column]:
    names = list(chunk.columns)
    kinds: dict[str, Kind] = {n: "ignored" for one in ignore for n in find_columns(one, names)}
    if label:
        kinds[find_columns(label, names, several=False)[0]] = "label"
    elif len(names) > 1 and (found := _naming_column(chunk)):
        kinds.setdefault(found, "label")
    if len(kinds) == len(names):
        raise InputError(f"{chunk.source} has no column left to store.")
    return [Column(name, kinds.get(name, "category")) for name in names]


def _gather(layout: TableLayout, codes: Array, keys: list[str], spelled: list[str]) -> None:
    for name, values, column in zip(layout.stored, layout.values, codes, strict=True):
        for code in _present(column, len(keys)):
            values.setdefault(keys[code], spelled[code])
        if len(values) > MOST_VALUES:
            raise InputError(
                f"Column {name} has over {MOST_VALUES} different values. Leave it out with "
                "--ignore, name the patterns by it with --label, or split numbers with --threshold."
            )


def table_patterns(
    sources: Sequence[Source],
    options: ReadOptions,
    label: str | None,
    ignore: Sequence[str],
    threshold: float | None,
) -> tuple[Patterns, TableLayout]:
    layout, coded, names, remarks = None, [], list[str](), Remarks()
    for chunk in _chunks(sources, options):
        remarks.add(chunk.remarks)
        if not len(chunk):
            continue
        if layout is None:
            columns = _plan(chunk, label, ignore)
            empty: list[Values] = [{} for column in columns if column.kind == "category"]
            layout = TableLayout(columns, empty, chunk.has_header, threshold)
        codes, keys, spelled = layout.coded(chunk)
        _gather(layout, codes, keys, spelled)
        coded.append((codes.astype(np.min_scalar_type(len(keys))), keys))
        texts = layout.labels(chunk)
        names += [text or f"row {at}" for at, text in enumerate(texts, len(names) + 1)]
    assert layout is not None
    every = {key: text for values in layout.values for key, text in values.items()}
    lone_row = len(names) == 1 and not layout.has_header and options.header is None
    if lone_row and not any(map(looks_numeric, every)):
        raise InputError(
            f"{sources[0].name} has only a header. If that row is a pattern, pass --no-header."
        )
    # In a table of 0 and 1, a column that is all 0 must still know a cue's 1.
    shared = [every if len(every) == 2 else values for values in layout.values]
    layout = replace(layout, values=[dict(sorted(values.items())) for values in shared])
    choices = np.hstack([layout.choices(codes, keys, True) for codes, keys in coded])
    return Patterns(layout.units(choices), names, remarks.sentences() + _notes(layout)), layout


def _notes(layout: TableLayout) -> list[str]:
    notes = [f"Patterns are named by column {layout.label}."] if layout.label else []
    columns = list(zip(layout.stored, layout.values, strict=True))
    if gaps := [name for name, values in columns if "" in values]:
        notes.append(f"A missing cell is stored as a value of its own, in: {listed(gaps, 6)}.")
    if many := [name for name, values in columns if sum(k[-1:].isdigit() for k in values) > 10]:
        notes.append(
            f"Numbers match only when equal, unless you pass --threshold: {listed(many, 6)}."
        )
    return notes
