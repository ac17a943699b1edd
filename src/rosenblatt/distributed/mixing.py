"""Iterative parameter mixing (McDonald, Hall and Mann, 2010).

    repeat:
        every shard makes one pass from the shared weights, and reports what it changed
        each weight moves by the mean of its changes, a shard counting for as many rows as it has

The paper's mean is over all shards. Ours is over those that changed the weight: otherwise the
weight of a rare word would learn as many times more slowly as there are shards.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from distributed import Client

from rosenblatt.core.jit import jit
from rosenblatt.core.learning import visiting_order
from rosenblatt.core.machine import aligned_zeros
from rosenblatt.core.rows import Array, frozen, read_only
from rosenblatt.distributed.cluster import Future, published, submit
from rosenblatt.distributed.narrowing import Narrowed
from rosenblatt.perceptron.learner import PerceptronLearner, Settings
from rosenblatt.perceptron.rule import VISITS, State
from rosenblatt.pipeline.training import balanced

ADDED_AT_ONCE = 8


@dataclass(frozen=True)
class Shared:
    """What a pass starts from. The sums for averaging stay with the driver."""

    settings: Settings
    weights: Array  # (columns + 1, units); the bias is last
    tally: Array
    n_classes: int

    def __sizeof__(self) -> int:
        return self.weights.nbytes


class Change(NamedTuple):
    """What some shards changed, in a form that can be added up in any grouping."""

    positions: Array  # in `Shared.weights`, flattened; ascending
    visits: Array  # of the shards that changed each position; one number for one shard
    moves: Array  # the sum of each shard's move times its visits
    delays: Array  # the sum of each update times the visits that came before it in its pass
    tally: Array

    def first(self, count: int) -> Change:
        positions, visits, moves, delays = (array[:count] for array in self[:-1])
        return Change(positions, visits, moves, delays, self.tally)


@dataclass(frozen=True)
class Visiting:
    """Which rows a pass visits, in what order, and how much each counts."""

    seed: int | None
    skips_held: bool
    class_totals: Array | None  # if the classes are to be balanced


def shared_by(learner: PerceptronLearner) -> Shared:
    weights, bias = learner.live
    tally = learner.working_state.tally.copy()
    return Shared(learner.settings, np.vstack([weights.T, bias]), tally, learner.n_classes)


@jit
def _start_from(shared: Array, columns: Array, state: State) -> None:
    for column in range(len(columns)):
        for unit in range(len(state.bias)):
            state.weights[unit, column] = shared[columns[column], unit]
    for unit in range(len(state.bias)):
        state.bias[unit] = shared[-1, unit]


@jit
def _list_changes(shared: Array, columns: Array, state: State, visits: Any, out: Change) -> int:
    """`visits` are those before the pass, and in it. Return the count of positions that changed."""
    units, count = len(state.bias), 0
    averages = len(state.weights) > units
    for column in range(len(columns) + 1):
        is_bias = column == len(columns)
        source = len(shared) - 1 if is_bias else np.int64(columns[column])
        for unit in range(units):
            move = (state.bias[unit] if is_bias else state.weights[unit, column]) - shared[
                source, unit
            ]
            late = 0.0
            if averages:
                late = state.bias_sums[unit] if is_bias else state.weights[units + unit, column]
            out.positions[count] = source * units + unit
            out.moves[count], out.delays[count] = move * visits[1], late - move * visits[0]
            count += (move != 0) | (late != 0)
    return count


def one_pass(shard: Narrowed, shared: Shared, visiting: Visiting, draw: int) -> Change:
    window = shard.window
    if visiting.class_totals is not None:
        window = balanced(window, visiting.class_totals)
    batch = replace(window.batch, rows=frozen(window.batch.rows))  # travel makes rows writable
    order = visiting_order(batch, visiting.seed, draw)
    start, columns = read_only(shared.weights), read_only(shard.columns)
    learner = PerceptronLearner(shared.settings, start.dtype)
    learner.lay_out_for(batch.rows)
    learner.grow(len(columns), shared.n_classes)
    _start_from(start, columns, learner.working_state)
    learner.working_state.tally[:] = shared.tally  # the margin goes by the mean importance so far
    learner.learn(batch, order[~window.held[order]] if visiting.skips_held else order)
    state, room = learner.working_state, (len(columns) + 1) * start.shape[1]
    tally = state.tally - shared.tally
    positions = aligned_zeros(room, dtype=np.uint32 if start.size <= 2**32 else np.uint64)
    visits = np.array([tally[VISITS]], start.dtype)
    moves, delays = aligned_zeros(2, room, dtype=start.dtype)
    change = Change(positions, visits, moves, delays, tally)
    count = _list_changes(start, columns, state, (shared.tally[VISITS], tally[VISITS]), change)
    return change.first(count)


@jit
def _add(change: Change, totals: Array) -> None:
    for at in range(len(change.positions)):
        position = change.positions[at]
        totals[position, 0] += change.visits[min(at, len(change.visits) - 1)]
        totals[position, 1] += change.moves[at]
        totals[position, 2] += change.delays[at]


@jit
def _list_totals(totals: Array, out: Change) -> int:
    count = 0
    for position in range(len(totals)):
        out.positions[count], out.visits[count] = position, totals[position, 0]
        out.moves[count], out.delays[count] = totals[position, 1], totals[position, 2]
        count += totals[position, 0] > 0
    return count


def added(*changes: Change) -> Change:
    # Adding into an array as long as the model is several times faster than merging the positions.
    length = 1 + max(int(change.positions[-1:].max(initial=0)) for change in changes)
    totals = aligned_zeros(length, 3, dtype=changes[0].moves.dtype)
    for change in changes:
        _add(Change(*map(read_only, change)), totals)
    room = min(length, 1 + sum(len(change.positions) for change in changes))
    positions = aligned_zeros(room, dtype=changes[0].positions.dtype)
    visits, moves, delays = aligned_zeros(3, room, dtype=totals.dtype)
    tally = np.sum([change.tally for change in changes], axis=0)
    total = Change(positions, visits, moves, delays, tally)
    return total.first(_list_totals(totals, total))


@jit
def _mix(change: Change, n_columns: int, state: State) -> None:
    units = len(state.bias)
    for at in range(len(change.positions)):
        column, unit = divmod(np.int64(change.positions[at]), units)
        visits = change.visits[min(at, len(change.visits) - 1)]
        move = change.moves[at] / visits
        late = move * state.tally[VISITS] + change.delays[at] * (change.tally[VISITS] / visits)
        if column == n_columns:
            state.bias[unit] += move
            state.bias_sums[unit] += late * (len(state.weights) > units)
        else:
            state.weights[unit, column] += move
            if len(state.weights) > units:
                state.weights[units + unit, column] += late


def mix_into(learner: PerceptronLearner, change: Change) -> None:
    """End a pass of `learner`, as if it had made the shards' mean moves at their mean pace."""
    _mix(Change(*map(read_only, change)), learner.n_columns, learner.working_state)
    learner.working_state.tally[:] += change.tally
    learner.end_pass()


def start_round(
    client: Client, learner: PerceptronLearner, shards: Sequence[Future], visiting: Visiting
) -> Future:
    """The change that all the shards make. Its sums have a fixed order, and so a fixed result."""
    shared = published(client, shared_by(learner))
    changes = [
        submit(client, one_pass, shard, shared, visiting, draw)
        for draw, shard in enumerate(shards, learner.passes * len(shards))
    ]
    while len(changes) > 1:
        starts = range(0, len(changes), ADDED_AT_ONCE)
        changes = [submit(client, added, *changes[at : at + ADDED_AT_ONCE]) for at in starts]
    return changes[0]
