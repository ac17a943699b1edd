"""Parts of the data to a trained model: read, deal out if need be, mix, assess."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace

from distributed import Client

from rosenblatt.core.errors import InputError
from rosenblatt.core.learning import Learner
from rosenblatt.core.progress import Progress
from rosenblatt.core.recentring import less_mean, training_total, would_mislead
from rosenblatt.core.rows import Array
from rosenblatt.distributed.assessing import assess_on_workers
from rosenblatt.distributed.cluster import Future, results, submit
from rosenblatt.distributed.dealing import is_split_by_label, redistributed
from rosenblatt.distributed.mixing import Visiting, mix_into, start_round
from rosenblatt.distributed.narrowing import Narrowed, Shard
from rosenblatt.distributed.reading import Part
from rosenblatt.distributed.shards import Sharded, read_shards
from rosenblatt.perceptron.learner import PerceptronLearner
from rosenblatt.pipeline.model import Model
from rosenblatt.pipeline.planning import DataOptions
from rosenblatt.pipeline.training_run import Checkpoints, Trained, TrainingOptions


def first_learner(start: Callable[[], Learner] | Model) -> PerceptronLearner:
    learner = copy.deepcopy(start.learner) if isinstance(start, Model) else start()
    if not isinstance(learner, PerceptronLearner):
        raise InputError(
            f"Only the perceptron trains on a cluster, not the {learner.kind} model. "
            "Leave out --scheduler."
        )
    return learner


def _rounds(
    client: Client, runs: dict[PerceptronLearner, tuple[list[Future], Visiting]]
) -> Iterator[None]:
    """Yield after each round, until every learner has stopped.

    The workers are busy with one learner's pass while the other's changes are mixed.
    """
    running = {learner: start_round(client, learner, *runs[learner]) for learner in runs}
    while running:
        for learner in list(running):
            mix_into(learner, running.pop(learner).result())
            if learner.stop_reason is None:
                running[learner] = start_round(client, learner, *runs[learner])
        yield


def _ready_to_mix(client: Client, sharded: Sharded) -> Sharded:
    if not is_split_by_label(sharded.class_counts):
        return sharded
    note = "The shards held different classes, so their rows were dealt out again."
    shards = redistributed(client, sharded.shards)
    return replace(sharded, shards=shards, notes=[*sharded.notes, note])


def _training_total(shard: Shard, columns: int) -> Array:
    return training_total(shard.window.batch.rows, shard.window.held, columns)


def _recentred(shard: Narrowed, total: Array) -> Narrowed:
    return replace(shard, window=shard.window.with_rows(less_mean(shard.window.batch.rows, total)))


def _for_rehearsal(client: Client, shards: list[Future], columns: int, rows: int) -> list[Future]:
    """The shards, with their first `columns` centred without the held-out rows if that matters."""
    if not would_mislead(columns, rows):
        return shards
    total = sum(results([submit(client, _training_total, shard, columns) for shard in shards]))
    return [submit(client, _recentred, shard, total) for shard in shards]


def train_on_parts(
    client: Client,
    parts: list[Part],
    data: DataOptions,
    options: TrainingOptions,
    learner: PerceptronLearner,
    resumed: Model | None,
    progress: Progress,
) -> Trained:
    """`parts` is emptied once read, so that the workers can drop any raw data that it holds."""
    sharded = _ready_to_mix(
        client, read_shards(client, parts, data, resumed, options.seed, progress)
    )
    parts.clear()
    shards, rows = sharded.shards, int(sharded.class_counts.sum())
    facts = {**options.facts(rows, sharded.is_weighted), "shards": len(shards)}
    sharpness = resumed.sharpness if resumed else None
    model = Model(sharded.encoder, sharded.labels, learner, sharpness, facts)

    learner.grow(len(model.encoder), len(model.labels))
    learner.begin(options.passes)
    class_totals = sharded.class_totals if options.balance else None
    runs = {learner: (shards, Visiting(options.order_seed, False, class_totals))}
    # A resumed model may have seen any of the rows, so none can be held out from it.
    if rehearsal := None if resumed else copy.deepcopy(learner):
        shards = _for_rehearsal(client, shards, model.encoder.centred_count, rows)
        runs[rehearsal] = shards, Visiting(options.order_seed, True, class_totals)

    checkpoints = Checkpoints(options)
    for done, _ in enumerate(_rounds(client, runs), 1):
        progress(f"pass {done:,}", done / (options.passes or done), done * rows)
        checkpoints.save_if_due(lambda: model)
    confusion = assess_on_workers(client, model, rehearsal, shards, options)
    return Trained(model, confusion, sharded.notes)
