"""A net with a weight for each pair of units: E(s) = -scale * (s.W.s / 2 + bias.s).

Weights are whole numbers, so every field is exact. A tie is a true tie, no rounding builds up over
a million flips, and a saved net recalls the same on any processor.
"""

from typing import NamedTuple, Self

import numpy as np
from numba import int64, uint64

from rosenblatt.core.errors import InputError
from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array
from rosenblatt.symmetric.alignment import aligned_copy
from rosenblatt.symmetric.bits import measure_overlaps, packed, word_buffer

_ROWS_IN_CACHE = 128


class Pairwise(NamedTuple):
    """Anchors are the stored patterns and the all-off state. Their fields are worked out once, and
    a cue's fields are those of the nearest anchor, corrected for the units that differ."""

    weights: Array  # (units, units)
    bias: Array  # (units,)
    scale: float
    anchors: Array  # int8, (anchors, units)
    bits: Array  # the anchors, packed
    anchor_sums: Array  # anchors @ weights
    # Each thread has its own copy of the rest.
    fields: Array  # state @ weights + bias
    overlaps: Array
    words: Array
    changes: Array
    queue: Array

    def for_thread(self) -> Self:
        scratch = {name: getattr(self, name).copy() for name in self._fields[-4:]}
        return self._replace(fields=aligned_copy(self.fields), **scratch)

    def stable(self) -> Array:
        """No unit is pushed to flip. Where every field is 0, nothing holds the pattern either."""
        support = self.anchors[:-1] * (self.anchor_sums[:-1] + self.bias)
        verdicts: Array = (support.min(axis=1) >= 0) & support.any(axis=1)
        return verdicts


def pairwise_net(weights: Array, bias: Array, scale: float, patterns: Array) -> Pairwise:
    """`weights` and `bias` are integers. The narrower the weights, the faster the net."""
    units = len(weights)
    largest = _largest_sum(weights) + np.abs(bias, dtype=np.float64).max()
    if largest >= 2**62:
        raise InputError("the weights are too large to add up")
    # Only these pairs of widths occur, since each pair is compiled separately.
    weight_type, field_type = next(
        (narrow, wide)
        for narrow, wide in ((np.int8, np.int16), (np.int16, np.int32), (np.int64, np.int64))
        if np.can_cast(weights.dtype, narrow) and largest <= np.iinfo(wide).max
    )
    weights = aligned_copy(weights.astype(weight_type, copy=False))
    anchors = np.vstack([patterns, np.full(units, -1, np.int8)])
    sums = np.tile(-weights.sum(axis=0, dtype=field_type), (len(anchors), 1))
    sums, queue = aligned_copy(sums), np.empty(units, np.uint32)
    for first in range(0, units, _ROWS_IN_CACHE):
        block = slice(first, first + _ROWS_IN_CACHE)
        _add_products(sums, weights[block], anchors[:, block] + 1, queue)
    bits = packed(anchors)
    scratch = np.empty(units, field_type), np.empty(len(anchors), np.int32), word_buffer(bits)
    fixed = weights, bias.astype(field_type), scale, anchors, bits, sums
    return Pairwise(*fixed, *scratch, np.empty(units, np.int8), queue)


def _largest_sum(weights: Array) -> float:
    """A bound on the size of any unit's weighted sum."""
    if weights.dtype == np.int64:
        return float(np.abs(weights, dtype=np.float64).sum(axis=0).max())
    sizes = np.abs(weights).view(f"u{weights.itemsize}")  # right even for the lowest integer
    return float(sizes.sum(axis=0, dtype=np.uint32 if len(weights) < 2**16 else np.uint64).max())


@jit(helper=True)
def _add_rows(sums: Array, weights: Array, changes: Array, queue: Array) -> None:
    """sums += changes @ weights, four rows to a pass, skipping the zeros of `changes`."""
    count = uint64(0)
    for unit in range(uint64(len(changes))):
        queue[count] = unit
        count += uint64(changes[unit] != 0)
    grouped = int64(count) // 4 * 4
    for at in range(0, grouped, 4):
        a, b, c, d = queue[at], queue[at + 1], queue[at + 2], queue[at + 3]
        p, q, r, s = changes[a], changes[b], changes[c], changes[d]
        for j in range(uint64(len(sums))):
            sums[j] += p * weights[a, j] + q * weights[b, j] + r * weights[c, j] + s * weights[d, j]
    for at in range(grouped, int64(count)):
        _add_row(sums, weights, queue[at], changes[queue[at]])


@jit(helper=True)
def _add_row(sums: Array, weights: Array, unit: int, times: int) -> None:
    for other in range(uint64(len(sums))):
        sums[other] += times * weights[unit, other]


@jit
def _add_products(sums: Array, weights: Array, changes: Array, queue: Array) -> None:
    for row in range(len(sums)):
        _add_rows(sums[row], weights, changes[row], queue)


def start(net: Pairwise, state: Array) -> None:
    measure_overlaps(net.bits, state, net.words, net.overlaps)
    anchor = 0
    for other in range(len(net.overlaps)):
        anchor = other if abs(net.overlaps[other]) > abs(net.overlaps[anchor]) else anchor
    sign = 1 if net.overlaps[anchor] >= 0 else -1
    for unit in range(uint64(len(state))):
        net.fields[unit] = net.bias[unit] + sign * net.anchor_sums[anchor, unit]
    for unit in range(uint64(len(state))):
        net.changes[unit] = state[unit] - sign * net.anchors[anchor, unit]
    _add_rows(net.fields, net.weights, net.changes, net.queue)


def field(net: Pairwise, state: Array, unit: int) -> float:
    return net.fields[unit] * net.scale  # type: ignore[no-any-return]


def assign(net: Pairwise, state: Array, unit: int, spin: int) -> None:
    _add_row(net.fields, net.weights, unit, spin - state[unit])
    state[unit] = spin


def energy(net: Pairwise, state: Array) -> float:
    total = 0.0
    for unit in range(uint64(len(state))):
        total += state[unit] * (int64(net.fields[unit]) + net.bias[unit])
    return -0.5 * net.scale * total
