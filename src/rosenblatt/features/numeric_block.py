"""A table's numeric columns as one standardised array."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rosenblatt.core.rows import Array
from rosenblatt.features.columns import Column
from rosenblatt.features.numbers import CELLS_AT_ONCE, plain_block
from rosenblatt.features.strays import CAP
from rosenblatt.files.chunks import TableChunk

FARTHEST = 1e12  # standard deviations; beyond it a float32 square would overflow
USED = "used as they are"
_SIDES = {1: "high", -1: "low"}
_INTO_THE_GAP = 3  # times the reach of the ordinary values


def _column(column: Column, cells: Any, chunk: TableChunk) -> Array:
    values, dirty = column.numbers(cells, chunk)
    if dirty.any():
        example = repr(cells[int(dirty.argmax())].as_py())[:40]
        what = f"Cells of {column.name} that are not a {column.kind}"
        chunk.remark(what, dirty, f": {example}", "taken as missing")
    return values


def _group(columns: Sequence[Column], cells: list[Any], chunk: TableChunk) -> Array:
    """The values, with a row for each column."""
    are_numbers = len(columns) > 1 and all(column.kind == "number" for column in columns)
    if are_numbers and (values := plain_block(cells, chunk.decimal)) is not None:
        return values
    return np.array([_column(*pair, chunk) for pair in zip(columns, cells, strict=True)])


def numeric_names(columns: Sequence[Column]) -> list[str]:
    return [
        *(column.name for column in columns),
        *(f"{column.name} is missing" for column in columns if column.flags_missing),
        *(f"{one.name} is far too {_SIDES[side]}" for one in columns for side in one.stray_sides),
    ]


def _standardised(
    columns: Sequence[Column], values: Array, chunk: TableChunk
) -> tuple[Array, list[Array]]:
    """Also the flags of strays, which are moved to the edge of the ordinary values."""
    figures = [(column.centre, column.scale, column.reach or FARTHEST / CAP) for column in columns]
    centres, scales, reaches = np.array(figures).T[..., np.newaxis]
    values, flags = (values - centres) / scales, []
    for at, column in enumerate(columns):
        for side in column.stray_sides:
            flags.append(side * values[at] > _INTO_THE_GAP * reaches[at])
            values[at, flags[-1]] = side * reaches[at]
    is_far = abs(values) > CAP * reaches
    for at in np.flatnonzero(is_far.any(axis=1)).tolist():
        what = f"Values of {columns[at].name} far beyond the usual ones"
        chunk.remark(what, is_far[at], outcome=USED if chunk.for_model else "capped")
        cap = FARTHEST if chunk.for_model else CAP * reaches[at]
        values[at] = values[at].clip(-cap, cap)
    return values, flags


def numeric_block(
    columns: Sequence[Column], cells: dict[str, Any], chunk: TableChunk, dtype: str, scaled: bool
) -> Array:
    """The features that `numeric_names` lists, with 0 for a missing value."""
    flagged = np.array([column.flags_missing for column in columns], bool)
    strays: list[Array] = []
    count = len(columns) + flagged.sum() + sum(len(column.stray_sides) for column in columns)
    features = np.empty((count, len(chunk)), dtype)
    size, flag = max(1, CELLS_AT_ONCE // max(1, len(chunk))), len(columns)
    for start in range(0, len(columns), size):
        group = columns[start : start + size]
        values = _group(group, [cells[column.name] for column in group], chunk)
        missing = np.isnan(values)
        if scaled:
            values, found = _standardised(group, values, chunk)
            strays += found
        block = features[start : start + len(group)]
        block[:] = values
        block[missing] = 0
        flags = missing[flagged[start : start + size]]
        features[flag : flag + len(flags)] = flags
        flag += len(flags)
    if strays:
        features[flag:] = strays
    return np.ascontiguousarray(features.T)
