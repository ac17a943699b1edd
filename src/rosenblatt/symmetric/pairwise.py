"""A net with a weight for each pair of units: E(s) = -scale * (s.W.s / 2 + bias.s).

Weights are whole numbers, so every field is exact. A tie is a true tie, no rounding builds up over
a million flips, and a saved net recalls the same on any processor.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from rosenblatt.core.errors import InputError
from rosenblatt.core.jit import jit
from rosenblatt.core.machine import aligned_zeros
from rosenblatt.core.rows import Array
from rosenblatt.symmetric.bits import measure_overlaps, packed

_ROWS_IN_CACHE = 128
# Of weights and of fields. There are few pairs, since each is compiled separately.
_WIDTHS = [
    (np.dtype(f"i{narrow}"), np.dtype(f"i{wide}")) for narrow, wide in ((1, 2), (2, 4), (8, 8))
]


class Pairwise(NamedTuple):
    """Anchors are the stored patterns and the all-off state. Their fields are worked out once, and
    a cue's fields are those of the nearest anchor, corrected for the units that differ."""

    weights: Array  # (units, units)
    bias: Array  # (units,)
    scale: float
    patterns: Array  # int8, (patterns, units), all different
    anchors: Array  # the same, and then the all-off state
    bits: Array  # the anchors, packed
    anchor_sums: Array  # anchors @ weights
    # The rest is scratch space, which `for_thread` adds.
    fields: Any = None  # state @ weights + bias
    overlaps: Any = None
    changes: Any = None
    queue: Any = None

    def for_thread(self) -> Pairwise:
        units = len(self.bias)
        fields = aligned_zeros(units, dtype=self.bias.dtype)
        scratch = np.empty(len(self.anchors), np.int32), np.empty(units, np.int8)
        return Pairwise(*self[:7], fields, *scratch, np.empty(units, np.uint32))

    def energy_when_off(self) -> float:
        return self.scale * float((self.anchor_sums[-1] / 2 + self.bias).sum())


def pairwise_net(
    weights: Array, bias: Array, scale: float, patterns: Array, known_sums: Array | None = None
) -> Pairwise:
    """`weights` and `bias` are integers. The narrower the weights, the faster the net.

    `known_sums` is patterns @ weights.
    """
    units, largest = len(weights), _largest_field(weights, bias)
    if largest >= 2**62:
        raise InputError("the weights are too large to add up")
    for narrow, wide in _WIDTHS:
        if weights.itemsize <= narrow.itemsize and largest < 2 ** (8 * wide.itemsize - 1):
            break
    held = aligned_zeros(units, units, dtype=narrow)
    anchors = np.empty((len(patterns) + 1, units), np.int8)
    held[:], anchors[:-1], anchors[-1] = weights, patterns, -1
    sums = aligned_zeros(len(anchors), units, dtype=wide)
    scratch = np.empty(_ROWS_IN_CACHE, np.int8), np.empty(_ROWS_IN_CACHE, np.uint32)
    unknown = slice(None) if known_sums is None else slice(-1, None)
    for first in range(0, units, _ROWS_IN_CACHE):
        _add_block(sums[unknown], held, anchors[unknown], first, *scratch)
    sums[:-1] += sums[-1] if known_sums is None else known_sums
    return Pairwise(held, bias.astype(wide), scale, anchors[:-1], anchors, packed(anchors), sums)


@jit(reorder=True)
def _largest_field(weights: Array, bias: Array) -> float:
    largest = 0.0
    for unit in range(len(weights)):
        total = abs(float(bias[unit]))
        for other in range(uint64(len(weights))):
            total += abs(float(weights[unit, other]))
        largest = max(largest, total)
    return largest


def are_stable(patterns: Array, sums: Array, bias: Array) -> Array:
    """No unit is pushed to flip. Where every field is 0, nothing holds the pattern either."""
    verdicts = np.empty(len(patterns), bool)
    _judge(patterns, sums, bias, verdicts)
    return verdicts


@jit
def _judge(patterns: Array, sums: Array, bias: Array, stable: Array) -> None:
    for row in range(len(patterns)):
        least = most = 0
        for unit in range(uint64(len(bias))):
            support = patterns[row, unit] * (sums[row, unit] + bias[unit])
            least, most = min(least, support), max(most, support)
        stable[row] = least == 0 and most > 0


@jit(helper=True)
def add_rows(sums: Array, weights: Array, changes: Array, queue: Array) -> None:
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
def _add_block(
    sums: Array, weights: Array, anchors: Array, first: int, changes: Array, queue: Array
) -> None:
    """For some units: the all-off state's sums, and how each pattern's differ from those."""
    block = weights[first : first + len(changes)]
    for row in range(len(anchors)):
        for at in range(len(block)):
            changes[at] = anchors[row, first + at] + (row < len(anchors) - 1)
        add_rows(sums[row], block, changes[: len(block)], queue)


def start(net: Pairwise, state: Array) -> None:
    measure_overlaps(net.bits, state, net.overlaps)
    anchor = 0
    for other in range(len(net.overlaps)):
        anchor = other if abs(net.overlaps[other]) > abs(net.overlaps[anchor]) else anchor
    sign = 1 if net.overlaps[anchor] >= 0 else -1
    for unit in range(uint64(len(state))):
        net.fields[unit] = net.bias[unit] + sign * net.anchor_sums[anchor, unit]
    for unit in range(uint64(len(state))):
        net.changes[unit] = state[unit] - sign * net.anchors[anchor, unit]
    add_rows(net.fields, net.weights, net.changes, net.queue)


def field(net: Pairwise, state: Array, unit: int) -> float:
    return net.fields[unit] * net.scale  # type: ignore[no-any-return]


def assign(net: Pairwise, state: Array, unit: int, spin: int) -> None:
    _add_row(net.fields, net.weights, unit, spin - state[unit])
    state[unit] = spin


def slide(net: Pairwise, state: Array, free: Array, only_unknown: bool) -> int:
    """Each flip changes the other fields, so there is no short cut like a dense memory's."""
    return -1


def energy(net: Pairwise, state: Array) -> float:
    total = 0.0
    for unit in range(uint64(len(state))):
        total += state[unit] * (int64(net.fields[unit]) + net.bias[unit])
    return -0.5 * net.scale * total
