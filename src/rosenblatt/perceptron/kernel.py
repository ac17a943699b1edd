"""A kernel perceptron in training. Its rule is in `kernel_rule.py`."""

import copy
import math
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from rosenblatt.core.errors import InputError
from rosenblatt.core.learning import StopReason, visiting_order
from rosenblatt.core.rows import Array, Batch, Csr, Rows, values_of
from rosenblatt.core.threads import blas_threads
from rosenblatt.perceptron.kernel_gram import gram_of, is_narrow
from rosenblatt.perceptron.kernel_rule import (
    IMPORTANCE,
    MISTAKES,
    TOTALS,
    UPDATES,
    VISITS,
    Block,
    learn_block,
)
from rosenblatt.perceptron.kernel_scores import (
    BLOCK,
    KnownScores,
    all_scores,
    block_scores,
    block_size,
    fits_one_block,
)
from rosenblatt.perceptron.kernel_stopping import KernelStopping
from rosenblatt.perceptron.kernel_vectors import (
    KERNELS,
    Kernel,
    Matrix,
    Support,
    Vectors,
    as_matrix,
    check_figures,
)

_SAMPLE = 2000  # rows that set the centre and gamma
_HARD_SHARE, _EASY_PASSES = 1 / 8, 3  # of rows that a block is compared with; passes in blocks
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
        self.settings, self.n_columns, self.passes = settings, 0, 0
        self._totals = np.zeros(len(TOTALS))
        self._weights = np.zeros((2, 0, 2))  # the weights and their sums: (2, vectors, classes)
        self.stop_reason: StopReason | None = None
        self._rows_kept: Rows | None = None  # those that the next two are about
        self._only_block: tuple[Vectors, Block] | None = None
        self._known: KnownScores | None = None
        self.begin(None)

    @property
    def mistakes(self) -> int:
        return int(self._totals[MISTAKES])

    @property
    def updates(self) -> int:
        return int(self._totals[UPDATES])

    def begin(self, budget: int | None) -> None:
        self._forget_rows()
        self._totals = self._totals.copy()  # joblib's maps are read-only
        can_judge = self.settings.kernel == "rbf" and self.settings.margin >= 1
        self._stopping, self.stop_reason = KernelStopping(budget, self._totals, can_judge), None

    def grow(self, n_columns: int, n_classes: int, places: Array | None = None) -> None:
        """Make room. `places` gives each old class's new number, if they do not keep theirs."""
        has_new_classes = places is not None or n_classes > self._weights.shape[2]
        if has_new_classes or n_columns != self.n_columns:
            self._forget_rows()
        if n_columns != self.n_columns and hasattr(self, "support"):
            self.support.widen(n_columns)
        self.n_columns, old = n_columns, self._weights
        if has_new_classes:
            places = np.arange(old.shape[2]) if places is None else places
            self._weights = np.zeros((2, old.shape[1], max(2, n_classes)))
            self._weights[..., places] = old[..., : len(places)]

    def _start(self, batch: Batch) -> None:
        """An automatic gamma is 1 / the mean squared length of a row; for RBF, from the centre."""
        settings, is_sparse = self.settings, isinstance(batch.rows, Csr)
        chosen = visiting_order(batch, 0, 0)[:_SAMPLE]
        sample = as_matrix(batch.rows, chosen, self.n_columns, is_sparse, np.float64)
        squares = Vectors.of(sample).squares
        check_figures(squares[None], batch.rows, chosen)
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

    def rows_per_call(self, batch: Batch) -> int:
        if not hasattr(self, "support"):
            return BLOCK
        if self._only_block:
            return len(batch)
        return block_size(batch.rows, self.support, len(self.support))

    def learn(self, batch: Batch, order: Array) -> None:
        if self._rows_kept is not batch.rows:
            self._forget_rows()
        while len(order) and not self._only_block:
            order = self._learn_next_block(batch, order)
        if self._only_block:
            self._follow_rule(batch, order, self._only_block[1], order)

    @np.errstate(over="ignore", invalid="ignore")
    def _learn_next_block(self, batch: Batch, order: Array) -> Array:
        """Returns the rest of `order`."""
        if not hasattr(self, "support"):
            self._start(batch)
        self._keep_what_repays(batch)
        if self._only_block:
            return order
        size, kernel, support = self.rows_per_call(batch), self.kernel, self.support
        chosen, weights = order[:size], self._weights[0]
        vectors = support.block(batch.rows, chosen)
        if self._known:
            scores = self._known.of(kernel, support, weights, vectors, chosen)
        else:
            scores = block_scores(kernel, support.vectors, weights, vectors)
        block = self._block(batch.rows, chosen, vectors, scores)
        self._follow_rule(batch, chosen, block, np.arange(len(chosen), dtype=order.dtype))
        self._take_changes(vectors, block)
        return order[size:]

    def _keep_what_repays(self, batch: Batch) -> None:
        """Rows that come back in every pass need less of the kernel each time."""
        rows, count, support, last = batch.rows, len(batch), self.support, self._stopping
        if last.rows_seen(self._totals) > count:
            return
        room, n_classes = (self.settings.budget or math.inf) - len(support), self._weights.shape[2]
        if last.passes_left > 1 and count <= room and fits_one_block(rows, support):
            # Easy rows may be learned for less than the whole kernel costs, so they get a chance.
            is_hard = len(support) + BLOCK >= _HARD_SHARE * count or self.passes >= _EASY_PASSES
            if (is_hard and last.passes_left > 2) or is_narrow(self.kernel, support.vectors):
                chosen = np.arange(count)
                vectors = support.block(rows, chosen)
                scores = all_scores(self.kernel, support, support.vectors, self._weights[0], rows)
                self._only_block = vectors, self._block(rows, chosen, vectors, scores.T)
                self._rows_kept, self._known = rows, None
                return
        # Knowing the scores costs one pass, and then spares the vectors that do not change.
        spared = last.passes_left * (len(support) - last.updates - BLOCK) if last.visits else 0
        if spared > len(support) and not self._known and KnownScores.can_hold(rows, n_classes):
            self._rows_kept, self._known = rows, KnownScores(rows, n_classes)

    def _catch_up(self) -> None:
        """The only block holds its changes until the weights are wanted."""
        if self._only_block:
            self._take_changes(*self._only_block)

    def _forget_rows(self) -> None:
        self._catch_up()
        self._rows_kept = self._only_block = self._known = None

    def _block(self, rows: Rows, chosen: Array, vectors: Vectors, scores: Array) -> Block:
        selves = self.kernel.with_itself(vectors)
        check_figures(np.vstack([scores, selves]), rows, chosen)
        gram = gram_of(self.kernel, vectors, block_size(rows, self.support, len(chosen)))
        changes = np.zeros((2, len(chosen), len(scores)))
        return Block(np.ascontiguousarray(scores, float), changes, selves, gram)

    def _follow_rule(self, batch: Batch, chosen: Array, block: Block, turns: Array) -> None:
        """`turns` are the positions in `block` of the `chosen` rows."""
        amounts = np.ones(len(chosen)) if batch.importance is None else batch.importance[chosen]
        labels, margin = batch.labels.take(chosen), float(self.settings.margin)
        learn_block(block, turns, labels, amounts, margin, self._totals)

    def _take_changes(self, vectors: Vectors, block: Block) -> None:
        """A row's changes go to its own support vector while the budget lasts.

        After that they are projected onto the support vector most like the row, so nothing that was
        learned has to be forgotten.
        """
        if not len(moved := np.flatnonzero(block.changes[0].any(axis=1))):
            return
        vectors, changes = vectors.take(moved), block.changes[:, moved]
        places = self.support.admit(vectors, self.settings.budget or math.inf)
        extra = len(self.support) - self._weights.shape[1]
        if extra or not self._weights.flags.writeable:
            self._weights = np.hstack([self._weights, np.zeros((2, extra, changes.shape[2]))])
        if len(homeless := np.flatnonzero(places < 0)):
            lengths = np.sqrt(self.kernel.with_itself(self.support.vectors))
            lengths[lengths == 0] = 1
            along = self.kernel.between(self.support.vectors, vectors.take(homeless)).T / lengths
            places[homeless] = nearest = np.abs(along).argmax(axis=1)
            shares = along[np.arange(len(homeless)), nearest] / lengths[nearest]
            changes[:, homeless] *= shares[:, None]
        cells: Any = (slice(None), places)
        np.add.at(self._weights, cells, changes)
        block.changes[:] = 0

    def end_pass(self) -> None:
        self.passes += 1
        self.stop_reason = self._stopping.after_pass(self._totals)
        if self.stop_reason:
            self._forget_rows()

    @property
    def weights(self) -> Array:
        """(vectors, classes), or one column for two: the average, unless the last fit every row."""
        self._catch_up()
        weights: Array = self._weights[0]
        if self.settings.average and self.stop_reason != "converged":
            weights = weights - self._weights[1] / max(1, self._totals[VISITS])
        return weights[:, 1:] - weights[:, :1] if weights.shape[1] == 2 else weights

    @np.errstate(over="ignore", invalid="ignore")
    def scores(self, rows: Rows, n_jobs: int | None = 1) -> Array:
        weights = self.weights
        with blas_threads(n_jobs):
            out = all_scores(self.kernel, self.support, self.support.vectors, weights, rows)
        check_figures(out.T, rows, np.arange(len(out)))
        return out

    def figures(self) -> dict[str, Any]:
        self._catch_up()
        counts = {"mistakes": self.mistakes, "updates": self.updates}
        chosen = asdict(self.settings) | {"gamma": self.kernel.gamma}
        return {**counts, "support_vectors": len(self.support), **chosen}

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        if self._only_block:  # a copy catches up, so that a checkpoint does not change the model
            twin, (vectors, block) = copy.copy(self), self._only_block
            twin.support, twin._weights = copy.deepcopy((self.support, self._weights))
            twin._only_block = vectors, block._replace(changes=block.changes.copy())
            twin._forget_rows()
            return twin.state()
        values = {
            "settings": asdict(self.settings),
            "gamma": self.kernel.gamma,
            "counts": [self.passes, int(self._totals[VISITS]), self.mistakes, self.updates],
            "importance": float(self._totals[IMPORTANCE]),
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
        learner.passes, *counts = map(int, values["counts"])
        learner._totals[[VISITS, MISTAKES, UPDATES, IMPORTANCE]] = *counts, values["importance"]
        learner.begin(None)
        learner.stop_reason = values["stop_reason"]
        return learner
