import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from proofs import oracle
from proofs.oracle import planted, tables
from scipy import sparse

from rosenblatt import InputError, detect_separation
from rosenblatt.proofs.overlap import Splitter


def assert_matches_oracle(X, y, bias):
    found = detect_separation(X, y, fit_intercept=bias)
    rows, words = oracle.separation(X, y, bias)
    assert found.separated_rows.tolist() == rows
    assert found.kind == {0: "overlap", len(y): "complete"}.get(len(rows), "quasi-complete")
    assert list(found.directions.values()) == words
    assert found.verify(X, y)


@settings(max_examples=200)
@given(tables(), st.booleans())
def test_rows_and_directions_match_the_exact_oracle(table, bias):
    assert_matches_oracle(*table, bias)


@given(tables(), st.booleans())
def test_one_conflict_at_a_time_gives_the_same(table, bias):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Splitter, "_try_guess", lambda self: None)
        assert_matches_oracle(*table, bias)


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_rare_levels_and_a_repeated_column_among_continuous_ones(store):
    X, y = planted(3000, 6, flips=600)
    rare = np.zeros((3000, 40))
    rare[np.flatnonzero(y)[:5], 0] = rare[np.flatnonzero(~y)[:3], 1] = 1
    X = store(np.column_stack([X, X[:, 0], rare]))
    found = detect_separation(X, y)
    assert found.separated_rows.tolist() == np.flatnonzero(rare.any(axis=1)).tolist()
    words = ["aliased", *["finite"] * 5, "aliased", "+inf", "-inf", *["aliased"] * 38, "finite"]
    assert list(found.directions.values()) == words
    assert found.verify(X, y)


def test_the_positive_class_sets_the_signs():
    X, y = [1, 4, 4, 9], ["a", "a", "b", "c"]
    assert detect_separation(X, y, positive="a").directions == {"x0": "-inf", "intercept": "+inf"}
    with pytest.raises(InputError, match="two classes"):
        detect_separation(X, y)


def test_directions_are_never_about_changed_data():
    X, y = planted(20, 2)
    found = detect_separation(X, y)
    X[0, 0] += 1
    with pytest.raises(InputError, match="has changed"):
        found.directions  # noqa: B018


def test_a_pickled_result_keeps_its_directions():
    found = pickle.loads(pickle.dumps(detect_separation([-3, 3], [0, 1])))
    assert found.directions == {"x0": "+inf", "intercept": "either"}
