"""Finding a model's columns in another table: by name, or by position where there are none."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from rosenblatt.core.errors import InputError
from rosenblatt.core.spellings import name_key
from rosenblatt.features.columns import FEATURES, Column, listed
from rosenblatt.files.chunks import TableChunk


def _by_position(chunk: TableChunk, columns: Sequence[Column]) -> dict[str, Any]:
    unlabelled = [column for column in columns if column.kind != "label"]
    used = [column for column in columns if column.kind in FEATURES]
    for expected in (columns, unlabelled, used):
        if len(expected) == len(chunk.columns):
            return dict(zip((c.name for c in expected), chunk.columns.values(), strict=True))
    raise InputError(
        f"{chunk.source} has {len(chunk.columns)} columns. With no names to match them by, it "
        f"needs the model's {len(columns)} in order, or {len(unlabelled)} without the label."
    )


def match_columns(chunk: TableChunk, columns: Sequence[Column], has_header: bool) -> dict[str, Any]:
    """The chunk's cells under the model's names. Only columns that give features must be there."""
    if not (chunk.has_header and has_header):
        return _by_position(chunk, columns)
    found = {c.name: chunk.columns[c.name] for c in columns if c.name in chunk.columns}
    if len(found) == len(columns):
        return found
    others = {name_key(name): cells for name, cells in chunk.columns.items() if name not in found}
    absent = []
    for column in (column for column in columns if column.name not in found):
        if name_key(column.name) in others:
            found[column.name] = others[name_key(column.name)]
        elif column.kind in FEATURES:
            absent.append(column.name)
    shares_none = len(absent) == sum(column.kind in FEATURES for column in columns)
    if absent and (shares_none or not chunk.ragged):
        raise InputError(
            f"{chunk.source} lacks columns that the model needs: {listed(absent)}. "
            f"It has: {listed(chunk.columns)}."
        )
    return found | {name: pa.nulls(len(chunk), pa.string()) for name in absent}
