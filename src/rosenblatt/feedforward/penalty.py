"""Choosing a regressor's L2 penalty by its loss on rows that it has not learned from."""

import math
from dataclasses import replace
from operator import methodcaller

import numpy as np

from rosenblatt.core.arrays import check_finite
from rosenblatt.core.learning import visiting_order
from rosenblatt.core.rows import Array, Batch
from rosenblatt.core.threads import share_out
from rosenblatt.feedforward.early_stopping import split_off
from rosenblatt.feedforward.learner import RegressorLearner
from rosenblatt.feedforward.settings import Settings, automatic_passes

_ALPHAS = (3.0, 1.0, 0.3, 0.03, 1e-4)
_FEWEST_ROWS, _MOST_ROWS = 30, 10_000  # fewer cannot judge, and more need little help
_FOLDS, _ROWS_TO_JUDGE = 4, 100
_CLEARLY_WORSE = 1.03


def _held_out_losses(
    trials: list[Settings],
    batch: Batch,
    held: Array,
    seed: int | None,
    passes: int | None,
    threads: int,
) -> list[float]:
    """The trials run side by side. Nothing judges their passes, so one call makes several."""
    batch, tested = split_off(batch, held)
    learners = [RegressorLearner(trial, threads // len(trials)) for trial in trials]
    order = visiting_order(batch, seed, 0)
    passes = passes or automatic_passes(len(order))
    for learner in learners:
        learner.grow(batch.n_columns, batch.labels.shape[1])
        learner.begin(passes)
        learner.learn(batch, order)
        learner.end_pass()
    size = learners[0].rows_per_call(batch)
    at_once = max(1, size // len(order))
    for first in range(1, passes, at_once):
        draws = range(first, min(passes, first + at_once))
        visits = np.concatenate([visiting_order(batch, seed, draw) for draw in draws])
        for part in np.split(visits, range(size, len(visits), size)):
            share_out(methodcaller("learn", batch, part), learners, threads)
    return [learner.loss_on(tested) for learner in learners]


def tested_alpha(
    settings: Settings, batch: Batch, seed: int | None, passes: int | None, threads: int
) -> float | None:
    """Weaken the penalty until held-out rows suffer. None if the rows are too few or too many.

    The training loss cannot tell: on a small table a network drives it down by learning the noise.
    """
    rows = visiting_order(batch, settings.seed, -1)
    if not _FEWEST_ROWS <= len(rows) <= _MOST_ROWS:
        return None
    check_finite(batch.rows)
    folds = np.array_split(rows, _FOLDS)[: math.ceil(_FOLDS * _ROWS_TO_JUDGE / len(rows))]
    losses: dict[float, float] = {}
    for first in range(0, len(_ALPHAS), threads):
        alphas = _ALPHAS[first : first + threads]
        trials = [replace(settings, alpha=alpha) for alpha in alphas]
        found = [_held_out_losses(trials, batch, held, seed, passes, threads) for held in folds]
        for alpha, loss in zip(alphas, np.sum(found, axis=0), strict=True):
            losses[alpha] = loss
            if loss > _CLEARLY_WORSE * min(losses.values()):
                return min(losses, key=losses.__getitem__)
    return min(losses, key=losses.__getitem__)
