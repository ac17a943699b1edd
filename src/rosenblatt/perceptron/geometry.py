"""Weight space, where each training case is a plane through the origin.

A point of the space is a set of weights, with the bias last. A case's *normal* is its input, with
a constant 1 for the bias, negated if its class is the first. Weights w get the case right when
normal . w > 0, and are generously right when normal . w >= |normal|^2.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.core.arrays import as_rows, check_finite, is_sparse, number_labels
from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array, Batch

EVERY = slice(None)
REST = "the rest"


class WeightSpace:
    """The constraints that rows of two classes put on the weights.

    X is an array, sparse matrix or data frame. The second class in sorted order is the positive
    one, unless `positive` names a class to set against the rest.

    >>> space = WeightSpace([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1])
    >>> space.is_feasible([2, 2, -3]), space.is_generous([2, 2, -3]), space.is_generous([5, 5, -7])
    (True, False, True)
    """

    def __init__(self, X: Any, y: Any, *, fit_intercept: bool = True, positive: Any = None) -> None:
        try:
            self.X = sparse.csr_array(X, dtype=float) if is_sparse(X) else np.asarray(X, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"X must be a table of numbers: {error}.") from None
        y = np.asarray(y)
        if self.X.ndim != 2 or not all(self.X.shape) or y.shape != self.X.shape[:1]:
            raise InputError(
                "X needs rows and columns, and y one label for each row. "
                f"Their shapes are {self.X.shape} and {y.shape}."
            )
        classes, labels = number_labels(y if positive is None else y == positive)
        if len(classes) != 2:
            raise InputError(
                f"Weight space is for two classes, and y has {len(classes):,}."
                + " Name one with positive=." * (len(classes) > 2)
                if positive is None
                else f"positive={positive!r} must be the label of some rows, and not of all."
            )
        self.classes = tuple(classes.tolist()) if positive is None else (REST, positive)
        self.batch = Batch(as_rows(self.X), self.X.shape[1], labels)
        check_finite(self.batch.rows)
        self.labels, self.signs = labels, 2.0 * labels - 1
        self.fit_intercept = bool(fit_intercept)
        self.n_columns: int = self.X.shape[1]
        self.dimensions = self.n_columns + self.fit_intercept

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<WeightSpace: {len(self):,} cases, {self.dimensions:,} weights>"

    def point(self, coef: Any, intercept: Any = None) -> Array:
        """The point for a model's `coef_` and `intercept_`, or for weights with the bias last."""
        apart = intercept is not None and self.fit_intercept
        weights = np.append(coef, intercept if apart else ()).astype(float)
        if len(weights) != self.dimensions or not np.isfinite(weights).all():
            bias = ", and then the bias" * self.fit_intercept
            raise InputError(
                f"Expected {self.dimensions:,} finite weights: one for each column{bias}."
            )
        return weights

    def inputs(self, rows: Any = EVERY) -> Array:
        """The input vectors of these rows, dense, with the constant 1 if there is a bias."""
        values = self.X[rows].toarray() if is_sparse(self.X) else self.X[rows]
        return np.hstack([values, np.ones((len(values), int(self.fit_intercept)))])

    def normals(self, rows: Any = EVERY) -> Array:
        """For each row, the vector that stands on its plane and points to its good side."""
        normals: Array = self.inputs(rows) * self.signs[rows, None]
        return normals

    @cached_property
    def squared_lengths(self) -> Array:
        X: Any = self.X
        squares = X.multiply(X).sum(axis=1) if is_sparse(X) else np.einsum("ij,ij->i", X, X)
        return np.asarray(squares + self.fit_intercept)

    def sums(self, weights: Array, rows: Any = EVERY) -> Array:
        """The weighted sums, (rows,) for one point and (rows, points) for a stack of them."""
        X = self.X if rows is EVERY else self.X[rows]
        sums: Array = X @ weights.T[: self.n_columns]
        return sums + weights.T[-1] if self.fit_intercept else sums

    def slacks(self, weights: Any) -> Array:
        """normal . weights for each case: positive on its good side."""
        slacks: Array = self.signs * self.sums(self.point(weights))
        return slacks

    def is_feasible(self, weights: Any) -> bool:
        """Whether the weights are strictly on the good side of every plane."""
        return bool((self.slacks(weights) > 0).all())

    def is_generous(self, weights: Any) -> bool:
        """Whether they are inside every plane by at least the length of that case's input."""
        slacks = self.slacks(weights)
        return bool(((slacks > 0) & (slacks >= self.squared_lengths)).all())
