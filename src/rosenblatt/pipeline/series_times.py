"""Which columns of a table hold a series' times, and what those times are."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.core.spellings import name_key
from rosenblatt.core.strings import Strings, without_marks
from rosenblatt.core.wording import listed
from rosenblatt.features.columns import located
from rosenblatt.features.dates import parse_dates
from rosenblatt.features.numbers import Ambiguous, Numbers, matches, parse_numbers
from rosenblatt.files.chunks import TableChunk
from rosenblatt.recurrent.timeline import timeline_of

_NAMES = {
    "date": ("date", "datetime", "timestamp", "datum", "fecha"),
    "time": ("time", "period", "zeit", "periode", "période", "periodo"),
    "year": ("year", "jahr", "année", "annee", "año", "ano", "anno", "jaar"),
    "quarter": ("quarter", "qtr", "quartal", "trimestre"),
    "month": ("month", "monat", "mois", "mes", "mese", "maand"),
    "week": ("week", "woche", "semaine", "semana"),
    "day": ("day", "jour", "día", "dia"),
}
_AFTER_A_YEAR = (("month", "day"), ("month",), ("week",), ("quarter",))
_JOINTS = {"quarter": "-q", "week": "-w"}
_COMPACT_DATE = r"((?:18|19|20|21)\d\d)(0[1-9]|1[0-2])([0-3]\d)?"
_YEAR = r"(?:1\d|2[01])\d\d(?:\.0)?"
_NAME_AND_NUMBER = r"(?P<name>[a-z]{3,9})[- /]'?(?P<number>\d\d)"
# Periods that only a series takes for dates, and the same in a form that `parse_dates` reads.
_RESPELLINGS = (
    (r"([a-z]{3,9})[- /]'?([0-3]\d)", r"\1 20\2"),
    (r"([a-z]{3,9})[- /]'?([4-9]\d)", r"\1 19\2"),
    (r"(\d\d?)[-/.]((?:18|19|20)\d\d)", r"\2-\1-1"),
    (r"(\d{4})(?:[- ]?m|/)(\d\d?)", r"\1-\2-1"),
    (r"(\d{4})[- ]([a-z]{3,9})", r"\2 \1"),
    (r"(\d{4})-([a-z]{3,9})-(\d\d?)", r"\3 \2 \1"),
)
_WEEK = r"\d{4}[- ]?w\d\d?"
_OFFSET = r"(:\d\d(?:\.\d+)?(?: ?[ap]m)?) ?[+-]\d\d:?(?:\d\d)?$"
_CELLS_TO_JUDGE = 500
_SERIAL_OF_1970 = 25_569


class Times(NamedTuple):
    values: Array  # NaN where a cell is not a time
    are_days: bool  # since 1970; or else plain numbers
    reading: str = ""  # a choice that the user should hear of


def _some(cells: Any) -> Strings:
    return without_marks(cells[:: 1 + len(cells) // _CELLS_TO_JUDGE]).drop_null()


def _mostly_read(numbers: Numbers) -> bool:
    return bool(len(numbers.dirty) and numbers.dirty.mean() < 0.2)


def is_numeric(cells: Any) -> bool:
    return _mostly_read(parse_numbers(_some(cells)))


def _all_match(cells: Any, pattern: str) -> bool:
    return bool(len(some := _some(cells)) and matches(some, pattern).all())


def _meaning(name: str) -> str | None:
    key = name_key(name)
    if key.rpartition(" ")[2] in _NAMES["date"]:  # "order date", but not "response time"
        return "date"
    return next((meaning for meaning, names in _NAMES.items() if key in names), None)


def _monday(week: str) -> str:
    with suppress(ValueError):
        return str(date.fromisocalendar(int(week[:4]), int(week.partition("w")[2]), 1))
    return week


def _lacks_years(text: Strings) -> bool:
    """Dec-23 is a month, unless Dec-24 follows it and other months run likewise."""
    found = pc.extract_regex(text, f"^{_NAME_AND_NUMBER}$").drop_null()
    names, numbers = (np.array(part.to_pylist()) for part in found.flatten())
    if len(set(names)) < 2 or not all("01" <= number <= "31" for number in numbers):
        return False
    return bool((names[1:] == names[:-1]).mean() > 0.5)


def _respelled(text: Strings) -> Strings:
    if _lacks_years(text):
        return text
    for pattern, replacement in _RESPELLINGS:
        text = pc.replace_substring_regex(text, f"^{pattern}$", replacement)
    if (weeks := matches(text, _WEEK)).any():
        mondays = [_monday(week) for week in text.filter(weeks).to_pylist()]
        text = pc.replace_with_mask(text, pa.array(weeks), pa.array(mondays))
    return text


def _holds_dates(cells: Any) -> bool:
    text = without_marks(cells[:_CELLS_TO_JUDGE]).drop_null()
    return any(
        _mostly_read(parse_dates(_respelled(part), day_first=True)) for part in (text, _some(cells))
    )


def _is_even(times: Array, are_days: bool) -> bool:
    return timeline_of(np.unique(times[~np.isnan(times)]), are_days) is not None


def _is_distinct(cells: Any) -> bool:
    return bool(len(cells.unique()) >= 0.9 * len(cells))


def _is_calendar(table: TableChunk, name: str) -> bool:
    """Years, or dates such as 202401. Even steps in one direction tell them from amounts."""
    cells = table.columns[name]
    if not (_all_match(cells, f"{_YEAR}|{_COMPACT_DATE}") and _is_distinct(cells)):
        return False
    times, are_days, _ = read_times(table, [name])
    rises = np.diff(times[~np.isnan(times)]) > 0
    return _is_even(times, are_days) and bool(rises.all() or not rises.any())


def with_rest_of_date(table: TableChunk, name: str, taken: Sequence[str]) -> list[str]:
    """The column and, if it holds years that repeat, those that divide the year."""
    cells = table.columns[name]
    if _all_match(cells, _YEAR) and not _is_distinct(cells):
        free = {_meaning(other): other for other in table.columns if other not in (name, *taken)}
        for parts in _AFTER_A_YEAR:
            if all(part in free for part in parts):
                return [name, *(free[part] for part in parts)]
    return [name]


def find_times(table: TableChunk, taken: Sequence[str], has_series: bool) -> list[str]:
    """The columns of the times, if any. Unless `has_series`, one of numbers is left for it."""
    free = {name: cells for name, cells in table.columns.items() if name not in taken}
    numeric = [name for name, cells in free.items() if is_numeric(cells)]
    for name, cells in free.items():
        # 01.2018 is a number too, so there the name has to agree.
        if (name not in numeric or _meaning(name)) and _holds_dates(cells):
            return [name]
    spare = numeric if has_series or len(numeric) > 1 else []
    for name in spare:
        if len(parts := with_rest_of_date(table, name, taken)) > 1:
            return parts
    named = [name for name in free if _meaning(name) and (name in spare or name not in numeric)]
    found = [name for name in named if name in numeric and _is_distinct(free[name])]
    found = [name for name in spare if _is_calendar(table, name)] + found
    # One that is only named like a date will be refused: its rows could be in any order.
    return (found or named)[:1]


def _joined(table: TableChunk, names: Sequence[str]) -> Strings:
    """Columns such as year and month, as one of dates."""
    text, *parts = (
        pc.replace_substring_regex(
            without_marks(table.columns[name]), r"^[qmw]?0?(\d+)(?:\.0)?$", r"\1"
        )
        for name in names
    )
    for name, part in zip(names[1:], parts, strict=True):
        text = pc.binary_join_element_wise(text, part, _JOINTS.get(_meaning(name) or "", "-"))
    return pc.replace_substring_regex(text, r"^(\d{4})-(\d)$", r"\1-0\2")


def _commonest_gap(days: Array) -> tuple[float, int]:
    gaps, counts = np.unique(np.diff(np.sort(days)).round(7), return_counts=True)
    return gaps[counts.argmax()], int(counts.max())


def _local(text: Strings, day_first: bool | None) -> Times:
    """Days follow the wall clock. Hours run on through daylight saving, on the latest offset."""
    instants = parse_dates(text, day_first).values
    bare = pc.replace_substring_regex(text, _OFFSET, r"\1")
    if bare.equals(text) or (read := ~np.isnan(instants)).sum() < 2:
        return Times(instants, True)
    wall = parse_dates(bare, day_first).values
    (gap, by_wall), (_, by_instants) = _commonest_gap(wall[read]), _commonest_gap(instants[read])
    if gap < 0.9 and by_instants >= by_wall:
        wall = instants + (wall - instants)[np.nanargmax(instants)]
    return Times(wall, True, "by the local clock")


def _dates(text: Strings, day_first: bool | None) -> Times:
    text = _respelled(text)
    try:
        return _local(text, day_first)
    except Ambiguous:
        both = {"day first": _local(text, True), "month first": _local(text, False)}
        even = [order for order, times in both.items() if _is_even(times.values, True)]
        if len(even) != 1:
            raise
        return both[even[0]]._replace(reading=even[0])


def read_times(table: TableChunk, names: Sequence[str]) -> Times:
    name, cells = names[0], table.columns[names[0]]
    with located(table, name):
        text = _joined(table, names) if names[1:] else without_marks(cells)
        if _all_match(text, _COMPACT_DATE):
            text = pc.replace_substring_regex(text, f"^{_COMPACT_DATE}$", r"\1-\2-\3")
            text = pc.utf8_rtrim(text, "-")
        if _holds_dates(text):
            return _dates(text, table.day_first)
        if not is_numeric(text):
            examples = listed(_some(text)[:2].to_pylist()) or "empty"
            raise InputError(
                f"{table.source}: cannot read {listed(names)} as dates ({examples}), so the order "
                "of the rows is unknown. Write them like 2024-01-31, name another column with "
                "--date, or pass --no-dates if the rows are oldest first."
            )
        times = parse_numbers(cells, table.decimal).values
    # A spreadsheet's dates lose their format easily, and then show as days since 1899.
    dated = "date" in name_key(name) or _meaning(name) == "date"
    if dated and not ((times < 10_000) | (times > 80_000)).any():
        return Times(times - _SERIAL_OF_1970, True)
    return Times(times, False)
