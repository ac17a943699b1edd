"""Backpropagation. For each batch:

    forward    activities[l] = activate(activities[l - 1] @ weights[l])
    loss       errors[last]  = d loss / d outputs
    backward   errors[l - 1] = (errors[l] @ weights[l]^T) * slope of the activation
    update     weights[l] move against activities[l - 1]^T @ errors[l]          (`adam.py`)

Threads share the first three steps by rows, and the last by weights. Each sum is thus made by one
thread in one order, and the result does not depend on how many there are.
"""

from typing import Any

from numba import float32, uint64

from rosenblatt.core.jit import jit
from rosenblatt.core.machine import prefetch
from rosenblatt.core.rows import Array, Csr
from rosenblatt.core.shuffling import scramble
from rosenblatt.core.tiles import FETCH_EVERY, LANES, TILE_ROWS, multiply_tile, reserve, round_up
from rosenblatt.feedforward.adam import update_block, update_table
from rosenblatt.feedforward.records import UNITS, UNITS_AT, Feed, Lesson, Net, Workspace
from rosenblatt.feedforward.tickets import choose, claim, finish, heading
from rosenblatt.feedforward.units import activate, cross_entropy, drop, pass_back, squared_error

_ENTRIES_AHEAD = 6
_round_up = jit(helper=True)(round_up)


@jit(reorder=True)
def _take_inputs(feed: Feed, first: int, activities: Array) -> None:
    """Standardise the feed's rows from `first` on into `activities`."""
    columns = feed.dense.shape[1]
    for row in range(len(activities)):
        inputs, taint = activities[row], float32(0)
        if columns:
            ahead = feed.order[min(first + row + 2, len(feed.order) - 1)] * columns
            for column in range(0, columns, LANES):
                prefetch(feed.dense, ahead + column)
                reserve((activities, (row + 1) * activities.shape[1] + column))
            given = feed.dense[feed.order[first + row]]
            for column in range(columns):
                inputs[column] = (given[column] - feed.centres[column]) * feed.factors[column]
                taint += inputs[column] * float32(0)
        inputs[columns] = 1 + taint  # NaN after an infinity too, which tanh alone would hide


@jit(helper=True, reorder=True)
def _add_table_rows(table: Array, rows: Csr, row: int, sums: Array) -> None:
    for entry in range(rows.starts[row], rows.starts[row + 1]):
        ahead = rows.columns[min(entry + _ENTRIES_AHEAD, len(rows.columns) - 1)] * len(sums)
        for unit in range(0, len(sums), LANES):
            prefetch(table, ahead + unit)
        value, weights = rows.values[entry], table[rows.columns[entry]]
        for unit in range(len(sums)):
            sums[unit] += value * weights[unit]


@jit(reorder=True)
def _forward(
    net: Net, feed: Feed, first: int, later: int, activities: Array, dropout: float, stream: Any
) -> None:
    """Fill in every layer's activities. Memory must go on to a whole number of tiles.

    Meanwhile the feed's dense rows from `later` on are fetched, a row by each tile.
    """
    (count, width), sparse, last = activities.shape, feed.sparse, len(feed.order) - 1
    for layer in range(len(net.layers)):
        inputs, units, weights_at, inputs_at, units_at = net.layers[layer]
        for unit in range(0, units, LANES):
            next_panel = weights_at + (unit + LANES) * (inputs + 1)
            for row in range(0, count, TILE_ROWS):
                part = row // TILE_ROWS % LANES * (inputs + 1)  # LANES tiles fetch a whole panel
                soon = feed.order[min(last, later + row + unit // LANES % TILE_ROWS)]
                for line in range(row, row + TILE_ROWS):
                    reserve((activities, line * width + units_at + unit))
                multiply_tile(
                    TILE_ROWS,
                    (activities, row * width + units_at + unit, width),
                    (activities, row * width + inputs_at, width, 1),
                    (net.weights, weights_at + unit * (inputs + 1), LANES),
                    inputs + 1,
                    units - unit,
                    (
                        (net.weights, next_panel + part, FETCH_EVERY),
                        (feed.dense, soon * feed.dense.shape[1], FETCH_EVERY),
                    ),
                )
        for row in range(count):
            sums = activities[row][units_at : units_at + _round_up(units, LANES)]
            if layer == 0 and len(sparse.columns):
                _add_table_rows(net.table, sparse, first + row, sums)
            if layer < len(net.layers) - 1:
                activate(sums, net.activation)
                if dropout:
                    drop(sums, dropout, uint64(stream) + uint64((first + row) * width + units_at))
                activities[row, units_at + units] = 1


@jit
def infer(net: Net, feed: Feed, space: Array, start: int, out: Array) -> None:
    """Pass the feed forward through `space`, and keep the activities from column `start` on."""
    for first in range(0, len(out), len(space)):
        activities = space[: len(out) - first]
        _take_inputs(feed, first, activities)
        _forward(net, feed, first, first + len(space), activities, 0.0, uint64(0))
        for row in range(len(activities)):
            found, kept = activities[row][start:], out[first + row]
            for unit in range(len(kept)):
                kept[unit] = found[unit]


@jit(reorder=True)
def _score(net: Net, lesson: Lesson, first: int, activities: Array, errors: Array) -> None:
    start = net.layers[-1, UNITS_AT]
    stop = start + net.layers[-1, UNITS]
    for row in range(len(activities)):
        sums, out, at = activities[row][start:stop], errors[row][start:stop], first + row
        if len(lesson.labels):
            loss, lesson.wrong[at] = cross_entropy(sums, lesson.labels[at], lesson.shares[at], out)
        else:
            loss = squared_error(sums, lesson.targets[at], lesson.shares[at], out)
        lesson.losses[at] = loss


@jit(reorder=True)
def _backward(net: Net, activities: Array, errors: Array, dropout: float, scratch: Array) -> None:
    count, width = errors.shape
    for layer in range(len(net.layers) - 1, 0, -1):
        inputs, units, weights_at, inputs_at, units_at = net.layers[layer]
        for first in range(0, inputs, LANES):
            real = min(LANES, inputs - first)
            for unit in range(units):  # one panel of the transposed weights
                lane = unit % LANES
                at = weights_at + (unit - lane) * (inputs + 1) + first * LANES + lane
                for line in range(LANES):
                    weight = net.weights[uint64(at + line * LANES)] if line < real else float32(0)
                    scratch[uint64(unit * LANES + line)] = weight
            for row in range(0, count, TILE_ROWS):
                for line in range(row, row + TILE_ROWS):
                    reserve((errors, line * width + inputs_at + first + LANES))
                multiply_tile(
                    TILE_ROWS,
                    (errors, row * width + inputs_at + first, width),
                    (errors, row * width + units_at, width, 1),
                    (scratch, 0, LANES),
                    units,
                    real,
                    (),
                )
        stop = inputs_at + _round_up(inputs, LANES)
        for row in range(count):
            below = activities[row][inputs_at:stop]
            pass_back(errors[row][inputs_at:stop], below, net.activation, dropout)


@jit
def learn_batches(
    net: Net,
    space: Workspace,
    feed: Feed,
    lesson: Lesson,
    rows_per_task: int,
    links: Array,
    scratches: Array,
    counters: Array,
    thread: int,
) -> int:
    """One thread's part in learning from the whole feed. Returns as `tickets.claim` does."""
    early = (lesson.batch_size + rows_per_task - 1) // rows_per_task
    late = 1 + len(space.updates)
    threads, scratch = len(scratches), scratches[thread]
    stream = scramble(scramble(uint64(lesson.seed)) + uint64(lesson.steps_before))
    while True:
        ticket = claim(counters, len(lesson.rates), early, late)
        if ticket < 0:
            return ticket
        step, place = divmod(ticket, early + late)
        lowest, choices = (0, early) if place < early else (early, late)
        task = choose(counters, step, lowest, choices, thread, threads)
        first = step * lesson.batch_size
        count = min(lesson.batch_size, len(feed.order) - first)
        if task < early:
            start = task * rows_per_task
            stop = min(count, start + rows_per_task)
            activities, errors = space.activities[start:stop], space.errors[start:stop]
            _take_inputs(feed, first + start, activities)
            _forward(
                net,
                feed,
                first + start,
                first + start + lesson.batch_size,
                activities,
                lesson.dropout,
                stream,
            )
            _score(net, lesson, first + start, activities, errors)
            if lesson.rates[step]:
                _backward(net, activities, errors, lesson.dropout, scratch)
        elif lesson.rates[step] and task > early:
            update_block(
                net, space, lesson, step, count, task - early - 1, heading(thread), scratch
            )
        elif lesson.rates[step] and len(feed.sparse.columns):
            update_table(net, space, lesson, step, count, feed.sparse, links, scratch)
        finish(counters)
