"""A series' gaps, its season and its scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rosenblatt.core.rows import Array

LONGEST_SEASON = 400
_POINTS_TO_JUDGE = 5000


def carried_forward(values: Array) -> Array:
    """Each gap takes the last value before it, which needs no knowledge of the future."""
    known = np.where(np.isnan(values), 0, np.arange(len(values)))
    filled: Array = values[np.maximum.accumulate(known)]
    return filled


def interpolated(values: Array) -> Array:
    """This looks ahead, so it is only for values that are all in the past."""
    known = np.flatnonzero(~np.isnan(values))
    filled: Array = np.interp(np.arange(len(values)), known, values[known])
    return filled


def find_season(values: Array) -> int:
    """The lag at which the series comes back closest to itself, or 1 if it never clearly does."""
    recent = interpolated(values[-_POINTS_TO_JUDGE:])
    recent = recent / (np.abs(recent).max() or 1)
    lags = np.arange(1, min(LONGEST_SEASON, len(recent) // 4) + 1)
    distance = np.array([np.var(recent[lag:] - recent[:-lag]) for lag in lags]) + 1e-20
    dips = distance < 0.6 * np.maximum.accumulate(distance)
    if not dips.any():
        return 1
    best = int(lags[dips][distance[dips].argmin()])
    # Every multiple of the season dips too, and chance decides which dips furthest.
    fractions = (round(best / parts) for parts in range(best, 0, -1))
    near = max(1.3, 1 + 7 / len(recent) ** 0.5) * distance[best - 1]  # short series are noisier
    return next(lag for lag in fractions if dips[lag - 1] and distance[lag - 1] <= near)


@dataclass(frozen=True)
class Scale:
    """A Box-Cox bend (power 1 is none, 0 a logarithm), then standardisation.

    The bend is straight below `knee`, and mirrored below zero, so that any later value has a place.
    """

    power: float
    knee: float
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def of(cls, values: Array, power: float = 1.0) -> Self:
        known = values[~np.isnan(values)]
        if not len(known):
            return cls(power, 1.0)
        size = float(np.abs(known).max()) or 1.0
        knee = 0.02 * float(np.abs(known / size).mean()) * size or 1.0
        bent = cls(power, knee).apply(known)
        spread = float(bent.std())
        return cls(power, knee, float(bent.mean()), spread if spread > 1e-12 else 1.0)

    def apply(self, values: Array) -> Array:
        bent = values / self.knee
        if self.power != 1:
            logs = np.log1p(np.abs(bent))
            bent = np.sign(bent) * (
                np.expm1(self.power * logs) / self.power if self.power else logs
            )
        return (bent - self.centre) / self.spread

    def undo(self, scaled: Array) -> Array:
        bent = scaled * self.spread + self.centre
        if self.power != 1:
            size = np.abs(bent)
            logs = np.log1p(self.power * size) / self.power if self.power else size
            bent = np.sign(bent) * np.expm1(np.minimum(logs, 50))
        return bent * self.knee

    def log_slope(self, values: Array) -> float:
        """Summed over `values`. It makes likelihoods under different scales comparable."""
        bend = (self.power - 1) * np.log1p(np.abs(values) / self.knee)
        return float(np.sum(bend - np.log(self.knee) - np.log(self.spread)))
