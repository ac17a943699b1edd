"""Lawson and Hanson's non-negative least squares, resumable as new vectors arrive.

It seeks multipliers u >= 0 that bring sum(u_i * v_i) nearest to a target. The vectors with
u_i > 0, the support, stay linearly independent and are kept as a QR factorisation, which is
updated and never rebuilt. Normal equations would be cheaper, but they square the condition
number, and raw columns (breast cancer's margin is 1e-8 of its radius) leave no digits for that.
"""

import math

import numpy as np
from numba import uint64

from rosenblatt.core.jit import jit
from rosenblatt.core.memory import require_memory
from rosenblatt.core.rows import Array
from rosenblatt.proofs.deadline import Deadline
from rosenblatt.proofs.products import dot, four_dots

NOISE = 2e-14  # what rounding can leave in a product of vectors whose length is about 1
_RUNNING, _NEAREST, _REACHED = range(3)
_WORK_PER_CALL = 50_000_000  # multiplications between two looks at the clock


class Nnls:
    def __init__(self, target: Array) -> None:
        self.residual = target.copy()
        self.size = 0  # of the support
        self.reached = False  # whether the residual is zero, to rounding
        self._q = np.zeros((0, len(target)))  # orthonormal rows
        self._r = np.zeros((0, 0))
        self._coordinates = np.zeros(0)  # of the target, along the rows of q
        self._multipliers = np.zeros(0)

    @property
    def multipliers(self) -> Array:
        return self._multipliers[: self.size].copy()

    def improve(self, pool: Array, deadline: Deadline) -> Array:
        """Solve over the rows of `pool`, and return the positions of the new support.

        The pool starts with the present support, in order. It may have gained columns.
        """
        self._reserve(min(pool.shape) + 1, pool.shape[1])
        members = np.arange(len(self._q))
        barred = np.arange(len(pool)) < self.size
        gains, heights, trial = np.empty(len(pool)), np.zeros(len(pool)), np.empty(len(self._q))
        _measure_heights(pool[self.size :], self._q[: self.size], heights[self.size :])
        queue = np.zeros(len(pool) + 3, np.uint64)
        steps = 1 + _WORK_PER_CALL // (8 * pool.size)
        # Rounding could make the method cycle, so it gets far more steps than it needs, not all.
        for _ in range(1 + 20 * len(pool) // steps):
            deadline.check()
            self.size, status = _descend(
                pool, gains, heights, barred, queue, members, self._q, self._r, self._coordinates,
                self._multipliers, trial, self.residual, self.size, min(steps, 20 * len(pool)),
            )  # fmt: skip
            if status != _RUNNING:
                break
        self.reached = status == _REACHED
        return members[: self.size]

    def _reserve(self, capacity: int, width: int) -> None:
        if capacity <= len(self._q) and width == len(self.residual):
            return
        capacity = max(capacity, len(self._q))
        require_memory(8 * capacity * (capacity + width), "The search", "Check fewer columns.")
        self._q = _enlarged(self._q, capacity, width)
        self._r = _enlarged(self._r, capacity, capacity)
        self._coordinates = _enlarged(self._coordinates, capacity)
        self._multipliers = _enlarged(self._multipliers, capacity)
        self.residual = _enlarged(self.residual, width)


def _enlarged(array: Array, *shape: int) -> Array:
    larger = np.zeros(shape)
    if array.size:
        larger[tuple(map(slice, array.shape))] = array
    return larger


@jit(reorder=True)
def _measure_heights(vectors: Array, q: Array, heights: Array) -> None:
    for i in range(len(vectors)):
        heights[i] = dot(vectors[i], vectors[i])
    for k in range(0, len(q), 4):
        axes = q[k : k + 4]
        last = len(axes) - 1
        for i in range(len(vectors)):
            parts = four_dots(axes, 0, min(1, last), min(2, last), last, vectors[i])
            for at in range(len(axes)):
                heights[i] -= parts[at] ** 2


@jit(reorder=True)
def _descend(
    pool: Array,  # (vectors, width)
    gains: Array,  # each vector's product with the residual
    heights: Array,  # each vector's squared distance from the span of the support
    barred: Array,  # in the support, or found to depend on it
    queue: Array,  # scratch space for positions in the pool, with three to spare
    members: Array,  # the support, as positions in the pool
    q: Array,
    r: Array,
    coordinates: Array,
    multipliers: Array,
    trial: Array,
    residual: Array,
    size: int,
    steps: int,
) -> tuple[int, int]:
    refreshed_at, offer = math.inf, (pool, gains, heights, barred, queue)
    for _ in range(steps):
        length = math.sqrt(dot(residual, residual))
        if length < refreshed_at / 16:  # the rounding errors have not shrunk with it
            _orthogonalise(residual, q, size, trial)
            length = refreshed_at = math.sqrt(dot(residual, residual))
            for i in range(len(pool)):
                gains[i] = dot(pool[i], residual)
        total = 1.0
        for k in range(size):
            total += multipliers[k]
        if length <= NOISE * total or size == len(residual):
            return size, _REACHED

        # Steepest edge: the vector whose arrival shortens the residual most.
        best, best_drop, least_gain = -1, 0.0, length * (NOISE + 1e-10 * length)
        for i in range(len(pool)):
            height = max(heights[i], 1e-15)
            if gains[i] > least_gain and gains[i] ** 2 > best_drop * height and not barred[i]:
                best, best_drop = i, gains[i] ** 2 / height
        if best < 0:
            return size, _NEAREST
        barred[best] = True
        arrival = q[size]
        for j in range(len(arrival)):
            arrival[j] = pool[best, j]
        height = _orthogonalise(arrival, q, size, trial)
        if height <= NOISE / 2 or dot(arrival, residual) <= 0:
            continue
        for j in range(len(arrival)):
            arrival[j] /= height
        for k in range(size):
            r[k, size] = trial[k]
        r[size, size], coordinates[size] = height, dot(arrival, residual)
        members[size], multipliers[size] = best, 0.0
        _shift_residual(offer, residual, arrival, coordinates[size], -1.0)
        size += 1

        while True:
            leaving = _advance(r, coordinates, multipliers, trial, size)
            if leaving < 0:
                break
            freed = members[leaving]
            barred[freed], gains[freed], heights[freed] = False, 0.0, 0.0
            size -= 1
            _remove(leaving, size, members, q, r, coordinates, multipliers)
            _shift_residual(offer, residual, q[size], coordinates[size], 1.0)
    return size, _RUNNING


@jit(reorder=True, helper=True)
def _add(target: Array, factor: float, source: Array) -> None:
    for j in range(len(target)):
        target[j] += factor * source[j]


@jit(reorder=True, helper=True)
def _orthogonalise(vector: Array, q: Array, size: int, parts: Array) -> float:
    """Take the span of q[:size] out of the vector, note the parts, and return what is left."""
    for k in range(size):
        parts[k] = 0.0
    for _ in range(2):  # the second pass removes the rounding errors of the first
        for k in range(0, size - 3, 4):
            a, b, c, d = four_dots(q, k, k + 1, k + 2, k + 3, vector)
            for j in range(uint64(len(vector))):
                vector[j] -= a * q[k, j] + b * q[k + 1, j] + c * q[k + 2, j] + d * q[k + 3, j]
            for at, part in enumerate((a, b, c, d)):
                parts[k + at] += part
        for k in range(size - size % 4, size):
            part = dot(q[k], vector)
            _add(vector, -part, q[k])
            parts[k] += part
    return math.sqrt(dot(vector, vector))


@jit(reorder=True, helper=True)
def _shift_residual(
    offer: tuple[Array, ...], residual: Array, axis: Array, by: float, sign: float
) -> None:
    """Account for an axis that joins the span (sign -1) or leaves it (sign 1)."""
    pool, gains, heights, barred, queue = offer
    _add(residual, sign * by, axis)
    count = 0
    for i in range(len(pool)):
        queue[count] = i
        count += not barred[i]
    for first in range(0, count, 4):
        parts = four_dots(
            pool, queue[first], queue[first + 1], queue[first + 2], queue[first + 3], axis
        )
        for at in range(min(4, count - first)):
            gains[queue[first + at]] += sign * by * parts[at]
            heights[queue[first + at]] += sign * parts[at] ** 2


@jit(reorder=True, helper=True)
def _advance(r: Array, coordinates: Array, multipliers: Array, trial: Array, size: int) -> int:
    """Move towards the least-squares multipliers. Return the first to reach zero, or -1."""
    leaving, step = -1, 1.0
    for k in range(size - 1, -1, -1):
        trial[k] = (coordinates[k] - dot(r[k, k + 1 : size], trial[k + 1 : size])) / r[k, k]
        if trial[k] <= 0:
            reach = multipliers[k] / (multipliers[k] - trial[k]) if multipliers[k] > 0 else 0.0
            if reach <= step:
                leaving, step = k, reach
    for k in range(size):
        multipliers[k] += step * (trial[k] - multipliers[k])
    return leaving


@jit(reorder=True, helper=True)
def _remove(
    leaving: int, size: int, members: Array, q: Array, r: Array, coordinates: Array, u: Array
) -> None:
    """Drop a member and rotate r back into a triangle. The freed axis ends up in q[size]."""
    for k in range(size + 1):
        row = r[k, max(leaving, k - 1) : size + 1]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for k in range(leaving, size):
        members[k], u[k] = members[k + 1], u[k + 1]
        length = math.hypot(r[k, k], r[k + 1, k])
        cos, sin = r[k, k] / length, r[k + 1, k] / length
        _rotate(r[k, k:size], r[k + 1, k:size], cos, sin)
        _rotate(q[k], q[k + 1], cos, sin)
        _rotate(coordinates[k : k + 1], coordinates[k + 1 : k + 2], cos, sin)


@jit(reorder=True, helper=True)
def _rotate(upper: Array, lower: Array, cos: float, sin: float) -> None:
    for j in range(len(upper)):
        upper[j], lower[j] = cos * upper[j] + sin * lower[j], cos * lower[j] - sin * upper[j]
