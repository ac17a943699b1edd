"""Working with the processor's cache: fetching early, and arrays that start on a line."""

import ctypes
import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rosenblatt.core.rows import Array

CACHE_LINE, _HUGE_PAGE = 64, 1 << 21


def aligned_zeros(*shape: int, dtype: Any = np.float32, order: Any = "C") -> Array:
    """Vector loads that straddle two cache lines cost a dense loop a sixth of its speed.

    A large array gets whole huge pages, each one fault for 512. NumPy asks for them from 4 MiB.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    unit = _HUGE_PAGE if 2 * size > _HUGE_PAGE else CACHE_LINE
    memory = np.zeros(size + -size % unit + unit, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory.data))  # `memory.ctypes` is slower
    return np.ndarray(shape, dtype, memory, -address % unit, order=order)


def emit_prefetch(builder: Any, item: Any, to_write: bool) -> None:
    keep_close, is_data = 3, 1
    flags = map(cgutils.int32_t, (int(to_write), keep_close, is_data))
    operands = [builder.bitcast(item, cgutils.voidptr_t), *flags]
    kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), operands)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start loading the item at `position` in memory order. One out of range is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        items = context.make_array(array)(context, builder, args[0]).data
        emit_prefetch(builder, builder.gep(items, [args[1]]), to_write=False)

    return types.void(array, types.int64), emit
