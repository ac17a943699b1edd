"""The innermost step of a network's matrix products: one tile, summed in vector registers.

BLAS would copy both matrices into a layout of its own on each call, which is a large share of a
product as small as one batch. We keep the weights in such a layout, `panels`, all the time.
"""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rosenblatt.core import machine
from rosenblatt.core.rows import Array

LANES = 16  # one cache line. LLVM splits the vectors to suit any processor
TILE_ROWS = 6  # of float32 sums, which then fill twelve of AVX2's sixteen registers
FETCH_EVERY = 8


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def panels(matrix: Array) -> Array:
    """`matrix` in strips of LANES columns, padded with zeros: shape (strips, rows, LANES)."""
    padded = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % LANES)))
    return padded.reshape(len(matrix), -1, LANES).swapaxes(0, 1)


def emit_address(context: Any, builder: Any, kind: Any, matrix: Any, *indices: Any) -> Any:
    """Of an item of `matrix`, which is (array, position of its first item, steps...)."""
    array, start, *steps = cgutils.unpack_tuple(builder, matrix)
    item = context.make_array(kind[0])(context, builder, array).data
    for offset in (start, *map(builder.mul, indices, steps, strict=False)):
        item = builder.gep(item, [offset])
    return item


def _lane_numbers(*bounds: int) -> Any:
    numbers = list(range(*bounds))
    return ir.Constant(ir.VectorType(cgutils.int32_t, len(numbers)), numbers)


def emit_multiply_add(builder: Any, item: Any, factors: Any, total: Any) -> None:
    """total += item * factors, in each lane. An int32 stands for a pair of int16."""
    vector, lanes = factors.type, factors.type.count
    spread = builder.insert_element(vector(None), item, cgutils.int32_t(0))
    spread = builder.shuffle_vector(spread, spread, ir.VectorType(cgutils.int32_t, lanes)(None))
    if item.type == ir.FloatType():
        kind = ir.FunctionType(vector, [vector] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{lanes}f32")
        builder.store(builder.call(fused, [spread, factors, builder.load(total)]), total)
        return
    narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * lanes) for bits in (16, 32))
    products = builder.mul(
        *(builder.sext(builder.bitcast(pairs, narrow), wide) for pairs in (spread, factors))
    )
    even, odd = (
        builder.shuffle_vector(products, products, _lane_numbers(first, 2 * lanes, 2))
        for first in (0, 1)
    )
    builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)


@intrinsic  # type: ignore[untyped-decorator]
def reserve(_: Any, place: Any) -> Any:
    """Start taking the line at (array, position) from the other cores, so a write need not wait."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        item = emit_address(context, builder, place, args[0])
        machine.emit_prefetch(builder, item, to_write=True)

    return types.void(place), emit


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def multiply_tile(
    _: Any, height: Any, out: Any, left: Any, right: Any, depth: Any, wanted: Any, ahead: Any
) -> Any:
    """out[i, j] = sum(left[i, k] * right[k, j] for k < depth), for i < height and j < LANES.

    `height` is a constant. Each matrix is
    (array, position of its first item, step between its rows), in items in memory order. `left`
    also has the step between its columns, so it can be a transpose. If no more than half of the
    columns are `wanted`, the other half come out as 0.

    The items are all float32, or all int32. An int32 of `left` or `right` holds two int16, which
    give two terms of the sum for the price of one.

    `ahead` is a tuple of matrices that later tiles need. The start of one row of each is fetched
    every FETCH_EVERY terms; fetching them all at once would stall the processor.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        is_narrow = builder.icmp_signed("<=", args[5], cgutils.intp_t(LANES // 2))
        with builder.if_else(is_narrow) as branches:
            for branch, lanes in zip(branches, (LANES // 2, LANES), strict=True):
                with branch:
                    _emit_tile(context, builder, signature.args, args, lanes)

    return types.void(height, out, left, right, types.intp, types.intp, ahead), emit


def _emit_tile(context: Any, builder: Any, kinds: Any, args: Any, lanes: int) -> None:
    number = context.get_data_type(kinds[1][0].dtype)
    vector, whole = ir.VectorType(number, lanes), ir.VectorType(number, LANES)
    address = partial(emit_address, context, builder)
    out, left, right = (partial(address, kinds[at], args[at]) for at in (1, 2, 3))
    ahead = list(zip(kinds[6], cgutils.unpack_tuple(builder, args[6]), strict=True))
    rows = [cgutils.intp_t(row) for row in range(kinds[0].literal_value)]
    sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
    every = cgutils.intp_t(FETCH_EVERY)
    with cgutils.for_range(builder, args[4]) as loop:
        with builder.if_then(cgutils.is_null(builder, builder.urem(loop.index, every))):
            for later in ahead:
                item = address(*later, builder.udiv(loop.index, every))
                machine.emit_prefetch(builder, item, to_write=False)
        factors = builder.load(builder.bitcast(right(loop.index), vector.as_pointer()), align=4)
        for row, total in zip(rows, sums, strict=True):
            emit_multiply_add(builder, builder.load(left(row, loop.index)), factors, total)
    for row, total in zip(rows, sums, strict=True):
        padded = builder.shuffle_vector(builder.load(total), vector(None), _lane_numbers(LANES))
        builder.store(padded, builder.bitcast(out(row), whole.as_pointer()), align=4)
