import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import make_moons
from sklearn.metrics.pairwise import pairwise_kernels
from threadpoolctl import threadpool_info, threadpool_limits

from rosenblatt import KernelPerceptron, Perceptron
from rosenblatt.perceptron import kernel as learning
from rosenblatt.perceptron.kernel_scores import KnownScores, all_scores
from rosenblatt.perceptron.kernel_vectors import gaussians

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 5)) * (RANDOM.random((600, 5)) < 0.8)
Y = (X[:, 0] * X[:, 1] > 0) + (X[:, 2] > 1).astype(int)


def slow_reference(gram, y, importance, margin, passes):
    """The averaged weights of each row, from the whole kernel matrix."""
    weights, total, seen = np.zeros((len(y), 3)), 0, []
    for row in list(range(len(y))) * passes:
        seen.append(importance[row])
        scores = gram[row] @ weights
        rival = np.where(np.arange(3) == y[row], -np.inf, scores).argmax()
        wanted = margin * gram[row, row] * np.mean(seen)
        if scores.argmax() != y[row] or scores[y[row]] - scores[rival] < wanted:
            weights[row, [y[row], rival]] += [importance[row], -importance[row]]
        total = total + weights
    return total / len(seen)


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("passes", [2, 6])  # with more, the rows stay one block
def test_blocks_follow_the_row_by_row_rule(kernel, storage, passes):
    importance = np.random.default_rng(1).uniform(0.5, 2, len(Y))
    options = {"gamma": 0.3, "degree": 5, "coef0": 1.5}
    gram = pairwise_kernels(X, metric=kernel, filter_params=True, **options)
    expected = gram @ slow_reference(gram, Y, importance, 0.7, passes)
    model = KernelPerceptron(kernel=kernel, margin=0.7, max_iter=passes, shuffle=False, **options)
    model.fit(storage(X), Y, sample_weight=importance)
    for rows in (X, scipy.sparse.csr_array(X)):
        np.testing.assert_allclose(model.decision_function(rows), expected, rtol=1e-8, atol=1e-6)
    assert model.support_vectors_.shape[0] < model.n_updates_  # a row that returns is kept once
    between = pairwise_kernels(X, model.support_vectors_, kernel, filter_params=True, **options)
    np.testing.assert_allclose(between @ model.dual_coef_.T, expected, rtol=1e-8, atol=1e-6)


@pytest.mark.parametrize(
    ("storage", "budget"), [(np.asarray, 1200), (scipy.sparse.csr_array, 2499)]
)
def test_scores_kept_from_pass_to_pass_change_nothing(monkeypatch, storage, budget):
    rows, y = make_moons(2500, noise=0.4, random_state=0)
    model, of, uses = KernelPerceptron(gamma=30, max_iter=12, budget=budget), KnownScores.of, []
    monkeypatch.setattr(KnownScores, "of", lambda *given: uses.append(1) or of(*given))
    kept = model.fit(storage(rows), y).dual_coef_
    assert len(uses) > 50
    assert model._learner._rows_kept is None  # a model holds no rows
    monkeypatch.setattr(KnownScores, "can_hold", lambda *_: False)
    np.testing.assert_allclose(model.fit(storage(rows), y).dual_coef_, kept, atol=1e-9)


@pytest.mark.parametrize("columns", [5, 20])
def test_rows_kept_as_one_block_change_nothing(monkeypatch, columns):
    rows = np.random.default_rng(2).normal(size=(2500, columns))
    rows[-500:] = rows[:500]  # twins share a support vector
    y, model = rows[:, 0] * rows[:, 1] > 0, KernelPerceptron(max_iter=5)
    kept = model.fit(rows, y).decision_function(rows), model.support_vectors_.shape
    monkeypatch.setattr(learning, "fits_one_block", lambda *_: False)
    np.testing.assert_allclose(model.fit(rows, y).decision_function(rows), kept[0], atol=1e-9)
    assert model.support_vectors_.shape == kept[1]


def test_a_model_holds_no_rows_after_partial_fit():
    assert KernelPerceptron().partial_fit(X, Y)._learner._rows_kept is None


def test_the_weights_can_be_read_between_passes(monkeypatch):
    model, end_pass, seen = KernelPerceptron(max_iter=4), learning.KernelLearner.end_pass, []
    expected = [KernelPerceptron(max_iter=n).fit(X, Y).decision_function(X) for n in range(1, 5)]
    monkeypatch.setattr(
        learning.KernelLearner, "end_pass", lambda it: seen.append(it.scores(X)) or end_pass(it)
    )
    model.fit(X, Y)
    np.testing.assert_allclose(seen, expected, atol=1e-9)


def test_passes_end_early_on_noise_but_not_on_a_checkerboard():
    rows, y = make_moons(6000, noise=0.35, random_state=1)
    early, full = (KernelPerceptron(max_iter=n).fit(rows[:2000], y[:2000]) for n in ("auto", 40))
    assert (early.stop_reason_, full.n_iter_) == ("no_progress", 40)
    assert early.n_iter_ < 20
    assert early.score(rows[2000:], y[2000:]) > full.score(rows[2000:], y[2000:]) - 0.005
    rows = np.random.default_rng(0).uniform(0, 5, (2000, 2))
    assert KernelPerceptron().fit(rows, rows.astype(int).sum(axis=1) % 2).n_iter_ == 40


def test_the_exponential_has_double_precision():
    squares, values = np.r_[0, np.geomspace(1e-12, 630, 9999), np.nan], np.zeros(10_001)
    gaussians(values, 0.0, squares, 1.0)
    assert values[0] == 1
    assert np.isnan(values[-1])
    assert (np.abs(values / np.exp(-squares) - 1) < 3e-16 * (2 + squares))[:-1].all()


def test_scoring_limits_blas_and_then_restores_it(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    learner, seen = KernelPerceptron(max_iter=1).fit(X, Y)._learner, set()
    monkeypatch.setattr(learning, "all_scores", lambda *a: seen.update(threads()) or all_scores(*a))
    with threadpool_limits(2, "blas"):
        before = threads()
        learner.scores(X, 1)
        assert threads() == before
    assert seen <= {1}  # empty where the BLAS cannot be asked


def test_a_distant_row_goes_to_its_nearest_support_vector():
    model = KernelPerceptron(gamma=1).fit([[0.0], [1.0]], [0, 1])
    assert model.predict([[-20], [21]]).tolist() == [0, 1]


def test_a_very_wide_kernel_still_tells_float64_rows_apart():
    rows, y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]
    assert KernelPerceptron(gamma=1e-9, margin=0).fit(rows, y).predict(rows).tolist() == y


def test_degree_one_is_the_textbook_perceptron():
    whole, textbook = np.round(3 * X), {"average": False, "margin": 0, "shuffle": False}
    dual = KernelPerceptron(kernel="poly", degree=1, gamma=1, max_iter=4, **textbook).fit(whole, Y)
    primal = Perceptron(max_iter=4, **textbook).fit(whole, Y)
    assert dual.n_mistakes_ == primal.n_mistakes_ > 0
    np.testing.assert_array_equal(dual.decision_function(whole), primal.decision_function(whole))


@pytest.mark.parametrize(("degree", "converges"), [(2, False), (3, True)])
def test_parity_of_three_needs_degree_three(degree, converges):
    bits = np.array(list(np.ndindex(2, 2, 2))) * 2.0 - 1
    model = KernelPerceptron(kernel="poly", degree=degree).fit(bits, bits.prod(axis=1))
    assert model.converged_ == converges == (model.score(bits, bits.prod(axis=1)) == 1)


def test_a_budget_bounds_memory_and_costs_little_accuracy():
    rows, y = make_moons(24_000, noise=0.25, random_state=0)
    model = KernelPerceptron(budget=150, gamma=3, max_iter=2).fit(rows[:99], y[:99])
    tracemalloc.start()
    model.fit(rows[:20_000], y[:20_000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(model.support_vectors_) == 150
    assert peak < 5_000_000
    assert model.score(rows[20_000:], y[20_000:]) > 0.925  # the best possible is about 0.94


def test_rows_far_from_the_origin_lose_no_precision():
    rows, y = make_moons(500, noise=0.1, random_state=0)
    far = (rows + 1e5).astype(np.float32)
    assert KernelPerceptron().fit(far, y).score(far, y) > 0.98
