"""Tasks that no plane can do, and what hidden units make of them."""

import itertools

import numpy as np
import pytest

from rosenblatt import MLPClassifier, check_separability


def parity(bits):
    X = np.array(list(itertools.product([0.0, 1.0], repeat=bits)))
    return X, X.sum(axis=1) % 2


def shifted(size, *patterns):
    rings = [np.isin(np.arange(size), pattern).astype(float) for pattern in patterns]
    X = np.array([np.roll(ring, shift) for ring in rings for shift in range(size)])
    return X, np.repeat([0, 1], size)


TASKS = {
    "xor": parity(2),
    "parity of 4": parity(4),
    "parity of 7": parity(7),
    "ring of 16": shifted(16, [0, 3, 4, 7], [0, 1, 5, 6]),
    "ring of 8": shifted(8, [0, 1, 3, 4], [0, 1, 2, 5]),
}


@pytest.mark.parametrize("task", TASKS)
def test_every_seed_learns_hidden_units_that_separate(task):
    X, y = TASKS[task]
    assert check_separability(X, y).separable is False
    for seed in range(20):
        model = MLPClassifier(random_state=seed).fit(X, y)
        assert (model.predict(X) == y).all()
        hidden = model.transform(X)
        proof = check_separability(hidden, y)
        assert proof.separable
        assert proof.verify(hidden, y)


@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic"])
def test_every_bent_unit_learns_xor_in_a_deep_stack(activation):
    X, y = TASKS["xor"]
    assert MLPClassifier((20, 20, 20), activation).fit(X, y).score(X, y) == 1


def test_identity_layers_are_one_linear_map_and_fail_xor():
    X, y = TASKS["xor"]
    model = MLPClassifier((8, 8, 8), "identity").fit(X, y)
    assert model.score(X, y) <= 0.75
    assert not model.converged_
    assert model.loss_curve_[-1] == pytest.approx(np.log(2), abs=1e-3)

    model.fit(X, [0, 0, 0, 1])  # a task that leaves the map far from zero
    weights, bias = np.eye(2), np.zeros(2)
    for layer, offset in zip(model.coefs_, model.intercepts_, strict=True):
        weights, bias = weights @ layer, bias @ layer + offset
    anywhere = np.random.default_rng(0).normal(size=(50, 2))
    assert np.abs(weights).min() > 1
    expected = (anywhere @ weights + bias)[:, 0]
    np.testing.assert_allclose(model.decision_function(anywhere), expected, atol=1e-3)
