"""All that the pictures of one two-class problem show, worked out once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.perceptron.convergence import Audit, audit_convergence
from rosenblatt.perceptron.geometry import WeightSpace
from rosenblatt.perceptron.trace import Trace, trace_learning
from rosenblatt.proofs import Separability, check_separability
from rosenblatt.report.projection import least_squares_plane, sample_rows

MOST_DRAWN = 1000  # rows at random, besides those that the proof or the trace is about
_MOST_EXACT, _MOST_SOLVED = 60, 1000  # rows of a conflict
_LONGEST_ROW = 1e70  # the audit takes its fourth power


def conflict_shares(X: Any, labels: Array, proof: Separability) -> Array | None:
    """A two-class conflict's multipliers as floats that add up to 1; None if it is too large."""
    if proof.conflict is None or len(proof.conflict) > _MOST_SOLVED:
        return None
    if len(proof.conflict) <= _MOST_EXACT and proof.multipliers:
        total = sum(proof.multipliers)
        return np.array([times / total for times in proof.multipliers])
    rows, own = sparse.csr_array(X[proof.conflict]), labels[proof.conflict]
    values = rows[:, np.unique(rows.indices)].toarray()
    inputs = np.hstack([values, np.ones((len(own), int(proof.fit_intercept)))])
    normals = inputs * np.where(own == own[0], 1, -1)[:, None] / abs(inputs).max(0).clip(1e-300)
    system = np.vstack([np.ones(len(own)), normals.T])
    return np.asarray(np.linalg.lstsq(system, np.eye(1, len(system))[0])[0].clip(0))


@dataclass(frozen=True, eq=False)
class Study:
    space: WeightSpace
    proof: Separability
    trace: Trace
    audit: Audit | None  # None unless the rows are separable, by weights that floats can hold
    names: Sequence[str]  # of the columns

    def __repr__(self) -> str:
        return f"Study(separable={self.proof.separable}, trace={self.trace}, audit={self.audit})"

    @cached_property
    def reference(self) -> Array:
        """The plane that pictures are built around: the separating one, or else least squares'."""
        if self.proof.separable:
            return self.space.point(self.proof.coef, self.proof.intercept)
        return least_squares_plane(self.space)

    @property
    def conflict(self) -> Array:
        return np.zeros(0, np.intp) if self.proof.conflict is None else self.proof.conflict

    @cached_property
    def drawn(self) -> Array:
        """The rows to draw, in order: all, or a sample with every row that matters."""
        rows = [sample_rows(self.space.labels, MOST_DRAWN), self.conflict[:_MOST_SOLVED]]
        if self.proof.separable and len(rows[0]) < len(self.space):
            rows.append(np.argpartition(self.space.slacks(self.reference), 100)[:100])
        return np.unique(np.concatenate([*rows, self.trace.rows]))

    def across(self) -> Array:
        """How far each drawn row lies from the reference plane, with the sign of its side."""
        length = np.linalg.norm(self.reference[: self.space.n_columns])
        return np.asarray(self.space.sums(self.reference, self.drawn) / length)

    @cached_property
    def blend(self) -> Array | None:
        """Shares of the drawn rows whose weighted mean lies in both classes' hulls."""
        shares = conflict_shares(self.space.X, self.space.labels, self.proof)
        if shares is None or not self.space.fit_intercept:
            return None
        return np.bincount(np.searchsorted(self.drawn, self.conflict), shares, len(self.drawn))

    @property
    def reach(self) -> float:
        """How much of weight space to show: the path, and the target unless it is far off."""
        longest = np.linalg.norm(self.trace.path, axis=1).max()
        target = np.linalg.norm(self.audit.target) if self.audit else np.inf
        return float(max(1.15 * longest, 1.35 * target if target < 5 * longest else 0)) or 1.0

    def turned(self, points: Array) -> Array:
        """Each point's place along the reference weights, and its distance from their line.

        This turns it about that line into a plane, and keeps its distance to the target.
        """
        axis = self.reference / np.linalg.norm(self.reference)
        along = points @ axis
        return np.column_stack([along, np.linalg.norm(points - np.outer(along, axis), axis=1)])


def _affordable_passes(space: WeightSpace, proof: Separability) -> int:
    """A fraction of a second's worth, or a few seconds' if a small run must end soon."""
    cost = space.X.size + 16 * len(space)
    if not proof.separable:
        return int(np.clip(3e7 // cost, 1, 5 if len(space) < 6 else 10))
    is_short = cost < 1e5 and (proof.mistake_bound or np.inf) < 3e7
    return max(2, int((5e9 if is_short else 1e8) // cost))


def study_learning(
    X: Any,
    y: Any,
    *,
    start: Any = None,
    fit_intercept: bool = True,
    positive: Any = None,
    names: Sequence[str] | None = None,
    passes: int | None = None,
    keep: int | None = 200,
    proof: Separability | None = None,
) -> Study:
    """Decide whether the rows are separable, trace the textbook rule, and audit the run.

    `start` is the first weights, with the bias last. `passes` and `keep` are as for
    `trace_learning`. Pass the `proof` of these same rows if you already have it.
    """
    space = WeightSpace(X, y, fit_intercept=fit_intercept, positive=positive)
    given = getattr(X, "columns", None) if names is None else names
    names = [f"x{at}" for at in range(space.n_columns)] if given is None else list(map(str, given))
    if len(names) != space.n_columns:
        raise InputError(f"There are {len(names):,} names for {space.n_columns:,} columns.")
    if proof is None:
        proof = check_separability(space.X, space.labels, fit_intercept=fit_intercept)
    if not proof.radius < _LONGEST_ROW:
        raise InputError("The numbers are too large to draw. Scale them down.")
    passes = _affordable_passes(space, proof) if passes is None else passes
    trace, audit = trace_learning(space, start, passes=passes, keep=keep), None
    if proof.generous_coef is not None and (abs(proof.generous_coef) < _LONGEST_ROW**2).all():
        target = space.point(proof.generous_coef, proof.generous_intercept)
        audit = audit_convergence(trace, target) if space.is_generous(target) else None
    return Study(space, proof, trace, audit, names)
