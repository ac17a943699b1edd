import numpy as np
import pytest

from rosenblatt import check_separability
from rosenblatt.proofs.deadline import Deadline
from rosenblatt.proofs.lifting import first_column_of_inverse
from rosenblatt.proofs.rational import ONE, NullSpace, whole_numbers

KINDS = {
    "long": lambda rows: rows,
    "short": lambda rows: rows.round(2),
    "whole": lambda rows: np.rint(20 * rows),
    "scaled": lambda rows: rows * 10.0 ** np.linspace(-30, 30, rows.shape[1]),
    "sparse": lambda rows: rows * (abs(rows) > 0.02),
}


def around_origin(count, seed):
    rows = np.random.default_rng(seed).normal(size=(count, count - 1))
    return rows - rows.mean(axis=0)


def lifted(rows):
    return first_column_of_inverse(np.vstack([np.ones(len(rows)), rows.T]))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [2, 3, 15, 16, 17, 40])
def test_the_multipliers_are_those_of_exact_elimination(kind, count):
    for seed in range(3):
        rows = KINDS[kind](around_origin(count, seed))
        expected = whole_numbers(NullSpace(rows.T, Deadline(None)).solution(np.full(count, ONE)))
        assert lifted(rows) in (expected, [-number for number in expected])


def test_denominators_that_the_first_unknown_lacks_are_found():
    """The shares are 1/2, 1/3, 1/7 and 1/42."""
    rows = np.array([[2.0, 2, 2], [-3, 0, 0], [0, -7, 0], [0, 0, -42]])
    assert lifted(rows) == [21, 14, 6, 1]


@pytest.mark.parametrize("trouble", ["collinear", "tiny"])
def test_elimination_takes_over_where_floats_give_up(trouble):
    rows = around_origin(12, 0)
    if trouble == "collinear":
        rows[:, 1] = rows[:, 0] + 1e-11 * rows[:, 1]
    else:
        rows[1, 0], rows[0, 0] = rows[1, 0] + rows[0, 0], 1e-90
    assert lifted(rows) is None
    result = check_separability(rows, np.ones(12), fit_intercept=False)
    assert len(result.multipliers) == 12
    assert result.verify(rows, np.ones(12))
