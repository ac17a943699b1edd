"""Letting a batch of cues settle, and saying where each one ended."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal

import numpy as np

from rosenblatt.core.checks import checked_count, checked_number
from rosenblatt.core.errors import InputError
from rosenblatt.core.progress import Progress, unwatched
from rosenblatt.core.rows import Array
from rosenblatt.core.shuffling import shuffled
from rosenblatt.core.threads import share_out
from rosenblatt.symmetric import dynamics
from rosenblatt.symmetric.dense import Dense
from rosenblatt.symmetric.dynamics import Cues, Net, Sweeps

Order = Literal["strongest", "random", "sequential", "simultaneous"]

OUTCOMES = np.array(["stored", "inverse", "spurious", "cycle", "unsettled"])
_MODES = {
    "strongest": dynamics.STRONGEST_FIRST,
    "random": dynamics.IN_ORDER,
    "sequential": dynamics.IN_ORDER,
    "simultaneous": dynamics.TOGETHER,
}
_NO_TRACE = np.empty((0, 0))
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
        checked_number(self.temperature, "The temperature")
        if self.sweeps is not None:
            checked_count(self.sweeps, "sweeps", least=0)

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


@lru_cache(1)
def _visits(units: int, in_turn: bool, seed: int) -> Array:
    return np.arange(units, dtype=np.uint32) if in_turn else shuffled(units, seed)


def _joined_trace(traces: list[Array], cues: Cues) -> Array:
    """A cue that stopped early keeps its last energy."""
    trace = np.hstack(traces)[:, : cues.sweeps.max(initial=0) + 1]
    return np.where(np.isnan(trace), cues.energy[:, np.newaxis], trace)


def settle(
    net: Net,
    states: Array,
    free: Array,
    schedule: Schedule,
    *,
    trace: bool = False,
    threads: int = 1,
    progress: Progress = unwatched,
) -> tuple[Cues, Array | None]:
    """Move `states` (int8 spins) in place. Return how they fared, and the trace if asked."""
    count, units = states.shape
    cues = Cues(states, free, np.empty(count), *np.zeros((6, count), np.int64))
    order, seed = (
        _visits(units, schedule.order == "sequential", schedule.seed),
        schedule.seed % 2**63,
    )
    sweep_cost = units * (256 + (len(net.patterns) if isinstance(net, Dense) else units))
    length = min(32, max(4, _WORK_PER_CALL // sweep_cost))
    step = max(1, _WORK_PER_CALL // (sweep_cost * max(1, min(length, schedule.hot_sweeps))))
    caller = threading.get_ident()
    traces: list[Array] = []

    def advance_slice(temperatures: Array, energies: Array, first: int) -> None:
        end = min(first + step, count)
        run = Sweeps(_MODES[schedule.order], order, temperatures, seed, first, end)
        queue, past = np.empty(units, np.uint32), np.zeros((2, units), np.int8)
        dynamics.advance(net.for_thread(), cues, run, queue, past, energies)
        if end < count and threading.get_ident() == caller:
            progress("recalling", end / count, end)

    for temperatures in schedule.runs(length):
        energies = np.full((count, len(temperatures) + 1), np.nan) if trace else _NO_TRACE
        share_out(partial(advance_slice, temperatures, energies), range(0, count, step), threads)
        progress("recalling", 1.0, count)
        traces.append(energies[:, 1:] if traces else energies)
        if np.count_nonzero(cues.status) == count:  # none is MOVING
            break
    return cues, _joined_trace(traces, cues) if trace else None
