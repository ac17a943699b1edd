"""Comparing a state with many patterns, 64 units at a time.

A spin is -1 or +1, or 0 while it is unknown. The overlap of two rows of spins is their dot product.
"""

from typing import Any

import numpy as np
from numba import int32, types, uint64
from numba.extending import intrinsic

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array


@intrinsic  # type: ignore[untyped-decorator]
def _count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


def packed(spins: Array) -> Array:
    """Rows of 64-bit words, with a bit set for each unit that is on."""
    count, units = spins.shape
    octets = np.zeros((count, -(-units // 64) * 8), np.uint8)
    octets[:, : -(-units // 8)] = np.packbits(spins > 0, axis=1, bitorder="little")
    return octets.view("<u8").astype(np.uint64, copy=False)


def first_of_each(bits: Array) -> Array:
    """The numbers of the rows that equal no earlier row."""
    return np.sort(np.unique(bits.view(f"V{8 * bits.shape[1]}"), return_index=True)[1])


def word_buffer(bits: Array) -> Array:
    """The scratch space that `measure_overlaps` needs."""
    return np.empty((2, bits.shape[1]), np.uint64)


@jit(helper=True)
def measure_overlaps(bits: Array, state: Array, words: Array, overlaps: Array) -> None:
    known_units = 0
    for word in range(bits.shape[1]):
        on = known = uint64(0)
        for bit in range(uint64(min(64, len(state) - 64 * word))):
            spin = state[uint64(64 * word) + bit]
            on |= uint64(spin > 0) << bit
            known |= uint64(spin != 0) << bit
        words[0, word], words[1, word] = on, known
        known_units += _count_bits(known)
    for pattern in range(len(bits)):
        differing = 0
        for word in range(uint64(bits.shape[1])):
            differing += _count_bits((bits[pattern, word] ^ words[0, word]) & words[1, word])
        overlaps[pattern] = known_units - 2 * differing


@jit
def _find_nearest(bits: Array, states: Array, words: Array, overlaps: Array, found: Array) -> None:
    units = states.shape[1]
    for row in range(len(states)):
        measure_overlaps(bits, states[row], words, overlaps)
        most, least, ties, first = int32(-units), int32(units), 0, 0
        for pattern in range(uint64(len(bits))):
            most, least = max(most, overlaps[pattern]), min(least, overlaps[pattern])
        for pattern in range(uint64(len(bits))):
            ties += overlaps[pattern] == most
        wanted = least if least == -units and most < units else most
        while overlaps[first] != wanted:
            first += 1
        found[0, row], found[1, row], found[2, row] = first, (units - wanted) // 2, ties


def nearest(bits: Array, states: Array) -> Array:
    """Three rows: each state's nearest pattern, the distance to it, and how many are as near.

    A state that is no pattern but is the exact inverse of one gets that one.
    """
    found = np.full((3, len(states)), -1, np.int64)
    if len(bits):
        _find_nearest(bits, states, word_buffer(bits), np.empty(len(bits), np.int32), found)
    return found
