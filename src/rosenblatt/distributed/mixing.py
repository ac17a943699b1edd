"""Iterative parameter mixing (McDonald, Hall and Mann, 2010).

    repeat:
        every shard makes one pass from the shared weights, and reports what it changed
        each weight moves by the mean of its changes, a shard counting for as many rows as it has

The paper's mean is over all shards. Ours is over those that changed the weight: otherwise the
weight of a rare word would learn as many times more slowly as there are shards.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from distributed import Client

from rosenblatt.core.learning import visiting_order
from rosenblatt.core.rows import Array, Csr, frozen
from rosenblatt.distributed.cluster import Future, submit
from rosenblatt.distributed.reading import Shard
from rosenblatt.perceptron.learner import PerceptronLearner, Settings
from rosenblatt.perceptron.rule import VISITS
from rosenblatt.pipeline.training import balanced

ADDED_AT_ONCE = 8


@dataclass(frozen=True)
class Narrowed(Shard):
    """A shard without the columns that it never uses, so a pass costs nothing for them."""

    columns: Array  # the model's number for each of its own, ascending


@dataclass(frozen=True)
class Shared:
    """What a pass starts from. The sums for averaging stay with the driver."""

    settings: Settings
    weights: Array  # (columns + 1, units); the bias is last
    tally: Array
    n_classes: int

    def __sizeof__(self) -> int:
        return self.weights.nbytes


@dataclass(frozen=True)
class Change:
    """What some shards changed, in a form that can be added up in any grouping."""

    positions: Array  # in `Shared.weights`, flattened
    visits: Array  # of the shards that changed each position; one number for one shard
    moves: Array  # the sum of each shard's move times its visits
    delays: Array  # the sum of each update times the visits that came before it in its pass
    tally: Array

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in vars(self).values())


@dataclass(frozen=True)
class Visiting:
    """Which rows a pass visits, in what order, and how much each counts."""

    seed: int | None
    skips_held: bool
    class_totals: Array | None  # if the classes are to be balanced


class _Ledger(NamedTuple):
    """Views of what a learner keeps beside its weights."""

    sums: Array  # (columns, units); no units without averaging
    bias_sums: Array
    tally: Array


def _ledger(learner: PerceptronLearner) -> _Ledger:
    arrays = learner.state()[1]
    sums = arrays["weights"][:, len(arrays["bias"]) :]
    return _Ledger(sums, arrays["bias_sums"], arrays["tally"])


def _live(learner: PerceptronLearner) -> Array:
    return np.vstack([learner.live.weights.T, learner.live.bias])


def shared_by(learner: PerceptronLearner) -> Shared:
    return Shared(
        learner.settings, _live(learner), _ledger(learner).tally.copy(), learner.n_classes
    )


def narrowed(shard: Shard) -> Narrowed:
    batch = shard.window.batch
    if not isinstance(batch.rows, Csr):
        return Narrowed(shard.window, np.arange(batch.n_columns, dtype=np.uint32))
    used = np.zeros(batch.n_columns, bool)
    used[batch.rows.columns] = True
    columns = np.flatnonzero(used).astype(np.uint32)
    places = np.zeros(batch.n_columns, np.uint32)
    places[columns] = np.arange(len(columns))
    rows = batch.rows._replace(columns=places[batch.rows.columns])
    batch = replace(batch, rows=rows, n_columns=len(columns))
    return Narrowed(shard.window._replace(batch=batch), columns)


def _learner_at(shared: Shared) -> PerceptronLearner:
    learner = PerceptronLearner(shared.settings, shared.weights.dtype)
    learner.grow(len(shared.weights) - 1, shared.n_classes)
    learner.live.weights[:], learner.live.bias[:] = shared.weights[:-1].T, shared.weights[-1]
    _ledger(learner).tally[:] = shared.tally  # the margin goes by the mean importance so far
    return learner


def one_pass(shard: Narrowed, shared: Shared, visiting: Visiting, draw: int) -> Change:
    window = shard.window
    if visiting.class_totals is not None:
        window = balanced(window, visiting.class_totals)
    batch = replace(window.batch, rows=frozen(window.batch.rows))  # travel makes rows writable
    order = visiting_order(batch, visiting.seed, draw)
    columns = np.append(shard.columns, len(shared.weights) - 1)
    own = replace(shared, weights=shared.weights.take(columns, axis=0))
    learner = _learner_at(own)
    learner.learn(batch, order[~window.held[order]] if visiting.skips_held else order)
    change, units = _change_from(own, learner), shared.weights.shape[1]
    column = change.positions // units
    positions = change.positions + (columns[column] - column) * units
    return replace(change, positions=positions.astype(np.min_scalar_type(shared.weights.size)))


def _change_from(start: Shared, learner: PerceptronLearner) -> Change:
    before, after, ledger = start.weights.ravel(), _live(learner).ravel(), _ledger(learner)
    if learner.settings.average:
        sums = np.vstack([ledger.sums, ledger.bias_sums], dtype=before.dtype).ravel()
    else:
        sums = np.zeros_like(before)
    positions = np.flatnonzero((after != before) | (sums != 0))
    moves, tally = after[positions] - before[positions], ledger.tally - start.tally
    visits, delays = float(tally[VISITS]), sums[positions] - moves * float(start.tally[VISITS])
    return Change(positions, np.array(visits, moves.dtype), moves * visits, delays, tally)


def added(*changes: Change) -> Change:
    # Adding into arrays as long as the model is several times faster than sorting the positions.
    length = 1 + max(int(change.positions.max(initial=0)) for change in changes)
    visits, moves, delays = np.zeros((3, length), changes[0].moves.dtype)
    for change in changes:
        positions = change.positions.astype(np.intp)
        np.add.at(visits, positions, change.visits)
        np.add.at(moves, positions, change.moves)
        np.add.at(delays, positions, change.delays)
    changed = np.flatnonzero(visits > 0)
    return Change(
        changed.astype(changes[0].positions.dtype),
        visits[changed],
        moves[changed],
        delays[changed],
        np.sum([change.tally for change in changes], axis=0),
    )


def mix_into(learner: PerceptronLearner, change: Change) -> None:
    """End a pass of `learner`, as if it had made the shards' mean moves at their mean pace."""
    live, ledger = learner.live, _ledger(learner)
    moves = change.moves / change.visits
    sums = moves * ledger.tally[VISITS] + change.delays * (change.tally[VISITS] / change.visits)
    columns, units = np.divmod(change.positions.astype(np.int64), len(live.bias))
    bias = np.searchsorted(columns, learner.n_columns)
    live.weights[units[:bias], columns[:bias]] += moves[:bias]
    live.bias[units[bias:]] += moves[bias:]
    if learner.settings.average:
        ledger.sums[columns[:bias], units[:bias]] += sums[:bias]
        ledger.bias_sums[units[bias:]] += sums[bias:]
    ledger.tally[:] += change.tally
    learner.end_pass()


def _published(shared: Shared) -> Shared:
    return shared


def start_round(
    client: Client, shards: Sequence[Future], learner: PerceptronLearner, visiting: Visiting
) -> Future:
    """The change that all the shards make. Its sums have a fixed order, and so a fixed result."""
    shared = submit(client, _published, shared_by(learner))  # workers copy it from one another
    changes = [
        submit(client, one_pass, shard, shared, visiting, draw)
        for draw, shard in enumerate(shards, learner.passes * len(shards))
    ]
    while len(changes) > 1:
        starts = range(0, len(changes), ADDED_AT_ONCE)
        changes = [submit(client, added, *changes[at : at + ADDED_AT_ONCE]) for at in starts]
    return changes[0]
