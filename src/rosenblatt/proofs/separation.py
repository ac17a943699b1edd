"""Separation in logistic regression: the public function and its result."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.proofs.certificate import Balance, Proved
from rosenblatt.proofs.deadline import DEFAULT_TIME_LIMIT, Deadline, OutOfTime
from rosenblatt.proofs.directions import find_directions
from rosenblatt.proofs.overlap import Splitter
from rosenblatt.proofs.question import Question
from rosenblatt.proofs.rational import all_but


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Separation(Proved):
    """The answer of `detect_separation`."""

    kind: str  # "complete", "quasi-complete", "overlap" or "undecided"
    separated_rows: Array  # every row whose fitted probability goes to 0 or 1; empty if undecided
    overlapping_rows: Array  # all the others; if undecided, those proved to overlap so far
    classes: tuple[Any, ...]  # the second is the event
    _find_directions: Callable[[], dict[str, str]] = field(repr=False)

    @cached_property
    def directions(self) -> dict[str, str]:
        """For each column and the intercept: "finite", "+inf", "-inf", "either" or "aliased".

        This takes a proof for each coefficient, so it is worked out on first use, in what is left
        of the time limit. A coefficient is "undecided" if that runs out.
        """
        return self._find_directions()

    def __repr__(self) -> str:
        return f"Separation(kind={self.kind!r}, {len(self.separated_rows):,} separated rows)"

    def __getstate__(self) -> dict[str, Any]:
        """A pickled copy carries the directions in place of the data."""
        return {**vars(self), "directions": self.directions, "_find_directions": None}


def detect_separation(
    X: Any,
    y: Any,
    *,
    fit_intercept: bool = True,
    positive: Any = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Separation:
    """Decide exactly whether a logistic regression of y on X has infinite coefficients.

    Code categories against a reference level, and leave out the constant column or pass
    `fit_intercept=False`. The event is the larger of the two labels, unless `positive` names it.

    >>> found = detect_separation([[1], [4], [4], [9]], [0, 0, 1, 1])
    >>> found.kind, found.separated_rows, found.directions
    ('quasi-complete', array([0, 3]), {'x0': '+inf', 'intercept': '-inf'})
    """
    question = Question(X, y, fit_intercept, positive, time_limit)
    system, data = question.system, question.data
    if system.n_classes > 2:
        raise InputError(
            f"Logistic regression needs two classes, and there are {system.n_classes:,}. "
            "Name one as the positive class."
        )
    if system.bias and "intercept" in (data.names or ()):
        raise InputError(
            "A column is called 'intercept'. Rename it, or if it is the constant, fit no other."
        )
    splitter, split = Splitter(system, question.deadline), None
    with np.errstate(all="ignore"), suppress(OutOfTime):
        split = splitter.split()
    balanced = splitter.balanced
    subject, seconds_left = question.subject(), max(question.deadline.left, 1e-9)

    def directions() -> dict[str, str]:
        if data.digest() != subject["data"]["sha256"]:
            raise InputError("X has changed since detect_separation ran. Run it again.")
        names = [*(data.names or (f"x{j}" for j in range(system.n_columns))), "intercept"]
        words = ["undecided"] * system.width
        if split:
            with np.errstate(all="ignore"):
                words = find_directions(system, split, balanced.ids, Deadline(seconds_left))
        return dict(zip(names, words, strict=False))

    kind, separated, overlapping = "undecided", balanced.ids[:0], np.sort(balanced.ids)
    evidence = {}
    if split:
        separated = split.separated
        overlapping = all_but(separated, system.count)
        kind = "quasi-complete" if len(separated) else "overlap"
        kind = kind if len(overlapping) else "complete"
        balance = Balance(*system.rows_and_rivals(balanced.ids), balanced)
        evidence = {"weights": split.weights, "separated": separated.copy(), "balance": balance}
    return Separation(
        kind=kind,
        separated_rows=separated,
        overlapping_rows=overlapping,
        classes=data.classes,
        _find_directions=directions,
        _subject=subject,
        _claim=kind if split else None,
        _evidence=evidence,
    )
