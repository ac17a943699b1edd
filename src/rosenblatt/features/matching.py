"""Finding a model's columns in another table: by name, or by position where there are none."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.core.errors import InputError
from rosenblatt.core.spellings import name_key
from rosenblatt.core.strings import as_text
from rosenblatt.core.wording import listed
from rosenblatt.features.columns import FEATURES, Column
from rosenblatt.files.chunks import TableChunk


def _free_text(chunk: TableChunk) -> str | None:
    """The column that has far more words than any other."""
    spaces = {
        name: pc.mean(pc.count_substring(as_text(cells[:200]), " ")).as_py() or 0
        for name, cells in chunk.columns.items()
    }
    *others, wordiest = sorted(spaces, key=spaces.__getitem__)
    return wordiest if others and spaces[wordiest] >= 1 + 3 * spaces[others[-1]] else None


def _by_position(chunk: TableChunk, columns: Sequence[Column]) -> dict[str, Any]:
    by_kind = {column.kind: column.name for column in columns}
    is_text_model = len(columns) == 2 and set(by_kind) == {"label", "text"}
    if is_text_model and chunk.for_model and (text := _free_text(chunk)):
        others = [cells for name, cells in chunk.columns.items() if name != text]
        label = {by_kind["label"]: others[0]} if len(others) == 1 else {}
        return {by_kind["text"]: chunk.columns[text], **label}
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
