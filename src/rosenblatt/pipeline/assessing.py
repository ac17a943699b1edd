"""Accuracy and calibration, from rows that a learner has not seen."""

from collections.abc import Iterable, Iterator

import numpy as np

from rosenblatt.core.decisions import best_class, calibrate
from rosenblatt.core.errors import InputError
from rosenblatt.core.learning import Learner
from rosenblatt.core.rows import Array, Batch, take_batch
from rosenblatt.pipeline.metrics import Confusion
from rosenblatt.pipeline.model import Model
from rosenblatt.pipeline.store import Window

MOST_TESTED = 200_000  # held-out rows; enough for an error of a tenth of a point
SCORES_AT_ONCE = 1 << 22


def _held_out(windows: Iterable[Window], n_classes: int) -> Iterator[Batch]:
    wanted, step = MOST_TESTED, max(1, SCORES_AT_ONCE // n_classes)
    for window in windows:
        batch = window.batch
        held = np.flatnonzero(window.held)
        held = held[:: 1 + len(held) // wanted]
        for rows in (held[start : start + step] for start in range(0, len(held), step)):
            yield take_batch(batch, rows)
        wanted -= len(held)
        if wanted < MOST_TESTED / 2:
            return


def sharpness_for(model: Model, batch: Batch, scores: Array, threads: int) -> float:
    """`scores` are the rehearsal's."""
    final = model.learner.scores(batch.rows, threads)
    return calibrate(scores, final, batch.labels, batch.importance)


def record(model: Model, confusion: Confusion, calibrating: bool) -> None:
    model.training["held_out"] = confusion.headline() if confusion.pairs else None
    if calibrating and model.sharpness is None:
        raise InputError("--probabilities needs rows to hold out: 5 or more of some class.")


def assess(
    model: Model,
    rehearsal: Learner | None,
    windows: Iterable[Window],
    calibrating: bool,
    threads: int,
) -> Confusion:
    """Add the held-out accuracy to the model, and its calibration if that is wanted."""
    confusion = Confusion()
    for batch in _held_out(windows, len(model.labels)) if rehearsal else ():
        assert rehearsal
        scores = rehearsal.scores(batch.rows, threads)
        confusion.add(batch.labels, best_class(scores))
        if calibrating and model.sharpness is None:
            model.sharpness = sharpness_for(model, batch, scores, threads)
    record(model, confusion, calibrating)
    return confusion
