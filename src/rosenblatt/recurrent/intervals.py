"""How far from a forecast its outcome may fall."""

import math
from statistics import NormalDist

import numpy as np

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.recurrent.backtest import Backtest
from rosenblatt.recurrent.linear_path import LinearPath, following
from rosenblatt.recurrent.series_shape import Scale

_ALWAYS_ALLOWED = 0.95
_POINTS_TO_JUDGE = 2000


def check_level(level: float, values: Array) -> None:
    """A series says nothing of misses that are rarer than once in its whole length."""
    count, needed = int((~np.isnan(values)).sum()), math.ceil(level / (1 - level) - 1e-6)
    if level > _ALWAYS_ALLOWED and count < needed:
        most = max(_ALWAYS_ALLOWED, math.floor(1000 * count / (count + 1)) / 1000)
        raise InputError(
            f"An interval at level {level} needs {needed:,} values, and the series has "
            f"{count:,}. Ask for a level of {most:g} or less."
        )


def error_scale(linear: LinearPath, values: Array, inputs: Array) -> tuple[Scale, Array]:
    """The scale on which misses are measured, and the mean training miss on it at each step.

    A logarithm makes the step from 0 to 1 so long that, taken again from 1, it reaches dozens.
    So a series that keeps touching zero gets a gentle square root instead.
    """
    if linear.scale.power == 1 or not (values[len(values) // 2 :] == 0).any():
        return linear.scale, linear.errors
    scale, horizon = Scale(0.5, float(np.nanmean(values)) or 1.0), len(linear.errors)
    origins = np.arange(linear.terms[1], len(values) - horizon)[-_POINTS_TO_JUDGE:]
    guesses = np.maximum(linear.scale.undo(linear.run(values, inputs)[2][origins]), 0)
    misses = np.abs(scale.apply(following(values, origins, horizon)) - scale.apply(guesses))
    return scale, np.nanmean(misses, axis=0)


def interval_reach(level: float, scale: Scale, training_errors: Array, test: Backtest) -> Array:
    """A quantile of the backtest's scaled errors at each step. A short backtest can be lucky,
    so it is never less than training errors imply, nor than at an earlier step."""
    reach = training_errors * math.sqrt(math.pi / 2) * NormalDist().inv_cdf(0.5 + level / 2)
    for step, misses in enumerate(np.abs(scale.apply(test.actual) - scale.apply(test.forecasts)).T):
        if count := len(known := misses[~np.isnan(misses)]):
            # The worst of n misses is passed once in n + 1. Beyond it, the tail is exponential.
            beyond = max(1, -math.log1p(-level) / math.log(count + 1))
            quantile = np.quantile(known, min(1, level * (1 + 1 / count)))
            reach[step] = max(reach[step], beyond * quantile)
    return np.maximum.accumulate(reach)
