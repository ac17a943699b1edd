"""Users' patterns, cues and weights, checked and turned into spins and whole numbers."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rosenblatt.core.errors import InputError
from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array, read_only

_RUN = 32


def numbers(values: Any, what: str) -> Array:
    try:
        if np.ma.isMaskedArray(values):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError
        return array.astype(np.float64) if array.dtype.kind == "O" else array
    except TypeError, ValueError:
        raise InputError(f"The {what} must be numbers, in rows of equal length.") from None


def _refuse(rows: Array, wrong: Array, what: str, remedy: str) -> InputError:
    row, unit = np.unravel_index(wrong.argmax(), wrong.shape)
    return InputError(f"{what} {row} has {rows[row, unit]} at unit {unit}. {remedy}")


@intrinsic  # type: ignore[untyped-decorator]
def _fill_run(_: Any, values: Any, off: Any, spins: Any) -> Any:
    """`_fill_spins` for the first _RUN values. A plain loop would narrow only a few at a time."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, octets = values.dtype, ir.VectorType(ir.IntType(8), _RUN)
        vector = ir.VectorType(context.get_data_type(kind), _RUN)
        source = context.make_array(values)(context, builder, args[0]).data
        target = context.make_array(spins)(context, builder, args[2]).data
        run = builder.load(builder.bitcast(source, vector.as_pointer()), align=1)
        equal = builder.fcmp_ordered if isinstance(kind, types.Float) else builder.icmp_signed
        is_on, is_minus, is_zero = (equal("==", run, vector([n] * _RUN)) for n in (1, -1, 0))
        if not getattr(kind, "signed", isinstance(kind, types.Float)):  # 255 is not -1
            is_minus = is_minus.type(None)
        is_off = builder.select(cgutils.is_null(builder, args[1]), is_zero, is_minus)
        found = builder.sub(builder.sext(is_off, octets), builder.sext(is_on, octets))
        builder.store(found, builder.bitcast(target, octets.as_pointer()), align=1)
        flags = builder.bitcast(builder.or_(is_on, is_off), ir.IntType(_RUN))
        return builder.icmp_signed("==", flags, flags.type(-1))

    return types.boolean(values, off, spins), emit


@jit
def _fill_spins(values: Array, off: int, spins: Array) -> bool:
    complete, whole = True, len(values) // _RUN * _RUN
    for at in range(0, whole, _RUN):
        complete &= _fill_run(values[at:], off, spins[at:])
    for at in range(whole, len(values)):
        spins[at] = (values[at] == 1) - (values[at] == off)
        complete &= spins[at] != 0
    return complete


def _spins(rows: Array, off: int) -> tuple[Array, bool]:
    """0 for any value but 1 and `off`, and whether there is no such value."""
    compiles = rows.dtype.isnative and rows.dtype.char not in "eg"  # not half or long floats
    plain = np.ascontiguousarray(rows, None if compiles else np.float64)
    spins = np.empty(rows.shape, np.int8)
    return spins, _fill_spins(read_only(plain.ravel()), off, spins.ravel())


def pattern_spins(rows: Array) -> tuple[Array, int]:
    """The spins, and the value that stands for off."""
    off = 0 if rows.dtype.kind in "bu" or np.count_nonzero(rows[0]) < rows.shape[1] else -1
    spins, complete = _spins(rows, off)
    if not complete and off and not rows.all():
        off, (spins, complete) = 0, _spins(rows, 0)
    if not complete:
        remedy = "Patterns hold only 0 and 1, or only -1 and +1. Apply a threshold to other values."
        raise _refuse(rows, spins == 0, "Pattern", remedy)
    return spins, off


def cue_spins(rows: Array, off: int, known: Array | None) -> Array:
    """Unknown units are NaN, or 0 among -1 and +1, or left out of `known`. Their spin is 0."""
    spins, complete = _spins(rows, off)
    if complete:
        return spins if known is None else np.multiply(spins, known, out=spins)
    unknown = np.isnan(rows) if known is None else np.isnan(rows) | ~known
    spins[unknown] = 0
    if off == -1 and (spins == -1).any():  # without any -1, the cues are surely in 0 and 1
        unknown |= rows == 0
    if (wrong := (spins == 0) & ~unknown).any():
        remedy = f"This net's units are {off} or 1. Write NaN where a unit is unknown."
        raise _refuse(rows, wrong, "Cue", remedy)
    return spins


def free_units(spins: Array, clamp: Array | None) -> Array:
    """The unknown units of clamped cues, and all of the others'. By default, cues with any are."""
    if clamp is None and np.count_nonzero(spins) == spins.size:  # far quicker than `all`
        return np.ones(spins.shape, bool)
    free: Array = spins == 0
    free[~(free.any(axis=1) if clamp is None else clamp)] = True
    return free


def from_spins(spins: Array, off: int, like: np.dtype[Any]) -> Array:
    if off == 0:
        return (spins > 0).astype(like)
    return spins.astype(np.int64 if like.kind in "bu" else like)


def whole_weights(weights: Any, thresholds: Any, off: int) -> tuple[Array, Array, float]:
    """Weights, bias and scale for spins, with the energy -s.W.s / 2 + thresholds.s of units that
    are `off` or 1. They are exact to about 1e-17 of the largest weighted sum."""
    given = numbers(weights, "weights")
    if given.ndim != 2 or given.shape[0] != given.shape[1] or not given.size:
        raise InputError(f"The weights must be a square matrix, not of shape {given.shape}.")
    matrix = given.astype(np.float64)
    levels = numbers(thresholds, "thresholds").astype(np.float64)
    if levels.shape not in ((), (len(matrix),)):
        raise InputError(f"Give one threshold, or one for each of the {len(matrix)} units.")
    largest = float((np.abs(matrix).sum(axis=1) + np.abs(levels)).max())
    if not np.isfinite(largest):
        raise InputError("The weights and thresholds must be finite.")
    rounding = (1e-6 if given.dtype == np.float32 else 1e-12) * np.abs(matrix).max()
    if (uneven := np.abs(matrix - matrix.T) > rounding).any():
        i, j = np.unravel_index(uneven.argmax(), uneven.shape)
        raise InputError(
            f"The weights are not symmetric: [{i}, {j}] is {given[i, j]} and [{j}, {i}] is "
            f"{given[j, i]}. Such a net has no energy and may never settle. Use (W + W.T) / 2."
        )
    if matrix.diagonal().any():
        raise InputError(
            f"Unit {np.flatnonzero(matrix.diagonal())[0]} has a weight to itself. "
            "Clear the diagonal with numpy.fill_diagonal(W, 0)."
        )
    scale = 2.0 ** max(-1000, int(np.frexp(largest)[1]) - 59)
    whole = np.rint((matrix / scale + matrix.T / scale) / 2).astype(np.int64)
    bias = -np.rint(np.broadcast_to(levels, len(matrix)) / scale).astype(np.int64)
    if off == 0:  # put (spin + 1) / 2 for each unit
        return whole, 2 * bias + whole.sum(axis=1), scale / 4
    return whole, bias, scale
