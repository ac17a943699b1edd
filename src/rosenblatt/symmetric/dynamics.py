"""How a symmetric net moves.

A unit's field is half the energy that the net saves by having it on instead of off. At temperature
0 a unit takes the sign of its field, and at a tie it stays as it is. So each single flip lowers the
energy, and no state can come back. At temperature T it comes on with probability
1 / (1 + exp(-2 * field / T)).
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from numba import uint64
from numba.extending import overload

from rosenblatt.core.jit import HELPER_OPTIONS, jit
from rosenblatt.core.rows import Array
from rosenblatt.core.shuffling import scramble
from rosenblatt.symmetric import dense, pairwise
from rosenblatt.symmetric.bits import measure_overlaps, nearest

Net = pairwise.Pairwise | dense.Dense

STRONGEST_FIRST, IN_ORDER, TOGETHER = range(3)
MOVING, SETTLED, CYCLING = range(3)
STORED, INVERSE, SPURIOUS, CYCLE, UNSETTLED = range(5)

_TIER = 0.8  # units within this share of the strongest push flip in the same round


class Cues(NamedTuple):
    """States in motion, one a row."""

    states: Array  # int8 spins
    free: Array  # the units that may change
    energy: Array
    status: Array
    sweeps: Array
    outcome: Array
    pattern: Array  # the last three are as `bits.nearest` gives them
    distance: Array
    matches: Array


class Sweeps(NamedTuple):
    """A run of sweeps. In one sweep, each unit is updated at most once."""

    mode: int
    order: Array  # uint32, (units,)
    temperatures: Array  # one a sweep
    seed: int
    first_cue: int
    end_cue: int


def _by_net(name: str) -> Callable[..., Any]:
    """The function of this name in `pairwise` or in `dense`, by its first argument's type."""

    def operation(net: Any, *args: Any) -> Any:
        return getattr(dense if isinstance(net, dense.Dense) else pairwise, name)(net, *args)

    def choose(net: Any, *args: Any) -> Any:
        return getattr(dense if net.instance_class is dense.Dense else pairwise, name)

    overload(operation, strict=False, jit_options=HELPER_OPTIONS)(choose)
    return operation


_start, _field, _assign = map(_by_net, ("start", "field", "assign"))
_slide, _energy = map(_by_net, ("slide", "energy"))


@jit(helper=True)
def _flips(push: float, temperature: float, noise: int) -> bool:
    """`push` is the field against the unit's present spin."""
    if temperature == 0:
        return push > 0
    chance = 1 / (1 + math.exp(-2 * push / temperature))
    return (scramble(noise) >> uint64(11)) * 2.0**-53 < chance  # type: ignore[no-any-return]


@jit(helper=True)
def _sweep_strongest_first(net: Net, state: Array, free: Array, queue: Array) -> int:
    """Weak pushes wait, because they are often the work of errors that strong ones will mend."""
    waiting = flips = 0
    for unit in range(uint64(len(state))):
        queue[uint64(waiting)] = unit
        waiting += free[unit] & (state[unit] * _field(net, state, unit) < 0)
    bar = math.inf
    while waiting:
        left, strongest = 0, 0.0
        for at in range(uint64(waiting)):
            unit = queue[at]
            push = -state[unit] * _field(net, state, unit)
            if push > 0 and push >= bar:
                _assign(net, state, unit, -state[unit])
                flips += 1
            elif push > 0:
                queue[left] = unit
                left += 1
                strongest = max(strongest, push)
        waiting, bar = left, _TIER * strongest
    return flips


@jit(helper=True)
def _sweep_in_order(
    net: Net, state: Array, free: Array, queue: Array, run: Sweeps, temperature: float, noise: int
) -> int:
    flips = 0
    for unit in run.order:
        if free[unit] and _flips(
            -state[unit] * _field(net, state, unit), temperature, noise + unit
        ):
            queue[flips] = unit
            flips += 1
            if run.mode != TOGETHER:
                _assign(net, state, unit, -state[unit])
    for at in range(flips if run.mode == TOGETHER else 0):
        _assign(net, state, queue[at], -state[queue[at]])
    return flips


@jit(helper=True)
def _set_unknown(net: Net, state: Array, free: Array, order: Array) -> bool:
    """Until they are set, unknown units have no say in any field. Return whether there were any."""
    unknown = False
    for unit in range(uint64(len(state))):
        unknown |= state[unit] == 0
    if unknown and _slide(net, state, free, True) < 0:
        for unit in order:
            if state[unit] == 0:
                _assign(net, state, unit, 1 if _field(net, state, unit) > 0 else -1)
    return unknown


@jit(helper=True)
def _repeats(state: Array, earlier: Array) -> bool:
    """Whether `state` equals `earlier`, which it then replaces."""
    same = True
    for unit in range(uint64(len(state))):
        same &= earlier[unit] == state[unit]
        earlier[unit] = state[unit]
    return same


@jit(helper=True)
def _where(net: Net, state: Array, guess: int) -> tuple[int, int]:
    """The nearest pattern and its distance. Most cues end in the one that they began nearest."""
    if guess < 0:
        return -1, -1
    same = True
    for unit in range(uint64(len(state))):
        same &= net.patterns[guess, unit] == state[unit]
    if same:
        return guess, 0
    measure_overlaps(net.bits, state, net.overlaps)
    return nearest(net.overlaps[: len(net.patterns)], len(state))[:2]


@jit(helper=True)
def _outcome(status: int, distance: int, units: int) -> int:
    if status == CYCLING:
        return CYCLE
    if distance == 0:
        return STORED
    if distance == units:
        return INVERSE
    return SPURIOUS if status == SETTLED else UNSETTLED


@jit(reorder=True)
def advance(net: Net, cues: Cues, run: Sweeps, queue: Array, past: Array, trace: Array) -> None:
    """Take the cues that are still moving through `run`.

    `queue` (units,) and `past` (2, units) are scratch space. Unless `trace` has no rows, it gets
    each cue's energy at the start and after every sweep.
    """
    for cue in range(run.first_cue, run.end_cue):
        if cues.status[cue] != MOVING:
            continue
        state, free = cues.states[cue], cues.free[cue]
        _start(net, state)
        pattern, distance, matches = nearest(net.overlaps[: len(net.patterns)], len(state))
        if cues.sweeps[cue] == 0:
            cues.matches[cue] = matches
        unknown = _set_unknown(net, state, free, run.order)
        stream = scramble(scramble(uint64(run.seed)) + uint64(cue))
        for sweep in range(len(run.temperatures) + 1):
            if len(trace):
                trace[cue, sweep] = _energy(net, state)
            # With symmetric weights, every cycle has length 2 (Goles and Olivos).
            returned = run.mode == TOGETHER and _repeats(state, past[sweep % 2]) and sweep >= 2
            if returned and cues.status[cue] == MOVING and run.temperatures[0] == 0:
                cues.status[cue] = CYCLING
            if cues.status[cue] != MOVING or sweep == len(run.temperatures):
                break
            temperature = run.temperatures[sweep]
            flips = _slide(net, state, free, False) if temperature == 0 else -1
            if flips < 0 and run.mode == STRONGEST_FIRST and temperature == 0:
                flips = _sweep_strongest_first(net, state, free, queue)
            elif flips < 0:
                noise = scramble(stream + uint64(cues.sweeps[cue]))
                flips = _sweep_in_order(net, state, free, queue, run, temperature, noise)
            cues.sweeps[cue] += 1
            if flips == 0 and temperature == 0:
                cues.status[cue] = SETTLED
        cues.energy[cue] = _energy(net, state)
        if unknown or len(run.temperatures):
            pattern, distance = _where(net, state, pattern)
        cues.pattern[cue], cues.distance[cue] = pattern, distance
        cues.outcome[cue] = _outcome(cues.status[cue], distance, len(state))
