import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from proofs import oracle
from proofs.oracle import XOR, planted, tables

from rosenblatt import check_separability


@given(st.one_of(tables(most_rows=7), tables(classes=3, most_rows=4)), st.booleans())
def test_the_bounds_hold_the_true_minimum(table, bias):
    X, y = table
    result = check_separability(X, y, fit_intercept=bias, repair=True)
    assert result.verify(X, y)
    assert (result.repair is None) == result.separable
    if result.separable:
        return
    rows, per_row = oracle.inequalities(X, y, bias), len(result.classes) - 1

    def mends(removed):
        return oracle.solvable([a for i, a in enumerate(rows) if i // per_row not in removed])

    assert mends(result.repair.rows)
    fewer = itertools.combinations(range(len(y)), result.repair.lower_bound - 1)
    assert not any(map(mends, fewer))


def test_xor_loses_one_row():
    repair = check_separability(*XOR, repair=True).repair
    assert (len(repair.rows), repair.lower_bound, repair.finished) == (1, 1, True)


def test_flipped_labels_are_found_and_proved_fewest():
    X, y = planted(3000, 8, flips=12, seed=3)
    repair = check_separability(X, y, repair=True).repair
    assert set(repair.rows) == set(range(12)) - {6}  # row 6 is so near the plane that it fits
    assert repair.lower_bound == 11
    assert np.delete((X @ repair.coef + repair.intercept > 0) == y, repair.rows).all()


def test_wrong_labels_among_many_classes():
    random = np.random.default_rng(0)
    y = np.arange(600) % 4
    X = 8 * np.eye(4)[y] + random.normal(size=(600, 4))
    y[:5] = (y[:5] + 1) % 4
    result = check_separability(X, y, repair=True)
    assert (result.repair.rows.tolist(), result.repair.lower_bound) == ([0, 1, 2, 3, 4], 5)
    assert result.verify(X, y)
