"""The forecaster's linear path: a least-squares autoregression, which the net then corrects.

A few hundred points are too few for a net to find a trend and a season by gradient descent.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.recurrent.series_shape import (
    LONGEST_SEASON,
    Scale,
    carried_forward,
    interpolated,
)
from rosenblatt.recurrent.shape import Weights, checked

_POWERS = (1.0, 0.5, 0.0)
_LAGS_WITHOUT_SEASON, _INPUT_TERMS, _HARMONICS = 24, 13, 12
_BEND_PENALTY, _LEVEL_PENALTY = 4.0, 6.0
_FEW_ZEROS = 0.05  # of the later half, since growth may well start from nothing
_ROWS_AT_ONCE = 2048
_EXACT = 1e-12  # a mean squared error below this is rounding


def _level_and_changes(series: Array, origins: Array, count: int) -> Array:
    """The value at each of the rising origins, then its latest changes: `count` columns in all."""
    if not count:
        return np.empty((len(origins), 0))
    stretch = series.take(np.arange(origins[0] - count + 1, origins[-1] + 2), mode="clip")
    recent: Array = sliding_window_view(np.diff(stretch), count)[origins - origins[0], ::-1]
    recent[:, 0] = series[origins]  # in place of the change that follows it
    return recent


def waves(origins: Array, season: int, count: int) -> Array:
    """The cosine and sine of the season's first harmonic, then of its second, and so on."""
    if len(origins) > season:
        return waves(np.arange(season), season, count).take(origins % season, axis=0)
    columns = np.arange(count)
    turns = origins[:, np.newaxis] % season / season * (columns // 2 + 1) - columns % 2 / 4
    heights: Array = np.cos(2 * np.pi * turns)
    return heights


def _features(
    series: Array, inputs: Array, origins: Array, season: int, terms: list[int]
) -> list[Array]:
    """`terms` counts the columns of each group: trend, changes, season, then each input's."""
    trend, lags, seasonal, *others = terms
    own = _level_and_changes(series, origins, 1 + lags)
    return [
        np.column_stack([np.ones(len(origins)), own[:, 0]])[:, :trend],
        own[:, 1:],
        waves(origins, season, seasonal),
        *(_level_and_changes(x, origins, n) for x, n in zip(inputs.T, others, strict=True)),
    ]


def _blocks(origins: Array) -> list[Array]:
    """The features of a whole long series would fall out of the cache, or fill the memory."""
    return np.split(origins, range(_ROWS_AT_ONCE, len(origins), _ROWS_AT_ONCE))


def _products(blocks: Iterator[Array]) -> Array:
    return reduce(np.add, (rows.T @ rows for rows in blocks))


def _with_ridge(gram: Array) -> Array:
    """A little keeps columns that repeat each other from making it singular."""
    ridged: Array = gram + np.diag(1e-8 * np.diag(gram) + _EXACT)
    return ridged


def _choose_terms(products: Array, rows: int, most: list[int]) -> tuple[list[int], float]:
    """How many columns of each group to keep, by Akaike's criterion for small samples.

    `products` are those of all the columns with each other, the next change being the last.
    """
    gram, moments, total = products[:-1, :-1], products[:-1, -1], products[-1, -1]
    starts = np.cumsum([0, *most])

    def criteria(terms: list[int], group: int) -> Array:
        """For each count of one group's columns, from one Cholesky factor with those last."""
        spans = [np.arange(n) + starts[at] for at, n in enumerate(terms) if at != group]
        kept = np.concatenate([*spans, np.arange(most[group]) + starts[group]])
        factor = np.linalg.cholesky(_with_ridge(gram[np.ix_(kept, kept)]))
        explained = np.cumsum([0, *np.linalg.solve(factor, moments[kept]) ** 2])
        sizes = np.arange(len(kept) - most[group], len(kept) + 1)
        error = np.maximum((total - explained[sizes]) / rows, 1e-7 * total / rows + _EXACT**2)
        # A random walk seems to return to its mean, so the level pays extra for its place.
        level = (np.arange(3) if group == 0 else terms[0]) == 2
        crowding = rows / np.maximum(rows - sizes - 2, 1e-3)
        cost: Array = rows * np.log(error) + 2 * sizes * crowding + _LEVEL_PENALTY * level
        return cost

    results = []
    # Changes and waves can each stand in for the other, so the search starts from both sides.
    for seasonal in {0, most[2]}:
        terms = [2, 0, seasonal] + [0] * (len(most) - 3)
        for group in [*range(1, len(most)), 0] * 2:
            costs = criteria(terms, group)
            terms[group] = int(costs.argmin())
        results.append((terms, float(costs.min())))
    return min(results, key=lambda result: result[1])


def _scaled_inputs(inputs: Array, scales: list[Scale]) -> Array:
    scaled = np.empty_like(inputs)
    for at, scale in enumerate(scales):
        scaled[:, at] = np.nan_to_num(carried_forward(scale.apply(inputs[:, at])))
    return scaled


@dataclass(frozen=True)
class LinearPath:
    """All that is learned here comes from the values given to `fit`, and none from later ones."""

    season: int
    scale: Scale
    input_scales: list[Scale]
    terms: list[int]
    weights: Array  # (sum of terms, horizon): from features to changes since the origin
    errors: Array  # (horizon,): mean absolute, in training, scaled
    bounds: Array  # (2,): the least and greatest scaled value in training

    @classmethod
    def fit(cls, values: Array, inputs: Array, season: int, horizon: int) -> Self:
        input_scales = [Scale.of(column) for column in inputs.T]
        inputs = _scaled_inputs(inputs, input_scales)
        lags = min(max(_LAGS_WITHOUT_SEASON, 2 * season + 1), LONGEST_SEASON + 1, len(values) // 5)
        most = [2, lags, min(season - 1, 2 * _HARMONICS)] + [_INPUT_TERMS] * len(input_scales)
        known, filled = ~np.isnan(values), interpolated(values)
        origins = np.arange(lags, len(values) - 1)
        if (whole := known[origins] & known[origins + 1]).mean() > 0.25:
            origins = origins[whole]

        def examples(
            series: Array, origins: Array, terms: list[int], steps: int
        ) -> Iterator[Array]:
            """Blocks of rows: the features, then the changes that follow."""
            for block in _blocks(origins):
                later = series[block[:, np.newaxis] + np.arange(1, steps + 1)]
                features = _features(series, inputs, block, season, terms)
                yield np.hstack([*features, later - series[block, np.newaxis]])

        candidates = []
        # A pile of zeros flatters any bend's likelihood, though the bend forecasts them badly.
        may_bend = filled.min() >= 0 and (filled[len(filled) // 2 :] == 0).mean() <= _FEW_ZEROS
        for power in _POWERS if may_bend else _POWERS[:1]:
            scale = Scale.of(values, power)
            products = _products(examples(scale.apply(filled), origins, most, 1))
            terms, cost = _choose_terms(products, len(origins), most)
            cost += _BEND_PENALTY * (power != 1) - 2 * scale.log_slope(filled[origins + 1])
            candidates.append((cost, scale, terms))
        _, scale, terms = min(candidates, key=lambda candidate: candidate[0])

        series = scale.apply(filled)
        origins = np.arange(terms[1], len(values) - horizon)
        if known[origins].mean() > 0.25:
            origins = origins[known[origins]]
        products = _products(examples(series, origins, terms, horizon))[:-horizon]
        weights = np.linalg.solve(_with_ridge(products[:, :-horizon]), products[:, -horizon:])
        misses = (
            np.abs(rows[:, -horizon:] - rows[:, :-horizon] @ weights).sum(axis=0)
            for rows in examples(series, origins, terms, horizon)
        )
        errors = reduce(np.add, misses) / len(origins)
        bounds = np.array([series.min(), series.max()])
        return cls(season, scale, input_scales, terms, weights, errors, bounds)

    def run(self, values: Array, inputs: Array) -> tuple[Array, Array, Array]:
        """The series and the inputs, scaled and without gaps, and the forecasts from each point.

        A gap is filled with the forecast for it, so nothing at a point depends on later ones.
        """
        series, inputs = self.scale.apply(values), _scaled_inputs(inputs, self.input_scales)
        if len(gaps := np.flatnonzero(np.isnan(series))):
            self._fill(series, inputs, gaps)
        return series, inputs, self._forecasts(series, inputs, np.arange(len(series)))

    def _forecasts(self, series: Array, inputs: Array, origins: Array) -> Array:
        changes = [
            np.hstack(_features(series, inputs, block, self.season, self.terms)) @ self.weights
            for block in _blocks(origins)
        ]
        ahead: Array = series[origins, np.newaxis] + np.vstack(changes)
        return ahead

    def _fill(self, series: Array, inputs: Array, gaps: Array) -> None:
        """Only the series' own part of each forecast has to wait for the gaps before it."""
        (trend, lags), weights = self.terms[:2], self.weights[:, 0]
        on_values = np.diff(weights[trend : trend + lags], prepend=0, append=0)  # latest first
        on_values[0] += 1 + weights[1:trend].sum()
        rests = self._forecasts(np.zeros_like(series), inputs, gaps - 1)[:, 0]
        last_known, back = carried_forward(series), np.arange(1, lags + 2)
        widest = self.bounds[1] - self.bounds[0]
        for gap, rest, last in zip(gaps, rests, last_known[gaps], strict=True):
            guess = rest + series.take(gap - back, mode="clip") @ on_values
            series[gap] = min(max(guess, last - widest), last + widest)  # a long gap could explode

    def state(self) -> tuple[dict[str, Any], Weights]:
        scales = [asdict(scale) for scale in (self.scale, *self.input_scales)]
        arrays = {"linear": self.weights, "errors": self.errors, "bounds": self.bounds}
        return {"season": self.season, "scales": scales, "terms": self.terms}, arrays

    @classmethod
    def from_state(cls, values: dict[str, Any], arrays: Weights, horizon: int) -> Self:
        scale, *others = (Scale(**{k: float(v) for k, v in s.items()}) for s in values["scales"])
        terms, season = [int(count) for count in values["terms"]], int(values["season"])
        if len(terms) != 3 + len(others) or min(terms) < 0 or terms[0] > 2 or season < 1:
            raise InputError("its linear terms do not fit its columns")
        shapes = {"linear": (sum(terms), horizon), "errors": (horizon,), "bounds": (2,)}
        return cls(season, scale, others, terms, *checked(arrays, shapes, np.float64).values())


def following(series: Array, origins: Array, horizon: int) -> Array:
    """The `horizon` values after each origin, with NaN past the end."""
    padded = np.concatenate([series[1:], np.full(horizon, np.nan)])
    return sliding_window_view(padded, horizon)[origins]
