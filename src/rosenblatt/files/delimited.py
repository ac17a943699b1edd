"""CSV and TSV. Arrow reads the blocks that are regular, and the csv module reads the rest."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.core.strings import Strings
from rosenblatt.files.chunks import Parse, ReadOptions, Remark, TableChunk, malformed, place
from rosenblatt.files.dialect import SAMPLE_RECORDS, Dialect, sniff
from rosenblatt.files.escaping import Quoting
from rosenblatt.files.layout import Layout, find_layout
from rosenblatt.files.sources import Source
from rosenblatt.files.text_blocks import Block, text_blocks
from rosenblatt.files.tidying import tidy
from rosenblatt.files.wide_reads import count_bytes

_COMMENT = re.compile(r"#(?!\d)|[-+=]{3,}$|```")
_BACKSLASHES = "Files with a backslash before quotes"
_SAMPLE_BYTES = 1 << 18
_BYTES_TO_DECIDE = 1 << 20
_WIDE_BLOCK = 1 << 23
_LONGEST_QUOTED = 1 << 24


def _after_last_record(data: bytes) -> int:
    """The last line end with an even number of quotes before it."""
    end = last = data.rfind(b"\n") + 1
    odd = b'"' in data and count_bytes(data, b'"', end) % 2
    while odd:
        earlier = data.rfind(b"\n", 0, data.rfind(b'"', 0, end)) + 1
        odd ^= data.count(b'"', earlier, end) % 2
        end = earlier
    return last if end == 0 and len(data) > _LONGEST_QUOTED else end


def _read_regular(block: Block, dialect: Dialect) -> list[Strings] | None:
    """The columns, if every line of the block is one whole record."""
    if dialect.padded:
        return None
    names = [str(position) for position in range(dialect.fields)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block.data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(block.data) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(delimiter=dialect.delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.string())
            ),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != block.line_count:
        return None
    return [column.chunk(0) for column in table.combine_chunks().columns]


def _is_note(record: list[str]) -> bool:
    """Tells a line below the table from a last row that was cut short."""
    first = record[0].strip()
    return bool(re.match(r"[(*]|[^\d]*:( |$)", first)) or (len(record) == 1 and " " in first)


def _read_irregular(
    chunk: TableChunk, block: Block, dialect: Dialect, is_last: bool, options: ReadOptions
) -> tuple[Array, list[Strings]]:
    fields, lines, records = dialect.fields, [], []
    found = list(dialect.records(block.data.decode()))
    last_whole = max((at for at, record in found if len(record) >= fields), default=-1)
    for at, record in found:
        line = block.first_line + at
        if fields == 1:
            record = [dialect.delimiter.join(record)]
        elif len(record) > fields and not "".join(record[fields:]).strip():
            record = record[:fields]
        elif len(chunk.columns) <= len(record) < fields:
            record += [""] * (fields - len(record))
        if len(record) == fields:
            lines.append(line)
            records.append(record)
        elif _COMMENT.match(record[0]) or (is_last and at > last_whole and _is_note(record)):
            chunk.remarks.append(Remark("Comments or notes skipped", 1, place(chunk.source, line)))
        else:
            cause = f"it has {len(record)} cells where the table has {len(chunk.columns)}"
            chunk.remarks.append(malformed(chunk.source, line, cause, options))
    columns = zip(*records, strict=True) if records else [()] * fields
    return np.array(lines, np.int64), [pa.array(column, pa.string()) for column in columns]


def _parse_block(
    blank: TableChunk,
    block: Block,
    dialect: Dialect,
    layout: Layout,
    is_last: bool,
    options: ReadOptions,
) -> TableChunk:
    lines = block.first_line + np.arange(block.line_count)
    chunk = replace(blank, progress=block.progress, remarks=list(blank.remarks))
    columns = _read_regular(block, dialect)
    if columns is None:
        lines, columns = _read_irregular(chunk, block, dialect, is_last, options)
    return tidy(replace(chunk, lines=lines), columns, layout, is_last)


def _without_lines(block: Block, count: int) -> Block:
    data = block.data.split(b"\n", count)[count] if count <= block.line_count else b""
    return Block(data, block.first_line + count, max(0, block.line_count - count), block.progress)


def _blocks(source: Source, options: ReadOptions, remarks: list[Remark]) -> Iterator[Block]:
    """Blocks of whole records, with quotes as CSV has them. Adds to `remarks` as it goes."""
    start = next(text_blocks(source, options.encoding, _BYTES_TO_DECIDE), Block(b"", 1, 0, 1))
    # Each column of a block costs some calls, so a wide table gets blocks with more rows.
    size = _WIDE_BLOCK if len(start.data) > 2000 * start.line_count else None
    quoting, is_noted = Quoting(start.data, options.delimiter, options.expected_names), False
    for block in text_blocks(
        source, options.encoding, size, lambda data: _after_last_record(quoting.as_csv(data))
    ):
        data = quoting.as_csv(block.data)
        if not is_noted and data != block.data:
            line = block.first_line + data.count(b"\n", 0, block.data.find(b'\\"'))
            remarks.append(Remark(_BACKSLASHES, 1, place(source.name, line)))
            is_noted = True
        yield block._replace(data=data)


def delimited_chunks(source: Source, options: ReadOptions) -> Iterator[Parse]:
    remarks: list[Remark] = []
    blocks = _blocks(source, options, remarks)
    first = next((block for block in blocks if not block.data.isspace()), None)
    if first is None:
        return
    enough = max(_SAMPLE_BYTES, 20 * first.data.find(b"\n"))
    text = first.data[: first.data.find(b"\n", enough) + 1 or None].decode()
    if text.count("\0") > 1 + len(text) // 200:
        raise InputError(
            f"{source.name} is not a table: it is binary, or it needs --encoding utf-16-le."
        )
    dialect = sniff(text, options.delimiter, options.expected_names)
    sample = list(islice(dialect.records(text), SAMPLE_RECORDS))
    if not sample:
        return
    records = [[dialect.delimiter.join(r)] if dialect.fields == 1 else r for _, r in sample]
    layout = find_layout(source.name, records, options)
    dialect = replace(dialect, fields=layout.fields)
    blank = TableChunk(
        source=source.name,
        lines=np.empty(0, np.int64),
        columns=dict.fromkeys(layout.names),
        decimal=dialect.decimal,
    )
    head_lines = sample[layout.skip][0] if layout.skip < len(sample) else text.count("\n")
    remarks += layout.remarks(source.name, [first.first_line + at for at, _ in sample])
    for block, following in pairwise(chain([_without_lines(first, head_lines)], blocks, [None])):
        assert block is not None
        noted = replace(blank, remarks=remarks.copy())
        remarks.clear()
        yield partial(_parse_block, noted, block, dialect, layout, following is None, options)
