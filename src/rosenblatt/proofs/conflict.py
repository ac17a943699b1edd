"""Proving that inequalities conflict: positive multiples of their a_i add up to zero."""

import math
from functools import cached_property

import numpy as np

from rosenblatt.core.rows import Array
from rosenblatt.proofs.deadline import Deadline
from rosenblatt.proofs.inequalities import EPSILON, System, compact
from rosenblatt.proofs.rational import ONE, NullSpace, rationals, whole_numbers


class Conflict:
    """Inequalities that add up to 0 > 0, given with their rational multipliers."""

    def __init__(self, ids: Array, multipliers: Array) -> None:
        used = multipliers != 0
        self.ids, self._rationals = ids[used], multipliers[used]

    @cached_property
    def multipliers(self) -> tuple[int, ...]:
        return tuple(whole_numbers(self._rationals))


class _Enclosed(Conflict):
    """Proved by error bounds. The exact multipliers cost far more, so they wait until asked for."""

    def __init__(self, ids: Array, rows: Array) -> None:
        self.ids, self._rows = ids, rows

    @cached_property
    def multipliers(self) -> tuple[int, ...]:
        balance = NullSpace(rationals(self._rows).T, Deadline(None))
        return tuple(whole_numbers(balance.solution(np.full(len(self.ids), ONE))))


def irreducible_conflict(system: System, ids: Array, deadline: Deadline) -> Conflict | None:
    """The conflict among these inequalities, if their a_i have just one dependence.

    A lone dependence has no smaller one inside it, so no inequality can be spared.
    """
    ids = np.sort(ids)
    if system.is_faithful:
        rows = compact(system.take(ids))[1]
        if _surround_origin(rows := rows[:, rows.any(axis=0)]):
            return _Enclosed(ids, rows)
    balance = NullSpace(system.exact(ids, deadline)[1].T, deadline)
    if len(balance.free) == 1 and (balance.relation >= 0).all():
        return Conflict(ids, balance.solution(np.full(len(ids), ONE)))
    return None


def _surround_origin(rows: Array) -> bool:
    """True only if these n + 1 rows in n columns, read as decimals, have the origin inside.

    The multipliers u solve B u = e, where B is the rows as columns under a line of ones and e is
    (1, 0, ...). For any R, if |I - R B| <= 1/2 in the maximum row sum, then B is regular, and any
    estimate v is within 2 * max|R (B v - e)| of u. So it is enough that v exceeds that.
    """
    count, sizes = len(rows), abs(rows[rows != 0])
    if rows.shape[1] != count - 1 or not ((sizes > 1e-100) & (sizes < 1e100)).all():
        return False
    matrix = np.vstack([np.ones(count), rows.T])
    try:
        inverse = np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        return False
    defects = abs(np.eye(count) - inverse @ matrix).sum(axis=1)
    defects += (count + 8) * EPSILON * (abs(inverse) @ abs(matrix).sum(axis=1))
    if not defects.max() < 0.25:  # half of what is needed, which covers this test's own rounding
        return False
    target = np.eye(1, count)[0]
    estimate = inverse[:, 0] - inverse @ (matrix @ inverse[:, 0] - target)
    if not ((estimate > 1e-100) & (estimate < 2)).all():
        return False
    # fsum rounds once, so the error of a residual does not grow with the number of its terms.
    terms = np.column_stack([matrix * estimate, -target])
    residuals = np.array([abs(math.fsum(line.tolist())) for line in terms])
    residuals += 2 * EPSILON * abs(terms).sum(axis=1)
    return bool(estimate.min() > 4 * (abs(inverse) @ residuals).max())
