"""Inequalities over only those weights that put some rows exactly on the plane."""

from functools import cached_property

import numpy as np
from scipy import sparse

from rosenblatt.core.rows import Array
from rosenblatt.proofs.dataset import Matrix
from rosenblatt.proofs.deadline import Deadline
from rosenblatt.proofs.inequalities import Inequalities, System
from rosenblatt.proofs.rational import (
    ONE,
    ZERO,
    NullSpace,
    floats,
    objects,
    product,
    rationals,
    unit_scaled,
    whole_numbers,
)


class Subspace:
    """The weights w with a_i . w = 0 for the given inequalities, described by w[free]."""

    def __init__(self, system: Inequalities, ids: Array, deadline: Deadline) -> None:
        self._system = system
        columns, rows = system.exact(ids, deadline)
        null = NullSpace(rows, deadline)
        # w[bound] = relation @ w[linked]. The other free weights appear in none of the rows.
        self.bound, self.linked = columns[null.pivots], columns[null.free]
        self.relation = null.relation
        self.free = np.delete(np.arange(system.width), self.bound)

    @cached_property
    def movable(self) -> Array:
        """For each weight, whether it can be other than zero."""
        movable = np.ones(self._system.width, bool)
        movable[self.bound] = (self.relation != 0).any(axis=1)
        return movable

    @cached_property
    def basis(self) -> Matrix:
        """In floating point, (weights, free weights)."""
        links = sparse.coo_array(floats(self.relation))
        rows = np.append(self.free, self.bound[links.row])
        columns = np.searchsorted(self.free, np.append(self.free, self.linked[links.col]))
        values = np.append(np.ones(len(self.free)), links.data)
        return sparse.csr_array((values, (rows, columns)), (self._system.width, len(self.free)))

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
        off = np.zeros(self._system.count, bool)
        if len(self.free):
            alone = np.zeros(self._system.width)
            alone[np.setdiff1d(self.free, self.linked)] = 1
            off[ids] = self._system.uses(alone)[ids]
        for column, links in zip(self.linked, self.relation.T, strict=True):
            if off[ids].all():
                break
            whole = whole_numbers(np.append(links, ONE))
            small = max(map(abs, whole)) < 10**15  # then floats hold them, and are much faster
            weights = np.zeros(self._system.width) if small else np.full(self._system.width, ZERO)
            weights[np.append(self.bound, column)] = (
                whole if small else unit_scaled(objects(ZERO + number for number in whole))
            )
            off |= self._system.proved_slacks(weights, deadline) != 0
        return ids[off[ids]]


class Face(System):
    """A system whose unknowns are the free weights of a subspace."""

    def __init__(self, system: Inequalities, subspace: Subspace) -> None:
        self._system, self._subspace = system, subspace
        self.count, self.width = system.count, len(subspace.free)
        self.is_faithful = not len(subspace.bound)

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
