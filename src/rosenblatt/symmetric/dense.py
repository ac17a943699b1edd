"""Dense associative memory: E(s) = -log(sum of exp(beta * pattern.s)) / beta.

Each pattern digs a well so steep that the others hardly disturb it. Only patterns whose overlap is
near the best can change the sum within float64, so only those are followed from flip to flip.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array
from rosenblatt.symmetric.bits import first_of_each, measure_overlaps, packed, word_buffer

# A flip that changes the sum by a smaller share is a tie, so rounding cannot drive a cycle.
_TIE = 1e-9
_FOLLOWED, _BEST, _BEST_OF_THE_REST = range(3)


class Dense(NamedTuple):
    patterns: Array  # int8, (patterns, units), all different
    bits: Array
    beta: float
    reach: int  # a pattern whose overlap is this far below the best does not count
    # Each thread has its own copy of the rest.
    overlaps: Array  # (patterns,), kept up to date for those that are followed
    followed: Array  # their numbers
    shares: Array  # their terms of the sum, with the best at 1
    tally: Array
    words: Array

    def for_thread(self) -> Self:
        scratch = ("overlaps", "followed", "shares", "tally", "words")
        return self._replace(**{name: getattr(self, name).copy() for name in scratch})

    def is_steep(self) -> bool:
        """Whether all other patterns together, however close, cannot pull one out of its well."""
        return bool(self.patterns.shape[1] * math.exp(-2 * self.beta) < _TIE / 2)


def dense_net(patterns: Array, beta: float) -> Dense:
    bits = packed(patterns)
    # A pattern stored twice would have twice the pull, and swallow its neighbours.
    firsts = first_of_each(bits)
    if (count := len(firsts)) < len(patterns):
        patterns, bits = patterns[firsts], bits[firsts]
    reach = 4 + math.ceil((37 + math.log(count)) / beta)  # exp(-37) is float64's last digit
    overlaps, followed = np.empty((2, count), np.int32)
    scratch = overlaps, followed, np.empty(count), np.empty(3, np.int64), word_buffer(bits)
    return Dense(patterns, bits, beta, reach, *scratch)


@jit(helper=True)
def _weigh(net: Dense) -> None:
    for at in range(net.tally[_FOLLOWED]):
        gap = net.overlaps[net.followed[at]] - net.tally[_BEST]
        net.shares[at] = math.exp(net.beta * gap)


@jit
def _choose_followed(net: Dense, state: Array) -> None:
    measure_overlaps(net.bits, state, net.words, net.overlaps)
    best, count, best_of_the_rest = -len(state), 0, -(2**62)
    for overlap in net.overlaps:
        best = max(best, overlap)
    for pattern in range(len(net.overlaps)):
        if net.overlaps[pattern] >= best - 2 * net.reach:
            net.followed[count] = pattern
            count += 1
        else:
            best_of_the_rest = max(best_of_the_rest, net.overlaps[pattern])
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


def energy(net: Dense, state: Array) -> float:
    total = 0.0
    for at in range(net.tally[_FOLLOWED]):
        total += net.shares[at]
    return -net.tally[_BEST] - math.log(total) / net.beta  # type: ignore[no-any-return]
