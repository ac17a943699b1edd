"""The innermost step of every matrix product: one tile, summed in vector registers.

BLAS would copy both matrices into a layout of its own on each call, which is a large share of a
product as small as one batch. We keep the weights in such a layout all the time.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rosenblatt.core import machine
from rosenblatt.core.rows import Array

# Twelve of AVX2's sixteen registers hold the sums. LLVM splits the vectors to suit any processor.
TILE_ROWS, LANES = 6, 16
FETCH_EVERY = 8


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(*shape: int) -> Array:
    """Zeros of float32 that start on a cache line, so that no vector straddles two."""
    return machine.aligned_zeros(1, math.prod(shape), np.dtype(np.float32), "C").reshape(shape)


def _address(context: Any, builder: Any, kind: Any, matrix: Any, *indices: Any) -> Any:
    array, start, *steps = cgutils.unpack_tuple(builder, matrix)
    item = context.make_array(kind[0])(context, builder, array).data
    for offset in (start, *map(builder.mul, indices, steps)):
        item = builder.gep(item, [offset])
    return item


@intrinsic  # type: ignore[untyped-decorator]
def reserve(_: Any, place: Any) -> Any:
    """Start taking the line at (array, position) from the other cores, so a write need not wait."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        machine.emit_prefetch(builder, _address(context, builder, place, args[0]), to_write=True)

    return types.void(place), emit


@intrinsic  # type: ignore[untyped-decorator]
def multiply_tile(
    _: Any, out: Any, left: Any, right: Any, depth: Any, wanted: Any, ahead: Any
) -> Any:
    """out[i, j] = sum(left[i, k] * right[k, j] for k < depth), for i < TILE_ROWS and j < LANES.

    Each matrix is (array, position of its first item, step between its rows), in items of float32
    in memory order. `left` also has the step between its columns, so it can be a transpose.
    If no more than half of the columns are `wanted`, the other half come out as 0.

    `ahead` is a tuple of matrices that later tiles need. The start of one row of each is fetched
    every FETCH_EVERY terms; fetching them all at once would stall the processor.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        is_narrow = builder.icmp_signed("<=", args[4], cgutils.intp_t(LANES // 2))
        with builder.if_else(is_narrow) as branches:
            for branch, lanes in zip(branches, (LANES // 2, LANES), strict=True):
                with branch:
                    _emit_tile(context, builder, signature.args, args, lanes)

    return types.void(out, left, right, types.intp, types.intp, ahead), emit


def _emit_tile(context: Any, builder: Any, kinds: Any, args: Any, lanes: int) -> None:
    vector, whole = (ir.VectorType(ir.FloatType(), count) for count in (lanes, LANES))
    fused = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{lanes}f32"
    )
    first_lane = ir.Constant(ir.VectorType(cgutils.int32_t, lanes), None)
    out, left, right = (partial(_address, context, builder, kinds[at], args[at]) for at in range(3))
    ahead = list(zip(kinds[5], cgutils.unpack_tuple(builder, args[5]), strict=True))
    rows, every = [cgutils.intp_t(row) for row in range(TILE_ROWS)], cgutils.intp_t(FETCH_EVERY)
    sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
    with cgutils.for_range(builder, args[3]) as loop:
        with builder.if_then(cgutils.is_null(builder, builder.urem(loop.index, every))):
            for later in ahead:
                item = _address(context, builder, *later, builder.udiv(loop.index, every))
                machine.emit_prefetch(builder, item, to_write=False)
        factors = builder.load(builder.bitcast(right(loop.index), vector.as_pointer()), align=4)
        for row, total in zip(rows, sums, strict=True):
            item = builder.load(left(row, loop.index))
            spread = builder.insert_element(vector(None), item, cgutils.int32_t(0))
            spread = builder.shuffle_vector(spread, spread, first_lane)
            builder.store(builder.call(fused, [spread, factors, builder.load(total)]), total)
    then_zeros = ir.Constant(ir.VectorType(cgutils.int32_t, LANES), list(range(LANES)))
    for row, total in zip(rows, sums, strict=True):
        padded = builder.shuffle_vector(builder.load(total), vector(None), then_zeros)
        builder.store(padded, builder.bitcast(out(row), whole.as_pointer()), align=4)
