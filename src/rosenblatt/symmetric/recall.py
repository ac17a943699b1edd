"""Letting a batch of cues settle, and saying where each one ended."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import Literal

import numpy as np

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.core.shuffling import shuffled
from rosenblatt.core.threads import map_ahead
from rosenblatt.symmetric import dynamics
from rosenblatt.symmetric.bits import nearest
from rosenblatt.symmetric.dense import Dense
from rosenblatt.symmetric.dynamics import CYCLING, MOVING, SETTLED, Cues, Net, Sweeps

Order = Literal["strongest", "random", "sequential", "simultaneous"]
Progress = Callable[[str, float, int], None]

OUTCOMES = np.array(["stored", "inverse", "spurious", "cycle", "unsettled"])
_MODES = {
    "strongest": dynamics.STRONGEST_FIRST,
    "random": dynamics.IN_ORDER,
    "sequential": dynamics.IN_ORDER,
    "simultaneous": dynamics.TOGETHER,
}
_HOT_SWEEPS = 100
_MOST_SIMULTANEOUS_SWEEPS = 1000  # a dense memory might have cycles too long for us to notice
_WORK_PER_CALL = 1 << 28  # in weights visited; small enough for Ctrl-C and for sharing out


@dataclass(frozen=True)
class Recall:
    """Where each cue ended.

    `outcome` is "stored", "inverse" (of a stored pattern), "spurious" (at rest anywhere else),
    "cycle" or "unsettled". `pattern` is the number of the nearest stored pattern, or of the
    inverted one, and `distance` counts the units that differ from it. `matches` is how many stored
    patterns were equally nearest to the cue: above 1, the cue was ambiguous. All three are -1 in a
    net with no patterns. `trace` has the energy at the start and after each sweep, on request.
    """

    states: Array
    outcome: Array
    pattern: Array
    distance: Array
    matches: Array
    energy: Array
    sweeps: Array
    trace: Array | None = None


@dataclass(frozen=True)
class Schedule:
    order: Order = "strongest"
    temperature: float = 0.0
    sweeps: int | None = None
    anneal: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if self.order not in _MODES:
            raise InputError(f"There is no order {self.order!r}. Choose from {', '.join(_MODES)}.")
        if not (isinstance(self.temperature, Real) and 0 <= float(self.temperature) < math.inf):
            raise InputError(f"The temperature must be 0 or more, not {self.temperature!r}.")
        if self.sweeps is not None and not (isinstance(self.sweeps, Integral) and self.sweeps >= 0):
            raise InputError(f"sweeps must be a whole number, 0 or more, not {self.sweeps!r}.")

    @property
    def hot_sweeps(self) -> int:
        return 0 if not self.temperature else _HOT_SWEEPS if self.sweeps is None else self.sweeps

    def runs(self, length: int) -> Iterator[Array]:
        """The temperature of every sweep, in runs that are all hot or all cold."""
        hot = self.hot_sweeps
        for first in range(0, hot, length):
            done = np.arange(first, min(hot, first + length)) / hot
            yield float(self.temperature) * (1 - done * self.anneal)
        left = _MOST_SIMULTANEOUS_SWEEPS if self.order == "simultaneous" else math.inf
        if self.temperature and not self.anneal:
            left = 0
        elif not self.temperature and self.sweeps is not None:
            left = self.sweeps
        while left >= 0:  # the last run may be empty, which just measures the energy
            yield np.zeros(int(min(length, left)))
            left -= length


def _outcomes(status: Array, distance: Array, units: int) -> Array:
    at_rest = np.where(status == SETTLED, 2, 4)
    codes = np.where(distance == 0, 0, np.where(distance == units, 1, at_rest))
    outcomes: Array = OUTCOMES[np.where(status == CYCLING, 3, codes)]
    return outcomes


def _joined_trace(traces: list[Array], cues: Cues) -> Array:
    """A cue that stopped early keeps its last energy."""
    trace = np.hstack(traces)[:, : cues.sweeps.max(initial=0) + 1]
    return np.where(np.isnan(trace), cues.energy[:, np.newaxis], trace)


def settle(
    net: Net,
    bits: Array,
    states: Array,
    free: Array,
    schedule: Schedule,
    *,
    trace: bool = False,
    threads: int = 1,
    progress: Progress | None = None,
) -> Recall:
    """Move `states` (int8 spins) in place. `bits` are the distinct stored patterns, packed."""
    count, units = states.shape
    cues = Cues(states, free, np.zeros(count, np.int8), np.zeros(count, np.int64), np.empty(count))
    in_turn = schedule.order == "sequential"
    order = np.arange(units, dtype=np.uint32) if in_turn else shuffled(units, schedule.seed)
    sweep_cost = units * (256 + (len(net.bits) if isinstance(net, Dense) else units))
    length = min(32, max(4, _WORK_PER_CALL // sweep_cost))
    step = max(1, _WORK_PER_CALL // (sweep_cost * max(1, min(length, schedule.hot_sweeps))))
    firsts = range(0, count, step)
    threads = threads if count > step else 1
    found = np.empty((3, count), np.int64)
    traces: list[Array] = []

    def advance_slice(temperatures: Array, energies: Array, first: int) -> int:
        rows = slice(first, first + step)
        some = Cues(*(array[rows] for array in cues))
        if (some.status == MOVING).any():
            run = Sweeps(_MODES[schedule.order], order, temperatures, schedule.seed % 2**63, first)
            queue, past = np.empty(units, np.uint32), np.zeros((2, units), np.int8)
            if not some.sweeps.any():
                found[2, rows] = nearest(bits, some.states)[2]
            dynamics.advance(net.for_thread(), some, run, queue, past, energies[rows])
            found[:2, rows] = nearest(bits, some.states)[:2]
        return first + len(some.states)

    for temperatures in schedule.runs(length):
        energies = np.full((count * trace, len(temperatures) + 1), np.nan)
        for done in map_ahead(partial(advance_slice, temperatures, energies), firsts, threads):
            if progress:
                progress("recalling", done / count, done)
        if trace:
            traces.append(energies[:, 1:] if traces else energies)
        if not (cues.status == MOVING).any():
            break
    outcome = _outcomes(cues.status, found[1], units)
    joined = _joined_trace(traces, cues) if trace else None
    return Recall(states, outcome, found[0], found[1], found[2], cues.energy, cues.sweeps, joined)
