"""The rows of tables as patterns to store, or as cues."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.core.spellings import looks_numeric, name_key
from rosenblatt.core.strings import as_text
from rosenblatt.core.threads import map_ahead
from rosenblatt.core.wording import listed
from rosenblatt.features.columns import Column, Kind, find_columns
from rosenblatt.features.numbers import parse_numbers
from rosenblatt.files.chunks import ReadOptions, Remark, Remarks, TableChunk
from rosenblatt.files.formats import read_chunks
from rosenblatt.files.sources import Source
from rosenblatt.pipeline.pattern_columns import UNKNOWN, UNSEEN, TableLayout, Values, present
from rosenblatt.pipeline.patterns import Patterns

MOST_VALUES = 256
_NAMING_COLUMNS = ("name", "id", "label", "pattern")


def _tables(
    sources: Sequence[Source], options: ReadOptions, threads: int, remarks: Remarks
) -> Iterator[TableChunk]:
    """The chunks that have rows."""
    rows = 0
    for chunk in map_ahead(lambda parse: parse(), read_chunks(sources, options), threads):
        if not isinstance(chunk, TableChunk):
            raise InputError(f"{chunk.source} is not a table. If it is, name its --format.")
        remarks.add(chunk.remarks)
        rows += len(chunk)
        if len(chunk):
            yield chunk
    if not rows:
        raise InputError(f"There are no rows in {listed(source.name for source in sources)}.")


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
        for code in present(column, len(keys)):
            values.setdefault(keys[code], spelled[code])
        if len(values) > MOST_VALUES:
            raise InputError(
                f"Column {name} has over {MOST_VALUES} different values. Leave it out with "
                "--ignore, name the patterns by it with --label, or split numbers with --threshold."
            )


def table_patterns(
    sources: Sequence[Source],
    options: ReadOptions,
    threads: int,
    label: str | None,
    ignore: Sequence[str],
    threshold: float | None,
) -> tuple[Patterns, TableLayout]:
    layout, coded, names, remarks = None, [], list[str](), Remarks()
    for chunk in _tables(sources, options, threads, remarks):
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


def _with_every_column(layout: TableLayout, chunk: TableChunk, remarks: Remarks) -> TableChunk:
    """A table that shares no column with the memory is left as it is, to be refused."""
    given = set(map(name_key, chunk.columns))
    absent = [name for name in layout.stored if name_key(name) not in given]
    is_named = layout.label is not None and name_key(layout.label) in given
    is_related = is_named or len(absent) < len(layout.stored)
    if not (absent and is_related and chunk.has_header and layout.has_header):
        return chunk
    what = "Rows that lack columns, which are taken as unknown"
    remarks.add([Remark(what, len(chunk), f"{chunk.place(0)}, {listed(absent)}")])
    blanks = dict.fromkeys(absent, pa.nulls(len(chunk), pa.string()))
    return replace(chunk, columns={**chunk.columns, **blanks})


def _check_width(layout: TableLayout, chunk: TableChunk) -> None:
    if chunk.has_header or len(chunk.columns) >= len(layout.stored):
        return
    raise InputError(
        f"{chunk.source} has {len(chunk.columns):,} columns with values, and the memory has "
        f"{len(layout.stored):,}. If the last ones are unknown, write ? in them."
    )


def table_cues(
    sources: Sequence[Source], options: ReadOptions, threads: int, layout: TableLayout
) -> Patterns:
    """Blank cells, ? and NA are unknown. So are absent columns, and values never stored."""
    names = (*layout.stored, *filter(None, [layout.label])) if layout.has_header else ()
    options = replace(options, labels_optional=True, expected_names=names)
    worded = any(key.isalpha() for values in layout.values for key in values)
    if options.header is None and worded and not layout.has_header:  # a wrong word is no header
        options = replace(options, header=False)
    parts, places, labels, remarks = [], list[str](), list[str](), Remarks()
    for chunk in _tables(sources, options, threads, remarks):
        _check_width(layout, chunk)
        whole = _with_every_column(layout, chunk, remarks)
        codes, keys, spelled = layout.coded(whole)
        labels += layout.labels(whole)
        parts.append(layout.choices(codes, keys, blank_is_value=False))
        places += map(chunk.place, range(len(chunk)))
        if (unseen := parts[-1].T == UNSEEN).any():
            row, column = np.argwhere(unseen)[0]
            cell = f"{layout.stored[column]}: {listed([spelled[codes[column, row]]])!r}"
            what = "Values that no stored row has, taken as unknown"
            remarks.add([Remark(what, int(unseen.sum()), f"{chunk.place(row)}, {cell}")])
    choices = np.hstack(parts)
    known = np.repeat(choices.T >= 0, np.diff(layout.starts), axis=1)
    partial = (choices == UNKNOWN).any(axis=0)
    return Patterns(layout.units(choices), places, remarks.sentences(), known, partial, labels)
