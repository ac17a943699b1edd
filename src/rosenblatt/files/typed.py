"""Tables whose cells have types: Parquet, JSON Lines, data frames and arrays."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.json
lazy import pyarrow.parquet

from rosenblatt.core.errors import InputError
from rosenblatt.files.chunks import Parse, ReadOptions, Remark, TableChunk, malformed
from rosenblatt.files.layout import check_width, distinct_names
from rosenblatt.files.sources import Source
from rosenblatt.files.text_blocks import Block, text_blocks

_CELLS_IN_A_CHUNK = 1 << 19


def _flat(name: str, cells: Any) -> Iterator[tuple[str, Any]]:
    """Columns of numbers or strings. Records and vectors spread over several."""
    kind = cells.type
    if pa.types.is_struct(kind):
        for field, child in zip(kind, cells.flatten(), strict=True):
            yield from _flat(f"{name}.{field.name}", child)
    elif pa.types.is_dictionary(kind):
        yield from _flat(name, cells.dictionary.cast(pa.string()).take(cells.indices))
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind):
        yield name, cells
    elif not pa.types.is_nested(kind):
        try:
            yield name, cells.cast(pa.string())
        except pa.ArrowException:  # bytes that are not text
            yield name, pa.nulls(len(cells), pa.string())
    elif pa.types.is_floating(getattr(kind, "value_type", pa.null())):
        width = pc.max(pc.list_value_length(cells)).as_py() or 0
        padded = pc.list_slice(cells, 0, max(1, width), return_fixed_size_list=True)
        yield from ((f"{name}[{at}]", pc.list_element(padded, at)) for at in range(width))
    else:
        rows = (" ".join(map(str, row or ())) for row in cells.to_pylist())
        yield name, pa.array(rows, pa.string())


def _named(columns: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    whole = ((name, pa.chunked_array(cells).combine_chunks()) for name, cells in columns)
    flat = [part for name, cells in whole for part in _flat(name, cells)]
    names = distinct_names([name for name, _ in flat])
    return {name: cells for name, (_, cells) in zip(names, flat, strict=True)}


def _columns(table: Any) -> dict[str, Any]:
    return _named(zip(table.column_names, table.columns, strict=True))


def _parquet_chunk(source: str, batch: Any, done: int, total: int) -> TableChunk:
    lines = np.arange(done + 1, done + len(batch) + 1)
    columns = _columns(pa.table(batch))
    return TableChunk(source=source, lines=lines, progress=lines[-1] / total, columns=columns)


def parquet_chunks(source: Source, options: ReadOptions) -> Iterator[Parse]:
    with source.open() as stream:
        try:
            file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
            size, done = max(1000, _CELLS_IN_A_CHUNK // max(1, file.metadata.num_columns)), 0
            for batch in file.iter_batches(size, use_threads=False):
                yield partial(_parquet_chunk, source.name, batch, done, file.metadata.num_rows)
                done += len(batch)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{source.name} is not a whole Parquet file: {error}") from None


def _arrow_column(cells: Any) -> Any:
    try:
        return pa.chunked_array(pa.array(cells, from_pandas=True))
    except pa.ArrowException, OverflowError:  # mixed types, which the typing of text sorts out
        texts = [None if cell is None or cell != cell else str(cell) for cell in cells]
        return pa.chunked_array([texts], pa.string())


def _json_by_line(source: str, block: Block, options: ReadOptions) -> TableChunk:
    lines, rows, remarks = [], [], list[Remark]()
    for line, text in enumerate(block.data.split(b"\n"), block.first_line):
        try:
            row = json.loads(text)
        except ValueError, RecursionError:
            row = None
        if isinstance(row, dict):
            lines.append(line)
            rows.append(row)
        elif text.strip():
            remarks.append(malformed(source, line, "it is not one JSON object", options))
    names = dict.fromkeys(name for row in rows for name in row)
    check_width(len(names))
    columns = _named((name, _arrow_column([row.get(name) for row in rows])) for name in names)
    return TableChunk(
        source=source,
        lines=np.array(lines, np.int64),
        progress=block.progress,
        remarks=remarks,
        columns=columns,
        ragged=True,
    )


def _json_chunk(source: str, block: Block, options: ReadOptions) -> TableChunk:
    try:
        whole = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block.data) + 1)
        table = pyarrow.json.read_json(pa.BufferReader(block.data), whole)
    except pa.ArrowException:
        table = None
    if table is None or table.num_rows != block.line_count:
        return _json_by_line(source, block, options)
    lines = block.first_line + np.arange(block.line_count)
    columns = _columns(table)
    return TableChunk(
        source=source, lines=lines, progress=block.progress, columns=columns, ragged=True
    )


def json_chunks(source: Source, options: ReadOptions) -> Iterator[Parse]:
    for block in text_blocks(source, options.encoding):
        yield partial(_json_chunk, source.name, block, options)


def frame_chunk(data: Any, source: str = "the input") -> TableChunk:
    """A data frame, a dict of columns, one or more rows as dicts, a 2-D array, or texts."""
    if isinstance(data, list) and data and all(isinstance(row, dict) for row in data):
        data = {
            name: [row.get(name) for row in data] for name in {k: 0 for row in data for k in row}
        }
    elif isinstance(data, dict) and all(
        np.isscalar(cell) or cell is None for cell in data.values()
    ):
        data = {name: [cell] for name, cell in data.items()}
    if isinstance(data, pa.Table) or (hasattr(data, "to_arrow") and hasattr(data, "columns")):
        columns, has_header = _columns(pa.table(data)), True
    elif isinstance(data, dict) or hasattr(data, "columns"):
        columns = _named((str(name), _arrow_column(cells)) for name, cells in data.items())
        has_header = any(isinstance(name, str) for name in data)
    else:
        array = data if isinstance(data, np.ndarray) else np.array(data, object)
        if array.ndim == 1 and all(isinstance(c, str) or c is None or c != c for c in array[:10]):
            array = array[:, np.newaxis]
        if array.ndim != 2:
            raise InputError(f"Expected rows and columns, not an array of shape {array.shape}.")
        columns, has_header = _named(("", _arrow_column(cells)) for cells in array.T), False
    count = len(next(iter(columns.values()), ()))
    return TableChunk(
        source=source, lines=np.arange(1, count + 1), columns=columns, has_header=has_header
    )
