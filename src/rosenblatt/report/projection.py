"""Choosing which rows to draw, and from which side to look at them."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsqr

from rosenblatt.core.rows import Array
from rosenblatt.perceptron.geometry import WeightSpace

_MOST_FITTED = 5000  # rows


def sample_rows(labels: Array, most: int) -> Array:
    """All rows if there are not many more than `most`. A rare class is never left out."""
    if len(labels) <= 1.5 * most:
        return np.arange(len(labels))
    random, counts = np.random.default_rng(0), np.bincount(labels)
    wanted = np.minimum(counts, np.maximum(counts * most // len(labels), most // 10 // len(counts)))
    rows = [
        random.choice(np.flatnonzero(labels == label), max(1, wanted[label]), replace=False)
        for label in np.flatnonzero(counts)
    ]
    return np.sort(np.concatenate(rows))


def _standardised(X: Any, centred: bool = True) -> tuple[LinearOperator, Array, Array]:
    """(X - centres) / scales without filling in a sparse X, and those centres and scales."""
    X = sparse.csr_array(X)
    means = X.mean(axis=0)
    deviations = np.sqrt((X.power(2).mean(axis=0) - means**2).clip(0))
    ranges = (X.max(axis=0) - X.min(axis=0)).toarray().ravel()
    # The range keeps a rare word from being blown up.
    scales = np.where(ranges > 0, np.clip(deviations, ranges / 8, ranges), 1 + abs(means))
    centres = means * centred
    operator = LinearOperator(
        X.shape,
        lambda weights: X @ (weights / scales) - centres @ (weights / scales),
        lambda rows: (rows @ X - rows.sum() * centres) / scales,
        dtype=float,
    )
    return operator, centres, scales


def least_squares_plane(space: WeightSpace) -> Array:
    """Weights from a ridge regression of the classes, as -1 and 1, on a sample of the rows."""
    rows = sample_rows(space.labels, _MOST_FITTED)
    operator, centres, scales = _standardised(space.X[rows], space.fit_intercept)
    signs = space.signs[rows]
    coef = lsqr(operator, signs, damp=0.1 * len(rows) ** 0.5, iter_lim=30)[0] / scales
    if not abs(coef * scales).max() > 1e-9:  # as for XOR, no direction is better than another
        coef = np.eye(1, len(coef))[0]
    return space.point(coef, signs.mean() - centres @ coef)


def widest_spread(X: Any, apart_from: Array | None = None) -> Array:
    """Each row's first principal component, once what `apart_from` explains is taken out."""
    operator = _standardised(X)[0]
    known = np.zeros(X.shape[0]) if apart_from is None else apart_from - apart_from.mean()
    known = known / (np.linalg.norm(known) or 1)
    direction = np.random.default_rng(0).normal(size=X.shape[1])
    for _ in range(30):  # power iteration; any direction near the widest would do
        spread: Array = operator.matvec(direction / (np.linalg.norm(direction) or 1))
        spread -= known * (known @ spread)
        direction = operator.rmatvec(spread)
    return spread
