"""Dense associative memory: E(s) = -log(sum of exp(beta * pattern.s)) / beta.

Each pattern digs a well so steep that the others hardly disturb it. Only patterns whose overlap is
near the best can change the sum within float64, so only those are followed from flip to flip.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import int32, uint64

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array
from rosenblatt.symmetric.bits import measure_overlaps, packed

# A flip that changes the sum by a smaller share is a tie, so rounding cannot drive a cycle.
_TIE = 1e-9
_RUN = 128  # patterns that are passed over together if none of them counts
_FOLLOWED, _BEST, _BEST_OF_THE_REST = range(3)


class Dense(NamedTuple):
    patterns: Array  # int8, (patterns, units), all different
    bits: Array
    beta: float
    reach: int  # a pattern whose overlap is this far below the best does not count
    # The rest is scratch space, which `for_thread` adds.
    overlaps: Any = None  # (patterns,), kept up to date for those that are followed
    followed: Any = None  # their numbers
    shares: Any = None  # their terms of the sum, with the best at 1
    tally: Any = None

    def for_thread(self) -> Dense:
        count = len(self.patterns)
        scratch = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count)
        return Dense(*self[:4], *scratch, np.empty(3, np.int64))

    def is_steep(self) -> bool:
        """Whether all other patterns together, however close, cannot pull one out of its well."""
        return bool(self.patterns.shape[1] * math.exp(-2 * self.beta) < _TIE / 2)


def dense_net(patterns: Array, beta: float) -> Dense:
    """The patterns must differ: one stored twice would have twice the pull on its neighbours."""
    reach = 4 + math.ceil((37 + math.log(len(patterns))) / beta)  # exp(-37): float64's last digit
    return Dense(patterns, packed(patterns), beta, reach)


@jit(helper=True)
def _weigh(net: Dense) -> None:
    for at in range(net.tally[_FOLLOWED]):
        gap = net.overlaps[net.followed[at]] - net.tally[_BEST]
        net.shares[at] = math.exp(net.beta * gap)


@jit(helper=True)
def _greatest(overlaps: Array) -> int:
    greatest: int = overlaps[0]
    for pattern in range(uint64(len(overlaps))):
        greatest = max(greatest, overlaps[pattern])
    return greatest


@jit
def _choose_followed(net: Dense, state: Array) -> None:
    measure_overlaps(net.bits, state, net.overlaps)
    best, count, best_of_the_rest = _greatest(net.overlaps), 0, -(2**62)
    bar = best - 2 * net.reach
    for first in range(0, len(net.overlaps), _RUN):
        run = net.overlaps[first : first + _RUN]
        greatest = _greatest(run)
        if greatest < bar:
            best_of_the_rest = max(best_of_the_rest, greatest)
            continue
        for at in range(len(run)):
            if run[at] >= bar:
                net.followed[count] = first + at
                count += 1
            else:
                best_of_the_rest = max(best_of_the_rest, run[at])
    net.tally[_FOLLOWED], net.tally[_BEST] = count, best
    net.tally[_BEST_OF_THE_REST] = best_of_the_rest
    _weigh(net)


def start(net: Dense, state: Array) -> None:
    _choose_followed(net, state)


def field(net: Dense, state: Array, unit: int) -> float:
    if net.tally[_FOLLOWED] == 1:
        return float(net.patterns[net.followed[0], unit])
    on = off = 0.0
    for at in range(net.tally[_FOLLOWED]):
        if net.patterns[net.followed[at], unit] > 0:
            on += net.shares[at]
        else:
            off += net.shares[at]
    gain = math.exp(2 * net.beta)
    if state[unit]:  # take the unit's own part out of the overlaps
        off = off * gain if state[unit] > 0 else off / gain
    log_ratio = math.log((on * gain + off) / (on + off * gain))
    return log_ratio / (2 * net.beta) if abs(log_ratio) > _TIE else 0.0


def assign(net: Dense, state: Array, unit: int, spin: int) -> None:
    step, best = spin - state[unit], -len(state)
    state[unit] = spin
    for at in range(net.tally[_FOLLOWED]):
        pattern = net.followed[at]
        net.overlaps[pattern] += step * net.patterns[pattern, unit]
        best = max(best, net.overlaps[pattern])
    net.tally[_BEST] = best
    net.tally[_BEST_OF_THE_REST] += abs(step)  # the most that it can have gained
    if net.tally[_BEST_OF_THE_REST] > best - net.reach:
        _choose_followed(net, state)
    else:
        _weigh(net)


def slide(net: Dense, state: Array, free: Array, only_unknown: bool) -> int:
    """Update the free units at once if only one pattern counts. Return how many changed, or -1.

    Each takes that pattern's spin, in whatever order, since no other can then gain on it.
    """
    if net.tally[_FOLLOWED] > 1:
        return -1
    if net.tally[_BEST] == len(state):
        return 0
    pattern, changed = net.patterns[net.followed[0]], int32(0)
    for unit in range(uint64(len(state))):
        old, wanted = state[unit], pattern[unit]
        moves = free[unit] & (old != wanted) & ((old == 0) | (not only_unknown))
        changed = int32(changed + moves)
        state[unit] = wanted if moves else old
    gain = changed if only_unknown else 2 * changed  # the unknown units are always set first
    net.overlaps[net.followed[0]] += gain
    net.tally[_BEST] += gain
    net.tally[_BEST_OF_THE_REST] += gain
    return changed  # type: ignore[no-any-return]


def energy(net: Dense, state: Array) -> float:
    total = 0.0
    for at in range(net.tally[_FOLLOWED]):
        total += net.shares[at]
    return -net.tally[_BEST] - math.log(total) / net.beta  # type: ignore[no-any-return]
