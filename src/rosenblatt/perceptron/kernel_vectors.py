"""Kernels, and the support vectors that rows are compared with."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import float32
from xxhash import xxh3_128_digest
lazy from scipy.sparse import csr_array, vstack

from rosenblatt.core.arrays import not_finite
from rosenblatt.core.errors import InputError
from rosenblatt.core.jit import jit
from rosenblatt.core.memory import require_memory
from rosenblatt.core.rows import Array, Csr, Rows, take_rows
from rosenblatt.core.squashing import exp

KERNELS = ("rbf", "poly")
Matrix = Any  # a 2-D array or a SciPy CSR array
_LEAST_SINGLE, _LEAST_DOUBLE = -78, -630  # exponents; products of less are subnormal, and slow
_EVEN_TERMS, _ODD_TERMS = (
    tuple(math.log(2) ** n / math.factorial(n) for n in range(last, -1, -2)) for last in (12, 11)
)
_FRACTION_BITS = 52
_TO_EXPONENT = 2.0**_FRACTION_BITS + 1023  # adding it leaves a biased exponent in the lowest bits


@jit(helper=True, reorder=True)
def _double_exp(x: float) -> float:
    """`exp` in float64, to 3e-16 * (2 + |x|) of its value, for x from _LEAST_DOUBLE to 0."""
    power = x * math.log2(math.e)
    whole = np.rint(power)
    fraction, even, odd = power - whole, _EVEN_TERMS[0], _ODD_TERMS[0]
    for coefficient in _EVEN_TERMS[1:]:  # two short chains run side by side
        even = even * (fraction * fraction) + coefficient
    for coefficient in _ODD_TERMS[1:]:
        odd = odd * (fraction * fraction) + coefficient
    bits = np.int64(np.float64(whole + _TO_EXPONENT).view(np.int64) << _FRACTION_BITS)
    return (even + odd * fraction) * bits.view(np.float64)  # type: ignore[no-any-return]


@jit(reorder=True)
def gaussians(dots: Array, square: float, squares: Array, gamma: float) -> None:
    """Turn one row's dot products with others into exp(-gamma * squared distance)."""
    number, is_double = dots.dtype.type, isinstance(square, np.float64)
    least = number(_LEAST_DOUBLE if is_double else _LEAST_SINGLE)
    for other in range(len(dots)):
        exponent = number(gamma) * (dots[other] + dots[other] - square - squares[other])
        exponent = max(min(exponent, number(0)), least)  # NaN stays NaN
        dots[other] = _double_exp(exponent) if is_double else exp(float32(exponent))


@jit
def _all_gaussians(dots: Array, left: Array, right: Array, gamma: float) -> None:
    for row in range(len(left)):
        gaussians(dots[row], left[row], right, gamma)


def check_figures(figures: Array, rows: Rows, chosen: Array) -> None:
    """`figures` has a column for each of the chosen rows, and must be finite."""
    if not (is_finite := np.isfinite(figures).all(axis=0)).all():
        raise not_finite(rows, int(chosen[is_finite.argmin()]))


class Vectors(NamedTuple):
    matrix: Matrix
    squares: Array  # of each row's length

    @classmethod
    def of(cls, matrix: Matrix) -> Vectors:
        if isinstance(matrix, np.ndarray):
            return cls(matrix, np.einsum("ij,ij->i", matrix, matrix))
        return cls(matrix, matrix.multiply(matrix).sum(axis=1))

    def take(self, chosen: Array | slice) -> Vectors:
        return Vectors(self.matrix[chosen], self.squares[chosen])

    def fingerprints(self) -> list[bytes]:
        """The same for a row whenever it comes back."""
        if isinstance(matrix := self.matrix, np.ndarray):
            as_bytes = f"V{matrix.itemsize * matrix.shape[1]}"
            contents = np.ascontiguousarray(matrix).view(as_bytes).ravel().tolist()
        else:
            pairs = np.column_stack([matrix.indices, matrix.data])
            contents = np.split(pairs, matrix.indptr[1:])[:-1]
        return list(map(xxh3_128_digest, contents))


@dataclass(frozen=True)
class Kernel:
    """rbf: exp(-gamma * |x - s|^2).  poly: (gamma * x.s + coef0)^degree."""

    name: str
    gamma: float
    degree: int
    coef0: float

    def between(self, left: Vectors, right: Vectors) -> Array:
        """Shape (left, right). `right` is a block of few rows."""
        if isinstance(left.matrix, np.ndarray):
            dots: Array = left.matrix @ right.matrix.T
        else:  # sparse times dense is several times faster than sparse times sparse
            used = np.unique(right.matrix.indices)
            dots = left.matrix[:, used] @ right.matrix[:, used].T.toarray(order="C")
        if self.name == "poly":
            return self._power(dots)
        _all_gaussians(dots, left.squares, right.squares, self.gamma)
        return dots

    def with_itself(self, vectors: Vectors) -> Array:
        squares = vectors.squares
        return self._power(squares.copy()) if self.name == "poly" else np.ones_like(squares)

    def _power(self, dots: Array) -> Array:
        dots *= self.gamma
        dots += self.coef0
        power = dots.copy()
        for bit in f"{self.degree:b}"[1:]:  # `**` calls pow, which is ten times slower
            power *= power
            if bit == "1":
                power *= dots
        return power


def as_matrix(rows: Rows, chosen: Array, n_columns: int, is_sparse: bool, dtype: Any) -> Matrix:
    """A copy of the chosen rows, in the given storage."""
    if not (isinstance(rows, Csr) or is_sparse):
        return rows[chosen].astype(dtype, copy=False)
    taken = take_rows(rows, chosen)
    parts = (taken.values, taken.columns, taken.starts) if isinstance(taken, Csr) else taken
    matrix = csr_array(parts, (len(chosen), n_columns), dtype, copy=True)
    matrix.sum_duplicates()
    return matrix if is_sparse else matrix.toarray()


class Support:
    """The distinct rows that have caused an update, all dense or all sparse.

    Dense ones are kept less `centre`: far from the origin, rounding would drown their distances.
    """

    def __init__(self, matrix: Matrix, centre: Array) -> None:
        self.centre, self.is_sparse = centre, not isinstance(matrix, np.ndarray)
        self._hold(matrix)

    def _hold(self, matrix: Matrix) -> None:
        self.vectors = Vectors.of(matrix)
        self._room = matrix  # dense rows go into spare room at its end
        self._places: dict[bytes, int] | None = None  # prediction does without

    def __len__(self) -> int:
        return len(self.vectors.squares)

    def widen(self, n_columns: int) -> None:
        matrix = self.vectors.matrix
        if self.is_sparse:
            matrix.resize(len(self), n_columns)
        elif extra := n_columns - matrix.shape[1]:
            self.centre = np.pad(self.centre, (0, extra))
            self._hold(np.pad(matrix, ((0, 0), (0, extra))))

    def block(self, rows: Rows, chosen: Array) -> Vectors:
        """The chosen rows in the form of the support vectors."""
        like = self.vectors.matrix
        matrix = as_matrix(rows, chosen, like.shape[1], self.is_sparse, like.dtype)
        if not self.is_sparse:
            matrix -= self.centre
        block = Vectors.of(matrix)
        check_figures(block.squares[None], rows, chosen)
        return block

    def admit(self, rows: Vectors, limit: float) -> Array:
        """Each row's place. New rows are added until there are `limit`; the rest get -1."""
        if self._places is None:
            self._places = {key: place for place, key in enumerate(self.vectors.fingerprints())}
        places, keys, count, new = self._places, rows.fingerprints(), len(self), []
        for row, key in enumerate(keys):
            if key not in places and count < limit:
                places[key], count = count, count + 1
                new.append(row)
        if new:
            self._append(rows.take(np.array(new)))
        return np.array([places.get(key, -1) for key in keys])

    def _append(self, rows: Vectors) -> None:
        known, squares = len(self), np.concatenate([self.vectors.squares, rows.squares])
        if self.is_sparse:
            self._room = vstack([self.vectors.matrix, rows.matrix], "csr")
            self.vectors = Vectors(self._room, squares)
            return
        if len(squares) > len(self._room) or not self._room.flags.writeable:
            shape = (2 * len(squares), self._room.shape[1])
            size = math.prod(shape) * self._room.itemsize
            require_memory(size, f"{len(squares):,} support vectors", "Set a smaller budget.")
            self._room = np.empty(shape, self._room.dtype)
            self._room[:known] = self.vectors.matrix
        self._room[known : len(squares)] = rows.matrix
        self.vectors = Vectors(self._room[: len(squares)], squares)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_room": self.vectors.matrix}

    def arrays(self) -> dict[str, Array]:
        matrix = self.vectors.matrix
        if self.is_sparse:
            return {"values": matrix.data, "columns": matrix.indices, "starts": matrix.indptr}
        return {"values": matrix, "centre": self.centre}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array], n_columns: int) -> Support:
        values = arrays["values"]
        if values.dtype not in (np.float32, np.float64) or not np.isfinite(values).all():
            raise InputError("its support vectors are not finite numbers")
        if "centre" in arrays:
            if not values.shape[1:] == arrays["centre"].shape == (n_columns,):
                raise InputError("its support vectors do not fit its features")
            return cls(values, arrays["centre"].astype(values.dtype))
        starts = arrays["starts"]
        matrix = csr_array((values, arrays["columns"], starts), (len(starts) - 1, n_columns))
        matrix.check_format(full_check=True)
        return cls(matrix, np.zeros(0))
