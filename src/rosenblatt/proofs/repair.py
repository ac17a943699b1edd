"""A small set of rows whose removal leaves separable data, and a bound on the smallest.

Finding the smallest is NP-hard. A fit that gives up on hopeless rows proposes a set, and rows
that fit after all are put back. Conflicts that share no row give the bound: each must lose one.
"""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import scipy
lazy from scipy.optimize import minimize

from rosenblatt.core.rows import Array
from rosenblatt.proofs.conflict import Conflict
from rosenblatt.proofs.deadline import Deadline, OutOfTime
from rosenblatt.proofs.decide import Decision, Solution
from rosenblatt.proofs.identical import identical_pairs
from rosenblatt.proofs.inequalities import Inequalities
from rosenblatt.proofs.search import conditioner, largest

_PATIENCE = 50  # rows in succession that cannot be put back, before the rest are left out too


@dataclass
class Found:
    """True after every step, so that the time limit can end the search anywhere."""

    rows: Array
    weights: Array
    conflicts: list[Conflict] = field(default_factory=list)
    finished: bool = False


def find_repair(system: Inequalities, known: Conflict, deadline: Deadline) -> Found:
    found = Found(np.arange(system.n_rows), np.zeros(system.width), [known])
    finished = 0
    for stage, share in ((_fit, 0.4), (_put_back, 0.5), (_pack_conflicts, 1.0)):
        with suppress(OutOfTime):
            stage(system, found, deadline.share(share))
            finished += 1
    found.finished = finished == 3
    return found


def _row_slacks(system: Inequalities, slacks: Array) -> Array:
    return np.asarray(slacks.reshape(system.n_rows, -1).min(axis=1))


def _adopt(system: Inequalities, found: Found, solution: Solution) -> None:
    """Take these weights if they get fewer rows wrong."""
    wrong = np.flatnonzero(~(_row_slacks(system, solution.slacks) > 0))
    if len(wrong) < len(found.rows):
        found.rows, found.weights = wrong, solution.weights


def _fit(system: Inequalities, found: Found, deadline: Deadline) -> None:
    """Minimise (1 - p^q) / q, where p is the softmax chance of a row's own class.

    At q = 0 that is the logistic loss, which is convex, and at q = 1 a smooth count of errors.
    """
    change = conditioner(system, np.ones(system.count, bool))

    def loss(z: Array, q: float) -> tuple[float, Array]:
        deadline.check()
        gaps = -system.slacks(change @ z).reshape(system.n_rows, -1)
        rivals = gaps[:, 0] if system.per_row == 1 else scipy.special.logsumexp(gaps, axis=1)
        surprise = np.maximum(rivals, 0) + np.log1p(np.exp(-abs(rivals)))  # -log(p)
        pulls = np.exp(gaps - (1 + q) * surprise[:, None])
        total = (-np.expm1(-q * surprise) / q if q else surprise).sum()
        return total, -(system.combine(pulls.reshape(-1)) @ change)

    z = np.zeros(system.width)
    # The short first stage leaves a usable answer early, should time run out.
    for q, steps in ((0.0, 10), (0.0, 100), (0.1, 100), (0.3, 100), (0.6, 100), (1.0, 100)):
        z = minimize(loss, z, (q,), "L-BFGS-B", jac=True, options={"maxiter": steps}).x
        weights = np.nan_to_num(change @ z, posinf=0, neginf=0)
        _adopt(system, found, Solution(weights, system.proved_slacks(weights, deadline)))


def _decision(
    system: Inequalities, rows: Array, suspect: int, slacks: Array, deadline: Deadline
) -> Decision:
    """On these rows and the suspect, starting from the rows nearest to the plane."""
    allowed = np.repeat(rows, system.per_row)
    near = largest(np.where(allowed, -slacks, -np.inf), -np.inf, min(4 * system.width, 600))
    own = suspect * system.per_row + np.arange(system.per_row)
    allowed[own] = True
    return Decision(system, deadline, allowed, start=np.union1d(near, own))


def _put_back(system: Inequalities, found: Found, deadline: Deadline) -> None:
    tried = np.zeros(system.n_rows, bool)
    slacks = np.nan_to_num(system.proved_slacks(found.weights, deadline))
    failures = 0
    while failures < _PATIENCE and len(waiting := found.rows[~tried[found.rows]]):
        row = waiting[np.argmax(_row_slacks(system, slacks)[waiting])]
        tried[row] = True
        kept = np.ones(system.n_rows, bool)
        kept[found.rows] = False
        decision = _decision(system, kept, row, slacks, deadline)
        # Leaving a row out needs no proof, so a guess that it conflicts is enough.
        guess = next(decision.guesses(), None)
        failures += 1
        if guess and guess.weights is not None and (won := decision.solution_from(guess.weights)):
            _adopt(system, found, won)
            slacks, failures = won.slacks, 0


def _pack_conflicts(system: Inequalities, found: Found, deadline: Deadline) -> None:
    """Give each removed row a conflict of its own, among rows that no other conflict uses."""
    unused = np.ones(system.n_rows, bool)
    packed: list[Conflict] = []

    def pack(conflict: Conflict) -> None:
        unused[conflict.ids // system.per_row] = False
        packed.append(conflict)
        found.conflicts = packed

    for pair in identical_pairs(system):
        pack(pair)
        deadline.check()
    slacks = np.nan_to_num(system.proved_slacks(found.weights, deadline))
    offered = np.ones(system.n_rows, bool)
    offered[found.rows] = False
    # Rows just past the plane conflict only with its nearest neighbours, so they choose first.
    for row in found.rows[np.argsort(-_row_slacks(system, slacks)[found.rows])]:
        if not unused[row]:
            continue
        proof = _decision(system, offered & unused, row, slacks, deadline).prove()
        offered[row] = True
        if isinstance(proof, Conflict):
            pack(proof)
        else:
            _adopt(system, found, proof)
