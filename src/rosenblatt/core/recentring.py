"""Keeping held-out rows out of the means that their columns are centred on.

Centred rows add up to zero, so each held-out row would lean away from the sum of the others. With
many columns and few rows, that is enough to send nearly every held-out row to the rarer class.
"""

import numpy as np

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array, Csr, Rows, frozen, read_only, values_of

_HARMLESS_ROWS_A_COLUMN = 20


def would_mislead(columns: int, rows: int) -> bool:
    """Whether it matters, for so many columns that were centred on so many rows."""
    return rows < _HARMLESS_ROWS_A_COLUMN * columns


def is_centred(rows: Rows) -> bool:
    """Whether most columns have a mean of 0, as after StandardScaler."""
    if isinstance(rows, Csr):
        return False
    return bool(np.mean(abs(rows.mean(axis=0)) <= 1e-4 * abs(rows[:100]).max(axis=0)) > 0.5)


def _firsts(rows: Rows) -> Array:
    """Where each row starts among the values."""
    return rows.starts[:-1].copy() if isinstance(rows, Csr) else np.arange(len(rows)) * len(rows.T)


@jit
def _add_up(values: Array, firsts: Array, total: Array) -> None:
    for first in firsts:
        for column in range(len(total)):
            total[column] += values[first + column]


@jit
def _subtract(values: Array, firsts: Array, mean: Array) -> None:
    for first in firsts:
        for column in range(len(mean)):
            values[first + column] -= mean[column]


def training_total(rows: Rows, held: Array, columns: int) -> Array:
    """Over the rows not held out: the sum of each of the first `columns`, then their count."""
    total = np.append(np.zeros(columns), np.count_nonzero(~held))
    _add_up(read_only(values_of(rows).reshape(-1)), _firsts(rows)[~held], total[:-1])
    return total


def less_mean(rows: Rows, total: Array) -> Rows:
    """A copy, centred on the rows that `total` comes from."""
    values = values_of(rows).copy()
    _subtract(values.reshape(-1), _firsts(rows), total[:-1] / total[-1])
    return frozen(rows._replace(values=values) if isinstance(rows, Csr) else values)
