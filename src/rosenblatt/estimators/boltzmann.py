"""The restricted Boltzmann machine as a scikit-learn transformer."""

import math
import warnings
from collections.abc import Callable
from itertools import islice
from typing import Any, Self

import numpy as np
import scipy.sparse
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rosenblatt.core.atomic import StrPath
from rosenblatt.core.checks import checked_count, checked_number
from rosenblatt.core.errors import InputError
from rosenblatt.core.memory import require_memory
from rosenblatt.core.rows import Array, Csr, Rows, row_count, take_rows, values_of
from rosenblatt.core.shuffling import shuffled
from rosenblatt.core.threads import share_out, thread_count
from rosenblatt.estimators.inputs import checked_rows, checked_seed
from rosenblatt.estimators.saving import describe_estimator, restore_estimator
from rosenblatt.files.model_file import Saved, write_model
from rosenblatt.symmetric.boltzmann import Machine, Trainer, untrained
from rosenblatt.symmetric.layer_math import count_outside

_CELLS_AT_ONCE = 1 << 18
_FILL_STEPS = 100
_SLACK = 1e-6  # for the rounding of a scaler
_TRAINING = ("chains", "visible_mean", "hidden_mean")


def _odd_bounds(values: Array) -> list[float]:
    """Nothing if all are from 0 to 1. If any is outside, or is NaN, the least and the greatest."""
    if not count_outside(values.reshape(-1), -_SLACK, 1 + _SLACK):
        return []
    low, high = (f.reduce(values, None, initial=0) for f in (np.fmin, np.fmax))
    if max(-low, high) > 1e15:
        raise InputError("Input X contains infinity or a huge value. Scale it to run from 0 to 1.")
    return [low, high]


def _warn_if_outside(bounds: list[float]) -> None:
    low, high = min(bounds, default=0), max(bounds, default=0)
    if low < -_SLACK or high > 1 + _SLACK:
        warnings.warn(
            f"X runs from {low:g} to {high:g}, and a Boltzmann machine's units from 0 to 1. "
            "Put a Binarizer or MinMaxScaler before it.",
            stacklevel=4,
        )


class BoltzmannMachine(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A symmetric net with hidden units, which learns the distribution of its data.

    Values are 0 or 1, or probabilities between; NaN is a missing value. Training is persistent
    contrastive divergence: `n_iter` passes in shuffled batches of `batch_size`, with as many
    chains. With `decay`, the rate falls from `learning_rate` to 0 over the second half of `fit`.

    Options and attributes have the names that scikit-learn's `BernoulliRBM` gives them:
    `components_` (hidden, visible), `intercept_visible_` and `intercept_hidden_`.
    """

    _trainer: Trainer

    def __init__(
        self,
        n_components: int = 256,
        *,
        learning_rate: float = 0.1,
        batch_size: int = 10,
        n_iter: int = 10,
        decay: bool = True,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.n_iter = n_iter
        self.decay = decay
        self.n_jobs = n_jobs
        self.random_state = random_state

    @classmethod
    def from_weights(cls, components: Any, visible_bias: Any, hidden_bias: Any) -> Self:
        """A machine with these `components_` and intercepts, such as a `BernoulliRBM`'s."""
        given = np.transpose(components), visible_bias, hidden_bias
        weights, visible, hidden = arrays = [np.array(one, np.float32, order="C") for one in given]
        if not (visible.ndim == hidden.ndim == 1 and weights.shape == (len(visible), len(hidden))):
            raise InputError(
                "The components need a row for each hidden bias, and a column for each visible one."
            )
        if not (weights.size and all(np.isfinite(array).all() for array in arrays)):
            raise InputError("The components and biases must be finite, and not empty.")
        estimator = cls(len(hidden))
        estimator.n_features_in_ = len(visible)
        estimator._trainer = Trainer.of(Machine(weights, visible, hidden), 0)
        return estimator

    def fit(self, X: Any, y: Any = None) -> Self:
        passes = checked_count(self.n_iter, "n_iter")
        rows = self._begin(X, afresh=True)
        total = passes * row_count(rows)
        for done in range(passes):
            order = shuffled(row_count(rows), self._seed, done)
            self._learn(rows, order, done * len(order), total if self.decay else math.inf)
        self.n_iter_ = passes
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """One pass over these rows, in order, at the full learning rate."""
        rows = self._begin(X, afresh=not self.__sklearn_is_fitted__())
        self._learn(rows, np.arange(row_count(rows)), 0, math.inf)
        return self

    def transform(self, X: Any) -> Array:
        """Each hidden unit's probability of being on. Missing values are filled in first."""
        rows = self._rows(X)
        return self._by_slice(rows, self._machine.hidden_chances, self._n_features_out)

    def fill(self, X: Any, *, steps: int = _FILL_STEPS) -> Array:
        """X with each NaN replaced by its probability of being 1, given the rest of its row.

        It is an average over `steps` Gibbs steps with the known units clamped.
        """
        steps, rows = checked_count(steps, "steps"), self._rows(X)
        filled = self._by_slice(rows, np.asarray, self.n_features_in_, steps=steps)
        return filled if isinstance(rows, Csr) else np.where(np.isnan(rows), filled, rows)

    def sample(self, n_samples: int = 1, *, steps: int = 1000, seed: int | None = None) -> Array:
        """Rows of 0 and 1, each the end of its own chain of `steps` Gibbs steps."""
        check_is_fitted(self)
        machine, steps = self._machine, checked_count(steps, "steps")
        seed = self._seed if seed is None else checked_seed(seed) % 2**63
        shape = (checked_count(n_samples, "n_samples"), self.n_features_in_)
        require_memory(12 * math.prod(shape), f"{n_samples:,} samples", "Ask for fewer at a time.")
        uniform = np.random.default_rng(seed).random(shape, np.float32)
        samples: Array = (uniform < expit(machine.visible_bias)).astype(np.float32)
        for first in range(0, len(samples), self._slice_rows):
            chain = machine.gibbs(samples[first : first + self._slice_rows], None, seed, first)
            next(islice(chain, steps - 1, None))
        return samples

    def free_energy(self, X: Any) -> Array:
        """-log P(row), up to a constant: the higher, the less the row is like the training data."""
        return self._by_slice(self._rows(X), self._machine.free_energy)

    def log_likelihood(self, X: Any) -> Array:
        """log P(row), exactly. One of the layers must have at most 20 units."""
        check_is_fitted(self)
        return -self._machine.log_partition() - self.free_energy(X)

    def score_samples(self, X: Any) -> Array:
        """Each row's log pseudo-likelihood, over all its units. Values are rounded to 0 or 1."""
        return self._by_slice(self._rows(X), self._machine.pseudo_likelihood)

    def score(self, X: Any, y: Any = None) -> float:
        return float(self.score_samples(X).mean())

    def save(self, path: StrPath) -> None:
        check_is_fitted(self)
        values = {**describe_estimator(self), "seed": self._seed, "steps": self._trainer.steps}
        arrays = vars(self._machine) | {name: getattr(self._trainer, name) for name in _TRAINING}
        write_model(path, Saved("boltzmann", values, arrays))

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        arrays, values = saved.arrays, saved.values
        biases = arrays["visible_bias"], arrays["hidden_bias"]
        machine = cls.from_weights(arrays["weights"].T, *biases)._machine
        estimator: Self = restore_estimator(cls, values)
        chains, visible_mean, hidden_mean = (arrays[name].astype(np.float32) for name in _TRAINING)
        shapes = (estimator.n_features_in_,), visible_mean.shape, hidden_mean.shape
        if (*shapes, chains.shape[1:]) != (biases[0].shape,) * 2 + (biases[1].shape,) * 2:
            raise InputError("its training state does not fit its weights")
        seed, steps = int(values["seed"]) % 2**63, int(values["steps"]) % 2**60
        estimator._trainer = Trainer(machine, seed, chains, visible_mean, hidden_mean, steps)
        return estimator

    @property
    def components_(self) -> Array:
        return self._machine.weights.T

    @property
    def intercept_visible_(self) -> Array:
        return self._machine.visible_bias

    @property
    def intercept_hidden_(self) -> Array:
        return self._machine.hidden_bias

    @property
    def _machine(self) -> Machine:
        return self._trainer.machine

    @property
    def _seed(self) -> int:
        return self._trainer.seed

    @property
    def _n_features_out(self) -> int:
        return len(self._machine.hidden_bias)

    @property
    def _slice_rows(self) -> int:
        weights = self._machine.weights
        return max(1, min(_CELLS_AT_ONCE // max(weights.shape), 2**28 // weights.size))

    def __sklearn_is_fitted__(self) -> bool:
        return "_trainer" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _rows(self, X: Any, *, reset: bool = False) -> Rows:
        if not reset:
            check_is_fitted(self)
        return checked_rows(self, X, reset=reset)

    def _dense(self, rows: Rows, chosen: Array) -> Array:
        """A float32 copy of the chosen rows."""
        if not isinstance(rows, Csr):
            return rows[chosen].astype(np.float32, copy=False)
        starts, columns, values = take_rows(rows, chosen)
        shape = (len(chosen), self.n_features_in_)
        matrix = scipy.sparse.csr_array((values, columns, starts), shape, np.float32)
        return np.asarray(matrix.toarray())

    def _by_slice(
        self, rows: Rows, work: Callable[[Array], Array], *width: int, steps: int = _FILL_STEPS
    ) -> Array:
        """Apply `work` to rows whose NaN are filled in. It gives `width` results a row, or one."""
        count, size = row_count(rows), self._slice_rows
        out = np.empty((count, *width), values_of(rows).dtype if width else np.float64)
        bounds = _odd_bounds(rows.values) if isinstance(rows, Csr) else []

        def fill(first: int) -> None:
            if isinstance(rows, Csr):
                visible = self._dense(rows, np.arange(first, min(first + size, count)))
            else:  # checked here, where it also brings the slice into the cache
                bounds.extend(_odd_bounds(rows[first : first + size]))
                visible = rows[first : first + size].astype(np.float32, copy=False)
            if bounds and np.isnan(visible.max()):
                visible = self._machine.filled(visible, steps, self._seed)
            out[first : first + size] = work(visible)

        share_out(fill, range(0, count, size), thread_count(self.n_jobs))
        _warn_if_outside(bounds)
        return out

    def _begin(self, X: Any, *, afresh: bool) -> Rows:
        hidden = checked_count(self.n_components, "n_components")
        checked_number(self.learning_rate, "learning_rate")
        if afresh:
            self.__dict__.pop("_trainer", None)  # its width may be about to change
        rows = self._rows(X, reset=afresh)
        _warn_if_outside(_odd_bounds(values_of(rows)))
        if afresh:
            require_memory(12 * hidden * self.n_features_in_, "The weights", "Lower n_components.")
            seed = checked_seed(self.random_state) % 2**63
            some = self._dense(rows, shuffled(row_count(rows), seed)[:1000])
            means = (np.nansum(some, axis=0) + 0.5) / ((some == some).sum(axis=0) + 1)
            self._trainer = Trainer.of(untrained(means, hidden, seed), seed)
        return rows

    def _learn(self, rows: Rows, order: Array, seen: int, total: float) -> None:
        size = checked_count(self.batch_size, "batch_size")
        step = size * max(1, self._slice_rows // size)
        for first in range(0, len(order), step):
            visible = self._dense(rows, order[first : first + step])
            holes = np.isnan(visible.max())
            for at in range(0, len(visible), size):
                batch = visible[at : at + size]
                rate = self.learning_rate * min(1, 2 * (1 - (seen + first + at) / total))
                if holes:
                    self._machine.guess(batch, (self._seed + self._trainer.steps + 1) % 2**63)
                self._trainer.learn(batch, rate)
