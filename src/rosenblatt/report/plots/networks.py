"""What hidden units do: the boundary that they bend, and the data that they straighten."""

import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rosenblatt.core.arrays import is_sparse
from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.proofs import check_separability
from rosenblatt.report.plots import style
from rosenblatt.report.plots.data_space import plot_data_space
from rosenblatt.report.projection import sample_rows
from rosenblatt.report.study import MOST_DRAWN, Study, study_learning

_GRID = 200
_PROOF_SECONDS = 10


def _pair(model: Any, y: Array, classes: Any) -> tuple[list[int], Array]:
    """The positions of two of the model's classes, and which rows are theirs."""
    known = list(model.classes_)
    if classes is None and len(known) > 2:
        raise InputError(
            f"No flat view is true to {len(known)} classes at once. Name two, as classes=(a, b)."
        )
    wanted = set(known if classes is None else classes)
    if len(wanted) != 2 or not wanted <= set(known):
        raise InputError(f"classes must be two of the model's classes, not {classes!r}.")
    return sorted(map(known.index, wanted)), np.isin(y, list(wanted))


def _study(X: Any, y: Array, names: list[str] | None = None) -> Study:
    proof = check_separability(X, y, time_limit=_PROOF_SECONDS)
    return study_learning(X, y, names=names, passes=1, keep=2, proof=proof)


def plot_hidden(model: Any, X: Any, y: Any, ax: Axes | None = None, *, classes: Any = None) -> Axes:
    """The rows as a network's last hidden layer sees them. Of many `classes`, name two.

    With one or two hidden units, the plane drawn is the network's own output unit.
    """
    y = np.asarray(y)
    (first, second), rows = _pair(model, y, classes)
    hidden = np.asarray(model.transform(X), float)[rows]
    units = hidden.shape[1]
    output = np.vstack([model.coefs_[-1], model.intercepts_[-1]])
    weights = output[:, 0] if output.shape[1] == 1 else output[:, second] - output[:, first]
    study = _study(hidden, y[rows], [f"hidden unit {unit + 1}" for unit in range(units)])
    axes = plot_data_space(study, ax, weights=weights if units <= 2 else None)
    axes.set_title(f"As the hidden layer sees it\n{axes.get_title().replace('features', 'units')}")
    return axes


def _slice(X: Any, y: Array) -> tuple[Array, Array, Array, bool]:
    """The rows to draw, their values, and two unit vectors, the first across the classes' plane."""
    study = _study(X, y)
    values = study.space.inputs(study.drawn)[:, :-1]
    across = study.reference[:-1] / np.linalg.norm(study.reference[:-1])
    centred = values - values.mean(axis=0)
    rest = np.linalg.svd(centred - np.outer(centred @ across, across), full_matrices=False)[2][0]
    return study.drawn, values, np.array([across, rest]), bool(study.proof.separable)


def plot_boundary(
    model: Any, X: Any, y: Any, ax: Axes | None = None, *, classes: Any = None
) -> Axes:
    """The regions in which any fitted classifier predicts each class, under the rows.

    More than two columns are shown in a slice through the mean of two `classes`.
    """
    names = [style.plain(name) for name in getattr(X, "columns", ["x0", "x1"])]
    X, y = X.tocsr() if is_sparse(X) else np.asarray(X, float), np.asarray(y)
    if X.ndim != 2 or X.shape[1] < 2 or y.shape != X.shape[:1]:
        raise InputError("A boundary needs X with two or more columns, and a label for each row.")
    known, title = np.asarray(model.classes_), "The model's boundary"
    if not np.isin(y, known).all():
        raise InputError("y has a label that is not one of the model's classes.")
    if X.shape[1] == 2:
        rows = sample_rows(np.searchsorted(known, y), MOST_DRAWN)
        values = X[rows].toarray() if is_sparse(X) else X[rows]
        basis, centre = np.eye(2), np.zeros(2)
    else:
        chosen = _pair(model, y, classes)[1]
        X, y = X[chosen], y[chosen]
        rows, values, basis, separable = _slice(X, y)
        centre, title = values.mean(axis=0), f"{title}: a slice of {X.shape[1]:,} features"
        names = [f"{'separating' if separable else 'least-squares'} direction", "widest other"]
        title += "\nwith the rows projected onto it"
    axes: Axes = style.axes(ax)
    points = (values - centre) @ basis.T
    low, high = style.frame(axes, points)
    xs, ys = np.linspace(low, high, _GRID).T
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*feature names")
        grid = np.dstack(np.meshgrid(xs, ys)).reshape(20, -1, 2)
        found = [model.predict(centre + part @ basis) for part in grid]
    regions = np.searchsorted(known, np.concatenate(found)).reshape(_GRID, _GRID)
    for label in np.unique(regions):
        inside = regions == label
        axes.contourf(xs, ys, inside, [0.5, 1.5], colors=[style.colour_of(label)], alpha=0.12)
        axes.contour(xs, ys, inside, [0.5], colors=[style.INK], linewidths=1)
    style.scatter_classes(axes, points, np.searchsorted(known, y[rows]), known.tolist())
    if len(rows) < len(y):
        title += f" ({len(rows):,} of {len(y):,} rows)"
    axes.set(xlabel=names[0], ylabel=names[1], title=title)
    style.key(axes)
    return axes
