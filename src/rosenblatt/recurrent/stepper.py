"""A text model's forward step, compiled. One step is too small a job to hand to PyTorch."""

import math
from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array
from rosenblatt.recurrent.alphabet import longer_run

ELMAN, GRU, LSTM = range(3)
_f = np.float32


class Packed(NamedTuple):
    """A layer's row has its weights from below, then those from the step before."""

    cell: int
    context: int
    embedding: Array  # (characters + 1 + runs, inputs)
    layers: Array  # (layers, sums, widest layer's inputs + hidden)
    biases: Array  # (layers, sums)
    head: Array  # (characters, units)
    head_bias: Array  # (characters,)


class Streams(NamedTuple):
    """The state of the sequences that advance together, and their working space."""

    units: Array  # (streams, units): the inputs, then each layer's outputs
    memory: Array  # (layers, streams, hidden): an LSTM's cells
    sums: Array  # (streams, the larger of a layer's sums and characters)
    leaders: Array  # (top_k,)


_longer_run = jit(helper=True)(longer_run)


@jit(helper=True)
def _tanh(x: np.float32) -> np.float32:
    """Within 1e-6, and it vectorises: a Padé fraction for x / 4, with the angle doubled twice."""
    u = min(max(x, _f(-10)), _f(10)) * _f(0.25)
    square = u * u
    above = u * (_f(1) + square * (_f(105 / 945) + square * _f(1 / 945)))
    below = _f(1) + square * (_f(420 / 945) + square * _f(15 / 945))
    above, below = _f(2) * above * below, above * above + below * below
    return _f(2) * above * below / (above * above + below * below)


@jit(helper=True)
def _gate(x: np.float32) -> np.float32:
    return _f(0.5) + _f(0.5) * _tanh(_f(0.5) * x)


@jit(reorder=True)
def _weighted_sums(units: Array, start: int, stop: int, weights: Array, sums: Array) -> None:
    """sums = units[:, start:stop] @ weights.T, in tiles that use each loaded value several times.

    BLAS would repack the weights at every step. A tile that overhangs repeats the last row.
    """
    last, streams = len(weights) - 1, len(units)
    tiled = streams - streams % 4
    for row in range(0, last + 1, 2):
        other = min(row + 1, last)
        v, w = weights[row], weights[other]
        for at in range(0, tiled, 4):
            a, b = units[at, start:stop], units[at + 1, start:stop]
            c, d = units[at + 2, start:stop], units[at + 3, start:stop]
            av = bv = cv = dv = aw = bw = cw = dw = _f(0)
            for k in range(len(a)):
                av, bv, cv, dv = (
                    av + a[k] * v[k],
                    bv + b[k] * v[k],
                    cv + c[k] * v[k],
                    dv + d[k] * v[k],
                )
                aw, bw, cw, dw = (
                    aw + a[k] * w[k],
                    bw + b[k] * w[k],
                    cw + c[k] * w[k],
                    dw + d[k] * w[k],
                )
            sums[at, row], sums[at + 1, row], sums[at + 2, row], sums[at + 3, row] = av, bv, cv, dv
            sums[at, other], sums[at + 1, other] = aw, bw
            sums[at + 2, other], sums[at + 3, other] = cw, dw
        for at in range(tiled, streams):
            a = units[at, start:stop]
            av = aw = _f(0)
            for k in range(len(a)):
                av, aw = av + a[k] * v[k], aw + a[k] * w[k]
            sums[at, row], sums[at, other] = av, aw


@jit(reorder=True)
def _update(cell: int, sums: Array, bias: Array, output: Array, memory: Array) -> None:
    n = len(output)
    for k in range(len(bias)):
        sums[k] += bias[k]
    if cell == ELMAN:
        for k in range(n):
            output[k] = _tanh(sums[k])
    elif cell == GRU:
        reset, keep, fresh, recalled = sums[:n], sums[n:], sums[2 * n :], sums[3 * n :]
        for k in range(n):
            proposal = _tanh(fresh[k] + _gate(reset[k]) * recalled[k])
            output[k] = proposal + _gate(keep[k]) * (output[k] - proposal)
    else:
        write, keep, fresh, show = sums[:n], sums[n:], sums[2 * n :], sums[3 * n :]
        for k in range(n):
            memory[k] = _gate(keep[k]) * memory[k] + _gate(write[k]) * _tanh(fresh[k])
        for k in range(n):
            output[k] = _gate(show[k]) * _tanh(memory[k])


@jit(helper=True)
def _embed(net: Packed, text: Array, position: int, inputs: Array) -> None:
    first_run = len(net.head) + 1
    key = row = np.int64(text[position])
    inputs[:] = 0
    for back in range(net.context):
        if back:
            key = _longer_run(key, text[position - back])
            row = first_run + key % (len(net.embedding) - first_run)
        for k in range(len(inputs)):
            inputs[k] += net.embedding[row, k]


@jit(helper=True)
def _draw(scores: Array, bias: Array, leaders: Array, temperature: float, uniform: float) -> int:
    """A character with odds exp(score / temperature), among the `len(leaders)` best if any."""
    best = 0
    leaders[:] = -np.inf
    for at in range(len(bias)):
        scores[at] += bias[at]
        best = at if scores[at] > scores[best] else best
        rank = len(leaders)
        while rank and scores[at] > leaders[rank - 1]:
            if rank < len(leaders):
                leaders[rank] = leaders[rank - 1]
            rank -= 1
            leaders[rank] = scores[at]
    if temperature == 0:
        return best
    top, floor, total = scores[best], leaders[-1] if len(leaders) else -np.inf, 0.0
    for at in range(len(bias)):
        scores[at] = math.exp(_f((scores[at] - top) / temperature)) if scores[at] >= floor else 0
        total += scores[at]
    left = uniform * total
    for at in range(len(bias)):
        left -= scores[at]
        if left < 0:
            return at
    return best


@jit
def advance(
    net: Packed, streams: Streams, text: Array, start: int, stop: int, draws: Array, heat: float
) -> None:
    """Read `text[:, start:stop]`. Given uniform `draws`, (stop - start, streams), write the
    character that follows each as well, at temperature `heat`."""
    units, memory, sums, leaders = streams
    inputs, hidden = net.embedding.shape[1], memory.shape[2]
    first = int(np.int64(0))  # a literal would compile `_weighted_sums` a second time
    for position in range(start, stop):
        for at in range(len(units)):
            _embed(net, text[at], position, units[at, :inputs])
        below = first
        for layer in range(len(net.layers)):
            own = inputs + layer * hidden
            _weighted_sums(units, below, own + hidden, net.layers[layer], sums)
            for at in range(len(units)):
                output = units[at, own : own + hidden]
                _update(net.cell, sums[at], net.biases[layer], output, memory[layer, at])
            below = own
        if len(draws):
            _weighted_sums(units, first, units.shape[1], net.head, sums)
            for at in range(len(units)):
                uniform = draws[position - start, at]
                text[at, position + 1] = _draw(sums[at], net.head_bias, leaders, heat, uniform)
