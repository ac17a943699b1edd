"""Is the data linearly separable? The public function and its result."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rosenblatt.core.rows import Array
from rosenblatt.proofs import geometry
from rosenblatt.proofs.certificate import Balance, Proved
from rosenblatt.proofs.conflict import Conflict
from rosenblatt.proofs.deadline import DEFAULT_TIME_LIMIT, Deadline, OutOfTime
from rosenblatt.proofs.decide import Decision, Solution
from rosenblatt.proofs.identical import identical_pairs
from rosenblatt.proofs.inequalities import Inequalities
from rosenblatt.proofs.mapped import Made
from rosenblatt.proofs.question import Question
from rosenblatt.proofs.rational import ONE, floats
from rosenblatt.proofs.repair import find_repair


@dataclass(frozen=True)
class Repair:
    """Removing `rows` leaves separable data, and no fewer than `lower_bound` rows would do."""

    rows: Array
    lower_bound: int
    conflicts: tuple[Balance, ...] = field(repr=False)  # no two share a row
    coef: Array = field(repr=False)  # separates the other rows
    intercept: Any = field(repr=False)
    finished: bool  # False if the time limit cut the search short; the bounds still hold


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Separability(Proved):
    """The answer of `check_separability`. Fields that do not apply to the verdict are None."""

    separable: bool | None  # None: the time limit ended first
    classes: tuple[Any, ...]  # of two, the second is the positive one; None is "the rest"
    radius: float  # the longest row, with its constant 1
    features: Made | None = None  # if given, these are the columns of what follows

    coef: Array | None = None  # (columns,) for two classes, else (classes, columns)
    intercept: Any = None  # a float for two classes, else (classes,)
    rounded: bool = False  # floats could not hold the weights; the certificate has them in full
    margin: float | None = None  # of these weights, rounded down
    margin_upper_bound: float | None = None  # no weights do better; known when undecided too
    mistake_bound: float | None = None
    generous_coef: Array | None = None
    generous_intercept: Any = None
    cover: geometry.Cover | None = None

    conflict: Array | None = None  # row numbers; one may repeat, against different rivals
    rivals: Array | None = None  # for each, the position in `classes` of the class it must beat
    identical: bool = False  # the conflict is two identical rows with different labels
    repair: Repair | None = None
    _balance: Balance | None = None

    @property
    def multipliers(self) -> tuple[int, ...] | None:
        """One for each row of the conflict. Those of a large one are worked out on first use."""
        return self._balance.multipliers if self._balance else None

    def __repr__(self) -> str:
        shown = ["separable", "margin", "margin_upper_bound", "mistake_bound", "conflict", "repair"]
        known = [name for name in shown if name == "separable" or getattr(self, name) is not None]
        values = ", ".join(f"{name}={getattr(self, name)!r}" for name in known)
        return f"{type(self).__name__}({values})"

    def __bool__(self) -> bool:
        raise TypeError("Test result.separable, which is True, False or None.")


def check_separability(
    X: Any,
    y: Any,
    *,
    features: Any = None,
    fit_intercept: bool = True,
    positive: Any = None,
    repair: bool = False,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Separability:
    """Decide exactly whether some weights get every row right, with no row on the plane.

    X is an array, sparse matrix or data frame, and each number in it means the decimal that it
    prints as. With more than two classes the question is about one argmax machine, unless
    `positive` names a class to set against the rest. With `repair`, data that is not separable
    also gets a small set of rows whose removal makes it so. `time_limit` is in seconds.

    `features` asks about features of the rows, computed exactly: "products:2", "patterns", or a
    ProductFeatures, OrbitFeatures or PatternFeatures, which need not be fitted.

    >>> xor = check_separability([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    >>> xor.separable, xor.conflict, xor.multipliers
    (False, array([0, 1, 2, 3]), (1, 1, 1, 1))
    """
    return answer(Question(X, y, fit_intercept, positive, time_limit, features), repair)


def answer(question: Question, repair: bool = False) -> Separability:
    system = question.system
    decision = Decision(system, question.deadline, widest=True)
    with np.errstate(all="ignore"):  # an overflow spoils a guess, never a proof
        proof: Solution | Conflict | None = next(identical_pairs(system), None)
        identical = proof is not None
        with suppress(OutOfTime):
            proof = proof or decision.prove()
        if isinstance(proof, Conflict):
            fields = _not_separable(question, proof, identical, repair)
        else:
            fields = _separable(question, proof) if proof else {"_claim": None, "_evidence": {}}
            fields["margin_upper_bound"] = min(
                geometry.margin_ceiling(system, guess)
                for guess in (decision.latest, decision.latest_unscaled)
            )
        return Separability(
            separable=None if proof is None else isinstance(proof, Solution),
            classes=question.data.classes,
            radius=system.radius,
            features=question.features,
            _subject=question.subject(),
            **fields,
        )


def _split(system: Inequalities, weights: Array) -> tuple[Array, Any]:
    table = floats(weights).reshape(system.blocks, system.span).copy()
    coef = table[:, : system.n_columns]
    intercept = table[:, -1] if system.bias else np.zeros(system.blocks)
    return (coef[0], float(intercept[0])) if system.blocks == 1 else (coef, intercept)


def _balance(system: Inequalities, conflict: Conflict) -> Balance:
    return Balance(*system.rows_and_rivals(conflict.ids), conflict)


def _separable(question: Question, solution: Solution) -> dict[str, Any]:
    system = question.system
    margin = geometry.margin_of(solution)
    coef, intercept = _split(system, solution.weights)
    generous_coef, generous_intercept = _split(system, geometry.generous_weights(system, solution))
    return {
        "coef": coef,
        "intercept": intercept,
        "rounded": solution.weights.dtype == object,
        "margin": margin,
        "mistake_bound": geometry.mistake_bound(system, margin),
        "generous_coef": generous_coef,
        "generous_intercept": generous_intercept,
        "cover": geometry.cover(system, question.deadline),
        "_claim": "separable",
        "_evidence": {"weights": solution.weights},
    }


def _not_separable(
    question: Question, conflict: Conflict, identical: bool, repair: bool
) -> dict[str, Any]:
    system = question.system
    first = conflict.ids[:1]
    if identical and not system.bias and not system.exact(first, Deadline(None))[1].size:
        conflict, identical = Conflict(first, np.full(1, ONE)), False  # zeros fail on their own
    balance = _balance(system, conflict)
    evidence: dict[str, Any] = {"conflicts": (balance,)}
    mended = None
    if repair:
        found = find_repair(system, conflict, question.deadline)
        conflicts = tuple(_balance(system, each) for each in found.conflicts)
        coef, intercept = _split(system, found.weights)
        mended = Repair(found.rows, len(conflicts), conflicts, coef, intercept, found.finished)
        evidence = {"conflicts": conflicts, "removed": found.rows, "weights": found.weights}
    return {
        "conflict": balance.rows,
        "rivals": balance.rivals,
        "_balance": balance,
        "identical": identical,
        "repair": mended,
        "_claim": "repair" if repair else "not-separable",
        "_evidence": evidence,
    }
