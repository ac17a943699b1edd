"""The innermost step of every matrix product: one tile, summed in vector registers.

BLAS would copy both matrices into a layout of its own on each call, which is a large share of a
product as small as one batch. We keep the weights in such a layout all the time.
"""

import math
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


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(*shape: int) -> Array:
    """Zeros of float32 that start on a cache line, so that no vector straddles two."""
    return machine.aligned_zeros(1, math.prod(shape), np.dtype(np.float32), "C").reshape(shape)


@intrinsic  # type: ignore[untyped-decorator]
def multiply_tile(_: Any, out: Any, left: Any, right: Any, depth: Any) -> Any:
    """out[i, j] = sum(left[i, k] * right[k, j] for k < depth), for i < TILE_ROWS and j < LANES.

    Each matrix is (array, position of its first item, step between its rows), in items of float32
    in memory order. `left` also has the step between its columns, so it can be a transpose.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{LANES}f32"
        )
        first_lane = ir.Constant(ir.VectorType(cgutils.int32_t, LANES), None)

        def address(matrix: int, *indices: Any) -> Any:
            array, start, *steps = cgutils.unpack_tuple(builder, args[matrix])
            item = context.make_array(signature.args[matrix][0])(context, builder, array).data
            for offset in (start, *map(builder.mul, indices, steps)):
                item = builder.gep(item, [offset])
            return item

        def lanes(matrix: int, row: Any) -> Any:
            return builder.bitcast(address(matrix, row), vector.as_pointer())

        rows = [cgutils.intp_t(row) for row in range(TILE_ROWS)]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
        with cgutils.for_range(builder, args[3]) as loop:
            factors = builder.load(lanes(2, loop.index), align=4)
            for row, total in zip(rows, sums, strict=True):
                item = builder.load(address(1, row, loop.index))
                spread = builder.insert_element(vector(None), item, cgutils.int32_t(0))
                spread = builder.shuffle_vector(spread, spread, first_lane)
                builder.store(builder.call(fused, [spread, factors, builder.load(total)]), total)
        for row, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), lanes(0, row), align=4)

    return types.void(out, left, right, types.intp), emit
