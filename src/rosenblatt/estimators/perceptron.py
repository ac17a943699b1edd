"""The perceptron as a scikit-learn classifier."""

import math
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from rosenblatt.core.arrays import check_finite, number_labels
from rosenblatt.core.atomic import StrPath
from rosenblatt.core.decisions import best_class, calibrate, probabilities
from rosenblatt.core.errors import InputError
from rosenblatt.core.learning import StopReason, hold_out, learn_until_stopped, visiting_order
from rosenblatt.core.rows import Array, Batch, row_count, take_rows, values_of
from rosenblatt.estimators.inputs import (
    checked_importance,
    checked_labels,
    checked_rows,
    checked_seed,
)
from rosenblatt.estimators.saving import describe_estimator, restore_estimator
from rosenblatt.files.model_file import Saved, write_model
from rosenblatt.perceptron.learner import DEFAULT_MARGIN, PerceptronLearner, Settings


class Perceptron(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A linear classifier that learns from its mistakes, on dense or sparse rows.

    The textbook rule is ``Perceptron(average=False, margin=0, shuffle=False)``.

    Parameters
    ----------
    average : predict with the mean of the weights over all visits, which is steadier on noisy
        data. After a pass with no update the last weights are used, since they fit every row.
    margin : also update when a row is right by less than this times its squared length.
    max_iter : an integer runs that many passes, unless one needs no update. "auto" also stops
        when the number of updates no longer falls.
    shuffle : visit the rows in a new order in each pass.
    fit_intercept : learn a bias, as the weight on a constant 1.
    class_weight : None, "balanced", or a dict from class to weight.
    probability : make `predict_proba` available. This fits a second model on four fifths of the
        rows, to calibrate on the rest.
    n_jobs : threads for prediction; None uses every core. Results do not depend on it.
    random_state : the seed of the shuffle.

    Attributes
    ----------
    coef_, intercept_ : one row for two classes, or else one for each class.
    classes_ : the sorted labels.
    n_iter_ : passes made, counting the clean one.
    converged_, stop_reason_ : "converged", "no_progress" or "budget". Only the first says
        anything about separability.
    n_mistakes_, n_updates_ : wrong outputs in training; those and the margin's updates.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["no", "no", "no", "yes"]
    >>> model = Perceptron().fit(X, y)
    >>> model.predict([[1, 1], [0, 1]]).tolist(), model.stop_reason_
    (['yes', 'no'], 'converged')
    """

    classes_: Array
    n_features_in_: int

    def __init__(
        self,
        *,
        average: bool = True,
        margin: float = DEFAULT_MARGIN,
        max_iter: int | str = "auto",
        shuffle: bool = True,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        probability: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.average = average
        self.margin = margin
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.probability = probability
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        coef_init: Any = None,
        intercept_init: Any = None,
    ) -> Self:
        """Learn from all the rows, starting from zero weights or from the given ones."""
        vars(self).pop("_learner", None)
        rows = checked_rows(self, X, reset=True)
        classes, labels = checked_labels(y, row_count(rows))
        importance = checked_importance(sample_weight, self.class_weight, classes, labels)
        if len(classes) < 2:
            raise InputError(f"y has only one class, {classes.tolist()[0]!r}. Learning needs two.")
        batch = Batch(rows, self.n_features_in_, labels, importance)
        if importance is not None:  # the rule meets NaN itself, but only in the rows it visits
            check_finite(rows)

        def trained_on(batch: Batch) -> PerceptronLearner:
            learner = self._new_learner(batch)
            learner.grow(batch.n_columns, len(classes))
            _start_from(coef_init, learner.live.weights, "coef_init")
            _start_from(intercept_init, learner.live.bias, "intercept_init")
            learn_until_stopped(learner, batch, self._seed())
            return learner

        learner, self._sharpness = trained_on(batch), None
        if self.probability:
            held = hold_out(labels, checked_seed(self.random_state))
            importance = np.ones(len(batch)) if importance is None else importance
            if not (importance[held].any() and importance[~held].any()):
                raise InputError("Probabilities need at least 5 samples of some class.")
            rehearsal = trained_on(replace(batch, importance=importance * ~held))
            tested = take_rows(rows, np.flatnonzero(held))
            self._sharpness = calibrate(
                rehearsal.scores(tested), learner.scores(tested), labels[held], importance[held]
            )
        self.classes_, self._learner = classes, learner
        return self

    @available_if(lambda self: not self.probability)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass over these rows. They may bring new classes, and more columns."""
        if self.class_weight == "balanced":
            raise InputError("partial_fit cannot balance classes. Give class_weight as a dict.")
        first = not self.__sklearn_is_fitted__()
        before = dict(vars(self))
        try:
            rows = checked_rows(self, X, reset=first, may_widen=True)
            present, labels = checked_labels(y, row_count(rows))
            known = present[:0] if first else self.classes_
            every = _union(known, present, present if classes is None else np.asarray(classes))
            labels = np.searchsorted(every, present).astype(np.int32)[labels]
            weights = self.class_weight
            if isinstance(weights, dict):  # some of its classes may be yet to come
                weights = {name: weights[name] for name in every.tolist() if name in weights}
            importance = checked_importance(sample_weight, weights, every, labels)
            batch = Batch(rows, self.n_features_in_, labels, importance)
            check_finite(rows)  # before any weight moves
        except ValueError:
            self.__dict__ = before
            raise
        learner = self._new_learner(batch) if first else self._learner
        moved = np.searchsorted(every, known) if len(every) > len(known) > 0 else None
        learner.grow(batch.n_columns, len(every), moved)
        learner.begin(None)
        learner.learn(batch, visiting_order(batch, self._seed(), learner.passes))
        learner.passes += 1
        self.classes_, self._learner, self._sharpness = every, learner, None
        return self

    def decision_function(self, X: Any) -> Array:
        """The weighted sums: shape (rows,) for two classes, or else (rows, classes)."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Array:
        """The class of each row."""
        best = best_class(self._scores(X))
        return self.classes_.take(best, mode="clip")  # partial_fit may know only one class

    @available_if(lambda self: self.probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Calibrated probabilities, with shape (rows, classes)."""
        scores = self._scores(X)
        if self._sharpness is None:
            raise NotFittedError("Call fit again, now that probability=True.")
        return probabilities(scores, self._sharpness)

    def save(self, path: StrPath) -> None:
        """Write a model file, for `rosenblatt.load` and for the command line."""
        state, arrays = self._fitted().state()
        values = {**describe_estimator(self), "learner": state, "sharpness": self._sharpness}
        write_model(path, Saved(self._learner.kind, values, arrays))

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        model: Self = restore_estimator(cls, saved.values)
        model._learner = PerceptronLearner.from_state(
            saved.values["learner"], saved.arrays, model.n_features_in_, len(model.classes_)
        )
        model._sharpness = saved.values["sharpness"]
        return model

    @property
    def coef_(self) -> Array:
        return self._fitted().plane.weights

    @property
    def intercept_(self) -> Array:
        return self._fitted().plane.bias

    @property
    def n_iter_(self) -> int:
        return self._fitted().passes

    @property
    def stop_reason_(self) -> StopReason:
        return self._fitted().stop_reason or "budget"

    @property
    def converged_(self) -> bool:
        return self.stop_reason_ == "converged"

    @property
    def n_mistakes_(self) -> int:
        return self._fitted().mistakes

    @property
    def n_updates_(self) -> int:
        return self._fitted().updates

    def __sklearn_is_fitted__(self) -> bool:
        return "_learner" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _fitted(self) -> PerceptronLearner:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This Perceptron is not fitted yet. Call fit first.")
        return self._learner

    def _scores(self, X: Any) -> Array:
        return self._fitted().scores(checked_rows(self, X, reset=False), self.n_jobs)

    def _seed(self) -> int | None:
        return checked_seed(self.random_state) if self.shuffle else None

    def _new_learner(self, batch: Batch) -> PerceptronLearner:
        passes, margin = self.max_iter, self.margin
        if passes != "auto" and not (isinstance(passes, Integral) and int(passes) > 0):
            raise InputError(f"max_iter must be 'auto' or a positive integer, not {passes!r}.")
        if not (isinstance(margin, Real) and 0 <= float(margin) < math.inf):
            raise InputError(f"margin must be a number, 0 or more, not {margin!r}.")
        settings = Settings(bool(self.average), float(margin), bool(self.fit_intercept))
        budget = None if passes == "auto" else int(passes)
        return PerceptronLearner(settings, values_of(batch.rows).dtype, budget)


def _start_from(given: Any, weights: Array, name: str) -> None:
    if given is None:
        return
    given = np.asarray(given, np.float64)
    if given.squeeze().shape != weights.squeeze().shape or not np.isfinite(given).all():
        raise InputError(f"{name} must be finite numbers with shape {weights.shape}.")
    weights[...] = given.reshape(weights.shape)


def _union(*groups: Array) -> Array:
    if len({isinstance(group[0], str) for group in groups if len(group)}) > 1:
        raise InputError("The labels mix text and numbers. Give labels of one type.")
    return number_labels(np.concatenate(groups))[0]
