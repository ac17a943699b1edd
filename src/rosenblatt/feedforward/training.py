"""A network in training: its start, its growth, its passes and when they end."""

import itertools
import math
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from rosenblatt.core.arrays import check_finite
from rosenblatt.core.errors import InputError
from rosenblatt.core.learning import StopReason, visiting_order
from rosenblatt.core.rows import Array, Batch, Csr
from rosenblatt.feedforward.descent import Descent
from rosenblatt.feedforward.inputs import DenseInputs, SparseInputs
from rosenblatt.feedforward.network import Network, random_weights
from rosenblatt.feedforward.records import INPUTS, Lesson
from rosenblatt.feedforward.settings import Settings, automatic_passes
from rosenblatt.feedforward.storing import network_arrays, network_from_arrays

_NO_LABELS, _NO_TARGETS = np.empty(0, np.int32), np.empty((0, 0), np.float32)
_HOPELESS = 20  # times the loss of a blind guess
_LIGHT_ALPHA = 1e-4
_SPARSE_DAMPING = 16  # a rare column is seldom updated, so its random start would stay as noise


class Diverged(InputError):
    """The weights are ruined, and the learner must not be used again."""


class NetworkLearner:
    """What classes and numbers share. The network is built when the first rows show their form."""

    kind: str

    def __init__(self, settings: Settings, threads: int = 1) -> None:
        self.settings, self.threads = settings, threads
        self.n_columns = self.n_outputs = self.passes = self.mistakes = 0
        self.losses: list[float] = []  # the mean of each pass
        self._network: Network | None = None
        self._descent: Descent | None = None
        self.stop_reason: StopReason | None = None
        self.begin(None)

    def begin(self, budget: int | None) -> None:
        """Start a run of passes, and the schedule with it, from the present weights."""
        self._budget, self._passes_before, self.stop_reason = budget, self.passes, None
        self._rows_in_a_pass: int | None = None  # a stream shows it only by ending
        self._is_checking = False
        self._begin_pass()

    def _begin_pass(self) -> None:
        self._rows, self._loss, self._importance, self._mistakes_before = 0, 0.0, 0.0, self.mistakes

    @property
    def network(self) -> Network:
        assert self._network, "nothing has been learned"
        return self._network

    def restore(self, network: Network) -> None:
        self._network, self._descent = network, None

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed % 2**63, *purpose])

    def _build(self, is_sparse: bool) -> None:
        settings, random = self.settings, self._random()
        inputs = (SparseInputs if is_sparse else DenseInputs)(settings.standardize)
        counts = [0 if is_sparse else self.n_columns, *settings.hidden, self.n_outputs]
        matrices = []
        for layer, (fan_in, units) in enumerate(itertools.pairwise(counts)):
            # ReLU halves the variance, which would fade away in a deep stack.
            halved = settings.activation == "relu" and 0 < layer < len(settings.hidden)
            spread_over = (fan_in or 100) / (1 + halved)
            matrices.append(random_weights(random, spread_over, fan_in + 1, units))
        inputs.widen(self.n_columns)
        self.restore(Network(matrices, settings.activation, inputs))

    def grow(self, n_columns: int, n_outputs: int, places: Array | None = None) -> None:
        """`places` gives each old output's new number, if they do not keep theirs."""
        extra, self.n_columns = n_columns - self.n_columns, n_columns
        old_outputs, self.n_outputs = self.n_outputs, n_outputs
        if (network := self._network) is None:
            return
        if extra:
            network.inputs.widen(n_columns)
        is_wider = extra and isinstance(network.inputs, DenseInputs)
        if is_wider or n_outputs != old_outputs or places is not None:
            matrices = network.matrices()
            if is_wider:
                matrices[0] = np.insert(matrices[0], [-1] * extra, 0, axis=0)
            places = np.arange(old_outputs) if places is None else places
            outputs = np.zeros((len(matrices[-1]), n_outputs), np.float32)
            outputs[:, places] = matrices[-1][:, : len(places)]
            if not self.settings.hidden and isinstance(network.inputs, SparseInputs):
                known = network.table[: len(network.inputs.factors), : len(places)]
                network = Network([outputs], network.activation, network.inputs)
                network.add_slots(0, np.zeros((len(known), n_outputs), np.float32))
                network.table[: len(known), places] = known
            network.set_matrices([*matrices[:-1], outputs])
            self.restore(network)

    def _meet(self, batch: Batch, order: Array) -> None:
        """Scale the columns that are new, and give weights to the sparse ones among them."""
        network, inputs = self.network, self.network.inputs
        if isinstance(inputs, DenseInputs):
            whole = not (inputs.has_met_rows or isinstance(batch.rows, Csr))
            inputs.meet(
                batch.rows, visiting_order(batch, None, 0) if whole else order, self.threads
            )
            return
        known = len(inputs.factors)
        fan_in = inputs.meet(batch.rows, order) * _SPARSE_DAMPING
        if count := len(inputs.factors) - known:
            units = (*self.settings.hidden, self.n_outputs)[0]
            network.add_slots(known, random_weights(self._random(known), fan_in, count, units))

    def rows_per_call(self, batch: Batch) -> int:
        if self._network is None:
            self._build(isinstance(batch.rows, Csr))
        size = self.settings.rows_in_a_batch(len(batch))
        return size * max(1, self.network.rows_per_slice(batch.rows) // size)

    def learn(self, batch: Batch, order: Array) -> None:
        size, importance = self.rows_per_call(batch), batch.importance
        typical = 1.0 if importance is None else importance.sum() / max(1, (importance > 0).sum())
        for start in range(0, len(order), size):
            part = order[start : start + size]
            weights = np.ones(len(part)) if importance is None else importance[part] / typical
            self._learn_slice(batch, part, weights)

    def _learn_slice(self, batch: Batch, order: Array, weights: Array) -> None:
        if self._rows_in_a_pass is None:
            self._meet(batch, order)
        settings, network = self.settings, self.network
        descent = self._descent = self._descent or Descent(network)
        size, answers = settings.rows_in_a_batch(len(batch)), batch.labels[order]
        lesson = Lesson(
            labels=answers if answers.ndim == 1 else _NO_LABELS,
            targets=answers if answers.ndim == 2 else _NO_TARGETS,
            shares=(weights / size).astype(np.float32),
            rates=self._rates(np.arange(0, len(order), size), descent.steps),
            batch_size=size,
            steps_before=descent.steps,
            penalty=self._penalty(size),
            dropout=0.0 if self._is_checking else float(settings.dropout),
            seed=settings.seed % 2**63,
            losses=np.empty(len(order), np.float32),
            wrong=np.zeros(len(order), bool),
        )
        descent.run(network.inputs.feed(batch.rows, order), lesson, self.threads)
        self._rows += len(order)
        self._loss += float((lesson.losses * weights).sum())
        self._importance += float(weights.sum())
        self.mistakes += int(np.count_nonzero(lesson.wrong))
        if not (math.isfinite(self._loss) and np.isfinite(network.weights).all()):
            check_finite(batch.rows)
            raise self._diverged("the numbers overflowed")

    def _penalty(self, batch_size: int) -> float:
        return (_LIGHT_ALPHA if self.settings.alpha is None else self.settings.alpha) / batch_size

    def _first_rate(self) -> float:
        return self.settings.first_rate(int(self.network.layers[:, INPUTS].max()))

    def _rates(self, offsets: Array, steps_before: int) -> Array:
        """The rates for batches that start this many rows from here."""
        if self._is_checking:
            return np.zeros(len(offsets))
        progress = None
        if self._rows_in_a_pass and self._budget:
            within = (self._rows + offsets) / self._rows_in_a_pass
            progress = (self.passes - self._passes_before + within) / self._budget
        steps = steps_before + np.arange(len(offsets))
        return self._first_rate() * self.settings.decay(progress, steps)

    def _diverged(self, sign: str) -> Diverged:
        return Diverged(
            f"Training diverged: {sign}. Lower the learning rate from {self._first_rate():.3g}, "
            "or look for huge values in the data."
        )

    def loss_on(self, batch: Batch) -> float:
        """The mean loss of rows that are not learned from."""
        raise NotImplementedError

    def count_pass(self) -> None:
        self.passes += 1
        self.losses.append(self._loss / (self._importance or 1))

    def end_pass(self) -> None:
        """A pass with no mistake and a tiny loss is followed by one that only checks the rows."""
        self.count_pass()
        self._rows_in_a_pass = self._rows
        self._budget = self._budget or automatic_passes(self._rows)
        is_clean = self.kind == "mlp" and self.mistakes == self._mistakes_before
        if self._is_checking and is_clean:
            self.stop_reason = "converged"
        elif self.passes - self._passes_before >= self._budget:
            self.stop_reason = "budget"
            if self.losses[-1] > _HOPELESS * math.log(self.n_outputs + 1):
                raise self._diverged(f"the loss ended at {self.losses[-1]:.3g}")
        self._is_checking = is_clean and self.losses[-1] < self.settings.tol
        self._begin_pass()

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        values = {
            "settings": asdict(self.settings),
            "passes": self.passes,
            "mistakes": self.mistakes,
            "losses": self.losses,
            "stop_reason": self.stop_reason,
        }
        return values, network_arrays(self.network)

    @classmethod
    def from_state(
        cls, values: dict[str, Any], arrays: dict[str, Array], n_columns: int, n_outputs: int
    ) -> Self:
        given = values["settings"]
        learner = cls(Settings(**{**given, "hidden": tuple(given["hidden"])}))
        learner.grow(n_columns, n_outputs)
        learner.restore(network_from_arrays(arrays, learner.settings, n_columns, learner.n_outputs))
        learner.passes, learner.mistakes = int(values["passes"]), int(values["mistakes"])
        learner.losses = [float(loss) for loss in values["losses"]]
        learner.stop_reason = values["stop_reason"]
        return learner
