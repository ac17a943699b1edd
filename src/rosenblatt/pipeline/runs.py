"""The model and its rehearsal, learning side by side.

The model learns from every row. The rehearsal is the same learner without the held-out rows, so
its accuracy on them says what to expect of the model.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import Self

from rosenblatt.core.learning import Learner, visiting_order
from rosenblatt.core.recentring import less_mean
from rosenblatt.core.rows import Array, Batch, Rows
from rosenblatt.pipeline.store import Window

_WORTH_A_THREAD = 1 << 18  # bytes of rows


class Runs:
    """`learn` returns at once, so the caller can fetch the next window meanwhile."""

    def __init__(
        self, new_learner: Callable[[], Learner], rehearse: bool, seed: int | None, threads: int
    ) -> None:
        self._new_learner, self._rehearse, self._seed = new_learner, rehearse, seed
        self._pool = ThreadPoolExecutor(min(2, threads)) if threads > 1 else None
        self._working: list[Future[None]] = []
        self._abandoned = Event()
        self.rehearsal_total: Array | None = None  # if it centres the rows in its own way
        self._recentred: tuple[Rows, Rows] | None = None  # the latest rows, before and after
        self.restart()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandoned.set()
        if self._pool:
            self._pool.shutdown()

    def restart(self) -> None:
        self.wait()
        self.model = self._new_learner()
        self.rehearsal = self._new_learner() if self._rehearse else None
        self._draw = 0

    def as_rehearsed(self, window: Window) -> Window:
        if self.rehearsal_total is None:
            return window
        if self._recentred is None or self._recentred[0] is not window.batch.rows:
            self._recentred = window.batch.rows, less_mean(window.batch.rows, self.rehearsal_total)
        return window.with_rows(self._recentred[1])

    @property
    def unfinished(self) -> list[Learner]:
        return [run for run in (self.model, self.rehearsal) if run and run.stop_reason is None]

    def wait(self) -> None:
        while self._working:
            self._working.pop().result()

    def _learn(self, learner: Learner, batch: Batch, order: Array) -> None:
        size = learner.rows_per_call(batch)
        for start in range(0, len(order), size):
            if not self._abandoned.is_set():
                learner.learn(batch, order[start : start + size])

    def learn(self, window: Window, n_classes: int) -> None:
        self.wait()
        batch = window.batch
        order = visiting_order(batch, self._seed, self._draw)
        self._draw += 1
        for learner in self.unfinished:
            learner.grow(batch.n_columns, n_classes)
            work = (learner, batch, order)
            if learner is self.rehearsal:
                unseen = self.as_rehearsed(window).batch.weighted(~window.held)
                work = (learner, unseen, order[~window.held[order]])
            if self._pool and batch.nbytes > _WORTH_A_THREAD:
                self._working.append(self._pool.submit(self._learn, *work))
            else:
                self._learn(*work)

    def end_pass(self) -> None:
        self.wait()
        for learner in self.unfinished:
            learner.end_pass()
