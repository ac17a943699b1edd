"""Inequalities over only those weights that put some rows exactly on the plane."""

from functools import cached_property

import numpy as np

from rosenblatt.core.rows import Array
from rosenblatt.proofs.dataset import Matrix
from rosenblatt.proofs.deadline import Deadline
from rosenblatt.proofs.enclosure import has_independent_columns
from rosenblatt.proofs.inequalities import Inequalities
from rosenblatt.proofs.rational import (
    FEW,
    ONE,
    ZERO,
    NullSpace,
    all_but,
    floats,
    product,
    rationals,
    unit_scaled,
    whole_numbers,
)
from rosenblatt.proofs.system import System, matrix_of


class Subspace:
    """The weights w with a_i . w = 0 for the given inequalities, described by w[free]."""

    def __init__(self, system: Inequalities, ids: Array, deadline: Deadline) -> None:
        assert system.is_faithful  # its floats are used as exact numbers
        self._system = system
        columns, rows = system.used_part(ids)
        # w[bound] = relation @ w[linked]. The other free weights appear in none of the rows.
        if rows.size > FEW and has_independent_columns(rows):
            self.bound, self.linked = columns, columns[:0]
            self.relation = np.full((len(columns), 0), ZERO)
        else:
            null = NullSpace(rows, deadline)
            self.bound, self.linked = columns[null.pivots], columns[null.free]
            self.relation = null.relation
        self._links = self.relation.astype(bool)
        self.free = all_but(self.bound, system.width)

    @cached_property
    def movable(self) -> Array:
        """For each weight, whether it can be other than zero."""
        movable = np.ones(self._system.width, bool)
        movable[self.bound] = self._links.any(axis=1)
        return movable

    @cached_property
    def basis(self) -> Matrix:
        """In floating point, (weights, free weights)."""
        bound, linked = self._links.nonzero()
        rows = np.concatenate([self.free, self.bound[bound]])
        columns = self.free.searchsorted(np.concatenate([self.free, self.linked[linked]]))
        values = np.concatenate([np.ones(len(self.free)), floats(self.relation[bound, linked])])
        return matrix_of(values, rows, columns, (self._system.width, len(self.free)))

    def face(self, system: Inequalities) -> System:
        """These inequalities, with the free weights as their unknowns."""
        return _Face(system, self) if len(self.bound) else system

    def lift(self, free_weights: Array) -> Array:
        """All of the weights, exactly, up to a positive factor."""
        if not len(self.bound):
            return free_weights
        weights = np.full(self._system.width, ZERO)
        weights[self.free] = rationals(free_weights)
        weights[self.bound] = product(self.relation, weights[self.linked])
        return unit_scaled(weights)

    def off_plane(self, ids: Array, deadline: Deadline) -> Array:
        """Those of the ids whose slack is not zero throughout the subspace."""
        if not len(self.free) or not len(ids):
            return ids[:0]
        few = len(ids) < self._system.count / 2
        system, places = (self._system.subset(ids), slice(None)) if few else (self._system, ids)
        alone = np.ones(system.width, bool)
        alone[self.bound] = alone[self.linked] = False
        off = system.uses(alone)
        for place in range(len(self.linked)):
            if off[places].all():
                break
            deadline.check()
            off |= system.proved_slacks(self._direction(place), deadline) != 0
        return ids[off[places]]

    def _direction(self, place: int) -> Array:
        """The weights that one linked weight moves. Whole floats, if they fit, are fastest."""
        moved = self._links[:, place]
        exact = np.append(self.relation[moved, place], ONE)
        whole = whole_numbers(exact)
        small = max(map(abs, whole)) < 10**15
        weights = np.full(self._system.width, 0.0 if small else ZERO)
        weights[np.append(self.bound[moved], self.linked[place])] = (
            whole if small else unit_scaled(exact)
        )
        return weights


class _Face(System):
    """A system whose unknowns are the free weights of a subspace."""

    is_faithful = False

    def __init__(self, system: Inequalities, subspace: Subspace) -> None:
        self._system, self._subspace = system, subspace
        self.count, self.width = system.count, len(subspace.free)

    def slacks(self, weights: Array) -> Array:
        return self._system.slacks(self._subspace.basis @ weights)

    def take(self, ids: Array) -> Matrix:
        return self._system.take(ids) @ self._subspace.basis

    def exact(self, ids: Array, deadline: Deadline) -> tuple[Array, Array]:
        space = self._subspace
        columns, rows = self._system.exact(ids, deadline)
        bound = np.isin(columns, space.bound)
        used = np.union1d(columns[~bound], space.linked)
        result = np.full((len(ids), len(used)), ZERO)
        result[:, np.searchsorted(used, columns[~bound])] = rows[:, ~bound]
        relation = space.relation[np.searchsorted(space.bound, columns[bound])]
        result[:, np.searchsorted(used, space.linked)] += product(rows[:, bound], relation)
        return np.searchsorted(space.free, used), result

    def proved_slacks(
        self, weights: Array, deadline: Deadline, needed: Array | None = None
    ) -> Array:
        """Signs only, since lifting rescales the weights."""
        return self._system.proved_slacks(self._subspace.lift(weights), deadline, needed)
