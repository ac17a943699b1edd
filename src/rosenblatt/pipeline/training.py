"""Files to a trained model, in bounded memory."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rosenblatt.core.atomic import StrPath
from rosenblatt.core.errors import InputError
from rosenblatt.core.learning import Learner, balancing_weights
from rosenblatt.core.progress import Progress, unwatched
from rosenblatt.core.recentring import training_total, would_mislead
from rosenblatt.core.rows import Array
from rosenblatt.files.sources import Source, open_sources
from rosenblatt.pipeline.assessing import assess
from rosenblatt.pipeline.examples import Examples
from rosenblatt.pipeline.metrics import Confusion
from rosenblatt.pipeline.model import Model
from rosenblatt.pipeline.planning import DataOptions
from rosenblatt.pipeline.runs import Runs
from rosenblatt.pipeline.store import RowStore, Window
from rosenblatt.pipeline.training_run import Checkpoints, Trained, TrainingOptions
from rosenblatt.pipeline.windows import gathered, padded


def _weighted(window: Window, factors: Array) -> Window:
    return window._replace(batch=window.batch.weighted(factors))


def balanced(window: Window, class_totals: Array) -> Window:
    """The window with its rows weighted so that every class counts the same."""
    return _weighted(window, balancing_weights(class_totals)[window.batch.labels])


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
        self._class_totals: Array = np.zeros(0)
        self._checkpoints = Checkpoints(options)
        self.set_aside: Window | None = None

    def _without_test_rows(self, window: Window) -> Window:
        """Keep the first window's held-out rows for the end of a single pass."""
        if self.set_aside:
            return window
        self.set_aside = window
        return _weighted(window, ~window.held)

    def _keep_held_rows_unseen(self, window: Window, is_whole: bool) -> None:
        """For the first window. A second reading's columns were centred on scattered rows."""
        columns, sampled = self._examples.encoder.centred_count, self._examples.sampled
        if not would_mislead(columns, sampled or len(window.batch)):
            return
        if sampled and not is_whole:  # there are plenty of other rows to test on
            window.held[:sampled] = False
        else:
            self._runs.rehearsal_total = training_total(window.batch.rows, window.held, columns)

    def read(self, single_pass: bool) -> bool:
        """Read the files, making the first pass on the way if their order allows. Say if it did.

        A `single_pass` of many windows stores nothing, so it gives up at once if it cannot learn.
        """
        options, labels = self._options, self._examples.labels
        is_learning, batches = not options.balance, self._examples.batches(self._progress)
        for window, is_whole, is_typical in gathered(batches, labels, options.seed):
            if not len(self._class_totals):
                self._keep_held_rows_unseen(window, is_whole)
            totals = np.bincount(window.batch.labels, window.batch.importance, len(labels))
            self._class_totals = totals + padded(self._class_totals, len(labels))
            if is_whole:
                self._store.keep(window)
                is_learning = False
                continue
            if is_learning and options.shuffle and not is_typical:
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
        if not self._class_totals.any():
            raise InputError("Every row has a weight of zero.")
        return is_learning

    def _learn(self, window: Window) -> None:
        options = self._options
        window = balanced(window, self._class_totals) if options.balance else window
        self._runs.learn(window, len(self._examples.labels))
        self._checkpoints.save_if_due(self.model)

    def finish_single_pass(self, model: Model, tested: Window) -> Confusion:
        """Test the model on the rows that were set aside, and only then learn from them."""
        confusion = assess(
            model, model.learner, [tested], self._options.probabilities, self._options.threads
        )
        widened = tested._replace(batch=replace(tested.batch, n_columns=len(model.encoder)))
        self._learn(_weighted(widened, tested.held))
        self._runs.end_pass()
        return confusion

    def finish_passes(self, first_is_done: bool) -> None:
        options, runs, count = self._options, self._runs, self._examples.count
        if first_is_done:
            runs.end_pass()
        passes = int(first_is_done)
        while runs.unfinished:
            done = passes * count
            for window in self._store.windows(options.order_seed, passes):
                share = done / count / options.passes if options.passes else done / count % 1
                self._progress(f"pass {passes + 1:,}", share, done)
                self._learn(window)
                done += len(window.batch)
            runs.end_pass()
            passes += 1

    def model(self) -> Model:
        self._runs.wait()
        examples = self._examples
        facts = self._options.facts(examples.count, examples.is_weighted)
        return Model(examples.encoder, examples.labels, self._runs.model, training=facts)


def train(
    paths: Sequence[StrPath] | Sequence[Source],
    data: DataOptions,
    options: TrainingOptions,
    start: Callable[[], Learner] | Model,
    progress: Progress = unwatched,
) -> Trained:
    """Train from `start`, which makes a fresh learner or is a model to go on from."""
    resumed = options.model_to_resume(start)

    def new_learner() -> Learner:
        learner = copy.deepcopy(start.learner) if isinstance(start, Model) else start()
        learner.begin(options.passes)
        return learner

    seed = options.order_seed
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
                    # Only a rehearsal can leave the tested rows out of the new plan's means.
                    examples, single_pass = again, single_pass and not again.encoder.centred_count
                    continue
                notes = examples.remarks.sentences() + examples.labels.check()
                if shrunk := examples.encoder.scales.shrunk:
                    notes.append(f"Rows with a value far beyond the rest, shrunk: {shrunk:,}.")
                model = trainer.model()
                if trainer.set_aside:
                    confusion = trainer.finish_single_pass(model, trainer.set_aside)
                else:
                    trainer.finish_passes(first_is_done)
                    model.sharpness = resumed.sharpness if resumed else None
                    windows = map(runs.as_rehearsed, store.windows(options.seed, draw=-1))
                    confusion = assess(
                        model, runs.rehearsal, windows, options.probabilities, options.threads
                    )
                return Trained(model, confusion, notes)
