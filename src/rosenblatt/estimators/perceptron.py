"""The perceptron as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np

from rosenblatt.core.checks import checked_number
from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array, Batch, values_of
from rosenblatt.estimators.base import MistakeDriven
from rosenblatt.estimators.inputs import checked_rows
from rosenblatt.perceptron.learner import DEFAULT_MARGIN, PerceptronLearner, Settings
from rosenblatt.perceptron.plane import Plane


class Perceptron(MistakeDriven):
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

    _learner_type = PerceptronLearner
    _scores_rows_as_they_lie = True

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

        def start(learner: PerceptronLearner) -> None:
            weights, bias = learner.live
            _start_from(coef_init, weights, "coef_init")
            _start_from(intercept_init, bias, "intercept_init")

        return self._fit(X, y, sample_weight, start)

    def predict(self, X: Any) -> Array:
        """The class of each row."""
        plane: Plane = self._fitted().plane
        rows = checked_rows(self, X, reset=False, as_it_lies=True)
        return plane.choose(rows, self.classes_, self.n_jobs)

    @property
    def coef_(self) -> Array:
        weights: Array = self._fitted().plane.weights
        return weights

    @property
    def intercept_(self) -> Array:
        bias: Array = self._fitted().plane.bias
        return bias

    def _new_learner(self, batch: Batch) -> PerceptronLearner:
        margin = checked_number(self.margin, "margin")
        settings = Settings(bool(self.average), margin, bool(self.fit_intercept))
        learner = PerceptronLearner(settings, values_of(batch.rows).dtype, self._most_passes())
        learner.lay_out_for(batch.rows)
        return learner


def _start_from(given: Any, weights: Array, name: str) -> None:
    if given is None:
        return
    given = np.asarray(given, np.float64)
    if given.squeeze().shape != weights.squeeze().shape or not np.isfinite(given).all():
        raise InputError(f"{name} must be finite numbers with shape {weights.shape}.")
    weights[...] = given.reshape(weights.shape)
