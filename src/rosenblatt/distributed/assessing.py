"""Held-out accuracy, measured where the rows are. Only calibration fetches some of them."""

from dataclasses import replace

import numpy as np
from distributed import Client

from rosenblatt.core.learning import HELD_OUT_SHARE
from rosenblatt.core.rows import Batch, take_batch
from rosenblatt.distributed.cluster import Future, published, results, submit
from rosenblatt.distributed.dealing import rows_of, together
from rosenblatt.distributed.narrowing import Narrowed, Shard, widened
from rosenblatt.perceptron.learner import PerceptronLearner
from rosenblatt.perceptron.plane import Plane
from rosenblatt.pipeline.assessing import MOST_TESTED, SCORES_AT_ONCE, record, sharpness_for
from rosenblatt.pipeline.metrics import Confusion
from rosenblatt.pipeline.model import Model
from rosenblatt.pipeline.store import WINDOW_BYTES
from rosenblatt.pipeline.training_run import TrainingOptions


def _tested(shard: Narrowed, plane: Plane, n_classes: int) -> Confusion:
    batch = take_batch(shard.window.batch, np.flatnonzero(shard.window.held))
    narrow, confusion = Plane(plane.weights.take(shard.columns, axis=1), plane.bias), Confusion()
    confusion.add(batch.labels, narrow.choose(batch.rows, np.arange(n_classes)))
    return confusion


def _held_rows(shard: Narrowed, step: int, shards: int) -> Shard:
    """Every `step`-th held-out row, or fewer of wide ones, in the model's columns."""
    too_wide = shard.window.batch.nbytes * HELD_OUT_SHARE * shards / WINDOW_BYTES
    step = max(step, 1 + int(too_wide))
    window = rows_of(shard.window, np.flatnonzero(shard.window.held)[::step])
    return widened(replace(shard, window=window))


def _sample(client: Client, shards: list[Future], held: int, n_classes: int) -> Batch:
    """Of every shard's held-out rows, small enough for the driver to score."""
    step = 1 + held // min(MOST_TESTED, 1 + SCORES_AT_ONCE // n_classes)
    samples = [submit(client, _held_rows, shard, step, len(shards)) for shard in shards]
    return together(*results(samples)).window.batch


def assess_on_workers(
    client: Client,
    model: Model,
    rehearsal: PerceptronLearner | None,
    shards: list[Future],
    options: TrainingOptions,
) -> Confusion:
    confusion, n_classes = Confusion(), len(model.labels)
    if rehearsal:
        plane = published(client, rehearsal.plane)
        for part in results([submit(client, _tested, one, plane, n_classes) for one in shards]):
            confusion.pairs += part.pairs
        if options.probabilities and (held := confusion.pairs.total()):
            sample = _sample(client, shards, held, n_classes)
            scores = rehearsal.scores(sample.rows, options.threads)
            model.sharpness = sharpness_for(model, sample, scores, options.threads)
    record(model, confusion, options.probabilities)
    return confusion
