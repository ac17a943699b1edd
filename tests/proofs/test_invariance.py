"""The group invariance theorem, against listing every moved copy of every row."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from proofs.oracle import forged
from scipy import sparse

from rosenblatt import (
    InputError,
    check_invariance,
    check_separability,
    image_group,
    verify_certificate,
)

PALETTES = [[0, 1], [-2, -1, 0, 1, 3], [0.1, 0.2, 0.3, -0.3], [1 / 3, 2 / 3, 1, 0, -1 / 3, 1e-17]]


def members(generators):
    group = [tuple(range(len(generators[0])))]
    for member in group:
        group += {tuple(member[i] for i in generator) for generator in generators} - set(group)
    return np.array(group)


def augmented(X, y, generators):
    group = members(generators)
    return X[:, group].reshape(-1, X.shape[1]), np.repeat(y, len(group))


@st.composite
def tasks(draw):
    width, count = draw(st.integers(1, 4)), draw(st.integers(2, 6))
    cell, label = st.sampled_from(draw(st.sampled_from(PALETTES))), st.integers(0, 2)
    X = [[draw(cell) for _ in range(width)] for _ in range(count)]
    y = np.array([draw(label) for _ in X]) % draw(st.integers(2, 3))
    generators = draw(st.lists(st.permutations(range(width)), min_size=1, max_size=2))
    return np.array(X, float), y, generators


@given(tasks(), st.booleans())
def test_agrees_with_brute_force_augmentation(task, bias):
    X, y, generators = task
    result = check_invariance(X, y, generators, fit_intercept=bias)
    listed = check_separability(*augmented(X, y, generators), fit_intercept=bias)
    assert result.separable is listed.separable
    assert result.verify(X, y)
    if result.separable:
        assert result.margin <= listed.margin_upper_bound
        assert result.margin_upper_bound >= listed.margin


def test_weights_and_margin_are_about_the_columns_of_every_copy():
    X = np.random.default_rng(0).normal(size=(40, 6))
    y = X[:, [0, 2, 3, 5]].sum(axis=1) > 2 * X[:, [1, 4]].sum(axis=1)
    group = np.vstack([image_group("flip", (2, 3)), [[3, 4, 5, 0, 1, 2]]])
    result = check_invariance(X, y, group)
    copies, labels = augmented(X, y, group)
    signs = 2 * labels - 1
    slacks = signs * (copies @ result.coef + result.intercept)
    length = np.linalg.norm([*result.coef, result.intercept])
    assert result.orbits.tolist() == [0, 1, 0, 0, 1, 0]
    assert slacks.min() / length == pytest.approx(result.margin, rel=1e-3)
    generous = signs * (copies @ result.generous_coef + result.generous_intercept)
    assert (generous >= (copies**2).sum(axis=1) + 1).all()


def test_under_shifts_a_unit_can_only_count_pixels():
    X = np.zeros((2, 16))
    X[0, [0, 3, 4, 7]] = X[1, [0, 1, 5, 6]] = 1
    result = check_invariance(X, [0, 1], image_group("shift", 16))
    assert (result.separable, result.conflict.tolist()) == (False, [0, 1])
    assert "only count pixels" in result.explanation
    assert check_separability(X, [0, 1]).separable


@pytest.mark.parametrize(("moves", "shape"), [("shift", (28, 28)), ("permute", 100)])
def test_huge_groups_are_never_listed(moves, shape):
    group = image_group(moves, shape)
    X = (np.random.default_rng(0).random((300, group.shape[1])) < 0.1).astype(float)
    heavy = X.sum(axis=1) > X.sum(axis=1).mean()
    for y, expected in [(heavy, True), (X[:, 0], False)]:
        result = check_invariance(sparse.csr_array(X), y, group)
        assert (result.separable, result.verify(X, y)) == (expected, True)


def test_sums_that_floats_cannot_tell_apart_or_would_invent():
    swap = [[1, 0]]
    X = [[1e20, 1e-20], [1e20, 2e-20]]
    result = check_invariance(X, [0, 1], swap)
    assert (result.separable, result.verify(X, [0, 1])) == (True, True)
    X = [[1 / 3, 0.1, 0.7], [0.7, 0.1, 1 / 3]]
    assert check_invariance(X, [0, 1], image_group("shift", 3)).separable is False


def test_repair_names_the_rows_that_break_the_count():
    X = np.tril(np.ones((9, 9)))
    y = np.array([0, 0, 0, 0, 1, 1, 1, 1, 0])
    result = check_invariance(X, y, image_group("shift", 9), repair=True)
    assert (result.repair.rows.tolist(), result.repair.coef.shape) == ([8], (9,))
    assert result.verify(X, y)


def test_a_certificate_is_bound_to_its_group():
    X, y = [[1, 1, 0, 0], [1, 0, 1, 0]], [0, 1]
    proof = check_invariance(X, y, [[1, 2, 3, 0]]).certificate()
    for generators in ([], [[1, 0, 2, 3]], [[0, 0, 0, 0]], [[1, 2, 3]], "shift", [[True] * 4]):
        record = proof["features"] | {"generators": generators}
        assert not verify_certificate(forged(proof, features=record), X, y)


@pytest.mark.parametrize(
    ("moves", "shape", "size"),
    [("shift", (3, 4), 12), ("flip", (2, 3), 2), ("rotate,flip", (3, 3), 8), ("permute", 4, 24)],
)
def test_image_groups_have_their_known_sizes(moves, shape, size):
    assert len(members(image_group(moves, shape))) == size


@pytest.mark.parametrize("generators", [[[0, 0]], [[0, 1, 2]], [[1.5, 0]], [[0, 1], [0]], 3, "ab"])
def test_bad_generators_are_refused(generators):
    with pytest.raises(InputError, match="Each generator"):
        check_invariance([[0, 1], [1, 1]], [0, 1], generators)
