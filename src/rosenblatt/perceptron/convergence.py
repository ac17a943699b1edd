"""The convergence argument, checked on the numbers of a real run.

A mistake on the case with normal a means a . w <= 0, and the rule moves w to w + a. If the target
g is generously feasible, then a . g >= |a|^2, and so

    |g - w|^2 - |g - w - a|^2  =  2 a . g - 2 a . w - |a|^2  >=  |a|^2.

A squared distance cannot fall below zero, so the mistakes come to an end.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.perceptron.trace import Trace


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """Arrays have one entry for each mistake that the trace kept."""

    target: Array
    generous: bool  # if not, the argument promises nothing about the distance
    start_distance: float  # squared, like all distances here
    distances: Array  # after the update
    cuts: Array  # by how much the update lowered the distance
    promised: Array  # the squared length of its input
    along: Array  # the part of the cut that is along the input
    across: Array  # how far the weights moved at right angles to the input
    kept_promise: Array  # cut >= promised and across == 0, to within rounding
    mistakes: int  # of the whole run
    distance_bound: float  # start_distance / the least squared input; inf unless generous
    bound: float  # (radius / the target's margin)^2 from zero weights; else distance_bound

    @property
    def holds(self) -> bool:
        return bool(self.kept_promise.all()) and self.mistakes <= self.bound

    def __repr__(self) -> str:
        return (
            f"Audit(holds={self.holds}, generous={self.generous}, "
            f"mistakes={self.mistakes}, bound={self.bound:.6g})"
        )


def _dots(left: Array, right: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", left, right))


def audit_convergence(trace: Trace, target: Any) -> Audit:
    """Measure each recorded update against `target`, which is feasible weights, the bias last."""
    space = trace.space
    target = space.point(target)
    if (least := space.slacks(target).min()) <= 0:
        raise InputError(
            "The target must get every row right. check_separability finds one, if there is one."
        )
    normals, promised = space.normals(trace.rows), space.squared_lengths[trace.rows]
    moves, left = trace.weights - trace.before, target - trace.weights
    # A difference of two squared distances would lose a small cut to rounding.
    both = 2 * left + moves
    cuts, share = _dots(moves, both), _dots(moves, normals) / promised
    across = np.linalg.norm(moves - share[:, None] * normals, axis=1)
    sizes = np.linalg.norm(trace.weights, axis=1) + np.sqrt(promised)
    rounding = (space.dimensions + 8) * np.finfo(float).eps * sizes
    enough = promised - rounding * (np.linalg.norm(both, axis=1) + sizes)

    generous, start_distance = space.is_generous(target), float(((target - trace.start) ** 2).sum())
    distance_bound = start_distance / space.squared_lengths.min() if generous else math.inf
    novikoff = space.squared_lengths.max() * start_distance / least / least
    return Audit(
        target=target,
        generous=generous,
        start_distance=start_distance,
        distances=_dots(left, left),
        cuts=cuts,
        promised=promised,
        along=share * _dots(normals, both),
        across=across,
        kept_promise=(cuts >= enough) & (across <= rounding),
        mistakes=trace.mistakes,
        distance_bound=float(distance_bound),
        bound=float(distance_bound if trace.start.any() else novikoff) * (1 + 1e-12),
    )
