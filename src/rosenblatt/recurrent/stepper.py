"""A text model's forward step, compiled. One step is too small a job to hand to PyTorch.

The matrix products are of 16-bit integers (see `packing.py`), and the rest is float32.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import float32

from rosenblatt.core.jit import jit
from rosenblatt.core.machine import prefetch
from rosenblatt.core.rows import Array
from rosenblatt.core.squashing import exp
from rosenblatt.core.tiles import LANES, multiply_tile
from rosenblatt.recurrent.alphabet import longer_run
from rosenblatt.recurrent.cells import update
from rosenblatt.recurrent.text_design import EMBEDDING

LEVELS = 4096  # the integer that stands for a unit's greatest value
STREAMS_IN_A_TILE = 4
_SAFE_ODDS = 1e30  # `exp` levels off a little above this


class Packed(NamedTuple):
    """A step has one product for each layer, and a last one for the head."""

    cell: int
    context: int
    characters: int
    embedding: Array  # (characters + 1 + runs, inputs), scaled to sums from -1 to 1
    products: Array  # int64, (layers + 1, 4): first pair of units, pairs, sums, first weight
    weights: Array  # int32: pairs of int16, in panels, for one product after another
    scales: Array  # (layers + 1, most sums): from an integer sum to the real one
    biases: Array  # like `scales`
    opening: Array  # the state in which a new text starts, as one stream of `Streams.state`


class Streams(NamedTuple):
    """The state of the sequences that advance together, and their working space."""

    state: Array  # (streams, layers, 1 or 2, hidden): the outputs, and an LSTM's cells
    units: Array  # int16, (streams, units and padding): the inputs, then each layer's outputs
    pairs: Array  # the same memory as int32
    totals: Array  # int32, (streams, most sums and padding)
    sums: Array  # (most sums,)
    leaders: Array  # (top_k,)
    rows: Array  # int64, (streams, context): of the embedding table


_longer_run = jit(helper=True)(longer_run)


@jit
def multiply(net: Packed, product: int, pairs: Array, totals: Array) -> None:
    first, depth, sums, weights_at = net.products[product]
    tiled, width, room = (
        len(pairs) - len(pairs) % STREAMS_IN_A_TILE,
        pairs.shape[1],
        totals.shape[1],
    )
    for unit in range(0, sums, LANES):
        panel = (net.weights, weights_at + unit * depth, LANES)
        for row in range(0, tiled, STREAMS_IN_A_TILE):
            out, left = (totals, row * room + unit, room), (pairs, row * width + first, width, 1)
            multiply_tile(STREAMS_IN_A_TILE, out, left, panel, depth, sums - unit, ())
        for row in range(tiled, len(pairs)):
            out, left = (totals, row * room + unit, room), (pairs, row * width + first, width, 1)
            multiply_tile(1, out, left, panel, depth, sums - unit, ())


@jit(helper=True, reorder=True)
def _scale_back(totals: Array, scales: Array, biases: Array, sums: Array) -> None:
    for k in range(len(sums)):
        sums[k] = float32(totals[k]) * scales[k] + biases[k]


@jit(helper=True)
def _quantise(values: Array, units: Array) -> None:
    for k in range(len(values)):
        units[k] = np.int32(np.rint(values[k] * float32(LEVELS)))


@jit(helper=True)
def _find_rows(net: Packed, text: Array, position: int, rows: Array) -> None:
    """And start fetching them: the table is too large for the nearer caches."""
    first_run = net.characters + 1
    key = rows[0] = np.int64(text[position])
    for back in range(1, net.context):
        key = _longer_run(key, text[position - back])
        rows[back] = first_run + key % (len(net.embedding) - first_run)
        for line in range(0, EMBEDDING, LANES):
            prefetch(net.embedding, rows[back] * EMBEDDING + line)


@jit(helper=True)
def _embed(table: Array, rows: Array, inputs: Array) -> None:
    for k in range(EMBEDDING):
        inputs[k] = table[rows[0], k]
    for row in rows[1:]:
        for k in range(len(inputs)):
            inputs[k] += table[row, k]


@jit(helper=True)
def _best(scores: Array) -> int:
    best, top = 0, scores[0]
    for at in range(len(scores)):
        if scores[at] > top:
            best, top = at, scores[at]
    return best


@jit(helper=True)
def _least_leader(scores: Array, leaders: Array) -> float:
    """The score that ranks `len(leaders)` from the top."""
    leaders[:] = -np.inf
    for score in scores:
        rank = len(leaders)
        while rank and score > leaders[rank - 1]:
            if rank < len(leaders):
                leaders[rank] = leaders[rank - 1]
            rank -= 1
            leaders[rank] = score
    return float32(leaders[-1])  # type: ignore[no-any-return]


@jit(helper=True, reorder=True)
def _to_odds(scores: Array, top: float, floor: float, sharpness: float) -> float:
    """Turn scores into odds against the `top` one, or 0 below `floor`. Returns their total."""
    total: float = float32(0)
    for at in range(len(scores)):
        scores[at] = exp((scores[at] - top) * sharpness) * float32(scores[at] >= floor)
        total += scores[at]
    return total


@jit(helper=True)
def _draw(scores: Array, leaders: Array, temperature: float, uniform: float) -> int:
    """A character with odds exp(score / temperature), among the `len(leaders)` best if any."""
    best = _best(scores)
    if temperature < 1e-30:  # 0, or too near it for float32
        return best
    floor = _least_leader(scores, leaders) if len(leaders) else float32(-np.inf)
    left = uniform * _to_odds(scores, scores[best], floor, float32(1 / temperature))
    for at in range(len(scores)):
        left -= scores[at]
        if left < 0:
            return at
    return best


@jit(helper=True, reorder=True)
def _surprise(scores: Array, character: int) -> float:
    """-log of its probability. The search for the top score is slow, and seldom needed."""
    top = scores[character]
    while True:
        odds = float32(0)
        for at in range(len(scores)):
            odds += exp(scores[at] - top)
        if not odds > _SAFE_ODDS:
            return top - scores[character] + math.log(odds)  # type: ignore[no-any-return]
        top = scores[_best(scores)]


@jit
def advance(
    net: Packed, streams: Streams, text: Array, draws: Array, temperature: float, surprises: Array
) -> None:
    """Read each row of `text` from the end of its first `context` characters, up to its last.

    Given uniform `draws`, (streams, steps), it writes each following character. Given `surprises`
    of that shape, it notes -log of that character's probability, if it is in the alphabet.
    """
    state, units, pairs, totals, room, leaders, rows = streams
    inputs, layers, hidden = net.embedding.shape[1], state.shape[1], state.shape[3]
    for step in range(text.shape[1] - net.context):
        following = step + net.context
        for at in range(len(text)):
            _find_rows(net, text[at], following - 1, rows[at])
        for at in range(len(text)):
            _embed(net.embedding, rows[at], room[:inputs])
            _quantise(room[:inputs], units[at])
        for layer in range(layers + (draws.size + surprises.size > 0)):
            multiply(net, layer, pairs, totals)
            sums = room[: net.products[layer, 2]]
            for at in range(len(text)):
                _scale_back(totals[at], net.scales[layer], net.biases[layer], sums)
                if layer < layers:
                    update(net.cell, sums, state[at, layer, 0], state[at, layer, -1])
                    _quantise(state[at, layer, 0], units[at][inputs + layer * hidden :])
                elif draws.size:
                    text[at, following] = _draw(sums, leaders, temperature, draws[at, step])
                elif text[at, following] < net.characters:
                    surprises[at, step] = _surprise(sums, text[at, following])
