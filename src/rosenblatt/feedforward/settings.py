"""A network's options, and what the automatic ones come to."""

import math
from dataclasses import dataclass

import numpy as np

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.feedforward.units import ACTIVATIONS

SCHEDULES = ("linear", "cosine", "constant")
_STEPS_TO_SETTLE = 500


@dataclass(frozen=True)
class Settings:
    """None leaves a choice to the learner."""

    hidden: tuple[int, ...] = (100,)
    activation: str = "relu"
    alpha: float | None = None
    dropout: float = 0.0
    batch_size: int | None = None
    learning_rate: float | None = None
    schedule: str = "linear"
    standardize: bool = True
    tol: float = 1e-3
    seed: int = 0

    def __post_init__(self) -> None:
        rate, size = self.learning_rate, self.batch_size
        for is_valid, rule, given in (
            (
                all(units > 0 for units in self.hidden),
                "Each hidden layer needs a unit",
                self.hidden,
            ),
            (
                self.activation in ACTIVATIONS,
                f"The activation is one of {ACTIVATIONS}",
                self.activation,
            ),
            (self.schedule in SCHEDULES, f"The schedule is one of {SCHEDULES}", self.schedule),
            (0 <= (self.alpha or 0) < math.inf, "alpha must be 0 or more", self.alpha),
            (0 <= self.tol < math.inf, "tol must be 0 or more", self.tol),
            (0 <= self.dropout < 1, "Dropout must be at least 0 and less than 1", self.dropout),
            (size is None or size > 0, "A batch needs at least one row", size),
            (rate is None or 0 < rate < math.inf, "The learning rate must be above 0", rate),
        ):
            if not is_valid:
                raise InputError(f"{rule}; got {given!r}.")

    def rows_in_a_batch(self, rows: int) -> int:
        """Small data gets small batches, so that a pass is still a number of steps."""
        return min(rows, self.batch_size or min(200, max(32, rows // 16)))

    def first_rate(self, fan_in: int) -> float:
        """Adam moves every weight about equally far, so a unit with more inputs needs less."""
        return self.learning_rate or min(0.01, 0.08 / math.sqrt(max(1, fan_in)))

    def decay(self, progress: Array | None, steps: Array) -> Array:
        """The share of the first rate at each step. `progress` is None if no end is in sight."""
        if self.schedule == "constant":
            return np.ones(len(steps))
        if progress is None:
            return (1 + steps / _STEPS_TO_SETTLE) ** -0.5
        progress = np.minimum(progress, 1)
        return 1 - progress if self.schedule == "linear" else (1 + np.cos(np.pi * progress)) / 2


def automatic_passes(rows: int) -> int:
    """1,000 for a handful of rows, 100 for 900, 10 for 90,000, and never fewer than 5."""
    return min(1000, max(5, round(3000 / math.sqrt(max(1, rows)))))
