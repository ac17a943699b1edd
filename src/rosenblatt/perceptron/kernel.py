"""A kernel perceptron in training. Its rule is in `kernel_rule.py`."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from rosenblatt.core.arrays import not_finite
from rosenblatt.core.errors import InputError
from rosenblatt.core.learning import StopReason, visiting_order
from rosenblatt.core.rows import Array, Batch, Csr, Rows, row_count, values_of
from rosenblatt.perceptron.kernel_rule import NO_UPDATE, learn_block
from rosenblatt.perceptron.kernel_vectors import (
    KERNELS,
    Kernel,
    Matrix,
    Support,
    Vectors,
    as_matrix,
)
from rosenblatt.perceptron.stopping import Stopping

_BLOCK = 256  # rows; more would speed up the product with the support vectors, and waste on `gram`
_CELLS = 1 << 23  # of any one matrix in a block's work
_SAMPLE = 2000  # rows that set the centre and gamma
_RARE_SHARE, _RARE_EXTRA = 0.05, 4  # a column in under this share of rows counts that much more


@dataclass(frozen=True)
class Settings:
    kernel: str = "rbf"
    gamma: float | None = None  # None takes it from the first rows
    degree: int = 3
    coef0: float = 1.0
    margin: float = 1.0
    average: bool = True
    budget: int | None = 10_000  # of support vectors

    def __post_init__(self) -> None:
        gamma, budget = self.gamma, self.budget
        for is_valid, rule, given in (
            (self.kernel in KERNELS, f"The kernel is one of {KERNELS}", self.kernel),
            (gamma is None or 0 < gamma < math.inf, "gamma must be above 0", gamma),
            (0 < self.degree <= 100, "The degree must be from 1 to 100", self.degree),
            (0 <= self.coef0 < math.inf, "coef0 must be 0 or more", self.coef0),
            (0 <= self.margin < math.inf, "The margin must be 0 or more", self.margin),
            (budget is None or budget > 0, "The budget must be 1 or more", budget),
        ):
            if not is_valid:
                raise InputError(f"{rule}; got {given!r}.")


def _automatic_passes(rows: int) -> int:
    """Each pass costs as much as predicting every row, and on many rows a few are enough."""
    return min(1000, max(3, round(80_000 / max(1, rows))))


def _rare_squares(sample: Matrix) -> float:
    """The part of a sparse row's mean squared length that lies in rare columns, such as words.

    Rows made of those are all far apart. At the usual gamma each is like only itself, and a new
    row goes to the class of the shortest ones. A wider kernel lets shared words decide.
    """
    _, columns, counts = np.unique(sample.indices, return_inverse=True, return_counts=True)
    is_rare = counts[columns] < _RARE_SHARE * sample.shape[0]
    return float(np.square(sample.data[is_rare]).sum() / sample.shape[0])


class KernelLearner:
    """Averaging is lazy, as in `rule.py`: the mean weights are `weights - sums / visits`."""

    kind = "kernel"
    support: Support  # these two are set when the first rows arrive
    kernel: Kernel

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.n_columns = self.passes = self.visits = self.mistakes = self.updates = 0
        self._importance = 0.0  # of all visits
        self._weights = np.zeros((2, 0, 2))  # the weights and their sums: (2, vectors, classes)
        self.stop_reason: StopReason | None = None
        self.begin(None)

    def begin(self, budget: int | None) -> None:
        self._stopping, self.stop_reason = Stopping(budget), None
        self._visits_before, self._updates_before = self.visits, self.updates

    def grow(self, n_columns: int, n_classes: int, places: Array | None = None) -> None:
        """Make room. `places` gives each old class's new number, if they do not keep theirs."""
        if n_columns != self.n_columns and hasattr(self, "support"):
            self.support.widen(n_columns)
        self.n_columns, old = n_columns, self._weights
        if places is not None or n_classes > old.shape[2]:
            places = np.arange(old.shape[2]) if places is None else places
            self._weights = np.zeros((2, old.shape[1], max(2, n_classes)))
            self._weights[..., places] = old[..., : len(places)]

    def _start(self, batch: Batch) -> None:
        """An automatic gamma is 1 / the mean squared length of a row; for RBF, from the centre."""
        settings, is_sparse = self.settings, isinstance(batch.rows, Csr)
        chosen = visiting_order(batch, 0, 0)[:_SAMPLE]
        sample = as_matrix(batch.rows, chosen, self.n_columns, is_sparse, np.float64)
        squares = self._checked(Vectors.of(sample), batch.rows, chosen).squares
        centre = sample.mean(axis=0) * (settings.kernel == "rbf")
        if is_sparse:
            spread = squares.mean() - centre @ centre
            if settings.kernel == "rbf":
                spread += _RARE_EXTRA * _rare_squares(sample)
        else:
            spread = Vectors.of(sample - centre).squares.mean()
        gamma = settings.gamma or 1 / float(spread if spread > 0 else max(1, self.n_columns))
        dtype = values_of(batch.rows).dtype
        self.kernel = Kernel(settings.kernel, gamma, settings.degree, settings.coef0)
        self.support = Support(
            sample[:0].astype(dtype), centre[: 0 if is_sparse else None].astype(dtype)
        )

    @staticmethod
    def _checked(block: Vectors, rows: Rows, chosen: Array) -> Vectors:
        _check_finite(block.squares[None], rows, chosen)
        return block

    def rows_per_call(self, batch: Batch) -> int:
        return self._block_size(batch.rows)

    def _block_size(self, rows: Rows) -> int:
        entries = max(1, values_of(rows).size // max(1, row_count(rows)))
        is_sparse = self.support.is_sparse if hasattr(self, "support") else isinstance(rows, Csr)
        # A sparse block is made dense over the columns that it uses.
        widest = math.isqrt(_CELLS // entries) if is_sparse else _CELLS // max(1, self.n_columns)
        return max(1, min(_BLOCK, widest, _CELLS // max(1, self._weights.shape[1])))

    @np.errstate(over="ignore", invalid="ignore")
    def learn(self, batch: Batch, order: Array) -> None:
        if len(order) and not hasattr(self, "support"):
            self._start(batch)
        while len(order):
            size = self._block_size(batch.rows)
            self._learn_block(batch, order[:size])
            order = order[size:]

    def _learn_block(self, batch: Batch, chosen: Array) -> None:
        block = self._checked(self.support.block(batch.rows, chosen), batch.rows, chosen)
        gram, labels = self.kernel.between(block, block), batch.labels[chosen]
        scores = self._block_scores(block, self._weights[0])
        _check_finite(np.vstack([scores, gram.diagonal()]), batch.rows, chosen)
        amounts = np.ones(len(chosen)) if batch.importance is None else batch.importance[chosen]
        visits = self.visits + np.arange(len(chosen))
        # The margin grows with the mean importance, so that scaling every row's changes nothing.
        totals = self._importance + np.cumsum(amounts)
        wanted = self.settings.margin * gram.diagonal() * totals / (visits + 1)
        rivals = np.empty(len(chosen), np.int64)
        self.mistakes += learn_block(scores.astype(float), gram, labels, amounts, wanted, rivals)
        self.visits, self._importance = self.visits + len(chosen), float(totals[-1])
        if len(moved := np.flatnonzero(rivals != NO_UPDATE)):
            places, shares = self._places(block.take(moved))
            changes = amounts[moved] * shares * np.array([np.ones(len(moved)), visits[moved]])
            for classes, signed in ((labels, changes), (rivals, -changes)):
                cells: Any = (slice(None), places, classes[moved])
                np.add.at(self._weights, cells, signed)
            self.updates += len(moved)

    def _places(self, rows: Vectors) -> tuple[Array, Array]:
        """The support vector that takes each row's update, and what share of it.

        That is the row itself while the budget lasts. After that the update is projected onto the
        support vector most like the row, so nothing that was learned has to be forgotten.
        """
        places, shares = (
            self.support.admit(rows, self.settings.budget or math.inf),
            np.ones(len(rows.squares)),
        )
        extra = len(self.support) - self._weights.shape[1]
        if extra or not self._weights.flags.writeable:
            self._weights = np.pad(self._weights, ((0, 0), (0, extra), (0, 0)))
        if len(homeless := np.flatnonzero(places < 0)):
            lengths = np.sqrt(self.kernel.with_itself(self.support.vectors))
            lengths[lengths == 0] = 1
            along = self.kernel.between(self.support.vectors, rows.take(homeless)).T / lengths
            places[homeless] = nearest = np.abs(along).argmax(axis=1)
            shares[homeless] = along[np.arange(len(homeless)), nearest] / lengths[nearest]
        return places, shares

    def end_pass(self) -> None:
        visits, updates = self.visits - self._visits_before, self.updates - self._updates_before
        self._visits_before, self._updates_before = self.visits, self.updates
        self.passes += 1
        stopping = self._stopping
        self.stop_reason = stopping.after_pass(visits, updates)
        if stopping.budget is None and stopping.passes >= _automatic_passes(visits):
            self.stop_reason = self.stop_reason or "budget"

    @property
    def weights(self) -> Array:
        """(vectors, classes), or one column for two: the average, unless the last fit every row."""
        weights: Array = self._weights[0]
        if self.settings.average and self.stop_reason != "converged":
            weights = weights - self._weights[1] / max(1, self.visits)
        return weights[:, 1:] - weights[:, :1] if weights.shape[1] == 2 else weights

    def _block_scores(self, block: Vectors, weights: Array) -> Array:
        """Shape (units, rows)."""
        values = self.kernel.between(self.support.vectors, block)
        scores: Array = weights.T.astype(values.dtype, copy=False) @ values
        return scores

    @np.errstate(over="ignore", invalid="ignore")
    def scores(self, rows: Rows, n_jobs: int | None = 1) -> Array:
        """The matrix products run on the threads of NumPy's BLAS, whatever `n_jobs` says."""
        count, size, weights = row_count(rows), self._block_size(rows), self.weights
        out = np.empty((count, weights.shape[1]), self.support.vectors.squares.dtype)
        for start in range(0, count, size):
            chosen = np.arange(start, min(count, start + size))
            block = self._checked(self.support.block(rows, chosen), rows, chosen)
            out[chosen] = self._block_scores(block, weights).T
        _check_finite(out.T, rows, np.arange(count))
        return out

    def figures(self) -> dict[str, Any]:
        counts = {"mistakes": self.mistakes, "updates": self.updates}
        chosen = asdict(self.settings) | {"gamma": self.kernel.gamma}
        return {**counts, "support_vectors": len(self.support), **chosen}

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        values = {
            "settings": asdict(self.settings),
            "gamma": self.kernel.gamma,
            "counts": [self.passes, self.visits, self.mistakes, self.updates],
            "importance": self._importance,
            "stop_reason": self.stop_reason,
        }
        return values, {"weights": self._weights, **self.support.arrays()}

    @classmethod
    def from_state(
        cls, values: dict[str, Any], arrays: dict[str, Array], n_columns: int, n_classes: int
    ) -> Self:
        learner = cls(settings := Settings(**values["settings"]))
        gamma, weights = float(values["gamma"]), arrays["weights"].astype(float)
        learner.kernel = Kernel(settings.kernel, gamma, int(settings.degree), settings.coef0)
        learner.support = Support.from_arrays(arrays, n_columns)
        shape = (2, len(learner.support), max(2, n_classes))
        if weights.shape != shape or not np.isfinite(weights).all() or not 0 < gamma < math.inf:
            raise InputError("its weights do not fit its classes and support vectors")
        learner.n_columns, learner._weights = n_columns, weights
        learner.passes, learner.visits, learner.mistakes, learner.updates = map(
            int, values["counts"]
        )
        learner.begin(None)
        learner._importance, learner.stop_reason = (
            float(values["importance"]),
            values["stop_reason"],
        )
        return learner


def _check_finite(figures: Array, rows: Rows, chosen: Array) -> None:
    """`figures` has a column for each of the chosen rows."""
    if not (is_finite := np.isfinite(figures).all(axis=0)).all():
        raise not_finite(rows, int(chosen[is_finite.argmin()]))
