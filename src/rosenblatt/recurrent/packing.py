"""A text model's weights and state in the form that `stepper.py` takes.

Products of 16-bit integers take half the memory of float32, and half the instructions. A layer's
outputs lie between -1 and 1, and the embeddings are scaled to do the same. So each sum has a bound,
and its weights get the finest scale at which that bound fits 32 bits.
"""

import numpy as np

from rosenblatt.core.machine import aligned_zeros
from rosenblatt.core.rows import Array
from rosenblatt.core.tiles import LANES, panels, round_up
from rosenblatt.recurrent.cells import CELLS, sums_fed
from rosenblatt.recurrent.shape import SHORTCUT, Shape, Weights
from rosenblatt.recurrent.stepper import LEVELS, Packed, Streams
from rosenblatt.recurrent.text_design import TextShape

_PRODUCTS_PER_CALL = 1 << 30  # well under 0.1 s
_MOST_STEPS_PER_CALL = 1024


def _layer(stack: Shape, weights: Weights, layer: int) -> tuple[Array, Array]:
    """A row for each sum, with its weights from below and from the step before; and the biases."""
    below, before, bias, more_bias = (weights[name] for name in stack.layer_weights(layer))
    rows, more_rows = sums_fed(stack)
    matrix = np.zeros((more_rows[-1] + 1, below.shape[1] + stack.hidden), np.float32)
    matrix[rows, : -stack.hidden], matrix[more_rows, -stack.hidden :] = below, before
    return matrix, np.bincount(rows, bias, len(matrix)) + np.bincount(more_rows, more_bias)


def _quantised(matrix: Array, first_unit: int) -> tuple[Array, Array]:
    """Panels of pairs of int16, which line up with the pairs of units; and each row's scale."""
    sizes, (sums, width), skipped = np.abs(matrix), matrix.shape, first_unit % 2
    room = 2**31 // LEVELS - width  # less what rounding may add
    scales = np.maximum(sizes.max(axis=1) / (2**15 - 1), sizes.sum(axis=1) / room)
    scales = np.maximum(scales, np.finfo(np.float32).tiny)
    whole = np.zeros((sums, round_up(skipped + width, 2)), np.int16)
    np.divide(matrix, scales[:, np.newaxis], out=sizes)
    np.rint(sizes, out=whole[:, skipped : skipped + width], casting="unsafe")
    return panels(whole.view(np.int32).T), scales / LEVELS


def packed(shape: TextShape, weights: Weights) -> Packed:
    stack, table = shape.stack, weights["embedding"]
    own, runs = np.split(np.abs(table), [shape.characters + 1])
    reach = own.max(axis=0) + (shape.context - 1) * runs.max(axis=0, initial=0)
    reach[reach == 0] = 1
    parts = [_layer(stack, weights, layer) for layer in range(stack.layers)]
    parts.append((weights["head.weight"].copy(), weights["head.bias"]))
    parts[0][0][:, : stack.inputs] *= reach
    parts[-1][0][:, : stack.inputs] *= reach * SHORTCUT
    first_units = [0, *range(stack.inputs, stack.units - stack.hidden, stack.hidden), 0]

    most_sums = max(stack.inputs, *(len(bias) for _, bias in parts))
    scales, biases = aligned_zeros(2, len(parts), round_up(most_sums, LANES))
    products, strips, filled = [], [], 0
    for at, ((matrix, bias), first) in enumerate(zip(parts, first_units, strict=True)):
        strip, scales[at, : len(bias)] = _quantised(matrix, first)
        biases[at, : len(bias)] = bias
        products.append((first // 2, strip.shape[1], len(bias), filled))
        strips.append(strip)
        filled += strip.size
    flat = np.concatenate(strips, axis=None, out=aligned_zeros(filled, dtype=np.int32))
    sizes = CELLS[stack.cell], shape.context, shape.characters
    layout, opening = np.array(products, np.int64), weights["opening_state"][:, :, 0].copy()
    table = np.divide(table, reach, out=aligned_zeros(*table.shape))
    return Packed(*sizes, table, layout, flat, scales, biases, opening)


def steps_per_call(net: Packed, streams: int) -> int:
    """How many steps `advance` may take at once and still answer Ctrl-C."""
    return max(1, min(_MOST_STEPS_PER_CALL, _PRODUCTS_PER_CALL // (2 * net.weights.size * streams)))


def streams_from(net: Packed, state: Array, count: int, top_k: int = 0) -> Streams:
    """`count` streams that are all in the same state."""
    outputs, inputs, sums = state[:, 0].reshape(-1), net.embedding.shape[1], net.scales.shape[1]
    # Rows that lie an odd number of cache lines apart do not crowd into the same few sets.
    width = round_up(inputs + len(outputs), 2 * LANES) // 2 | LANES
    pairs, totals = (aligned_zeros(count, size, dtype=np.int32) for size in (width, sums | LANES))
    units = pairs.view(np.int16)
    units[:, inputs : inputs + len(outputs)] = np.rint(outputs * LEVELS)
    states = aligned_zeros(count, *state.shape)
    states[:] = state
    leaders, rows = np.empty(top_k, np.float32), np.empty((count, net.context), np.int64)
    return Streams(states, units, pairs, totals, aligned_zeros(sums), leaders, rows)
