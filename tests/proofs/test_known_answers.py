import itertools

import numpy as np
import pandas as pd
import pytest
from proofs.oracle import XOR
from sklearn.datasets import load_breast_cancer, load_svmlight_file
from sklearn.feature_extraction.text import CountVectorizer

from rosenblatt import check_separability, detect_separation


def load(path):
    if ".svm" in path.name:
        return load_svmlight_file(str(path))
    if path.suffix == ".tsv":
        lines = path.read_text("utf-8").split("\n")
        labels, texts = zip(*(line.split("\t", 1) for line in lines), strict=True)
        return CountVectorizer().fit_transform(texts), labels
    bare = path.stem in ("sonar", "banknote", "ionosphere")
    table = pd.read_csv(path, header=None if bare else 0)
    y = table.pop(table.columns[0 if path.stem in ("mushrooms", "silvapulle1981") else -1])
    return pd.get_dummies(table), y


def assert_answer(X, y, kind, separated=None):
    result, found = check_separability(X, y), detect_separation(X, y)
    assert result.separable is (kind == "complete")
    assert found.kind == kind
    assert len(found.separated_rows) == {"complete": len(y), "overlap": 0}.get(kind, separated)
    assert result.verify(X, y)
    assert found.verify(X, y)
    return found


@pytest.mark.parametrize(
    ("name", "kind", "separated"),
    [
        ("sonar.csv", "complete", None),
        ("mushrooms.csv", "complete", None),
        ("agaricus_train.svm", "complete", None),
        ("hinton1.csv", "complete", None),
        ("hinton3.csv", "complete", None),
        ("sms_spam_collection.tsv", "complete", None),
        ("banknote.csv", "overlap", None),
        ("heart_scale.svm", "overlap", None),
        ("hinton2.csv", "overlap", None),
        ("hinton4.csv", "overlap", None),
        ("endometrial.csv", "quasi-complete", 13),
        ("silvapulle1981.csv", "quasi-complete", 33),
        ("ionosphere.csv", "quasi-complete", 38),
        ("a1a_train.svm", "quasi-complete", 187),
        ("a9a_train.svm.gz", "quasi-complete", 87),
    ],
)
def test_real_data(data, name, kind, separated):
    assert_answer(*load(data / name), kind, separated)


def test_real_directions(data):
    endometrial = detect_separation(*load(data / "endometrial.csv")).directions
    assert endometrial == {"NV": "+inf", "PI": "finite", "EH": "finite", "intercept": "finite"}
    silvapulle = detect_separation(*load(data / "silvapulle1981.csv")).directions
    assert silvapulle == {"ghqs": "+inf", "intercept": "-inf"}


def test_sonars_bound_covers_the_mistakes_of_the_textbook_rule(data):
    assert 2_729_231 <= check_separability(*load(data / "sonar.csv")).mistake_bound < 2e7


def test_breast_cancer():
    assert_answer(*load_breast_cancer(return_X_y=True), "complete")


@pytest.mark.parametrize(
    ("X", "y", "kind", "separated", "directions"),
    [
        (*XOR, "overlap", None, "finite finite finite"),
        ([0, 1e-10], [0, 1], "complete", None, "+inf -inf"),
        ([0, 1, 1.000000000001, 2], [0, 0, 1, 1], "complete", None, "+inf -inf"),
        (
            [(0.1, 0.3), (0.3, 0.9), (0.2, 0.6)],
            [0, 0, 1],
            "overlap",
            None,
            "aliased aliased finite",
        ),
        ([-3, 3], [0, 1], "complete", None, "+inf either"),
        ([1, 4, 4, 9], [0, 0, 1, 1], "quasi-complete", 2, "+inf -inf"),
        (
            [(0, 0), (0, 0), (2, 0), (0, 3), (-1, 5)],
            [0, 1, 1, 1, 1],
            "quasi-complete",
            3,
            "+inf +inf finite",
        ),
    ],
)
def test_traps_for_floating_point_solvers(X, y, kind, separated, directions):
    assert list(assert_answer(X, y, kind, separated).directions.values()) == directions.split()


@pytest.mark.parametrize(
    ("ring", "patterns", "by_pairs"),
    [(16, [(0, 3, 4, 7), (0, 1, 5, 6)], True), (8, [(0, 1, 3, 4), (0, 1, 2, 5)], False)],
)
def test_shifted_patterns_on_a_ring(ring, patterns, by_pairs):
    shifts = itertools.product(patterns, range(ring))
    X = np.array([np.roll(np.isin(range(ring), pattern), by) for pattern, by in shifts], int)
    y = np.repeat([0, 1], ring)
    pair_sums = np.column_stack([(X * np.roll(X, gap, axis=1)).sum(axis=1) for gap in range(ring)])
    assert check_separability(X, y).separable is False
    assert check_separability(pair_sums, y).separable is by_pairs
