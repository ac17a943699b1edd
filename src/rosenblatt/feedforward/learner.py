"""The two kinds of network: one learns classes, the other numbers."""

from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np

from rosenblatt.core.errors import InputError
from rosenblatt.core.learning import visiting_order
from rosenblatt.core.rows import Array, Batch, Rows
from rosenblatt.feedforward.training import NetworkLearner

_PRIOR, _MOST_PENALTY = 15, 0.01


class ClassifierLearner(NetworkLearner):
    """One output for each class, trained on the cross-entropy of their softmax."""

    kind = "mlp"

    def grow(self, n_columns: int, n_classes: int, places: Array | None = None) -> None:
        super().grow(n_columns, max(2, n_classes), places)

    def loss_on(self, batch: Batch) -> float:
        sums = self.network.activities(batch.rows, n_jobs=self.threads).astype(np.float64)
        losses = np.logaddexp.reduce(sums, axis=1) - sums[np.arange(len(batch)), batch.labels]
        return float(np.average(losses, weights=batch.importance))

    def unscaled(self) -> list[Array]:
        """Matrices that take the user's columns to `scores`; the biases are their last rows."""
        *hidden, last = self.network.unscaled(self.n_columns)
        return [*hidden, self._as_scores(last)]

    def _as_scores(self, sums: Array) -> Array:
        return sums[:, 1:] - sums[:, :1] if self.n_outputs == 2 else sums

    @property
    def sharpness(self) -> float:
        """With this, `core.decisions.probabilities` gives the network's own softmax."""
        return 0.5 if self.n_outputs == 2 else 1.0

    def scores(self, rows: Rows, n_jobs: int | None = 1) -> Array:
        return self._as_scores(self.network.activities(rows, n_jobs=n_jobs))

    def figures(self) -> dict[str, Any]:
        loss = self.losses[-1] if self.losses else None
        chosen = asdict(self.settings)
        chosen |= {"alpha": self._penalty(batch_size=1), "learning_rate": self._first_rate()}
        return {"mistakes": self.mistakes, "loss": loss, **chosen}


class RegressorLearner(NetworkLearner):
    """Linear outputs, trained on squared error. `Batch.labels` is float32, (rows, outputs)."""

    kind = "mlp_regressor"
    means: Array  # of each target, in the first rows
    spreads: Array

    def standardised(self, batch: Batch) -> Batch:
        """`batch` with its targets in the scale of the outputs, ready to learn from."""
        targets = batch.labels
        if not self.n_outputs:
            self.grow(batch.n_columns, targets.shape[1])
            counted = targets[visiting_order(batch, None, 0)]
            self.means = counted.mean(axis=0)
            varies = np.ptp(counted, axis=0) > 0
            self.spreads = np.where(
                varies, counted.std(axis=0), np.abs(self.means) + (self.means == 0)
            )
        if targets.shape[1] != self.n_outputs:
            raise InputError(f"y has {targets.shape[1]} columns, and had {self.n_outputs} before.")
        scaled = np.ascontiguousarray((targets - self.means) / self.spreads, np.float32)
        return replace(batch, labels=scaled)

    def _penalty(self, batch_size: int) -> float:
        """A fixed prior on the weights counts for more when the rows are few and noisy.

        It waits for a third of the run: until then the loss shows ignorance rather than noise.
        """
        is_settled = self._budget and 3 * (self.passes - self._passes_before) >= self._budget
        if self.settings.alpha is None and self._rows_in_a_pass and is_settled:
            return min(_MOST_PENALTY, _PRIOR * self.losses[-1] / self._rows_in_a_pass)
        return super()._penalty(batch_size)

    def predict(self, rows: Rows, n_jobs: int | None) -> Array:
        values: Array = self.network.activities(rows, n_jobs=n_jobs) * self.spreads + self.means
        return values

    def loss_on(self, batch: Batch) -> float:
        misses = self.network.activities(batch.rows, n_jobs=self.threads) - batch.labels
        return float(np.average(np.square(misses).mean(axis=1), weights=batch.importance) / 2)

    def unscaled(self) -> list[Array]:
        """Matrices that take the user's columns to `predict`; the biases are their last rows."""
        matrices = self.network.unscaled(self.n_columns)
        matrices[-1] *= self.spreads
        matrices[-1][-1] += self.means
        return matrices

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        values, arrays = super().state()
        return values, arrays | {"means": self.means, "spreads": self.spreads}

    @classmethod
    def from_state(
        cls, values: dict[str, Any], arrays: dict[str, Array], n_columns: int, n_outputs: int
    ) -> Self:
        learner = super().from_state(values, arrays, n_columns, n_outputs)
        scales = np.stack([arrays["means"], arrays["spreads"]]).astype(np.float64)
        if scales.shape != (2, n_outputs) or not np.isfinite(scales).all():
            raise InputError("the scales of its targets do not fit its outputs")
        learner.means, learner.spreads = scales
        return learner
