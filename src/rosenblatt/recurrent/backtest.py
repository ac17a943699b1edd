"""Forecasts from every point of a series' last fifth, beside those of two naive rules."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from rosenblatt.core.rows import Array
from rosenblatt.recurrent.linear_path import following
from rosenblatt.recurrent.series_shape import carried_forward

TESTED_SHARE = 0.2
Verdict = Literal["better", "unclear", "no better"]
BASELINES = {"last_value": "repeating the last value", "seasonal": "repeating the last season"}


def training_points(length: int) -> int:
    return length - round(TESTED_SHARE * length)


def origins_of(length: int, horizon: int) -> Array:
    """The last point known to each forecast. All its steps lie in the tested part."""
    return np.arange(training_points(length) - 1, length - horizon)


@dataclass(frozen=True)
class Backtest:
    """`errors` has the mean absolute error of "net", "linear_path" (the net without its recurrent
    layers), "last_value" and, if there is a season, "seasonal". `improvement` is the share of the
    better baseline's error that the net saves. The verdict is "unclear" if chance could explain it.
    """

    errors: dict[str, float]
    baseline: str
    improvement: float
    verdict: Verdict
    errors_by_step: dict[str, list[float | None]] = field(repr=False)
    origins: Array = field(repr=False)
    forecasts: Array = field(repr=False)  # (origins, horizon)
    actual: Array = field(repr=False)

    @property
    def beats_baselines(self) -> bool:
        return self.verdict == "better"

    def __str__(self) -> str:
        rule = BASELINES[self.baseline]
        if self.verdict == "better":
            return f"The net beats the baselines: {self.improvement:.0%} less error than {rule}."
        if self.verdict == "unclear":
            return (
                f"The net does not clearly beat the baselines: it has {self.improvement:.1%} less "
                f"error than {rule}, which could be chance."
            )
        return f"The net does not beat the baselines: {rule} does at least as well."


def _means(errors: Array, axis: int) -> Array:
    """Like nanmean, with no warning where nothing is known."""
    counts = (~np.isnan(errors)).sum(axis)
    means: Array = np.nansum(errors, axis) / np.where(counts, counts, np.nan)
    return means


def _is_significant(gains: Array, horizon: int) -> bool:
    """A one-sided Diebold-Mariano test at 2.5%, allowing for forecasts that overlap."""
    gains = gains[~np.isnan(gains)] / np.nanmax(np.abs(gains))
    count, centred = len(gains), gains - gains.mean()
    reach = max(horizon, round(count ** (1 / 3)))
    if count <= reach:
        return False
    variance = centred @ centred + 2 * sum(
        (1 - lag / reach) * (centred[lag:] @ centred[:-lag]) for lag in range(1, reach)
    )
    independent = count / reach
    threshold = 1.96 + 2.4 / independent + 3 / independent**2  # close to Student's t
    return bool(gains.mean() > threshold * math.sqrt(max(0, variance)) / (count - reach + 1))


def assess(values: Array, season: int, forecasts: Array, linear: Array) -> Backtest:
    horizon = forecasts.shape[1]
    origins, filled = origins_of(len(values), horizon), carried_forward(values)
    actual = following(values, origins, horizon)
    methods = {"net": forecasts, "linear_path": linear, "last_value": filled[origins, np.newaxis]}
    if season > 1:
        by_phase = values.copy()  # a gap takes the same point of an earlier season
        for phase in range(season):
            by_phase[phase::season] = carried_forward(values[phase::season])
        by_phase = np.where(np.isnan(by_phase), filled, by_phase)
        sources = origins[:, np.newaxis] + 1 - season + np.arange(horizon) % season
        methods["seasonal"] = by_phase[sources]
    misses = {name: np.abs(guess - actual) for name, guess in methods.items()}
    errors = {name: float(np.nanmean(miss)) for name, miss in misses.items()}
    baseline = min((name for name in BASELINES if name in errors), key=errors.__getitem__)
    improvement = 1 - errors["net"] / errors[baseline] if errors[baseline] else 0.0
    verdict: Verdict = "no better"
    if improvement > 0.0005:
        gains = _means(misses[baseline] - misses["net"], axis=1)
        verdict = "better" if _is_significant(gains, horizon) else "unclear"
    by_step = {
        name: [None if math.isnan(error) else error for error in _means(miss, axis=0).tolist()]
        for name, miss in misses.items()
    }
    return Backtest(errors, baseline, improvement, verdict, by_step, origins, forecasts, actual)
