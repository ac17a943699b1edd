"""Taking the rows that are not data out of a table: blanks, repeated headers, totals and notes."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.core.rows import Array
from rosenblatt.core.spellings import looks_numeric
from rosenblatt.core.strings import cell_strings, without_marks
from rosenblatt.files.chunks import TableChunk
from rosenblatt.files.layout import Layout, Record

_TOTALS = re.compile(r"(grand |sub-?)?(totals?|sum|summe|gesamt|average|mean)\b[^a-z]*", re.I)


def _rows_matching(columns: list[Any], cells: Record) -> Array:
    rows = np.arange(len(columns[0]))
    for column, cell in zip(columns, cells, strict=False):
        some = column if len(rows) == len(column) else column.take(rows)
        trimmed = pc.ascii_trim_whitespace(cell_strings(some))
        rows = rows[pc.equal(trimmed, cell).to_numpy(zero_copy_only=False)]
        if not len(rows):
            break
    return rows


def _is_sum(column: Any, rows: Array) -> bool | None:
    """Whether the last of `rows` adds up the others; None if the column cannot tell."""
    for some in (rows[-20:], rows):  # the last few nearly always settle it
        text = without_marks(column.take(some))
        try:
            numbers = text.fill_null("0").cast("float64").to_numpy()
        except pa.ArrowInvalid:
            return None
        is_telling = np.count_nonzero(numbers[:-1]) > 3 and text[-1].is_valid
        if is_telling and not abs(numbers[-1]) > 1.5 * np.abs(numbers[:-1]).max():
            return False
    return bool(np.isclose(numbers[:-1].sum(), numbers[-1], 1e-6, 0)) if is_telling else None


def _sums_the_rest(columns: list[Any], rows: Array) -> bool:
    sums = [found for column in columns[:50] if (found := _is_sum(column, rows)) is not None]
    return sum(sums) >= max(2, len(sums) / 2)


def _is_footer(columns: list[Any], rows: Array) -> bool:
    """Whether the last of `rows` is a note or a row of totals."""
    last = (column[int(rows[-1])].as_py() for column in columns)
    cells = list(
        zip(columns, ("" if cell is None else str(cell).strip() for cell in last), strict=True)
    )
    words = [(column, cell) for column, cell in cells if cell]
    if (
        len(words) == 1
        and len(columns) > 2
        and " " in cells[0][1]
        and not looks_numeric(cells[0][1])
    ):
        return True
    named = any(
        _TOTALS.fullmatch(cell) and len(_rows_matching([column], [cell])) == 1
        for column, cell in words
    )
    others_are_numbers = sum(not looks_numeric(cell) for _, cell in words) == 1
    return (named and others_are_numbers) or _sums_the_rest(columns, rows)


def tidy(chunk: TableChunk, columns: list[Any], layout: Layout, is_last: bool) -> TableChunk:
    """Fill `chunk` with the named columns, less blank rows, repeated headers and footers.

    The columns hold text or, from a sheet, numbers with null for a blank.
    """
    kept = np.ones(len(chunk), bool)
    kept[_rows_matching(columns, [""] * len(columns))] = False
    chunk.remark("Blank rows skipped", ~kept & np.logical_or.accumulate(kept[::-1])[::-1])
    if layout.header:
        repeated = np.zeros_like(kept)
        repeated[_rows_matching(columns, layout.header)] = True
        chunk.remark("Repeated headers skipped", repeated)
        kept &= ~repeated
    footers = np.zeros_like(kept)
    while is_last and kept.sum() > 2 and _is_footer(columns, rows := np.flatnonzero(kept)):
        kept[rows[-1]], footers[rows[-1]] = False, True
    chunk.remark("Totals or notes below the table skipped", footers)
    width = len(layout.names)
    if len(columns) > width:  # text that a spreadsheet spilled into unnamed columns
        spilled = pc.binary_join_element_wise(*map(cell_strings, columns[width - 1 :]), "\t")
        columns = [*columns[: width - 1], pc.ascii_rtrim(spilled, "\t")]
    named = dict(zip(layout.names, columns, strict=True))
    chunk = replace(chunk, columns=named, has_header=layout.header is not None)
    return chunk if kept.all() else chunk.take(np.flatnonzero(kept))
