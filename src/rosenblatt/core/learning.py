"""What the command line, the estimators and Dask need from a learner."""

from typing import Any, Literal, Protocol

import numpy as np

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array, Batch, Rows, read_only
from rosenblatt.core.shuffling import shuffled

StopReason = Literal["converged", "no_progress", "budget"]

_HELD_OUT_EVERY = 5
HELD_OUT_SHARE = 1 / _HELD_OUT_EVERY


class Learner(Protocol):
    """A classifier in training. A pass is any number of `learn` calls and one `end_pass`."""

    kind: str
    passes: int
    stop_reason: StopReason | None

    def begin(self, budget: int | None) -> None:
        """Start a run of at most `budget` passes; with None the learner decides."""

    def grow(self, n_columns: int, n_classes: int) -> None:
        """Make room for columns and classes that come after those already known."""

    def rows_per_call(self, batch: Batch) -> int:
        """How many rows `learn` gets through in about 0.1 s."""

    def learn(self, batch: Batch, order: Array) -> None:
        """Learn from the rows of `batch` that `order` lists."""

    def end_pass(self) -> None:
        """Count the pass, and set `stop_reason` if it was the last."""

    def scores(self, rows: Rows, n_jobs: int | None = 1) -> Array:
        """See `core.decisions` for the shape."""

    def figures(self) -> dict[str, Any]:
        """What to tell the user of the training, `mistakes` among it."""

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """JSON values and arrays from which the learner can be rebuilt."""


def visiting_order(batch: Batch, seed: int | None, draw: int) -> Array:
    """Shuffled, or in order if `seed` is None. Rows of no importance are left out."""
    count = len(batch)
    order = np.arange(count, dtype=np.uint32) if seed is None else shuffled(count, seed, draw)
    if batch.importance is not None and not batch.importance.all():
        return order[batch.importance[order] > 0]
    return order


def learn_until_stopped(learner: Learner, batch: Batch, seed: int | None) -> None:
    """Run passes over rows that are all in memory."""
    order = None
    while learner.stop_reason is None:
        if order is None or seed is not None:
            order = visiting_order(batch, seed, learner.passes)
        learner.learn(batch, order)
        learner.end_pass()


@jit
def _mark(labels: Array, order: Array, seen: Array, held: Array) -> None:
    for row in order:
        seen[labels[row]] += 1
        held[row] = seen[labels[row]] % _HELD_OUT_EVERY == 0


def hold_out(labels: Array, seed: int, earlier: Array | None = None) -> Array:
    """Mark a fifth of each class's rows, at random. The first four of a class are never marked.

    For rows that come in parts, `earlier` has each class's count in the parts before.
    """
    seen = np.zeros(labels.max(initial=0) + 1, np.int64) if earlier is None else earlier.copy()
    held = np.empty(len(labels), bool)
    _mark(read_only(labels.astype(np.int32, copy=False)), shuffled(len(held), seed, -1), seen, held)
    return held


def balancing_weights(class_totals: Array) -> Array:
    """For each class, the factor that makes all the classes' totals equal."""
    weights: Array = class_totals.mean() / np.where(class_totals > 0, class_totals, 1)
    return weights
