import itertools

import numpy as np
import pytest
import scipy.sparse
from scipy.special import expit, logsumexp
from sklearn.datasets import load_digits
from sklearn.neural_network import BernoulliRBM
from sklearn.utils.estimator_checks import parametrize_with_checks

from rosenblatt import BoltzmannMachine, InputError, load


def every_state(units):
    return np.array(list(itertools.product([0.0, 1.0], repeat=units)))


def random_machine(visible, hidden):
    random = np.random.default_rng(0)
    shapes = (hidden, visible), visible, hidden
    return BoltzmannMachine.from_weights(*(random.normal(size=shape) for shape in shapes))


def log_joint(machine):
    """log P(v, h) of every pair of states, from the energy alone."""
    hidden, visible = map(every_state, machine.components_.shape)
    logs = visible @ machine.components_.T @ hidden.T + hidden @ machine.intercept_hidden_
    logs += (visible @ machine.intercept_visible_)[:, np.newaxis]
    return logs - logsumexp(logs)


def numbers_of(states):
    return (states @ 2 ** np.arange(states.shape[1])[::-1]).astype(int)


@pytest.fixture(scope="module")
def digits():
    return (load_digits().data > 7).astype(float)


@pytest.mark.filterwarnings("ignore:X runs from")
@parametrize_with_checks([BoltzmannMachine(4, n_iter=2)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("visible", "hidden"), [(6, 3), (4, 7)])
def test_likelihoods_and_transform_match_enumeration(visible, hidden):
    machine, states = random_machine(visible, hidden), every_state(visible)
    joint = log_joint(machine)
    exact = logsumexp(joint, axis=1)
    np.testing.assert_allclose(machine.log_likelihood(states), exact, atol=1e-9)
    assert np.ptp(machine.free_energy(states) + exact) < 1e-9
    posterior = np.exp(joint - exact[:, np.newaxis]) @ every_state(hidden)
    np.testing.assert_allclose(machine.transform(states), posterior, atol=5e-6)
    flipped = exact[np.arange(len(states))[:, np.newaxis] ^ 2 ** np.arange(visible)]
    pseudo = np.log(expit(exact[:, np.newaxis] - flipped)).sum(axis=1)
    np.testing.assert_allclose(machine.score_samples(states), pseudo, atol=1e-9)


def test_pseudo_likelihood_survives_products_that_overflow():
    machine = BoltzmannMachine.from_weights(np.full((70, 1), 20), [-1400], np.zeros(70))
    gap = np.diff(machine.free_energy([[0], [1]]))[0]
    assert machine.score_samples([[1]])[0] == pytest.approx(-np.logaddexp(0, gap))


def test_samples_follow_the_exact_distribution():
    machine = random_machine(4, 3)
    shares = np.bincount(numbers_of(machine.sample(40_000, steps=20)), minlength=16) / 40_000
    np.testing.assert_allclose(shares, np.exp(log_joint(machine)).sum(axis=1), atol=0.01)
    assert (machine.sample(20, steps=3, seed=1) != machine.sample(20, steps=3, seed=2)).any()


def test_filling_gives_the_exact_conditional():
    machine, states = random_machine(5, 3), every_state(5)
    chances = np.exp(log_joint(machine)).sum(axis=1) * (states[:, 0] == 1) * (states[:, 3] == 0)
    filled = machine.fill([[1, np.nan, np.nan, 0, np.nan], [0.1, 1, 1, 0, 0]], steps=4000)
    np.testing.assert_allclose(filled[0], chances @ states / chances.sum(), atol=0.03)
    assert filled[1].tolist() == [0.1, 1, 1, 0, 0]


@pytest.mark.parametrize(("batch", "missing"), [(10, 0), (64, 0), (20, 0.2)])
def test_training_nears_the_best_possible_likelihood(batch, missing):
    teacher, states = random_machine(6, 3), every_state(6)
    teacher.components_[...] *= 3
    teacher.intercept_visible_[...] = -teacher.components_.sum(axis=0) / 2
    teacher.intercept_hidden_[...] = -teacher.components_.sum(axis=1) / 2
    logs, random = teacher.log_likelihood(states), np.random.default_rng(0)
    data = random.choice(states, 4000, p=np.exp(logs))
    means = data.mean(axis=0)
    data[random.random(data.shape) < missing] = np.nan
    student = BoltzmannMachine(8, batch_size=batch, n_iter=batch // 2).fit(data)
    independent = states @ np.log(means) + (1 - states) @ np.log(1 - means)
    assert np.exp(logs) @ (logs - independent) > 0.2
    assert np.exp(logs) @ (logs - student.log_likelihood(states)) < 0.04


def test_it_models_and_completes_digits(digits):
    train, test = digits[:1500], digits[1500:]
    ours, peer = BoltzmannMachine(32).fit(train), BernoulliRBM(32, random_state=0).fit(train)
    theirs = BoltzmannMachine.from_weights(
        peer.components_, peer.intercept_visible_, peer.intercept_hidden_
    )
    np.testing.assert_allclose(theirs.transform(test), peer.transform(test), atol=1e-5)
    assert ours.score(test) > theirs.score(test)
    holes = np.random.default_rng(0).random(test.shape) < 0.3
    errors = (ours.fill(np.where(holes, np.nan, test)) - test)[holes] ** 2
    assert errors.mean() < 0.75 * ((train.mean(axis=0) - test)[holes] ** 2).mean()


def test_sparse_and_dense_rows_train_alike(digits):
    dense, sparse = (BoltzmannMachine(9, n_iter=1) for _ in range(2))
    features = sparse.fit_transform(scipy.sparse.csr_array(digits))
    np.testing.assert_array_equal(dense.fit_transform(digits), features)


def test_a_saved_machine_trains_on_as_if_never_stopped(digits, tmp_path):
    machine = BoltzmannMachine(np.int64(9), n_iter=1).fit(digits[:200])
    machine.save(tmp_path / "machine")
    loaded = load(tmp_path / "machine")
    assert loaded.get_params() == machine.get_params()
    before = machine.components_.copy()
    for one in (machine, loaded):
        one.partial_fit(digits[200:400])
    np.testing.assert_allclose(loaded.components_, machine.components_, atol=1e-5)
    assert np.abs(machine.components_ - before).max() > 0.01


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_slices_and_threads_change_no_result_and_no_input(dtype):
    machine = random_machine(70, 1100)  # wide enough for several slices
    rows = np.random.default_rng(0).integers(2, size=(500, 70)).astype(dtype)
    rows[::250, 3] = np.nan
    found = machine.set_params(n_jobs=2).transform(rows)
    assert found.dtype == dtype
    assert np.isnan(rows).sum() == 2
    np.testing.assert_array_equal(found[249:252], machine.transform(rows[249:252]))


def test_odd_values_are_noticed_in_any_slice(digits):
    machine, rows = BoltzmannMachine(2, n_iter=1).fit(digits), np.tile(digits, (6, 1))
    rows[0, 0], rows[5000, 0], rows[-1, 0] = -2, np.nan, 7
    with pytest.warns(UserWarning, match="runs from -2 to 7") as caught:
        assert np.isfinite(machine.transform(rows)).all()
    assert len(caught) == 1
    rows[-1, 0] = 1e300
    with pytest.raises(InputError, match="huge"):
        machine.transform(rows)


def test_mistakes_are_named(digits):
    with pytest.warns(UserWarning, match="runs from 0 to 255"):
        BoltzmannMachine(2, n_iter=1).fit(255 * digits)
    with pytest.raises(InputError, match="infinity"):
        BoltzmannMachine().fit([[np.inf, 0]])
    with pytest.raises(InputError, match="batch_size"):
        BoltzmannMachine(batch_size=0).fit(digits)
    with pytest.raises(InputError, match="at most 20 units"):
        BoltzmannMachine(21, n_iter=1).fit(digits).log_likelihood(digits)
    with pytest.raises(InputError, match="a row for each hidden"):
        BoltzmannMachine.from_weights(np.ones((3, 2)), np.ones(3), np.ones(2))
