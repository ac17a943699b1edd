"""Cells to days since 1970, for the usual spellings of dates and times."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.core.rows import Array
from rosenblatt.core.strings import Strings, without_marks
from rosenblatt.features.numbers import Ambiguous, Numbers, as_mask

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = np.timedelta64(1, "M")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY, _NAME = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<name>[a-z]{3})[a-z]*\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt|(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_SPELLINGS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<year>\d{4})-(?P<month>\d\d)",
    rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}",
    rf"{_DAY}[- /]{_NAME},?[- /]{_YEAR}",
    rf"{_NAME} {_DAY},? {_YEAR}",
    rf"{_NAME}[- ](?P<year>\d{{4}})",
    r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
    r"q(?P<quarter>[1-4])[- ](?P<year>\d{4})",
)
_EITHER_ORDER = rf"(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/]{_YEAR}"


def _fields(text: Strings, spelling: str) -> tuple[Array, dict[str, Array]]:
    """The rows that are spelled this way, and their parts as numbers."""
    found = pc.extract_regex(text, f"^{_WEEKDAY}{spelling}{_TIME}$")
    rows = np.flatnonzero(as_mask(found.is_valid()))
    parts = {}
    for field, cells in zip(found.type, found.take(rows).flatten(), strict=True):
        if field.name == "name":
            parts["month"] = pc.index_in(cells, pa.array(_MONTHS)).fill_null(-1).to_numpy() + 1.0
        elif field.name == "half":
            parts["half"] = pc.index_in(cells, pa.array(["am", "pm"])).fill_null(-1).to_numpy()
        else:
            parts[field.name] = (
                pc.if_else(pc.equal(cells, ""), "0", cells).cast("float64").to_numpy()
            )
    return rows, parts


def _days(parts: dict[str, Array]) -> Array:
    year, day = parts["year"], parts.get("day", 1)
    month = parts["month"] if "month" in parts else 3 * parts["quarter"] - 2
    year = np.where(year < 69, year + 2000, np.where(year < 100, year + 1900, year))  # as POSIX
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    first, following = (m.astype("datetime64[D]").astype(float) for m in (months, months + _MONTH))
    hour = np.where(parts["half"] < 0, parts["hour"], parts["hour"] % 12 + 12 * parts["half"])
    zone = parts["zone"] * 60 + np.copysign(parts["zone_minute"], parts["zone"])
    seconds = (hour * 60 + parts["minute"] - zone) * 60 + parts["second"]
    real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    return np.where(real, ((first + day - 1) * 86400 + seconds) / 86400, np.nan)


def day_comes_first(cells: Any) -> bool | None:
    """What the cells themselves say of dates such as 03/04/2024."""
    return _order(_fields(without_marks(cells).unique(), _EITHER_ORDER)[1])


def _order(parts: dict[str, Array]) -> bool | None:
    days, months = (parts["day"] > 12).sum(), (parts["month"] > 12).sum()
    return None if days == months else bool(days > months)


def parse_dates(cells: Any, day_first: bool | None) -> Numbers:
    """`day_first` settles dates such as 03/04/2024 when no other cell of the column does."""
    with suppress(pa.ArrowException):  # ISO 8601
        cells[:64].cast(pa.string()).cast(pa.timestamp("ms"))
        moments = cells.cast(pa.string()).cast(pa.timestamp("ms")).cast(pa.int64())
        return Numbers(
            moments.to_numpy(zero_copy_only=False) / 86_400_000, np.zeros(len(cells), bool)
        )
    distinct = without_marks(cells).dictionary_encode(null_encoding="encode")
    text, positions = distinct.dictionary, distinct.indices.to_numpy()
    days = np.full(len(text), np.nan)
    for spelling in (*_SPELLINGS, _EITHER_ORDER):
        rows, parts = _fields(text, spelling)
        if spelling == _EITHER_ORDER:
            day_first = day_first if _order(parts) is None else _order(parts)
            if day_first is None and (unsure := rows[parts["day"] != parts["month"]]).size:
                raise Ambiguous(
                    int((positions == unsure[0]).argmax()),
                    f"{text[int(unsure[0])].as_py()!r} may have its day or its month first. "
                    "Pass --day-first or --month-first.",
                )
            if not day_first:
                parts["day"], parts["month"] = parts["month"], parts["day"]
        days[rows] = _days(parts)
        unread = np.isnan(days) & as_mask(text.is_valid())
        if not unread.any():
            break
    return Numbers(days[positions], unread[positions])
