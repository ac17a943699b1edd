"""A net unrolled over a window of steps: forward, and backpropagation through time, compiled.

PyTorch takes longer to import than a small net takes to train. The streams are the last axis of
every array here, so they fill the vector lanes however few units there are.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import jit
from rosenblatt.core.machine import aligned_zeros
from rosenblatt.core.memory import require_memory
from rosenblatt.core.rows import Array
from rosenblatt.core.tiles import LANES, multiply_tile, round_up
from rosenblatt.recurrent.cells import CELLS, blame_sums, sums_fed, update
from rosenblatt.recurrent.shape import SHORTCUT, Shape, Weights

_TILE = 4  # rows
_WEIGHT_BYTES, _WORK_BYTES = 40, 16  # with gradients, moments and copies; and for a read or a sum


class _Layer(NamedTuple):
    """The head is a layer too, with sums and no units. A star joins two axes into one."""

    cell: int
    streams: int
    weights: Array  # (sums, width): from its own units, from those below, then the biases
    gradient: Array  # like `weights`
    reads: Array  # (steps, reads * streams): what the weights multiply
    sums: Array  # (steps, sums * streams), and later their errors
    states: Array  # (steps + 1, 1 or 2, units * streams): the outputs, and an LSTM's memory
    errors: Array  # (steps, units * streams): of the outputs
    blames: Array  # (steps, some reads * streams): the errors of the reads that are outputs
    carried: Array  # (units * streams,)
    by_sum: Array  # (sums, steps * streams): `sums` again, in the order that the gradient takes
    by_place: Array  # (steps * streams, width): and `reads`


@jit
def _product(
    out: Array, left: Array, steps: tuple[int, int], right: Array, room: int, columns: int
) -> None:
    """out = left @ right, whose rows are `room` long. `steps` are left's, down and across."""
    (down, across), depth = steps, right.size // room
    for column in range(0, columns, LANES):
        for row in range(0, out.size // room, _TILE):
            tile, strip = (out, row * room + column, room), (left, row * down, down, across)
            multiply_tile(_TILE, tile, strip, (right, column, room), depth, columns - column, ())


@jit(helper=True)
def _copy(source: Array, target: Array, count: int) -> None:
    for k in range(count):
        target[k] = source[k]


@jit
def _forward(layer: _Layer) -> None:
    streams, weights, reads, sums = layer.streams, layer.weights, layer.reads, layer.sums
    for step in range(len(sums)):
        before, after = layer.states[step], layer.states[step + 1]
        for part in range(len(before)):
            _copy(before[part], after[part], before.shape[1])
        _copy(before[0], reads[step], before.shape[1])
        _product(sums[step], weights, (weights.shape[1], 1), reads[step], streams, streams)
        update(layer.cell, sums[step], after[0], after[-1])


@jit
def _backward(layer: _Layer) -> None:
    streams, (rows, width), states = layer.streams, layer.weights.shape, layer.states
    layer.carried[:], used = 0, layer.reads.shape[1] // streams
    for step in range(len(layer.sums) - 1, -1, -1):
        sums, errors, reads = layer.sums[step], layer.errors[step], layer.reads[step]
        if step + 1 < len(layer.sums):
            later = layer.blames[step + 1]
            for k in range(len(errors)):
                errors[k] += later[k]
        blame_sums(layer.cell, sums, errors, states[step, -1], states[step + 1, -1], layer.carried)
        _product(layer.blames[step], layer.weights, (1, width), sums, streams, streams)
        for row in range(rows):
            _copy(sums[row * streams :], layer.by_sum[row][step * streams :], streams)
        for stream in range(streams):
            _copy(reads[stream::streams], layer.by_place[step * streams + stream], used)
    _product(layer.gradient, layer.by_sum, (layer.by_sum.shape[1], 1), layer.by_place, width, used)


class _Size(NamedTuple):
    units: int
    sums: int
    reads: int
    blamed: int  # the first reads, whose errors are passed on

    @property
    def grid(self) -> tuple[int, int]:
        """The shape of the weights, padded to whole tiles."""
        return round_up(self.sums, _TILE), round_up(self.reads, LANES)


def _blank_layer(shape: Shape, size: _Size, steps: int, streams: int, flats: Array) -> _Layer:
    """`flats` has the memory for its weights, and for their gradient."""
    (sums, width), outputs = size.grid, size.units * streams
    reads = aligned_zeros(steps, size.reads * streams)
    reads[:] = 1  # for the biases; the others are overwritten
    return _Layer(
        cell=CELLS[shape.cell],
        streams=streams,
        weights=flats[0].reshape(size.grid),
        gradient=flats[1].reshape(size.grid),
        reads=reads,
        sums=aligned_zeros(steps, sums * streams),
        states=aligned_zeros(steps + 1, shape.state(streams)[1], outputs),
        errors=aligned_zeros(steps, outputs),
        blames=aligned_zeros(steps, round_up(size.blamed, _TILE) * streams),
        carried=aligned_zeros(outputs),
        by_sum=aligned_zeros(sums, steps * streams | LANES),  # odd lines apart, for the cache
        by_place=aligned_zeros(steps * streams, width),
    )


class Unrolled:
    """The same net as `network.Net`. All its weights are in `flat`, and `gradient` matches that."""

    def __init__(self, shape: Shape, outputs: int, steps: int, streams: int) -> None:
        self.shape, self._outputs, self._streams = shape, outputs, streams
        hidden, lanes, (fed, fed_back) = shape.hidden, round_up(streams, LANES), sums_fed(shape)
        sizes = [
            _Size(
                hidden, fed_back[-1] + 1, hidden + shape.inputs_of(at) + 2, hidden * min(at + 1, 2)
            )
            for at in range(shape.layers)
        ] + [_Size(0, outputs, shape.units + 1, shape.units)]
        ends = np.cumsum([0, *(math.prod(size.grid) for size in sizes)])
        work = steps * lanes * sum(sum(size.grid) for size in sizes)
        remedy = "Use fewer hidden units or layers, or a shorter window."
        require_memory(_WEIGHT_BYTES * ends[-1] + _WORK_BYTES * work, "This net", remedy)
        self.flat, self.gradient = flats = aligned_zeros(2, ends[-1])
        self._layers: list[_Layer] = []
        self._places: dict[str, Array] = {}  # in `flat`, of each array that PyTorch has
        for at, (size, (start, stop)) in enumerate(zip(sizes, pairwise(ends), strict=True)):
            self._layers.append(_blank_layer(shape, size, steps, lanes, flats[:, start:stop]))
            grid = np.arange(start, stop).reshape(size.grid)[: size.sums, : size.reads]
            if size.units:
                below, before = grid[fed], grid[fed_back]
                places = below[:, hidden:-2], before[:, :hidden], below[:, -2], before[:, -1]
                self._places.update(zip(shape.layer_weights(at), places, strict=True))
            else:
                self._places |= {"head.weight": grid[:, :-1], "head.bias": grid[:, -1]}
        self._used = np.zeros_like(self.flat)  # a GRU's layer has blocks that must stay 0
        for place in self._places.values():
            self._used[place] = 1

    def named(self, flat: Array) -> Weights:
        """Copies of the parts of an array like `flat`, under PyTorch's names and in its shapes."""
        return {name: flat[place] for name, place in self._places.items()}

    def fill(self, flat: Array, named: Weights) -> None:
        for name, place in self._places.items():
            flat[place] = named[name]

    def _unjoined(self, array: Array) -> Array:
        """A view whose last two axes are the streams in use, then the units."""
        lanes = self._layers[0].streams
        return array.reshape(*array.shape[:-1], -1, lanes)[..., : self._streams].swapaxes(-1, -2)

    @property
    def state(self) -> Array:
        """After the latest window, in the shape of `Shape.state`."""
        return np.array([self._unjoined(layer.states[-1]) for layer in self._layers[:-1]])

    @state.setter
    def state(self, state: Array) -> None:
        for layer, end in zip(self._layers[:-1], state, strict=True):
            self._unjoined(layer.states[-1])[:] = end

    def forward(self, inputs: Array) -> Array:
        """From (steps, streams, inputs) to a view of the outputs, going on from `state`."""
        *stack, head = self._layers
        hidden, below, at = self.shape.hidden, inputs, self.shape.inputs
        units = self._unjoined(head.reads)
        units[..., :at] = SHORTCUT * inputs
        for layer in stack:
            layer.states[0] = layer.states[-1]
            self._unjoined(layer.reads)[..., hidden:-2] = below
            _forward(layer)
            below = units[..., at : at + hidden] = self._unjoined(layer.states[1:, 0])
            at += hidden
        _forward(head)
        return self._unjoined(head.sums)[..., : self._outputs]

    def backward(self, errors: Array) -> None:
        """Set `gradient`, given the loss's slopes by the outputs of the latest window."""
        *stack, head = self._layers
        size, at = self.shape.hidden * head.streams, self.shape.units * head.streams
        above: Array | float = 0.0
        head.sums[:] = 0
        self._unjoined(head.sums)[..., : self._outputs] = errors
        _backward(head)
        for layer in reversed(stack):
            np.add(head.blames[:, at - size : at], above, out=layer.errors)
            _backward(layer)
            at, above = at - size, layer.blames[:, size : 2 * size]
        self.gradient *= self._used
