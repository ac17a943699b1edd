"""Solving a well-conditioned system exactly, by long division with a floating-point inverse.

Each step estimates the next digit of every unknown, in base 2^bits, and takes the digits' effect
off an exact remainder. With enough digits, lattice reduction gives the denominator. A step is two
products of a matrix and a vector, and the whole is several times faster than FLINT's solvers.
"""

import math

import numpy as np
from flint import fmpz, fmpz_mat, fmpz_poly
from numba import int64, uint64

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array
from rosenblatt.core.tiles import round_up
from rosenblatt.proofs.printing import decimal_parts
from rosenblatt.proofs.products import dot

_LONGEST_ENTRY = 256  # bits; every entry is given as many as the longest
_WORK_PER_CALL = 1 << 27


def first_column_of_inverse(matrix: Array) -> list[int] | None:
    """The smallest whole numbers in the proportions of the x with matrix @ x = (1, 0, ...).

    Floats mean their decimals, and the first row is all ones. None if the floats' inverse is too
    rough, or some x is not between -1 and 1.
    """
    size = len(matrix)
    # A digit fits a float32, and floats add a row of products of two digits exactly.
    bits = min(24, (52 - size.bit_length()) // 2)
    digits, places = (part.reshape(size, size) for part in decimal_parts(matrix))
    powers = places.max(axis=1, keepdims=True)  # of ten, which make each row whole
    longest = (np.frexp(digits)[1] + (powers - places) * math.log2(10)).max()
    if longest > _LONGEST_ENTRY:
        return None
    width = round_up(size, 16)  # whole vectors
    limbs = np.zeros((size, 1 + int(longest) // bits, width), np.float32)
    _split(digits, powers - places, bits, limbs)
    rounded = 2.0 ** (bits * np.arange(limbs.shape[1])) @ limbs[:, :, :size]
    sizes = abs(rounded).max(axis=1, keepdims=True)
    # The denominator divides the determinant. A poor estimate of that can only make us give up.
    length = math.ceil(np.linalg.slogdet(rounded / sizes)[1] / math.log(2) + np.log2(sizes).sum())
    inverse = np.zeros((size, width))
    inverse[:, :size] = np.linalg.inv(rounded / sizes) / sizes.T * 2.0**bits
    spare = 64 + bits * limbs.shape[1]  # a remainder and a row's sum are under 2^spare / 2
    first = 2 + (length + spare) // (2 * bits)  # pairs of digits that settle a numerator
    quotients = np.zeros((2 * (first + 1 + length // (2 * bits)), size), np.int32)
    remainders = np.zeros(limbs.shape[:2], np.int64)
    remainders[0, 0] = 1
    for part in np.array_split(quotients, 1 + len(quotients) * limbs.size // _WORK_PER_CALL):
        if not _divide(limbs, inverse, bits, remainders, np.zeros((2, width)), part):
            return None
    pairs = (quotients[::2].astype(np.int64) << bits) + quotients[1::2]
    return _numerators(pairs.T, 2 * bits, first, spare)


def _numerators(quotients: Array, bits: int, first: int, spare: int) -> list[int] | None:
    """Whole numbers u, each within 2^-spare of a denominator d times the first digits of its x.

    Then matrix @ u differs from (d, 0, ...) by less than 1, and being whole, it does not differ.
    """

    def joined(digits: Array) -> fmpz:
        return fmpz_poly(digits[::-1].tolist())(fmpz(1 << bits))

    point, unit = bits * first, fmpz(1) << bits * quotients.shape[1]
    starts, half = [joined(row[:first]) for row in quotients], fmpz(1) << point - 1
    denominator, numerators = fmpz(1), list[int]()
    while len(numerators) < len(starts):
        product = denominator * starts[len(numerators)]
        nearest = (product + half) >> point
        if (product - (nearest << point)).bit_length() <= point - spare:
            numerators.append(int(nearest))
            continue
        # The more of the denominator is known, the fewer digits it takes to find the rest.
        fraction = denominator * joined(quotients[len(numerators)]) % unit
        needless = 2 * (denominator.bit_length() - 1)
        lattice = fmpz_mat([[1, fraction >> needless], [0, unit >> needless]])
        larger = denominator * abs(lattice.lll()[0, 0])
        if larger <= denominator or larger.bit_length() > point - spare:
            return None
        denominator, numerators = larger, []
    return numerators


@jit
def _split(digits: Array, zeros: Array, bits: int, limbs: Array) -> None:
    """limbs[i, :, j] = digits[i, j] * 10^zeros[i, j] in base 2^bits, lowest first, all signed."""
    mask = (1 << bits) - 1
    for i in range(len(digits)):
        for j in range(len(digits)):
            entry, rest = limbs[i, :, j], abs(digits[i, j])
            for k in range(len(entry)):
                entry[k], rest = rest & mask, rest >> bits
            for _ in range(zeros[i, j]):
                for k in range(len(entry)):
                    rest += 10 * int64(entry[k])
                    entry[k], rest = rest & mask, rest >> bits
            for k in range(len(entry)):
                entry[k] *= np.sign(digits[i, j])


@jit(reorder=True)
def _divide(
    limbs: Array, inverse: Array, bits: int, remainders: Array, scratch: Array, quotients: Array
) -> bool:
    """Fill each row of `quotients` in turn. False if a number grows so that it could overflow.

    quotient = rint(inverse @ remainder), and remainder = 2^bits * remainder - matrix @ quotient.
    """
    size, top, base = uint64(len(limbs)), limbs.shape[1] - 1, 1 << bits
    rounded, quotient = scratch[0], scratch[1]
    for step in range(len(quotients)):
        for i in range(size):
            rounded[i] = 0
            for k in range(top, -1, -1):
                rounded[i] = rounded[i] * base + remainders[i, k]
        for i in range(size):
            estimate = dot(inverse[i], rounded)
            if not (abs(estimate) < 2 * base and abs(remainders[i, top]) < 1 << 61 - bits):
                return False
            quotients[step, i] = quotient[i] = np.floor(estimate + 0.5)
        for i in range(size):
            carry = 0
            for k in range(top + 1):
                carry -= int64(dot(limbs[i, k], quotient))
                old = remainders[i, k]
                remainders[i, k] = carry & base - 1 if k < top else carry + old * base
                carry = (carry >> bits) + old
    return True
