"""A table's column as an evenly spaced series, oldest first, with NaN in its gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.core.spellings import looks_numeric
from rosenblatt.core.strings import as_text
from rosenblatt.core.wording import listed
from rosenblatt.features.columns import find_columns, located
from rosenblatt.features.numbers import parse_numbers
from rosenblatt.files.chunks import ReadOptions, Remarks, TableChunk
from rosenblatt.files.formats import read_chunks
from rosenblatt.files.sources import open_sources
from rosenblatt.pipeline.planning import joined
from rosenblatt.pipeline.series_times import find_times, is_numeric, read_times, with_rest_of_date
from rosenblatt.recurrent.backtest import training_points
from rosenblatt.recurrent.series_input import first_used
from rosenblatt.recurrent.series_shape import LONGEST_SEASON, find_season
from rosenblatt.recurrent.timeline import Timeline, timeline_of


@dataclass(frozen=True)
class Series:
    name: str
    values: Array
    inputs: Array  # (points, input columns)
    timeline: Timeline | None
    notes: list[str]

    def season(self) -> int | None:
        """The calendar's, unless the values show a multiple of it, such as a week of hours."""
        used = self.values[first_used(self.values) :]
        early = used[: training_points(len(used))]
        usual = self.timeline.season if self.timeline else 1
        if not 1 < usual <= min(LONGEST_SEASON, len(early) // 2) or np.isnan(early[-usual:]).all():
            return None
        found = find_season(early)
        return found if found % usual == 0 else usual


def _value_column(table: TableChunk, taken: Sequence[str]) -> str:
    names = [
        name for name, cells in table.columns.items() if name not in taken and is_numeric(cells)
    ]
    if len(names) == 1:
        return names[0]
    if not names and any(is_numeric(table.columns[name]) for name in taken):
        raise InputError(
            f"{table.source}: the times and --inputs ({listed(taken)}) leave no series. "
            "Name it with --column."
        )
    if not names:
        raise InputError(f"{table.source} has no column of numbers: {listed(table.columns)}.")
    raise InputError(f"{table.source}: name the series with --column. Candidates: {listed(names)}.")


def _read_table(path: str, options: ReadOptions) -> tuple[TableChunk, list[str]]:
    remarks, tables = Remarks(), []
    with open_sources([path]) as sources:
        if len(sources) > 1:
            raise InputError(f"{path} is {len(sources)} files, and a series has to be in one.")
        for parse in read_chunks(sources, options):
            chunk = parse()
            if not isinstance(chunk, TableChunk):
                raise InputError(f"{chunk.source} is not a table. If it is, name its --format.")
            remarks.add(chunk.remarks)
            tables += [chunk] if len(chunk) else []
    if not tables:
        raise InputError(f"{sources[0].name} has no rows.")
    return joined(tables), remarks.sentences()


def _refuse(table: TableChunk, name: str, rows: Array, what: str, skip: bool) -> None:
    """Stop at the first of the marked cells or, with `skip`, count them."""
    if rows.any() and not skip:
        row = int(rows.argmax())
        cell = listed([as_text(table.columns[name])[row].as_py()])
        raise InputError(
            f"{table.place(row)}, column {name}: {cell!r} is not {what}. "
            "Mend it, or pass --skip-bad."
        )
    table.remark(f"Cells of {name} skipped, as not {what}", rows)


def _numbers(table: TableChunk, name: str, skip_bad: bool) -> Array:
    with located(table, name):
        values, dirty = parse_numbers(table.columns[name], table.decimal)
    _refuse(table, name, dirty, "a number", skip_bad)
    return values


def _in_time_order(
    table: TableChunk, names: Sequence[str], known: Array, skip_bad: bool
) -> tuple[Array, Timeline | None, str]:
    """The rows from the first known value to the last, their timeline, and a word on both."""
    times, are_days, reading = read_times(table, names)
    name, what = listed(names), "part of a date" if names[1:] else "a date"
    _refuse(table, names[-1], np.isnan(times) & known, what, skip_bad)
    rows = np.flatnonzero(~np.isnan(times))
    rows = _trimmed(rows[np.argsort(times[rows], kind="stable")], known)
    if (repeats := np.flatnonzero(np.diff(times[rows]) == 0)).size:
        first, second = rows[repeats[0] : repeats[0] + 2]
        raise InputError(
            f"{table.place(second)}, column {name}: the same time as line {table.lines[first]}. "
            "A series has one row for each time: keep one, or add them up. "
            "To take the rows as they come, pass --no-dates."
        )
    timeline = timeline_of(times[rows], are_days)
    order = f", {reading}" * bool(reading) + ", sorted" * bool((np.diff(rows) < 0).any())
    spacing = f"steps of {timeline.step}" if timeline else "uneven, so each row counts as one step"
    return rows, timeline, f"Times: {name}{order}; {spacing}."


def _trimmed(rows: Array, known: Array) -> Array:
    present = np.flatnonzero(known[rows])
    return rows[present[0] : present[-1] + 1] if len(present) else rows[:0]


def read_series(
    path: str,
    options: ReadOptions,
    column: str | None = None,
    date: str | None = None,
    inputs: Sequence[str] = (),
    find_dates: bool = True,
) -> Series:
    named = tuple(name for name in (column, date, *inputs) if name and not looks_numeric(name))
    table, notes = _read_table(path, replace(options, expected_names=named, dtype=np.float64))
    names = list(table.columns)
    column = column and find_columns(column, names, several=False)[0]
    dates = find_columns(date, names) if date else []
    others = list(dict.fromkeys(name for one in inputs for name in find_columns(one, names)))
    taken = [name for name in (column, *dates, *others) if name]
    if len(set(taken)) < len(taken):
        raise InputError("--column, --date and --inputs must name different columns.")
    if len(dates) == 1:
        dates = with_rest_of_date(table, dates[0], taken)
    elif not dates and find_dates:
        dates = find_times(table, taken, has_series=bool(column or others))
    column = column or _value_column(table, [*dates, *others])

    numbers = np.column_stack(
        [_numbers(table, name, options.skip_bad) for name in (column, *others)]
    )
    for name, empty in zip((column, *others), np.isnan(numbers).all(axis=0), strict=True):
        if empty:
            raise InputError(f"{table.source}: column {name} has no numbers. Choose another.")
    known = ~np.isnan(numbers[:, 0])
    rows, timeline = _trimmed(np.arange(len(table)), known), None
    order = "No dates: the rows are taken as even steps, oldest first."
    if dates:
        rows, timeline, order = _in_time_order(table, dates, known, options.skip_bad)
    slots = timeline.slots if timeline else np.arange(len(rows))
    grid = np.full((slots.max(initial=-1) + 1, numbers.shape[1]), np.nan)
    grid[slots] = numbers[rows]

    gaps, remarks = int(np.isnan(grid[:, 0]).sum()), Remarks()
    outside = ~known
    outside[rows] = False
    table.remark("Rows skipped before the first value or after the last", outside)
    remarks.add(table.remarks)
    missing = f" and {gaps:,} missing" if gaps else ""
    said = [f"Series: {column}, {len(grid) - gaps:,} values{missing}."]
    said += [order, *([f"Inputs: {listed(others)}."] if others else [])]
    return Series(column, grid[:, 0], grid[:, 1:], timeline, said + notes + remarks.sentences())
