"""The training loop for text and series: truncated backpropagation through time.

Several streams read the sequence side by side, round and round, a window at a time. Each starts
a window in the state in which it ended the last, but errors flow back only within the window.
"""

import math
import time
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol

import numpy as np

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.recurrent.plan import Plan
from rosenblatt.recurrent.shape import Weights, checked

MAX_GRADIENT_NORM = 1.0
MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.99, 1e-8  # AdamW's
_TRAINED_PER_VALIDATED = 15
_LEAST_STEPS_BETWEEN_CHECKS = 10


class Descent(Protocol):
    """A net in training, on PyTorch or in compiled loops. Each resumes the other's snapshots."""

    def update(self, positions: Array, step: int, rate: float) -> None:
        """A clipped AdamW step on the mean loss at `positions`, (window, streams)."""

    def weights(self) -> Weights: ...

    def snapshot(self) -> Weights:
        """A copy of everything that an update changes."""

    def restore(self, snapshot: Weights) -> None: ...


class Task(Protocol):
    """A sequence whose first `length` positions are for training."""

    length: int
    held_out: int

    def start(self, plan: Plan) -> Descent: ...

    def validation_loss(self) -> float:
        """Of the net that was started."""


def clipping(norm: float) -> float:
    """What to divide a gradient of this length by."""
    if not math.isfinite(norm):
        raise InputError("Training diverged. Lower the learning rate, or shorten the window.")
    return max(1.0, norm / MAX_GRADIENT_NORM)


@dataclass
class Record:
    steps: int = 0
    seconds: float = 0.0
    checks: list[tuple[float, float]] = field(default_factory=list)  # passes, validation loss


class Trainer:
    """Call `step` until `share` is 1. `best` has the weights with the least validation loss."""

    def __init__(self, task: Task, plan: Plan) -> None:
        self.task, self.plan, self.record = task, plan, Record()
        self.descent = task.start(plan)
        self.best: Weights = {}
        starts = np.arange(plan.streams) * task.length // plan.streams
        self._first_window = np.arange(plan.window)[:, np.newaxis] + starts
        between = min(task.length, _TRAINED_PER_VALIDATED * task.held_out)
        self._check_every = max(_LEAST_STEPS_BETWEEN_CHECKS, between // self._first_window.size)
        self._check()

    @property
    def seen(self) -> int:
        return self.record.steps * self._first_window.size

    @property
    def passes(self) -> float:
        return self.seen / self.task.length

    @property
    def share(self) -> float:
        return self.plan.share_done(self.passes, self.record.seconds)

    def step(self) -> float | None:
        """One update. Returns the validation loss, if it was time to measure it."""
        started, record, plan = time.perf_counter(), self.record, self.plan
        positions = (self._first_window + record.steps * plan.window) % self.task.length
        self.descent.update(positions, record.steps, plan.rate_at(self.share, record.steps))
        record.steps += 1
        measured = self._check() if record.steps % self._check_every == 0 else None
        record.seconds += time.perf_counter() - started
        return self._check() if measured is None and self.share == 1 else measured

    def _check(self) -> float:
        loss = self.task.validation_loss()
        if all(loss < earlier for _, earlier in self.record.checks):
            self.best = self.descent.weights()
        self.record.checks.append((self.passes, loss))
        return loss

    def figures(self) -> dict[str, Any]:
        best_pass, least = min(self.record.checks, key=lambda check: check[1])
        return {
            "passes": self.passes,
            "seconds": self.record.seconds,
            "validation_loss": least,
            "best_pass": best_pass,
            "history": [list(check) for check in self.record.checks],
        }

    def snapshot(self) -> tuple[dict[str, Any], Weights]:
        arrays = {name: array.reshape(-1) for name, array in self.descent.snapshot().items()}
        arrays |= {f"best.{name}": array for name, array in self.best.items()}
        return {"plan": asdict(self.plan), "record": asdict(self.record)}, arrays

    @classmethod
    def restored(cls, task: Task, values: dict[str, Any], arrays: Weights) -> Trainer:
        trainer = cls(task, Plan(**values["plan"]))
        trainer.record = Record(**values["record"])
        checked(arrays, {name: new.shape for name, new in trainer.snapshot()[1].items()})
        blank = trainer.descent.snapshot()
        trainer.descent.restore({name: arrays[name].reshape(blank[name].shape) for name in blank})
        trainer.best = {name: arrays[f"best.{name}"] for name in trainer.best}
        return trainer
