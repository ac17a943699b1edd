"""Files to a trained model, in bounded memory."""

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from rosenblatt.core.atomic import StrPath
from rosenblatt.core.errors import InputError
from rosenblatt.core.learning import Learner, balancing_weights, hold_out
from rosenblatt.core.rows import Array, Batch, take_batch
from rosenblatt.files.sources import open_sources
from rosenblatt.pipeline import store as storage
from rosenblatt.pipeline.assessing import assess
from rosenblatt.pipeline.examples import Examples, Progress
from rosenblatt.pipeline.metrics import Confusion
from rosenblatt.pipeline.model import Model
from rosenblatt.pipeline.planning import DataOptions
from rosenblatt.pipeline.runs import Runs
from rosenblatt.pipeline.store import RowStore, Window, concatenate


@dataclass(frozen=True)
class TrainingOptions:
    passes: int | None = None
    seed: int = 0
    shuffle: bool = True
    balance: bool = False
    probabilities: bool = False
    threads: int = 1
    checkpoint: Path | None = None
    checkpoint_seconds: float = 60
    record: dict[str, Any] = field(default_factory=dict)  # more facts for the model to keep


def _differ(first: Array, later: Array) -> bool:
    """Whether two windows' class counts are further apart than chance would put them."""
    first = np.pad(first, (0, len(later) - len(first)))
    distance = np.abs(first / first.sum() - later / later.sum()).sum() / 2
    return bool(distance > 0.03 + np.sqrt(len(later) / min(first.sum(), later.sum())))


def balanced(window: Window, class_totals: Array) -> Window:
    """The window with its rows weighted so that every class counts the same."""
    batch = window.batch
    balance = balancing_weights(class_totals)[batch.labels]
    importance = balance if batch.importance is None else balance * batch.importance
    return window._replace(batch=replace(batch, importance=importance))


class _MustStore(Exception):
    """The order of the files has turned out to follow the label."""


class _Trainer:
    def __init__(
        self,
        examples: Examples,
        store: RowStore,
        runs: Runs,
        options: TrainingOptions,
        progress: Progress,
    ) -> None:
        self._examples, self._store, self._runs = examples, store, runs
        self._options, self._progress = options, progress
        self._class_counts: Array = np.zeros(0)
        self._saved_at = time.monotonic()
        self.set_aside: Window | None = None

    def _windows_as_read(self) -> Iterator[tuple[Batch, bool]]:
        """Each window of the files, and whether it is all the data."""
        pending: list[Batch] = []
        is_first, size = True, 0

        def flushed() -> Batch:
            window = concatenate(pending)
            pending.clear()
            return (
                replace(window, labels=self._examples.labels.sort()[window.labels])
                if is_first
                else window
            )

        for batch in self._examples.batches(self._progress):
            pending.append(batch)
            size += batch.nbytes
            if size >= storage.WINDOW_BYTES:
                yield flushed(), False
                is_first, size = False, 0
        if pending:
            yield flushed(), is_first

    def _without_test_rows(self, window: Window) -> Window:
        """Keep the first window's held-out rows for the end of a single pass."""
        if self.set_aside:
            return window
        batch, held = window.batch, np.flatnonzero(window.held)
        self.set_aside = Window(take_batch(batch, held), np.ones(len(held), bool))
        importance = ~window.held * (1.0 if batch.importance is None else batch.importance)
        return window._replace(batch=replace(batch, importance=importance))

    def read(self, single_pass: bool) -> bool:
        """Read the files, making the first pass on the way if their order allows. Say if it did.

        A `single_pass` of many windows stores nothing, so it gives up at once if it cannot learn.
        """
        options, labels = self._options, self._examples.labels
        is_learning, first_counts = not options.balance, None
        for batch, is_whole in self._windows_as_read():
            window = Window(batch, hold_out(batch.labels, options.seed))
            counts: Array = np.bincount(batch.labels, batch.importance, len(labels))
            self._class_counts = counts + np.pad(
                self._class_counts, (0, len(counts) - len(self._class_counts))
            )
            if is_whole:
                self._store.keep(window)
                return False
            counts = np.bincount(batch.labels, minlength=len(labels))
            first_counts = counts if first_counts is None else first_counts
            if is_learning and options.shuffle and _differ(first_counts, counts):
                if single_pass:
                    raise _MustStore
                is_learning = False
                self._runs.restart()
            if single_pass:
                self._runs.rehearsal = None
                self._learn(self._without_test_rows(window))
                continue
            if is_learning:
                self._learn(window)
            self._store.spill(window)
        return is_learning

    def _learn(self, window: Window) -> None:
        options = self._options
        window = balanced(window, self._class_counts) if options.balance else window
        self._runs.learn(window, len(self._examples.labels))
        if options.checkpoint and time.monotonic() - self._saved_at >= options.checkpoint_seconds:
            self._runs.wait()
            if len(self._examples.labels) > 1:
                self.model().save(options.checkpoint)
            self._saved_at = time.monotonic()

    def finish_single_pass(self, model: Model, tested: Window) -> Confusion:
        """Test the model on the rows that were set aside, and only then learn from them."""
        self._runs.wait()
        confusion = assess(
            model, model.learner, [tested], self._options.probabilities, self._options.threads
        )
        self._learn(tested._replace(batch=replace(tested.batch, n_columns=len(model.encoder))))
        self._runs.end_pass()
        return confusion

    def finish_passes(self, first_is_done: bool) -> None:
        options, runs, count = self._options, self._runs, self._examples.count
        if not self._class_counts.any():
            raise InputError("Every row has a weight of zero.")
        if first_is_done:
            runs.end_pass()
        passes = int(first_is_done)
        while runs.unfinished:
            done = passes * count
            for window in self._store.windows(options.seed if options.shuffle else None, passes):
                share = done / count / options.passes if options.passes else done / count % 1
                self._progress(f"pass {passes + 1:,}", share, done)
                self._learn(window)
                done += len(window.batch)
            runs.end_pass()
            passes += 1

    def model(self) -> Model:
        examples = self._examples
        training = {
            "rows": examples.count,
            "seed": self._options.seed,
            "weighted": examples.is_weighted,
        }
        return Model(
            examples.encoder,
            examples.labels,
            self._runs.model,
            training=training | self._options.record,
        )


@dataclass(frozen=True)
class Trained:
    model: Model
    held_out: Confusion
    notes: list[str]


def train(
    paths: Sequence[StrPath],
    data: DataOptions,
    options: TrainingOptions,
    start: Callable[[], Learner] | Model,
    progress: Progress = lambda *_: None,
) -> Trained:
    """Train from `start`, which makes a fresh learner or is a model to go on from."""
    resumed = start if isinstance(start, Model) else None

    def new_learner() -> Learner:
        learner = copy.deepcopy(start.learner) if isinstance(start, Model) else start()
        learner.begin(options.passes)
        return learner

    seed = options.seed if options.shuffle else None
    single_pass = options.passes == 1 and options.shuffle and not (options.balance or resumed)
    with open_sources(paths) as sources:
        if resumed:
            data = replace(data, read=resumed.read_options(data.read, labels_optional=False))
            examples = Examples(sources, data, options.threads, resumed.encoder, resumed.labels)
        else:
            examples = Examples(sources, data, options.threads)
        while True:
            # A resumed model may have seen any of the rows, so none can be held out from it.
            with RowStore() as store, Runs(new_learner, not resumed, seed, options.threads) as runs:
                trainer = _Trainer(examples, store, runs, options, progress)
                try:
                    first_is_done = trainer.read(single_pass)
                except _MustStore:
                    examples, single_pass = Examples(sources, data, options.threads), False
                    continue
                if again := examples.second_reading():
                    examples = again
                    continue
                notes = examples.remarks.sentences() + examples.labels.check()
                model = trainer.model()
                if trainer.set_aside:
                    confusion = trainer.finish_single_pass(model, trainer.set_aside)
                else:
                    trainer.finish_passes(first_is_done)
                    model.sharpness = resumed.sharpness if resumed else None
                    windows = store.windows(options.seed, draw=-1)
                    confusion = assess(
                        model, runs.rehearsal, windows, options.probabilities, options.threads
                    )
                return Trained(model, confusion, notes)
