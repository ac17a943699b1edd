"""The even steps that a column of times lies on, so that gaps show and the future has dates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from rosenblatt.core.rows import Array
from rosenblatt.core.wording import counted

_DAY = 86_400_000  # milliseconds
_ONE_MONTH, _ONE_DAY = np.timedelta64(1, "M"), np.timedelta64(1, "D")
_SLACK = 0.1  # of a step: for daylight saving, and clocks that fire late
_UNITS = {"week": 7 * _DAY, "day": _DAY, "hour": _DAY // 24, "minute": 60_000, "second": 1000}
_UNITS["millisecond"] = 1


@dataclass(frozen=True)
class Timeline:
    slots: Array  # each time's step, from 0
    step: str
    season: int  # the usual one for this step, or 1
    times: Callable[[Array], Array]  # from steps to numbers or datetime64

    def labels(self, slots: Array) -> list[str]:
        times = self.times(slots)
        if times.dtype.kind != "M":
            return [f"{time:.12g}" for time in times]
        usual = self.times(np.arange(3))
        unit = next(u for u in ("D", "m", "s", "ms") if (usual.astype(f"M8[{u}]") == usual).all())
        return [str(time).replace("T", " ") for time in times.astype(f"M8[{unit}]")]


def _even_steps(times: Array, slack: float = _SLACK) -> tuple[Array, float] | None:
    gaps = np.diff(times)
    step = float(np.median(gaps[gaps <= 1.5 * np.quantile(gaps, 0.1, method="lower")]))
    if step <= 0:
        return None
    counts = np.rint(gaps / step)
    if counts.min() < 1 or counts.sum() > 2 * len(times):  # mostly gaps is no grid at all
        return None
    slots = np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
    for size in (step, float(times[-1] - times[0]) / slots[-1]):  # the second for rounded times
        if np.abs(times - times[0] - slots * size).max() <= slack * size:
            return slots, size
    return None


def _by_months(moments: Array) -> Iterator[Timeline]:
    months, days = moments.astype("M8[M]"), moments.astype("M8[D]")
    after_start, before_end = (days - months).astype(int), (months + _ONE_MONTH - days).astype(int)
    found = _even_steps(months.astype(np.int64), slack=0)
    if found and min(np.ptp(after_start), np.ptp(before_end)) <= 6:
        slots, step = found[0], int(found[1])
        at_end = np.ptp(before_end) < np.ptp(after_start) or before_end.max() == 1
        day = 31 if at_end else int(np.median(after_start))

        def times(steps: Array) -> Array:
            month = months[0] + steps * step * _ONE_MONTH
            dates: Array = np.minimum(month + day * _ONE_DAY, month + _ONE_MONTH - _ONE_DAY)
            return dates

        name = counted(step // 12, "year") if step % 12 == 0 else counted(step, "month")
        yield Timeline(slots, name, 1 if 12 % step else 12 // step, times)


def _by_clock(moments: Array) -> Iterator[Timeline]:
    if not (found := _even_steps(moments.astype(np.int64))):
        return
    slots, step, days = found[0], max(1, round(found[1])), moments.astype("M8[D]")
    if step == _DAY and np.is_busday(days).all():
        slots = np.busday_count(days[0], days)
        yield Timeline(slots, "1 weekday", 5, lambda steps: np.busday_offset(days[0], steps))
    unit = next(unit for unit, size in _UNITS.items() if step % size == 0)
    season = {_DAY: 7, 7 * _DAY: 52}.get(step, 1 if _DAY % step else _DAY // step)
    gap = np.timedelta64(step, "ms")
    start = moments[-1] - slots[-1] * gap
    name = counted(step // _UNITS[unit], unit)
    yield Timeline(slots, name, season, lambda steps: start + steps * gap)


def timeline_of(times: Array, are_days: bool) -> Timeline | None:
    """For rising numbers, or days since 1970. None if they are not evenly spaced."""
    if len(times) < 3:
        return None
    if are_days:
        moments = np.rint(times * _DAY).astype(np.int64).astype("M8[ms]")
        return next(_by_months(moments), None) or next(_by_clock(moments), None)
    if not (found := _even_steps(times)):
        return None
    slots, step = found
    return Timeline(slots, f"{step:g}", 1, lambda steps: times[-1] + (steps - slots[-1]) * step)
