"""The kernel perceptron as a scikit-learn classifier."""

from typing import Any, Self

from rosenblatt.core.checks import checked_count, checked_number
from rosenblatt.core.rows import Array, Batch
from rosenblatt.estimators.base import MistakeDriven
from rosenblatt.perceptron.kernel import KernelLearner, Settings


class KernelPerceptron(MistakeDriven):
    """A perceptron that scores a row by its likeness to the rows it has got wrong.

    Distances depend on the columns' units, so put a scaler before it, as you would for `SVC`.

    Parameters
    ----------
    kernel : "rbf" is exp(-gamma |x - s|^2); "poly" is (gamma x.s + coef0)^degree.
    gamma : "scale" is 1 / the mean squared length of a row; for "rbf", from the rows' centre,
        and with sparse columns that under 5% of the rows use counted five times, which suits text.
    degree, coef0 : of the polynomial.
    budget : the most support vectors to keep, or None. Once it is spent, an update goes to the
        support vector most like the row.
    average : predict with the mean of the weights over all visits.
    margin : also update when a row is right by less than this times K(x, x).
    max_iter : an integer runs that many passes, unless one needs no update. "auto" makes few
        passes over many rows, and stops when the updates no longer fall, or undo one another.
    shuffle : visit the rows in a new order in each pass.
    class_weight : None, "balanced", or a dict from class to weight.
    probability : make `predict_proba` available, at the cost of a second fit.
    random_state : the seed of the shuffle.

    Attributes
    ----------
    support_vectors_ : shape (vectors, columns); sparse if the first rows were.
    dual_coef_ : their weights: one row for two classes, or else one for each class.
    gamma_ : the gamma in use.
    classes_, n_iter_, converged_, stop_reason_, n_mistakes_, n_updates_ : as for `Perceptron`.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> KernelPerceptron().fit(X, y).predict(X).tolist()
    [0, 1, 1, 0]
    """

    _learner_type = KernelLearner
    _passes_foreseen = 1  # or it would keep the rows for another

    def __init__(
        self,
        *,
        kernel: str = Settings.kernel,
        gamma: float | str = "scale",
        degree: int = Settings.degree,
        coef0: float = Settings.coef0,
        budget: int | None = Settings.budget,
        average: bool = True,
        margin: float = Settings.margin,
        max_iter: int | str = "auto",
        shuffle: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        probability: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.budget = budget
        self.average = average
        self.margin = margin
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.class_weight = class_weight
        self.probability = probability
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from all the rows, starting with no support vectors."""
        return self._fit(X, y, sample_weight)

    @property
    def support_vectors_(self) -> Any:
        support = self._fitted().support
        matrix = support.vectors.matrix
        return matrix.copy() if support.is_sparse else matrix + support.centre

    @property
    def dual_coef_(self) -> Array:
        weights: Array = self._fitted().weights.T.copy()
        return weights

    @property
    def gamma_(self) -> float:
        return float(self._fitted().kernel.gamma)

    def _new_learner(self, batch: Batch) -> KernelLearner:
        settings = Settings(
            kernel=self.kernel,
            gamma=None if self.gamma == "scale" else checked_number(self.gamma, "gamma"),
            degree=checked_count(self.degree, "degree"),
            coef0=checked_number(self.coef0, "coef0"),
            margin=checked_number(self.margin, "margin"),
            average=bool(self.average),
            budget=None if self.budget is None else checked_count(self.budget, "budget"),
        )
        learner = KernelLearner(settings)
        learner.begin(self._most_passes())
        return learner
