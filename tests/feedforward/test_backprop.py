import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from scipy.special import expit, logsumexp

from rosenblatt.core.arrays import as_rows
from rosenblatt.core.rows import Batch
from rosenblatt.feedforward.adam import MEAN_DECAY, SQUARE_DECAY
from rosenblatt.feedforward.inputs import DenseInputs
from rosenblatt.feedforward.learner import ClassifierLearner, RegressorLearner
from rosenblatt.feedforward.network import Network
from rosenblatt.feedforward.settings import Settings

UNITS = {
    "relu": lambda z: np.maximum(z, 0),
    "tanh": np.tanh,
    "logistic": expit,
    "identity": np.array,
}
ROWS, ALPHA, RATE = 11, 0.3, 0.01


def plain_loss(matrices, X, y, weights, activation, masks=(1, 1)):
    for matrix, mask in zip(matrices[:-1], masks, strict=False):
        X = UNITS[activation](X @ matrix[:-1] + matrix[-1]) * mask
    sums = X @ matrices[-1][:-1] + matrices[-1][-1]
    if y.ndim == 1:
        losses = logsumexp(sums, axis=1) - sums[np.arange(len(y)), y]
    else:
        losses = np.square(sums - y).mean(axis=1) / 2
    penalty = sum(np.square(matrix[:-1]).sum() for matrix in matrices) * ALPHA / len(y) / 2
    return np.average(losses, weights=weights) + penalty


def finite_differences(loss, matrices, step=1e-6):
    slopes = [np.empty_like(matrix) for matrix in matrices]
    for matrix, slope in zip(matrices, slopes, strict=True):
        for place in np.ndindex(matrix.shape):
            matrix[place] += step
            above = loss(matrices)
            matrix[place] -= 2 * step
            slope[place] = (above - loss(matrices)) / (2 * step)
            matrix[place] += step
    return slopes


def ready(kind, X, y, weights=None, **options):
    """A learner that has met the columns and not yet moved, its batch, and the rows' order."""
    options = {"alpha": ALPHA, "standardize": False, "learning_rate": RATE} | options
    learner = kind(Settings(schedule="constant", **options))
    batch, order = Batch(as_rows(X), X.shape[1], y, weights), np.arange(len(y), dtype=np.uint32)
    learner.grow(X.shape[1], 3)
    learner.rows_per_call(batch)
    learner._meet(batch, order)
    return learner, batch, order


def first_gradients(learner):
    """After one step, Adam's running mean is a fixed share of the gradient."""
    return learner.network.matrices(learner._descent.space.means / (1 - MEAN_DECAY))


@pytest.mark.parametrize("activation", UNITS)
@pytest.mark.parametrize(
    ("kind", "dropout"), [(ClassifierLearner, 0), (RegressorLearner, 0), (ClassifierLearner, 0.4)]
)
def test_gradients_match_finite_differences(kind, activation, dropout):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(ROWS, 50)), random.uniform(0.5, 2, ROWS)
    y = random.integers(3, size=ROWS, dtype=np.int32)
    y = y if kind is ClassifierLearner else random.normal(size=(ROWS, 3)).astype(np.float32)
    options = {"hidden": (7, 18), "activation": activation, "dropout": dropout}
    learner, batch, order = ready(kind, X, y, weights, **options)
    start = learner.network.unscaled(50)
    learner.learn(batch, order)
    activities = learner._descent.space.activities[:ROWS]
    masks = [
        (activities[:, at : at + units] != 0) / (1 - dropout)
        for _, units, *_, at in learner.network.layers[:-1]
    ]
    if activation != "relu":
        assert (np.hstack(masks) == 0).mean() == pytest.approx(dropout, abs=0.1)
    expected = finite_differences(lambda m: plain_loss(m, X, y, weights, activation, masks), start)
    for found, slope in zip(first_gradients(learner), expected, strict=True):
        assert np.abs(slope).max() > 1e-3
        np.testing.assert_allclose(found, slope, rtol=1e-3, atol=2e-6)


def test_a_sparse_step_follows_the_gradient_and_moves_only_its_own_columns():
    random = np.random.default_rng(1)
    X = random.normal(size=(2 * ROWS, 40)) * (random.random((2 * ROWS, 40)) < 0.15)
    y = random.integers(3, size=len(X), dtype=np.int32)
    sparse = scipy.sparse.csr_array(X)
    learner, batch, order = ready(ClassifierLearner, sparse, y, hidden=(18,), batch_size=ROWS)
    start = learner.network.unscaled(40)
    learner.learn(batch, order[:ROWS])
    moves = (start[0] - learner.network.unscaled(40)[0])[:-1]
    loss = lambda m: plain_loss(m, X[:ROWS], y[:ROWS], None, "relu")  # noqa: E731
    slopes = finite_differences(loss, start)[0][:-1]
    used = X[:ROWS].any(axis=0)
    assert start[0][:-1][~used].any()
    assert not moves[~used].any()
    sizes = np.sqrt(np.square(slopes[used]).mean(axis=1, keepdims=True))
    np.testing.assert_allclose(moves[used], RATE * slopes[used] / sizes, atol=1e-5)


def test_steps_are_adams():
    random = np.random.default_rng(2)
    X, y = random.normal(size=(ROWS, 3)), random.integers(3, size=ROWS, dtype=np.int32)
    learner, batch, order = ready(ClassifierLearner, X, y, hidden=(), activation="tanh")
    (matrix,), mean, square = learner.network.unscaled(3), 0, 0
    for step in range(1, 21):
        (slope,) = finite_differences(lambda m: plain_loss(m, X, y, None, "tanh"), [matrix])
        mean += (1 - MEAN_DECAY) * (slope - mean)
        square += (1 - SQUARE_DECAY) * (slope**2 - square)
        matrix -= RATE * mean / (1 - MEAN_DECAY**step) / np.sqrt(square / (1 - SQUARE_DECAY**step))
        learner.learn(batch, order)
    np.testing.assert_allclose(learner.network.unscaled(3)[0], matrix, atol=1e-4)


@pytest.mark.parametrize("activation", UNITS)
def test_units_are_accurate_over_their_whole_range(activation):
    inputs = DenseInputs(standardise=False)
    inputs.widen(1)
    network = Network([np.array([[1.0], [0]])] * 2, activation, inputs)
    sums = np.float32([*np.linspace(-30, 30, 6001), -1e30, 1e30])[:, None]
    expected = UNITS[activation](sums.astype(float))
    np.testing.assert_allclose(network.activities(as_rows(sums), 0), expected, atol=1e-6)


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
def test_threads_change_nothing_even_with_too_few_cores(storage):
    random = np.random.default_rng(3)
    X = storage(random.normal(size=(1503, 70)).astype(np.float32))
    y = random.integers(3, size=1503, dtype=np.int32)

    def scores(threads):
        options = {"hidden": (130, 200), "dropout": 0.2, "batch_size": 250}
        learner, batch, order = ready(ClassifierLearner, X, y, **options)
        learner.threads = threads
        learner.learn(batch, order)
        return learner.scores(batch.rows, threads)

    with ThreadPoolExecutor(3) as pool:
        for one, other in itertools.pairwise(pool.map(scores, [1, 2, 5])):
            np.testing.assert_array_equal(one, other)
