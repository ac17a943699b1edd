from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from proofs.oracle import XOR
from scipy import sparse

from rosenblatt import InputError, check_separability, detect_separation
from rosenblatt.proofs.dataset import as_dataset

ON_A_LINE = np.array([(0.1, 0.3), (0.3, 0.9), (0.2, 0.6)])


@pytest.mark.parametrize(
    "X",
    [
        ON_A_LINE.astype(np.float32),
        ON_A_LINE.astype(np.float16),
        ON_A_LINE.astype(">f8"),
        ON_A_LINE.astype(">f4"),
        np.asfortranarray(ON_A_LINE),
        sparse.coo_matrix(ON_A_LINE.astype(np.float32)),
        pd.DataFrame(ON_A_LINE).astype({0: np.float32, 1: "Float64"}),
        pa.table({"a": ON_A_LINE[:, 0], "b": ON_A_LINE[:, 1]}),
        [[Decimal("0.1"), Fraction(3, 10)], [0.3, 0.9], [0.2, 0.6]],
    ],
)
def test_a_number_means_the_decimal_that_it_prints_as(X):
    expected = check_separability(ON_A_LINE, [0, 0, 1]).certificate()
    assert expected["claim"] == "not-separable"
    assert check_separability(X, [0, 0, 1]).certificate() == expected


def test_every_float32_keeps_its_printed_digits():
    values = np.random.default_rng(0).integers(0, 0x7F800000, 50_000, np.uint32).view(np.float32)
    values = np.append(values, np.float32(2) ** np.arange(-149, 128, dtype=np.float32))
    widened = as_dataset(values, np.zeros(len(values))).X[:, 0]
    assert widened.tolist() == [float(str(value)) for value in values]


@pytest.mark.parametrize("density", [0.02, 0.9])
def test_dense_and_sparse_give_one_certificate(density):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 80)) * (random.random((300, 80)) < density)  # holds -0.0
    y = X.sum(axis=1) > 0
    dense, stored = (check_separability(form, y) for form in (X, sparse.csc_array(X)))
    assert dense.certificate() == stored.certificate()


def test_a_sparse_matrix_is_left_untouched_and_its_repeats_add_up():
    X = sparse.csr_array(([1.0, 1.0, 0.0, 2.0], [0, 0, 1, 0], [0, 3, 4]), shape=(2, 2))
    assert check_separability(X, [0, 1]).identical
    assert X.nnz == 4


@pytest.mark.parametrize(("label", "sign"), [(0, -1), (-1, -1), (1, 1), ("spam", 1)])
def test_a_single_class_is_separable(label, sign):
    result = check_separability([[1.0], [-1.0]], [label, label])
    assert np.sign(result.intercept) == sign


def test_no_columns_leave_only_the_intercept():
    assert detect_separation(np.zeros((3, 0)), [0, 1, 1]).directions == {"intercept": "finite"}


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        ([[0, 1], [np.nan, 2]], [0, 1], {}, "nan in row 1, column 0"),
        (pd.DataFrame({"age": [1, np.inf]}), [0, 1], {}, "inf in row 1, column 'age'"),
        (pd.DataFrame({"town": ["a", "b"]}), [0, 1], {}, "'town' must hold numbers"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], {}, "same name"),
        (np.array([2**53, 2**53 + 1]), [0, 1], {}, "9007199254740993"),
        ([0.5, 2**53 + 1], [0, 1], {}, "9007199254740993"),
        ([Fraction(1, 3), 1], [0, 1], {}, "1/3"),
        ([1j, 2], [0, 1], {}, "must hold numbers"),
        (np.ma.array([1, 2], mask=[0, 1]), [0, 1], {}, "masked"),
        ([[1], [1, 2]], [0, 1], {}, "differ in length"),
        (np.zeros((2, 2, 2)), [0, 1], {}, "shape"),
        (np.zeros((0, 2)), [], {}, "no rows"),
        (np.zeros((2, 0)), [0, 1], {"fit_intercept": False}, "no columns"),
        (sparse.csr_array(([1.0], [9], [0, 1]), shape=(1, 2)), [0], {}, "not a valid sparse"),
        ([1, 2], [0], {}, "one label for each"),
        ([1, 2], [0, np.nan], {}, "missing labels"),
        ([1, 2], ["a", None], {}, "missing labels"),
        ([1, 2, 3], [0.1, 0.2, 0.3], {}, "measurements"),
        (*XOR, {"positive": 2}, "No row has the class 2"),
        (*XOR, {"time_limit": 0}, "time limit"),
        (*XOR, {"time_limit": float("nan")}, "time limit"),
    ],
)
def test_bad_input_gets_a_clear_error(X, y, options, message):
    with pytest.raises(InputError, match=message):
        check_separability(X, y, **options)
