"""What the estimators share. Each adds its options, and makes the learner that does the work."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from rosenblatt.core.arrays import check_finite, number_labels
from rosenblatt.core.atomic import StrPath
from rosenblatt.core.checks import checked_count
from rosenblatt.core.decisions import best_class, calibrate, probabilities
from rosenblatt.core.errors import InputError
from rosenblatt.core.learning import StopReason, hold_out, learn_until_stopped, visiting_order
from rosenblatt.core.recentring import is_centred, less_mean, training_total, would_mislead
from rosenblatt.core.rows import Array, Batch, row_count, take_rows
from rosenblatt.estimators.inputs import (
    checked_importance,
    checked_labels,
    checked_rows,
    checked_seed,
)
from rosenblatt.estimators.saving import describe_estimator, restore_estimator
from rosenblatt.files.model_file import Saved, write_model


class LearnerEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose fitted state is one learner. Its options include these three."""

    max_iter: int | str
    shuffle: bool
    random_state: Any
    n_features_in_: int
    _learner: Any
    _learner_type: ClassVar[Any]
    _passes_foreseen: ClassVar[int | None] = None  # by the learner, in a call of partial_fit

    @property
    def n_iter_(self) -> int:
        return int(self._fitted().passes)

    @property
    def stop_reason_(self) -> StopReason:
        return self._fitted().stop_reason or "budget"

    def save(self, path: StrPath) -> None:
        """Write a model file, for `rosenblatt.load` and, with a classifier, the command line."""
        state, arrays = self._fitted().state()
        values = {**describe_estimator(self), "learner": state, **self._more_to_save()}
        write_model(path, Saved(self._learner.kind, values, arrays))

    def _more_to_save(self) -> dict[str, Any]:
        return {}

    def __sklearn_is_fitted__(self) -> bool:
        return "_learner" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _fitted(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._learner

    def _seed(self) -> int | None:
        return checked_seed(self.random_state) if self.shuffle else None

    def _most_passes(self) -> int | None:
        passes = self.max_iter
        return None if passes == "auto" else checked_count(passes, "max_iter, unless 'auto',")

    def _new_learner(self, batch: Batch) -> Any:
        """A learner with this estimator's options, ready for its first pass."""
        raise NotImplementedError

    def _one_pass(self, learner: Any, batch: Batch) -> None:
        learner.begin(self._passes_foreseen)
        learner.learn(batch, visiting_order(batch, self._seed(), learner.passes))
        learner.passes += 1


class LearnerClassifier(ClassifierMixin, LearnerEstimator):  # type: ignore[misc]
    class_weight: dict[Any, float] | str | None
    classes_: Array
    _sharpness: float | None  # of the probabilities
    _scores_rows_as_they_lie: ClassVar = False  # in any order and type, with no copy

    def decision_function(self, X: Any) -> Array:
        """The scores: shape (rows,) for two classes, or else (rows, classes)."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Array:
        """The class of each row."""
        best = best_class(self._scores(X))
        return self.classes_.take(best, mode="clip")  # partial_fit may know only one class

    @property
    def converged_(self) -> bool:
        return self.stop_reason_ == "converged"

    @property
    def n_mistakes_(self) -> int:
        return int(self._fitted().mistakes)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        model: Self = restore_estimator(cls, saved.values)
        model._learner = cls._learner_type.from_state(
            saved.values["learner"], saved.arrays, model.n_features_in_, len(model.classes_)
        )
        model._sharpness = saved.values["sharpness"]
        return model

    def _more_to_save(self) -> dict[str, Any]:
        return {"sharpness": self._sharpness}

    def _scores(self, X: Any) -> Array:
        learner, n_jobs = self._fitted(), getattr(self, "n_jobs", None)
        rows = checked_rows(self, X, reset=False, as_it_lies=self._scores_rows_as_they_lie)
        scores: Array = learner.scores(rows, n_jobs)
        return scores

    def _probabilities(self, X: Any) -> Array:
        scores = self._scores(X)
        if self._sharpness is None:
            raise NotFittedError("Call fit again, now that probability=True.")
        return probabilities(scores, self._sharpness)

    def _begin_fit(self, X: Any, y: Any, sample_weight: Any) -> tuple[Batch, Array]:
        """Forget any earlier fit. Returns the checked rows, and their classes."""
        self.__dict__.pop("_learner", None)
        rows = checked_rows(self, X, reset=True)
        classes, labels = checked_labels(y, row_count(rows))
        importance = checked_importance(sample_weight, self.class_weight, classes, labels)
        if len(classes) < 2:
            raise InputError(f"y has only one class, {classes.tolist()[0]!r}. Learning needs two.")
        if importance is not None:  # a learner meets NaN itself, but only in the rows it visits
            check_finite(rows)
        return Batch(rows, self.n_features_in_, labels, importance), classes

    def _partial_fit(self, X: Any, y: Any, classes: Any, sample_weight: Any) -> Self:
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
        self._one_pass(learner, batch)
        self.classes_, self._learner, self._sharpness = every, learner, None
        return self


class MistakeDriven(LearnerClassifier):
    """The perceptrons. Their scores become probabilities only by calibration."""

    probability: bool

    @available_if(lambda self: not self.probability)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass over these rows. They may bring new classes, and more columns."""
        return self._partial_fit(X, y, classes, sample_weight)

    @available_if(lambda self: self.probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Calibrated probabilities, with shape (rows, classes)."""
        return self._probabilities(X)

    @property
    def n_updates_(self) -> int:
        return int(self._fitted().updates)

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, start: Callable[[Any], None] = lambda _: None
    ) -> Self:
        """`start` may set a new learner's first weights."""
        batch, classes = self._begin_fit(X, y, sample_weight)

        def trained_on(batch: Batch) -> Any:
            learner = self._new_learner(batch)
            learner.grow(batch.n_columns, len(classes))
            start(learner)
            learn_until_stopped(learner, batch, self._seed())
            return learner

        learner, self._sharpness = trained_on(batch), None
        if self.probability:
            held = hold_out(batch.labels, checked_seed(self.random_state))
            importance = np.ones(len(batch)) if batch.importance is None else batch.importance
            if not (importance[held].any() and importance[~held].any()):
                raise InputError("Probabilities need at least 5 samples of some class.")
            if would_mislead(batch.n_columns, len(batch)) and is_centred(batch.rows):
                total = training_total(batch.rows, held, batch.n_columns)
                batch = replace(batch, rows=less_mean(batch.rows, total))
            rehearsal = trained_on(batch.weighted(~held))
            tested, labels = take_rows(batch.rows, np.flatnonzero(held)), batch.labels[held]
            n_jobs = getattr(self, "n_jobs", None)
            self._sharpness = calibrate(
                rehearsal.scores(tested, n_jobs),
                learner.scores(tested, n_jobs),
                labels,
                importance[held],
            )
        self.classes_, self._learner = classes, learner
        return self


def _union(*groups: Array) -> Array:
    if len({isinstance(group[0], str) for group in groups if len(group)}) > 1:
        raise InputError("The labels mix text and numbers. Give labels of one type.")
    return number_labels(np.concatenate(groups))[0]
