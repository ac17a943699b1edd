"""The floating-point search on a working set of inequalities. Nothing here is trusted.

The point of the convex hull of the a_i nearest to the origin answers both questions. If it is
the origin, its multipliers are a conflict. If not, it points along the weights of widest margin.
It is the non-negative least-squares fit of the vectors (1, a_i) to the target (1, 0).

Each round solves that on the support and the worst violators, then prices every inequality once.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rosenblatt.core.arrays import is_sparse
from rosenblatt.core.rows import Array
from rosenblatt.proofs.dataset import Matrix
from rosenblatt.proofs.deadline import Deadline
from rosenblatt.proofs.nnls import Nnls
from rosenblatt.proofs.system import System, compact, diagonal


@dataclass(frozen=True)
class Guess:
    support: Array  # inequalities
    multipliers: Array  # positive, one for each of the support
    weights: Array | None  # None when the multipliers seem to be a conflict
    separates: bool = False


def largest(values: Array, above: float, count: int) -> Array:
    """The positions of at most `count` of the largest values that exceed `above`."""
    found = (values > above).nonzero()[0]
    if len(found) > count:
        found = found[values[found].argpartition(-count)[-count:]]
    return found


def spread(ids: Array, count: int) -> Array:
    """About `count` of the ids, from all over, since files are often sorted by class."""
    if len(ids) <= count:
        return ids
    chosen = np.zeros(len(ids), bool)
    chosen[(np.arange(count) * 0.6180339887498949 % 1 * len(ids)).astype(np.intp)] = True
    return ids[chosen]


def conditioner(system: System, allowed: Array) -> Matrix:
    """A change of unknowns, weights = conditioner @ z, that centres and scales the columns."""
    centring = system.centring()
    sample = system.take(spread(np.flatnonzero(allowed), 2000)) @ centring
    if is_sparse(sample):
        sample.eliminate_zeros()
        counts = np.bincount(sample.indices, minlength=system.width)
        totals = np.bincount(sample.indices, np.frexp(sample.data)[1], system.width)
    else:
        counts, totals = np.count_nonzero(sample, axis=0), np.frexp(sample)[1].sum(axis=0)
    exponents = totals / np.maximum(counts, 1)
    # Powers of two scale without rounding. The mean exponent pays little heed to outliers.
    return centring @ diagonal(np.exp2(-np.rint(exponents).clip(-1000, 1000)))


class _WorkingSet:
    """The support of a least-squares fit, over only the columns that have been met so far."""

    def __init__(self, system: System, target: Array | None) -> None:
        self.ids = np.zeros(0, np.intp)
        self.columns = np.arange(0 if target is None else system.width)
        self.fit = Nnls(np.ones(1) if target is None else np.append(0.0, target))
        self._vectors = np.zeros((0, 1))
        self._places = np.full(system.width, -1)
        self._places[self.columns] = self.columns

    def improve(
        self, ids: Array, columns: Array, block: Array, lift: float, deadline: Deadline
    ) -> bool:
        """Offer the vectors (lift, row of the block). Return whether the fit got closer."""
        fresh = columns[self._places[columns] < 0]
        if len(fresh):
            self._places[fresh] = np.arange(len(self.columns), len(self.columns) + len(fresh))
            self.columns = np.concatenate([self.columns, fresh])
        held = len(self.ids)
        pool = np.zeros((held + len(ids), 1 + len(self.columns)))
        pool[:held, : self._vectors.shape[1]] = self._vectors
        pool[held:, 0] = lift
        places = self._places[columns]
        in_order = np.array_equal(places, np.arange(len(self.columns)))  # a slice copies faster
        pool[held:, 1:][:, slice(None) if in_order else places] = block
        before = self.fit.residual @ self.fit.residual
        members = self.fit.improve(pool, deadline)
        self.ids, self._vectors = np.concatenate([self.ids, ids])[members], pool[members]
        return bool(self.fit.residual @ self.fit.residual < before)

    def direction(self) -> Array:
        """From the target to the fit, over all of the system's columns."""
        direction = np.zeros(len(self._places))
        direction[self.columns] = -self.fit.residual[1:]
        return direction


def _batch_size(system: System) -> int:
    """New inequalities for each round: more of them when pricing the rest costs more."""
    return int(min(max(system.width / 2, 32), 200) + math.sqrt(system.count) / 4)


def _next_offer(shortfalls: Array, tolerated: float, last: Array, batch: int) -> Array:
    """The worst violators, and the tightest of the last offer; nothing if none is violated.

    Violators crowd on one side. Without the old ones the fit swings back and forth.
    """
    worst = largest(shortfalls, tolerated, batch)
    if not len(worst):
        return worst
    shortfalls[worst] = -np.inf
    return np.concatenate([worst, last[largest(shortfalls[last], -np.inf, batch)]])


def _row_sizes(rows: Matrix) -> Array:
    sizes = abs(rows).sum(axis=1)
    return np.asarray(np.where(sizes > 0, sizes, 1.0))


def nearest_point(
    system: System,
    allowed: Array,
    deadline: Deadline,
    start: Array | None = None,
    change: Matrix | None = None,
) -> Iterator[Guess]:
    """Ever better guesses for the allowed inequalities, beginning with those in `start`.

    With a `change` of unknowns the rows are also scaled to one size. That copes with worse
    data, but gives up the widest margin, which belongs to the user's own units.
    """
    batch, barred = _batch_size(system), np.flatnonzero(~allowed)
    ids = spread(np.flatnonzero(allowed), batch) if start is None else start
    working, unit = _WorkingSet(system, None), 0.0
    scales = np.ones(system.count) if change is not None else None
    while len(ids):
        rows = system.take(ids)
        columns, block = compact(rows if change is None else rows @ change)
        if scales is None:
            unit = unit or float(np.sqrt(np.vecdot(block, block).max())) or 1.0
            block /= unit
        else:
            unit, scales[ids] = 1.0, 1 / _row_sizes(block)
            block *= scales[ids, None]
        closer = working.improve(ids, columns, block, 1.0, deadline)
        multipliers = working.fit.multipliers * (1 if scales is None else scales[working.ids])
        if working.fit.reached:
            yield Guess(working.ids, multipliers, None)
            return
        # These weights give the support slacks of 1.
        weights = working.direction() / (unit * (working.fit.residual @ working.fit.residual))
        if change is not None:
            weights = change @ weights
        shortfalls = -system.slacks(weights)
        shortfalls[barred] = -np.inf
        yield Guess(working.ids, multipliers, weights, bool(shortfalls.max() < 0))
        if not closer:
            return
        shortfalls[working.ids] = -np.inf
        ids = _next_offer(shortfalls, -1 + 1e-8 if scales is None else -1e-300, ids, batch)


def cancel(
    system: System, allowed: Array, total: Array, change: Matrix, deadline: Deadline
) -> Guess:
    """Seek multipliers u >= 0 with total + sum(u_i * a_i) = 0.

    Failing that, the weights give no allowed inequality a negative slack, and `total` a
    positive one.
    """
    batch, barred = _batch_size(system), np.flatnonzero(~allowed)
    ids = spread(np.flatnonzero(allowed), batch)
    target = -(total @ change)
    size = float(np.linalg.norm(target)) or 1.0
    unit = float(_row_sizes(system.take(ids) @ change).max())
    working, weights = _WorkingSet(system, target / size), None
    while len(ids):
        columns, block = compact(system.take(ids) @ change)
        closer = working.improve(ids, columns, block / unit, 0.0, deadline)
        if working.fit.reached:
            weights = None
            break
        weights = change @ working.direction() / (unit * np.linalg.norm(working.fit.residual))
        shortfalls = -system.slacks(weights)
        shortfalls[barred] = shortfalls[working.ids] = -np.inf
        ids = _next_offer(shortfalls, 1e-11 if closer else np.inf, ids, batch)
    return Guess(working.ids, working.fit.multipliers * size / unit, weights)
