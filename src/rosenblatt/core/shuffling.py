"""The order in which a pass visits its rows."""

import numpy as np
from numba import uint64

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array

_LONGEST_RUN = 32
_FEWEST_RUNS = 4096
_RUNS_DEALT_TOGETHER = 16
_ROWS_DEALT_AT_ONCE = 4


@jit(helper=True)
def scramble(value: int) -> int:
    """The SplitMix64 finaliser: a one-to-one map of 64 bits in which each bit affects all."""
    value = (value ^ (value >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> uint64(27))) * uint64(0x94D049BB133111EB)
    return value ^ (value >> uint64(31))  # type: ignore[no-any-return]


@jit
def _deal(order: Array, runs: Array, run_length: int, seed: int, draw: int) -> None:
    stream = scramble(scramble(uint64(seed)) + uint64(draw))
    for run in range(len(runs)):  # Fisher-Yates, inside out
        other = (scramble(stream + uint64(run)) >> uint64(32)) * uint64(run + 1) >> uint64(32)
        runs[run] = runs[other]
        runs[other] = run
    shift = int(np.int64(stream >> uint64(40))) % run_length  # runs break elsewhere in each pass
    filled = 0
    for first in range(0, len(runs), _RUNS_DEALT_TOGETHER):
        for dealt in range(0, run_length, _ROWS_DEALT_AT_ONCE):
            for run in range(first, min(first + _RUNS_DEALT_TOGETHER, len(runs))):
                start = runs[run] * run_length - shift
                stop = min(start + min(dealt + _ROWS_DEALT_AT_ONCE, run_length), len(order))
                for row in range(max(0, start + dealt), stop):
                    order[filled] = row
                    filled += 1


def shuffled(count: int, seed: int, draw: int = 0) -> Array:
    """A permutation of range(count) that depends on nothing but the arguments.

    Up to 8,191 rows it is uniform. Beyond, short runs of neighbouring rows are shuffled and then
    dealt out in turn. A uniform order learns no better, and waits on memory three times as long.
    """
    run_length = min(_LONGEST_RUN, max(1, count // _FEWEST_RUNS))
    order = np.empty(count, np.uint32)
    runs = np.empty(-(-(count + run_length - 1) // run_length), np.uint32)
    _deal(order, runs, run_length, seed % 2**63, draw)
    return order
