"""Thread pools for compiled loops. Results never depend on the number of threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import cache
from itertools import islice
from threading import current_thread, main_thread
from typing import Any

lazy from threadpoolctl import threadpool_limits

from rosenblatt.core.errors import InputError

_SPARE_TASKS = 2  # without these, a slow task or consumer leaves cores idle for a tenth of the time


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core that this process may use; -2 means all but one."""
    if n_jobs == 0:
        raise InputError("The number of jobs cannot be 0. Give a positive number, or -1 for all.")
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) + 1 + (n_jobs or -1))


def blas_threads(n_jobs: int | None) -> Any:
    """A context that limits NumPy's BLAS, unless `n_jobs` is None.

    There is one limit for the whole process, so threads other than the main one leave it alone.
    """
    if n_jobs is None or current_thread() is not main_thread():
        return nullcontext()
    return threadpool_limits(thread_count(n_jobs), "blas")


def map_ahead[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Like `map`, on threads, holding only a few results ahead of the consumer."""
    if threads == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads + _SPARE_TASKS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def head_start[Result](
    tasks: Iterator[Callable[[], Result]], threads: int
) -> Iterator[Callable[[], Result]]:
    """The same tasks, of which the first few start at once."""
    if threads > 1:
        pool = ThreadPoolExecutor(threads)
        started = deque(pool.submit(task) for task in islice(tasks, threads + 1))
        pool.shutdown(wait=False)
        while started:
            yield started.popleft().result
    yield from tasks


@cache
def _standing_pool(process: int) -> ThreadPoolExecutor:
    """Starting a thread costs more than a small job. A forked process inherits no threads."""
    return ThreadPoolExecutor(os.cpu_count())


def share_out[Item](work: Callable[[Item], None], items: Sequence[Item], threads: int) -> None:
    """Do `work` on each item, on this thread and others. The error is that of the earliest item."""
    if threads == 1 or len(items) < 2:
        for item in items:
            work(item)
        return
    waiting, errors = deque(enumerate(items)), dict[int, Exception]()

    def take_turns() -> None:
        with suppress(IndexError):  # none is left
            while not errors:
                number, item = waiting.popleft()
                try:
                    work(item)
                except Exception as error:
                    errors[number] = error

    pool = _standing_pool(os.getpid())
    helpers = [pool.submit(take_turns) for _ in range(min(threads, len(items)) - 1)]
    try:
        take_turns()
    finally:
        waiting.clear()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    if errors:
        raise errors[min(errors)]
