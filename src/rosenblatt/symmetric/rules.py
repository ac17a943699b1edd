"""Rules that turn patterns into pairwise weights. X has one pattern of N spins in each row.

Every rule returns whole-number weights, symmetric with a zero diagonal, and what 1 stands for.
"""

import numpy as np
from numba import uint64

from rosenblatt.core.errors import InputError
from rosenblatt.core.jit import jit
from rosenblatt.core.progress import Progress
from rosenblatt.core.rows import Array
from rosenblatt.symmetric.bits import measure_overlaps, packed
from rosenblatt.symmetric.pairwise import add_rows

Weights = tuple[Array, float]

_STEPS = np.iinfo(np.int16).max
_PRODUCTS_PER_CALL = 1 << 32
_TILE = 64


def _products(left: Array, right: Array) -> Array:
    """left.T @ right without its diagonal, in pieces so that Ctrl-C is heard."""
    units = right.shape[1]
    columns, right = np.array(left.T, np.float32, order="C"), right.astype(np.float32)
    weights = np.empty((units, units), np.float32)
    step = max(1, _PRODUCTS_PER_CALL // right.size)
    for first in range(0, units, step):
        np.matmul(columns[first : first + step], right, out=weights[first : first + step])
    np.fill_diagonal(weights, 0)
    return weights


@jit
def _round_both_ways(weights: Array, factor: float, out: Array) -> None:
    for top in range(0, len(out), _TILE):  # in tiles, which keeps the mirrored writes in the cache
        for left in range(top, len(out), _TILE):
            for i in range(top, min(top + _TILE, len(out))):
                for j in range(max(left, i + 1), min(left + _TILE, len(out))):
                    out[i, j] = out[j, i] = np.rint(weights[i, j] * factor)


def _largest(weights: Array) -> float:
    return max(float(weights.max()), -float(weights.min()))


def _rounded(weights: Array) -> Weights:
    # The floor keeps the rounding errors of weights that should be 0 from being magnified.
    scale = max(_largest(weights), 1 / len(weights)) / _STEPS
    whole = np.zeros(weights.shape, np.int16)
    _round_both_ways(weights, 1 / scale, whole)
    return whole, scale


@jit
def _overlap_units(bits: Array, histories: Array, first: int, stop: int, out: Array) -> None:
    for row in range(first, min(stop, len(out))):
        measure_overlaps(bits, histories[row], out[row])
        out[row, row] = 0


def hebb(patterns: Array) -> Weights:
    """W = X'X / N. It holds about 0.138 N random patterns, and very few that are alike."""
    count, units = patterns.shape
    histories = np.ascontiguousarray(patterns.T)  # a weight is the overlap of two of these
    bits, sums = packed(histories), np.empty((units, units), np.min_scalar_type(-1 - count))
    step = max(1, _PRODUCTS_PER_CALL // patterns.size)
    for first in range(0, units, step):
        _overlap_units(bits, histories, first, first + step, sums)
    if sums.itemsize > 1:
        sums = sums.astype(np.min_scalar_type(-1 - int(_largest(sums))), copy=False)
    return sums, 1 / units


@jit
def _fill_hebb_sums(
    patterns: Array, bits: Array, overlaps: Array, queue: Array, sums: Array
) -> None:
    for row in range(len(patterns)):
        measure_overlaps(bits, patterns[row], overlaps)
        overlaps[row] -= len(patterns)  # there is no weight from a unit to itself
        add_rows(sums[row], patterns, overlaps, queue)


def hebb_sums(patterns: Array) -> Array | None:
    """XW for Hebb's whole weights, as (XX')X. None if the patterns are too many for that."""
    count, units = patterns.shape
    if 8 * count > units or count * patterns.size > _PRODUCTS_PER_CALL // 4:
        return None
    overlaps, queue = np.empty(count, np.int32), np.empty(count, np.uint32)
    sums = np.zeros((count, units), np.int32)
    _fill_hebb_sums(patterns, packed(patterns), overlaps, queue, sums)
    return sums


@jit(reorder=True)
def _storkey_step(weights: Array, pattern: Array, lift: Array) -> None:
    units = uint64(len(pattern))
    for i in range(units):
        field = np.float32(0)
        for j in range(units):
            field += weights[i, j] * pattern[j]
        lift[i] = (pattern[i] / 2 - field) / units
    growth = np.float32(1 + 2 / units)
    for i in range(units):
        spin, own_lift = pattern[i], lift[i]
        for j in range(units):
            weights[i, j] = growth * weights[i, j] + (spin * lift[j] + own_lift * pattern[j])
        weights[i, i] = 0


def storkey(patterns: Array, progress: Progress) -> Weights:
    """For each pattern x in turn: w[i,j] += (x[i] x[j] - x[i] h[j,i] - h[i,j] x[j]) / N,
    where h[i,j] is the field on unit i from all units but j."""
    count, units = patterns.shape
    weights, lift = np.zeros((units, units), np.float32), np.empty(units, np.float32)
    for done, pattern in enumerate(patterns, 1):
        _storkey_step(weights, pattern.astype(np.float32), lift)
        progress("storing", done / count, done)
    if not np.isfinite(weights).all():
        raise InputError(
            f"Storkey's weights overflow with {count:,} patterns of {units:,} units, which is far "
            "more than they hold. Use the dense rule."
        )
    return _rounded(weights)


def _gram(rows: Array) -> Array:
    """XX' or X'X, whichever is smaller."""
    return rows @ rows.T if len(rows) <= rows.shape[1] else rows.T @ rows


def projection(patterns: Array) -> Weights:
    """W projects onto the span of the patterns, so each is stable however alike they are.
    As their number nears N, W nears the identity, and no cue is corrected any more."""
    rows = patterns.astype(np.float64)
    values, vectors = np.linalg.eigh(_gram(rows))
    kept = values > values[-1] * 1e-12
    basis = vectors[:, kept].T
    if len(rows) <= rows.shape[1]:
        basis = basis / np.sqrt(values[kept, np.newaxis]) @ rows
    return _rounded(_products(basis, basis))


def perceptron(patterns: Array, margin: float, passes: int, progress: Progress) -> Weights:
    """Every unit is a perceptron that must give its own spin from the others, in every pattern.

    Where x[i] * field[i] is under 1, x[i] x[j] times the shortfall is added to both w[i,j] and
    w[j,i]. Learning stops when every such product has reached `margin`. All patterns are taken at
    once, so that a pass is a few matrix products, and steps have Nesterov's momentum.
    """
    rows = patterns.astype(np.float32)
    gram = _gram(rows)
    rate = 0.5 / float(np.linalg.eigvalsh(gram)[-1])
    # W = A'X + X'A less its diagonal, where A is `added`. W itself is often far larger than A.
    added = before = np.zeros_like(rows)
    for done in range(passes):
        if len(rows) <= rows.shape[1]:
            fields = rows @ added.T @ rows + gram @ added
        else:
            half = added.T @ rows
            fields = rows @ (half + half.T)
        support = rows * fields - 2 * (added * rows).sum(axis=0)
        if support.min() >= margin:
            break
        after = added + rate * np.maximum(0, 1 - support) * rows
        added, before = after + done / (done + 3) * (after - before), after
        progress("storing", (done + 1) / passes, (done + 1) * len(rows))
    return _rounded(_products(np.vstack([added, rows]), np.vstack([rows, added])))
