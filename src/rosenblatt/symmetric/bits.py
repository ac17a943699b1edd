"""Comparing a state with many patterns, 64 units at a time.

A spin is -1 or +1, or 0 while it is unknown. The overlap of two rows of spins is their dot product.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import int32, types, uint64
from numba.extending import intrinsic

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array


@intrinsic  # type: ignore[untyped-decorator]
def _count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic  # type: ignore[untyped-decorator]
def _whole_word(_: Any, spins: Any) -> Any:
    """`_word` for the first 64 of contiguous spins, by vector comparisons."""

    assert spins.layout == "C"

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 64)
        first = context.make_array(spins)(context, builder, args[0]).data
        units = builder.load(builder.bitcast(first, vector.as_pointer()), align=1)
        flags = (builder.icmp_signed(test, units, vector(None)) for test in (">", "!="))
        words = [builder.bitcast(each, ir.IntType(64)) for each in flags]
        return context.make_tuple(builder, signature.return_type, words)

    return types.UniTuple(types.uint64, 2)(spins), emit


@jit(helper=True)
def _word(spins: Array, word: int) -> tuple[int, int]:
    """Bits for the units that are on, and for those that are known."""
    if len(spins) >= 64 * (word + 1):
        return _whole_word(spins[64 * word :])  # type: ignore[no-any-return]
    on = known = uint64(0)
    for bit in range(uint64(len(spins) - 64 * word)):
        spin = spins[uint64(64 * word) + bit]
        on |= uint64(spin > 0) << bit
        known |= uint64(spin != 0) << bit
    return on, known


@jit
def _pack(patterns: Array, bits: Array) -> None:
    for pattern in range(len(patterns)):
        for word in range(len(bits)):
            bits[word, pattern] = _word(patterns[pattern], word)[0]


def packed(patterns: Array) -> Array:
    """(words, patterns), so that a loop over the patterns vectorises however short they are."""
    bits = np.empty((-(-patterns.shape[1] // 64), len(patterns)), np.uint64)
    _pack(patterns, bits)
    return bits


def first_equals(patterns: Array) -> tuple[list[int], list[int]]:
    """The numbers of the rows that equal no earlier row, and for each row the first like it."""
    firsts: dict[bytes, int] = {}
    equals = [firsts.setdefault(row.tobytes(), at) for at, row in enumerate(patterns)]
    return list(firsts.values()), equals


@jit(helper=True)
def measure_overlaps(bits: Array, state: Array, overlaps: Array) -> None:
    for pattern in range(uint64(bits.shape[1])):
        overlaps[pattern] = 0
    grouped = len(bits) // 4 * 4
    for word in range(0, grouped, 4):  # counting is quicker than updating the sums
        (a, p), (b, q) = _word(state, word), _word(state, word + 1)
        (c, r), (d, s) = _word(state, word + 2), _word(state, word + 3)
        known_units = _count_bits(p) + _count_bits(q) + _count_bits(r) + _count_bits(s)
        for pattern in range(uint64(bits.shape[1])):
            overlaps[pattern] += known_units - 2 * (
                _count_bits((bits[word, pattern] ^ a) & p)
                + _count_bits((bits[word + 1, pattern] ^ b) & q)
                + _count_bits((bits[word + 2, pattern] ^ c) & r)
                + _count_bits((bits[word + 3, pattern] ^ d) & s)
            )
    for word in range(grouped, len(bits)):
        (on, known), row = _word(state, word), bits[word]
        known_units = _count_bits(known)
        for pattern in range(uint64(len(row))):
            overlaps[pattern] += known_units - 2 * _count_bits((row[pattern] ^ on) & known)


@jit(helper=True)
def nearest(overlaps: Array, units: int) -> tuple[int, int, int]:
    """The nearest pattern, the distance to it, and how many are as near. -1 if there are none.

    A state that is no pattern but is the exact inverse of one gets that one.
    """
    if len(overlaps) == 0:
        return -1, -1, -1
    count = uint64(len(overlaps))
    most, least, ties, first = int32(-units), int32(units), int32(0), int32(count)
    for pattern in range(count):
        most, least = max(most, overlaps[pattern]), min(least, overlaps[pattern])
    wanted = least if least == -units and most < units else most
    for pattern in range(count):  # with no early exit, this vectorises
        ties = int32(ties + (overlaps[pattern] == most))
        first = min(first, int32(pattern if overlaps[pattern] == wanted else count))
    return first, (units - wanted) // 2, ties
