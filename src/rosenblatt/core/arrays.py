"""Checks on users' arrays. Compiled loops check nothing, so all input passes through here."""

from typing import Any

import numpy as np

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array, Csr, Rows, read_only, values_of


def is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")


def _floats(values: Array) -> Array:
    dtype = np.float32 if values.dtype == np.float32 else np.float64
    floats = np.ascontiguousarray(values, dtype)
    return read_only(floats if floats.flags.aligned else floats.copy())


def _unsigned(indices: Array) -> Array:
    return read_only(np.ascontiguousarray(indices).view(f"u{indices.itemsize}"))


def as_rows(matrix: Any) -> Rows:
    """A 2-D array or SciPy sparse matrix as rows. C-ordered floats and CSR are not copied."""
    if not is_sparse(matrix):
        return _floats(matrix)
    matrix = matrix.tocsr()
    rows = Csr(
        read_only(np.ascontiguousarray(matrix.indptr, np.int64)),
        _unsigned(matrix.indices),
        _floats(matrix.data),
    )
    starts, entries = rows.starts, min(len(rows.columns), len(rows.values))
    if len(starts) != matrix.shape[0] + 1 or starts[0] != 0 or starts[-1] > entries:
        raise InputError("The sparse matrix is damaged: its indptr does not fit its entries.")
    if (starts[1:] < starts[:-1]).any():
        raise InputError("The sparse matrix is damaged: its indptr decreases.")
    if starts[-1] and rows.columns[: starts[-1]].max() >= matrix.shape[1]:
        raise InputError("The sparse matrix is damaged: a column index is out of range.")
    return rows


def is_scorable(matrix: Any) -> bool:
    """Whether a linear model can score this array as it lies, which beats copying it first."""
    if not isinstance(matrix, np.ndarray) or not (matrix.flags.aligned and matrix.dtype.isnative):
        return False
    return matrix.flags.forc and (matrix.dtype.kind in "iu" or matrix.dtype.char in "fd")


def not_finite(rows: Rows, row: int) -> InputError:
    """The error for a row whose weighted sum came out as NaN or infinity."""
    values = rows.values[slice(*rows.starts[row : row + 2])] if isinstance(rows, Csr) else rows[row]
    if np.isnan(values).any():
        return InputError(f"Input X contains NaN in row {row}. Fill in or drop missing values.")
    if np.isinf(values).any():
        return InputError(f"Input X contains infinity in row {row}. Replace or drop such values.")
    return InputError(
        f"The weighted sum of row {row} is too large for {values_of(rows).dtype}. "
        "Scale the numbers down."
    )


def check_finite(rows: Rows) -> None:
    values = values_of(rows)
    if np.isfinite(values.min(initial=0)) and np.isfinite(values.max(initial=0)):
        return
    first = int(np.isfinite(values).argmin())
    if isinstance(rows, Csr):
        raise not_finite(rows, int(np.searchsorted(rows.starts, first, "right")) - 1)
    raise not_finite(rows, first // rows.shape[1])


def number_labels(labels: Array) -> tuple[Array, Array]:
    """The sorted distinct labels, and each label's position among them as int32."""
    if labels.dtype.kind in "biuf" and len(labels) > 1000:
        low, high = labels.min().item(), labels.max().item()
        if -(2**20) < low <= high < 2**20:  # counting is ten times faster than sorting
            offsets = labels.astype(np.int32)
            if labels.dtype.kind != "f" or (offsets == labels).all():
                offsets -= int(low)
                present = np.bincount(offsets) > 0
                classes = (np.flatnonzero(present) + low).astype(labels.dtype)
                ranks = np.cumsum(present, dtype=np.int32) - 1
                return classes, offsets if present.all() else ranks[offsets]
    try:
        classes = np.unique(labels)
    except TypeError:
        raise InputError(
            "The labels mix types, such as text with numbers or with missing values. "
            "Give every row a label of one type."
        ) from None
    return classes, np.searchsorted(classes, labels).astype(np.int32)
