import itertools
import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from rosenblatt import Perceptron, read_svmlight

STORAGES = [np.asarray, scipy.sparse.csr_array]
TEXTBOOK = {"average": False, "margin": 0, "shuffle": False}


def reference(X, y, passes, margin, average, importance):
    """The rule as its docstring says it, with the average taken the slow way."""
    X = np.column_stack([X, np.ones(len(X))])
    classes = y.max() + 1
    w = np.zeros((1 if classes == 2 else classes, X.shape[1]))
    history, seen, mistakes = [], [], 0
    for _ in range(passes):
        updates = 0
        for x, label, step in zip(X, y, importance, strict=True):
            seen.append(step)
            sums, change = w @ x, np.zeros(len(w))
            if classes == 2:
                change[0] = 1 if label else -1
                wrong, lead = (sums[0] > 0) != label, change[0] * sums[0]
            else:
                rival = max((c for c in range(classes) if c != label), key=lambda c: sums[c])
                change[label], change[rival] = 1, -1
                wrong, lead = sums.argmax() != label, sums[label] - sums[rival]
            if wrong or lead < margin * (x @ x) * (sum(seen) / len(seen)):
                w, updates = w + step * np.outer(change, x), updates + 1
            mistakes += wrong
            history.append(w)
        if not updates:
            return w, mistakes
    return (np.mean(history, axis=0) if average else w), mistakes


@st.composite
def problems(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    classes, columns = draw(st.sampled_from([2, 2, 3, 7, 11])), draw(st.integers(1, 40))
    y = random.permutation(np.arange(30) % classes)
    return random.integers(-3, 4, (30, columns)) * (random.random((30, columns)) < 0.6), y


@given(problems(), st.sampled_from([0, 0.5, 3]), st.booleans(), st.booleans())
def test_agrees_with_the_reference_in_every_storage(problem, margin, average, weighted):
    X, y = problem
    importance = 1.0 + (np.arange(len(y)) % 3 if weighted else 0 * y)
    expected, mistakes = reference(X, y, 4, margin, average, importance)
    model = Perceptron(average=average, margin=margin, max_iter=4, shuffle=False)
    for dtype in (np.float64, np.float32):
        coefs = []
        for storage in STORAGES:
            model.fit(storage(X.astype(dtype)), y, importance if weighted else None)
            found = np.column_stack([model.coef_, model.intercept_])
            np.testing.assert_allclose(found, expected, atol=1e-4)
            assert model.n_mistakes_ == mistakes > 0
            coefs.append(found)
        np.testing.assert_array_equal(*coefs)


@given(problems(), st.integers(1, 29))
def test_chunks_equal_one_pass(problem, size):
    X, y = problem
    whole = Perceptron(shuffle=False, max_iter=1).fit(X, y)
    chunked = Perceptron(shuffle=False)
    for number, start in enumerate(range(0, len(y), size)):
        rows = slice(start, start + size)
        chunked.partial_fit(STORAGES[number % 2](X[rows]), y[rows], classes=np.unique(y))
    np.testing.assert_array_equal(chunked.coef_, whole.coef_)
    np.testing.assert_array_equal(chunked.intercept_, whole.intercept_)


@pytest.mark.parametrize("storage", STORAGES)
def test_defaults_learn_every_separable_function_of_four_inputs(storage):
    inputs = np.array(list(itertools.product((0.0, 1.0), repeat=4)))
    sums = inputs @ np.array(list(itertools.product(range(-3, 4), repeat=4))).T
    functions = {tuple(y) for t in range(-9, 9) for y in (sums > t).T.tolist() if 0 < sum(y) < 16}
    assert len(functions) == 1880
    X = storage(inputs)
    for y in map(np.array, functions):
        model = Perceptron().fit(X, y)
        assert model.converged_
        assert (model.predict(X) == y).all()


def test_noise_stops_early_and_a_budget_is_kept():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(5000, 5)), random.integers(2, size=5000)
    model = Perceptron().fit(X, y)
    assert (model.stop_reason_, model.converged_) == ("no_progress", False)
    assert model.n_iter_ < 60
    model = Perceptron(max_iter=70).fit(X, y)
    assert (model.stop_reason_, model.n_iter_) == ("budget", 70)


def test_rows_sorted_by_label_train_as_well_as_mixed_ones():
    random = np.random.default_rng(0)
    y = np.arange(200_000) // 100_000
    X = random.normal(size=(len(y), 10)) + 0.3 * y[:, None]
    mixed = random.permutation(len(y))
    scores = [Perceptron(max_iter=1).fit(X[rows], y[rows]).score(X, y) for rows in (mixed, ...)]
    assert scores[1] > scores[0] - 0.003 > 0.67


def test_sonar(data):
    table = pd.read_csv(data / "sonar.csv", header=None)
    model = Perceptron(**TEXTBOOK, max_iter=300_000).fit(table.iloc[:, :60], table[60])
    assert (model.n_iter_, model.n_mistakes_, model.converged_) == (275_227, 2_729_231, True)


@pytest.mark.parametrize(
    ("number", "passes", "mistakes", "weights"),
    [
        (1, 6, 10, [3.05258424, -1.81715782, -1.22812795]),
        (3, 10, 27, [-0.00774823, -4.26496187, -0.05144705]),
    ],
)
def test_hinton(data, number, passes, mistakes, weights):
    start = list(json.loads((data / "hinton_weights.json").read_text()).values())[number - 1][
        "w_init"
    ]
    table = np.loadtxt(data / f"hinton{number}.csv", delimiter=",", skiprows=1)
    model = Perceptron(**TEXTBOOK).fit(table[:, :2], table[:, 2], None, start[:2], start[2])
    assert (model.n_iter_, model.n_mistakes_) == (passes, mistakes)
    np.testing.assert_allclose([*model.coef_[0], *model.intercept_], weights, atol=1e-8)


def test_a9a_accuracy(data):
    train, test = (
        read_svmlight(data / f"a9a_{s}.svm.gz", n_features=124) for s in ("train", "test")
    )
    assert Perceptron().fit(*train).score(*test) > 0.847
