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
        *(f"{column.name} is far out" for column in columns if column.flags_strays),
    ]


def _standardised(
    columns: Sequence[Column], values: Array, to_learn: bool
) -> tuple[Array, list[Array]]:
    """Also the flags of strays, which are moved to the edge of the ordinary values."""
    figures = [(column.centre, column.scale, column.reach or FARTHEST / CAP) for column in columns]
    centres, scales, reaches = np.array(figures).T[..., np.newaxis]
    caps = CAP * reaches if to_learn else FARTHEST
    values = ((values - centres) / scales).clip(-caps, caps)
    flags = []
    for column, own, reach in zip(columns, values, reaches, strict=True):
        if column.flags_strays:
            flags.append(is_stray := abs(own) > _INTO_THE_GAP * reach)
            own[is_stray] = np.copysign(reach, own[is_stray])
    return values, flags


def numeric_block(
    columns: Sequence[Column], cells: dict[str, Any], chunk: TableChunk, dtype: str, scaled: bool
) -> Array:
    """The features that `numeric_names` lists, with 0 for a missing value."""
    flagged = np.array([column.flags_missing for column in columns], bool)
    strays: list[Array] = []
    count = len(columns) + flagged.sum() + sum(column.flags_strays for column in columns)
    features = np.empty((count, len(chunk)), dtype)
    size, flag = max(1, CELLS_AT_ONCE // max(1, len(chunk))), len(columns)
    for start in range(0, len(columns), size):
        group = columns[start : start + size]
        values = _group(group, [cells[column.name] for column in group], chunk)
        missing = np.isnan(values)
        if scaled:
            values, found = _standardised(group, values, to_learn=not chunk.for_model)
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
