"""Threads that share a numbered list of tasks without leaving compiled code.

A batch can take less time than waking a thread. So each thread claims the next task as soon as
all that it depends on are done. No thread has to turn up: one alone does every task.
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array

_CLAIMED, _DONE, _TASKS = 0, 16, 32  # positions in the counters, on different cache lines
_PATIENCE = 300_000  # looks at the counters, about 0.2 ms, before a thread gives up its core
ALL_CLAIMED, STALLED = -1, -2


def _counter(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    items = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(items, [args[1]])


@intrinsic  # type: ignore[untyped-decorator]
def _read(_: Any, counters: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load_atomic(_counter(context, builder, *call), "acquire", 8)

    return types.int64(counters, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _advance(_: Any, counters: Any, position: Any, expected: Any) -> Any:
    """Add 1 if the counter still holds `expected`, and say whether it did."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counter, old = _counter(context, builder, signature, args), args[2]
        outcome = builder.cmpxchg(counter, old, builder.add(old, old.type(1)), "seq_cst")
        return builder.extract_value(outcome, 1)

    return types.boolean(counters, types.int64, types.int64), emit


@jit(helper=True)
def claim(counters: Array, rounds: int, early: int, late: int) -> int:
    """The next ticket's number. A round has `early` tasks, then `late` ones that need them."""
    for _ in range(_PATIENCE):
        ticket: int = _read(counters, _CLAIMED)
        if ticket == rounds * (early + late):
            return ALL_CLAIMED
        place = ticket % (early + late)
        needed = ticket - place + (early if place >= early else 0)
        if _read(counters, _DONE) >= needed and _advance(counters, _CLAIMED, ticket):
            return ticket
    return STALLED


@jit(helper=True)
def heading(thread: int) -> int:
    """The step from a thread's task to the one that it will most likely take next."""
    return -1 if thread % 2 else 1


@jit(helper=True)
def choose(counters: Array, round_: int, first: int, count: int, thread: int, threads: int) -> int:
    """Exchange a ticket for one of `count` tasks, numbered from `first`, that nobody has taken.

    Pairs of threads work inwards from the ends of their own stretch. So each gets much the same
    tasks in every round, and finds their data in its own cache.
    """
    task = (thread + thread % 2) * count // threads - thread % 2
    while not _advance(counters, _TASKS + first + task % count, round_):
        task += heading(thread)
    return first + task % count


@jit(helper=True)
def finish(counters: Array) -> None:
    while not _advance(counters, _DONE, _read(counters, _DONE)):
        pass


def work_together(loop: Callable[[Array, int], int], tasks: int, threads: int) -> None:
    """Run `loop(counters, thread number)` on each thread until all rounds of `tasks` are done."""
    counters = np.zeros(_TASKS + tasks, np.int64)

    def work(thread: int) -> None:
        while loop(counters, thread) == STALLED:
            time.sleep(1e-5)

    if threads == 1:
        return work(0)
    with ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(work, thread) for thread in range(1, threads)]
        work(0)
    for other in others:
        other.result()
