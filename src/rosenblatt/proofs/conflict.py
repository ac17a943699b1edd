"""Proving that inequalities conflict: positive multiples of their a_i add up to zero."""

from functools import cached_property

import numpy as np

from rosenblatt.core.rows import Array
from rosenblatt.proofs.deadline import Deadline
from rosenblatt.proofs.enclosure import surround_origin
from rosenblatt.proofs.lifting import first_column_of_inverse
from rosenblatt.proofs.rational import FEW, ONE, NullSpace, whole_numbers
from rosenblatt.proofs.system import System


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
        if found := first_column_of_inverse(np.vstack([np.ones(len(self.ids)), self._rows.T])):
            return tuple(found)
        balance = NullSpace(self._rows.T, Deadline(None))
        return tuple(whole_numbers(balance.solution(np.full(len(self.ids), ONE))))


def irreducible_conflict(system: System, ids: Array, deadline: Deadline) -> Conflict | None:
    """The conflict among these inequalities, if their a_i have just one dependence.

    A lone dependence has no smaller one inside it, so no inequality can be spared.
    """
    ids = np.sort(ids)
    if system.is_faithful and len(ids) * system.width > FEW:
        # A column that repeats another, as a constant repeats the bias, adds no equation.
        columns = {(column + 0.0).tobytes(): column for column in system.used_part(ids)[1].T}
        rows = np.reshape(list(columns.values()), (-1, len(ids))).T
        if surround_origin(rows):
            return _Enclosed(ids, rows)
    balance = NullSpace(system.exact(ids, deadline)[1].T, deadline)
    if len(balance.free) == 1 and (balance.relation >= 0).all():
        return Conflict(ids, balance.solution(np.full(len(ids), ONE)))
    return None
