"""The user's numbers and labels, unchanged in meaning, and the digest that names them.

A float64 stands for the shortest decimal that reads back as it, which is what `repr` prints.
Other number types are converted only where they print as the same decimal afterwards.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np
import scipy
lazy import pyarrow  # prints the same digits as NumPy, several times faster

from rosenblatt.core.arrays import is_sparse, number_labels
from rosenblatt.core.errors import InputError
from rosenblatt.core.memory import require_memory
from rosenblatt.core.rows import Array
from rosenblatt.core.threads import share_out, thread_count

Matrix = Any  # a C-ordered float64 array, or a csr_array with sorted columns and no stored zero
_BLOCK = 1 << 16  # numbers handled at a time, so that temporaries stay in the cache


@dataclass(frozen=True)
class Dataset:
    X: Matrix
    labels: Array  # class numbers, (rows,); of two classes, 1 is the positive one
    classes: tuple[Any, ...]  # None stands for "the rest", or for a class that has no row
    names: tuple[str, ...] | None  # of the columns, if they have any
    positive: str | None

    def digest(self) -> str:
        """SHA-256 of the shape, labels and numbers, as docs/certificates.md lays them out."""
        parts = [(np.array(self.X.shape), "<i8"), (self.labels, "<i8")]
        if is_sparse(self.X):
            parts += [(self.X.indptr, "<i8"), (self.X.indices, "<i8"), (self.X.data, "<f8")]
        else:
            parts.append((self.X, "<f8"))
        digest = hashlib.sha256()
        for array, layout in parts:
            for block in _blocks(array):
                digest.update((block + 0).astype(layout, copy=False).data)  # -0.0 + 0 is 0.0
        return digest.hexdigest()


def as_dataset(X: Any, y: Any, positive: Any = None) -> Dataset:
    """Check an array, sparse matrix or data frame and its labels."""
    columns = getattr(X, "column_names", getattr(X, "columns", None))
    names = None if columns is None else tuple(map(str, columns))
    if columns is not None:
        matrix = _from_frame(X, list(columns))
    else:
        matrix = _from_sparse(X) if is_sparse(X) else _from_array(X)
    if matrix.shape[0] == 0:
        raise InputError("X has no rows.")
    matrix = stored_by_density(matrix)
    _require_finite(matrix, names)
    labels, classes = _class_numbers(y, matrix.shape[0], positive)
    return Dataset(matrix, labels, classes, names, None if positive is None else str(classes[1]))


def _blocks(array: Array) -> Iterator[Array]:
    flat = array.reshape(-1)
    return (flat[start : start + _BLOCK] for start in range(0, len(flat), _BLOCK))


def _from_frame(frame: Any, columns: list[Any]) -> Array:
    if len(set(map(str, columns))) < len(columns):
        raise InputError("Two columns of X have the same name. Rename one.")
    # Column by column, since a common type would change what float32 and large integers mean.
    matrix = np.empty((len(frame), len(columns)))
    for position, name in enumerate(columns):
        matrix[:, position] = _as_float64(np.asarray(frame[name]), f"Column {name!r}")
    return matrix


def _from_array(X: Any) -> Array:
    if np.ma.is_masked(X):
        raise InputError("X has masked values. Fill them in or drop those rows.")
    try:
        array = np.asarray(X)
    except ValueError:
        raise InputError("The rows of X differ in length.") from None
    if array.ndim not in (1, 2):
        raise InputError(f"X must have the shape (rows, columns), not {array.shape}.")
    if isinstance(X, list | tuple) and array.dtype == float and (abs(array) >= 2**53).any():
        array = np.array(X, object)  # NumPy rounds a large integer that stands among floats
    return _as_float64(array[:, None] if array.ndim == 1 else array, "X")


def _from_sparse(X: Any) -> Matrix:
    if X.ndim != 2:
        raise InputError(f"X must have the shape (rows, columns), not {X.shape}.")
    try:
        matrix = scipy.sparse.csr_array(X, copy=True)
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise InputError(f"X is not a valid sparse matrix: {error}.") from None
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    matrix.data = _as_float64(matrix.data, "X")
    return matrix


def _as_float64(values: Array, where: str) -> Array:
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind == "f" and size == 8:
        return np.ascontiguousarray(values, np.float64)
    if kind not in "biufO":
        raise _not_numbers(where, values.dtype)
    require_memory(8 * values.size, "A float64 copy of X", "Check fewer rows or columns.")
    result = np.empty(values.shape)

    def convert(blocks: tuple[Array, Array]) -> None:
        source, target = blocks
        if kind == "O" or size > 8:
            target[:] = [_same_decimal(value, where) for value in source]
        elif kind == "f":
            target[:] = _widened(source)
        else:
            target[:] = source
            for value in source[abs(target) >= 2**53]:
                _same_decimal(value, where)

    threads = thread_count(None) if kind == "f" and values.size > _BLOCK else 1
    share_out(convert, list(zip(_blocks(values), _blocks(result), strict=True)), threads)
    return result


def _widened(values: Array) -> Array:
    """float32 0.1 prints as 0.1, but a cast would make it 0.10000000149011612."""
    if ((values == np.rint(values)) & (abs(values) <= 2048)).all():
        return values
    if values.dtype != np.float32:
        return values.astype(str).astype(np.float64)
    return np.asarray(pyarrow.array(values).cast("string").cast("float64"))


def _same_decimal(value: Any, where: str) -> float:
    if isinstance(value, float | bool | np.bool_):
        return float(value)
    if not isinstance(value, Real | Decimal):
        raise _not_numbers(where, repr(value)[:40])
    try:
        exact = Fraction(str(value))
        if Fraction(repr(float(exact))) == exact:
            return float(exact)
    except ValueError, OverflowError:
        pass
    raise InputError(
        f"{where} holds {value}, which float64 cannot hold exactly, and a proof about a rounded "
        "copy would prove nothing. Subtract an offset, or round the column yourself."
    )


def _not_numbers(where: str, found: object) -> InputError:
    return InputError(
        f"{where} must hold numbers, not {found}. "
        "Fill in missing values, and encode categories first, as with pandas.get_dummies."
    )


def stored_by_density(matrix: Matrix) -> Matrix:
    """Storage follows from the numbers alone, so dense and sparse input give the same result."""
    needed = (matrix.shape[0] * matrix.shape[1] - 10_000) / 4  # nonzero numbers, to be dense
    if is_sparse(matrix):
        return matrix.toarray() if matrix.nnz >= needed else matrix
    for block in _blocks(matrix):
        needed -= np.count_nonzero(block != 0)
        if needed <= 0:
            break
    if needed <= 0:
        return matrix
    filled = np.flatnonzero(matrix != 0)
    starts = np.searchsorted(filled, np.arange(len(matrix) + 1) * matrix.shape[1])
    entries = matrix.reshape(-1)[filled], filled % matrix.shape[1], starts
    return scipy.sparse.csr_array(entries, shape=matrix.shape)


def _require_finite(matrix: Matrix, names: tuple[str, ...] | None) -> None:
    values = matrix.data if is_sparse(matrix) else matrix
    if all(np.isfinite(block).all() for block in _blocks(values)):
        return
    entries = scipy.sparse.coo_array(matrix)
    first = np.argmin(np.isfinite(entries.data))
    column = repr(names[entries.col[first]]) if names else entries.col[first]
    raise InputError(
        f"X holds {entries.data[first]} in row {entries.row[first]}, column {column}. "
        "Fill it in or drop the row."
    )


def _class_numbers(y: Any, rows: int, positive: Any) -> tuple[Array, tuple[Any, ...]]:
    values = np.asarray(y)
    if values.shape not in ((rows,), (rows, 1)):
        raise InputError(f"y must hold one label for each of {rows:,} rows, not {values.shape}.")
    try:
        distinct, numbers = number_labels(values.reshape(-1))
        classes = distinct.tolist()
        complete = not any(label is None or label != label for label in classes)
    except TypeError, InputError:
        complete = False
    if not complete:
        raise InputError("y has missing labels, or mixes text with numbers. Give each row a class.")
    labels = numbers.astype(np.intp)
    if positive is not None:
        for number, label in enumerate(classes):
            if label == positive or str(label) == str(positive):
                return (labels == number).astype(np.intp), (None, label)
        shown = ", ".join(map(repr, classes[:10]))
        raise InputError(f"No row has the class {positive!r}. Classes include {shown}.")
    if len(classes) > 2 and values.dtype.kind == "f" and (distinct % 1 != 0).any():
        raise InputError("y holds measurements, not classes. Give classes, such as y > 0.")
    if len(classes) > 1:
        return labels, tuple(classes)
    return (labels, (*classes, None)) if classes[0] in (0, -1) else (labels + 1, (None, *classes))
