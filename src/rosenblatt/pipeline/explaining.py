"""A linear model's weights by feature name, overall and for single rows."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.core.decisions import best_class, score_per_class
from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array, Csr, Rows, sparse_from_dense, starts_from
from rosenblatt.core.strings import Strings
from rosenblatt.perceptron.learner import PerceptronLearner
from rosenblatt.perceptron.plane import Plane
from rosenblatt.pipeline.model import Model

_UNNAMED = "(rare features that share a column)"
_REASONS = 5


def plane_of(model: Model) -> Plane:
    if not isinstance(model.learner, PerceptronLearner):
        raise InputError("Only a plain perceptron has one weight for each feature to explain by.")
    return model.learner.plane


def feature_names(model: Model) -> Strings:
    names = model.encoder.names()
    return pc.if_else(pc.equal(names, ""), _UNNAMED, names)


def heaviest_weights(model: Model, count: int) -> list[dict[str, Any]]:
    """For each unit, the weights of the largest size. Two classes share the second one's unit."""
    weights, names, classes = plane_of(model).weights, feature_names(model), model.labels.names
    found = []
    for name, unit in zip(classes[-len(weights) :], weights, strict=True):
        sizes = -np.abs(unit)
        heavy = (
            np.sort(np.argpartition(sizes, count)[:count])
            if 0 < count < len(unit)
            else np.arange(len(unit))
        )
        for feature in heavy[np.argsort(sizes[heavy], kind="stable")].tolist():
            centre, scale = model.encoder.standardisation(feature)
            weight = float(unit[feature])
            found.append(
                {
                    "class": name,
                    "feature": names[feature].as_py(),
                    "weight": weight,
                    "centre": centre,
                    "scale": scale,
                }
            )
    return found


def explanations(plane: Plane, names: Strings, rows: Rows, scores: Array) -> Strings:
    """For each row, the features that most raise its class above the runner-up."""
    starts, columns, values = rows if isinstance(rows, Csr) else sparse_from_dense(rows)
    owners, best = np.repeat(np.arange(len(scores)), np.diff(starts)), best_class(scores)
    if len(plane.bias) == 1:
        pull = plane.weights[0, columns] * (2 * best - 1)[owners]
    else:
        others = score_per_class(scores).copy()
        others[np.arange(len(best)), best] = -np.inf
        pull = (
            plane.weights[best[owners], columns] - plane.weights[others.argmax(1)[owners], columns]
        )
    pull = pull * values
    ranked = np.lexsort((-pull, owners))
    chosen = ranked[(np.arange(len(ranked)) - starts[owners] < _REASONS) & (pull[ranked] > 0)]
    amounts = pa.array([f" (+{amount:.3g})" for amount in pull[chosen].tolist()], pa.string())
    reasons = pc.binary_join_element_wise(names.take(columns[chosen]), amounts, "")
    offsets = starts_from(np.bincount(owners[chosen], minlength=len(scores))).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, reasons), "; ")
