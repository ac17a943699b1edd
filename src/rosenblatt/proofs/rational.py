"""Exact arithmetic on NumPy arrays of FLINT rationals."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

from rosenblatt.core.memory import require_memory
from rosenblatt.core.rows import Array
from rosenblatt.features.decimals import decimal_places
from rosenblatt.proofs import elimination
from rosenblatt.proofs.deadline import Deadline, OutOfTime
from rosenblatt.proofs.printing import decimal_parts

ZERO: Any = fmpq(0)  # Any, since NumPy's type hints know no scalars but their own
ONE: Any = fmpq(1)
FEW = 36  # numbers, which are quicker worked exactly than by any short cut
_BRIEF_WORK = 1e9  # an elimination of about half a second


def objects(values: Iterable[Any]) -> Array:
    return np.fromiter(values, object)


def all_but(places: Array, count: int) -> Array:
    """The other numbers below `count`, in order."""
    missing: Array = np.bincount(places, minlength=count) == 0
    return missing.nonzero()[0]


def rationals(values: Array, deadline: Deadline | None = None) -> Array:
    """Each float as the decimal that it prints as. Rationals pass through."""
    if values.dtype == object:
        return values
    if values.size <= FEW:
        return _decimals(values).reshape(values.shape)
    require_memory(64 * values.size, "Exact arithmetic on these rows", "Check fewer columns.")
    distinct, places = np.unique(values, return_inverse=True)
    exact = np.empty(len(distinct), object)
    for start in range(0, len(distinct), 20_000):
        if deadline:
            deadline.check()
        exact[start : start + 20_000] = _decimals(distinct[start : start + 20_000])
    return exact[places].reshape(values.shape)


def _decimals(values: Array) -> Array:
    parts = zip(*(part.tolist() for part in decimal_parts(values)), strict=True)
    return objects(fmpq(n, 10**k) if k > 0 else fmpq(n * 10**-k) for n, k in parts)


def floats(values: Array) -> Array:
    """The nearest floats, held within 1e300. Floats pass through."""
    if values.dtype != object:
        return values
    return np.fromiter(map(_float, values.flat), float).reshape(values.shape)


def _float(value: fmpq) -> float:
    try:
        # Python rounds this quotient correctly.
        return max(-1e300, min(int(value.p) / int(value.q), 1e300))
    except OverflowError:
        return 1e300 if value > 0 else -1e300


def unit_scaled(values: Array) -> Array:
    """Rationals divided by the largest magnitude among them, so that none overflows a float."""
    return values / (max(map(abs, values), default=0) or 1)


def whole_numbers(values: Array) -> list[int]:
    """The smallest whole numbers in the same proportions."""
    scaled = _flint(values[None]).numer_denom()[0].entries()
    divisor = reduce(fmpz.gcd, scaled, fmpz(0)) or 1
    return [int(value // divisor) for value in scaled]


def product(left: Array, right: Array) -> Array:
    """left @ right, for a matrix and a matrix or vector."""
    columns = right if right.ndim == 2 else right[:, None]
    entries = (_flint(left) * _flint(columns)).entries()
    return objects(entries).reshape(len(left), *right.shape[1:])


def _flint(matrix: Array) -> fmpq_mat:
    rows, columns = matrix.shape
    places = decimal_places(matrix) if matrix.dtype != object and matrix.size > FEW else None
    if places is not None:
        numerators = np.rint(matrix * float(10**places)).astype(np.int64).ravel().tolist()
        return fmpq_mat(fmpz_mat(rows, columns, numerators)) / fmpz(10**places)
    return fmpq_mat(rows, columns, rationals(matrix).ravel().tolist())


class NullSpace:
    """The solutions v of matrix @ v = 0: any v[free], with v[pivots] = relation @ v[free].

    The pivots are the first columns that do not depend on earlier ones. Floats in the matrix
    mean their decimals.
    """

    def __init__(self, matrix: Array, deadline: Deadline) -> None:
        deadline.check()
        if _is_brief(matrix):
            pivots, relation = elimination.eliminate(_flint(matrix))
        else:
            pivots, relation = _eliminate_in_child(matrix, deadline)
        self.pivots = np.array(pivots, np.intp)
        self.free = all_but(self.pivots, matrix.shape[1])
        self.relation = objects(relation).reshape(len(self.pivots), len(self.free))

    def solution(self, guess: Array) -> Array:
        """The solution that agrees with `guess` on the free columns."""
        vector = guess.copy()
        vector[self.pivots] = product(self.relation, guess[self.free])
        return vector


def _is_brief(matrix: Array) -> bool:
    rows, columns = matrix.shape
    if matrix.size <= FEW and matrix.dtype != object:
        return True
    sample = rationals(matrix.flat[:: 1 + 2 * (matrix.size // 128)])
    bits = max((value.height_bits() for value in sample), default=0)
    work = matrix.size * min(rows, columns) * (bits + 8) * max(1, (columns - rows) / 2)
    return bool(work < _BRIEF_WORK)


def _eliminate_in_child(matrix: Array, deadline: Deadline) -> tuple[list[int], list[fmpq]]:
    """A FLINT call cannot be interrupted, so a long one runs in a process that can be killed."""
    with tempfile.TemporaryFile() as request:
        pickle.dump(matrix.shape, request)
        for row in matrix:
            deadline.check()
            pickle.dump([(int(value.p), int(value.q)) for value in rationals(row)], request)
        request.seek(0)
        try:
            child = subprocess.run(
                [sys.executable, "-P", elimination.__file__],
                stdin=request,
                capture_output=True,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                timeout=deadline.left if deadline.left < 1e6 else None,
            )
        except subprocess.TimeoutExpired:
            raise OutOfTime from None
    if child.returncode:  # FLINT aborts when it cannot allocate
        complaint = child.stderr.decode(errors="replace")[-300:]
        raise MemoryError(f"Exact elimination stopped, probably for lack of memory. {complaint}")
    pivots, fractions = pickle.loads(child.stdout)
    relation = []
    for fraction in fractions:
        deadline.check()
        relation.append(fmpq(*fraction))
    return pivots, relation
