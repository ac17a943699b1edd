import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.datasets import (
    load_breast_cancer,
    load_diabetes,
    load_iris,
    make_classification,
    make_friedman1,
)
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from rosenblatt import InputError, MLPClassifier, MLPRegressor, load
from rosenblatt.files.model_file import read_model, write_model

X, Y = load_iris(return_X_y=True)
STORAGES = [np.asarray, scipy.sparse.csr_array]
# They want agreement to 1e-7, beyond float32. `test_a_weight_of_two_is_the_row_twice` stands in.
EXCUSED = {
    f"check_sample_weight_equivalence_on_{kind}_data": "float32" for kind in ("dense", "sparse")
}


def test_the_penalty_is_chosen_alike_on_any_number_of_threads():
    rows, y = make_friedman1(150, noise=1, random_state=0)
    first, *others = (MLPRegressor(n_jobs=n).fit(rows, y).predict(rows) for n in (1, 2, 7))
    for other in others:
        np.testing.assert_array_equal(other, first)


@parametrize_with_checks(
    [MLPClassifier(max_iter=30), MLPRegressor(max_iter=30)],
    expected_failed_checks=lambda _: EXCUSED,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_defaults_work_on_an_unscaled_table():
    rows, y = load_breast_cancer(return_X_y=True)
    assert MLPClassifier().fit(rows[::2], y[::2]).score(rows[1::2], y[1::2]) > 0.93


def test_units_and_offsets_change_nothing():
    moved = X * [1e-9, 1, 1e9, 1] + [0, 1.7e9, 0, 0]
    plain, other = (MLPClassifier(max_iter=3).fit(rows, Y) for rows in (X, moved))
    np.testing.assert_allclose(other.predict_proba(moved), plain.predict_proba(X), atol=1e-3)


def test_a_column_that_never_varied_is_ignored():
    model = MLPClassifier(max_iter=3).fit(np.c_[X, np.full(150, 0.1)], Y)
    np.testing.assert_array_equal(*(model.predict_proba(np.c_[X, Y * k]) for k in (0, 1e6)))


@pytest.mark.parametrize("storage", STORAGES)
def test_regression_on_several_targets_of_any_scale(storage):
    rows, y = make_friedman1(1200, random_state=0)
    targets = np.c_[1e9 + 1e5 * y, 1e-6 * rows[:, 0] ** 2]
    model = MLPRegressor().fit(storage(rows[:900]), targets[:900])
    assert model.score(rows[900:], targets[900:]) > 0.95
    hidden = np.maximum(0, rows @ model.coefs_[0] + model.intercepts_[0])
    np.testing.assert_allclose(model.transform(scipy.sparse.csr_array(rows)), hidden, atol=1e-4)
    by_hand = hidden @ model.coefs_[1] + model.intercepts_[1]
    assert (np.abs(model.predict(rows) - by_hand) < 1e-4 * targets.std(axis=0)).all()


@pytest.mark.parametrize("estimator", [MLPClassifier, MLPRegressor])
def test_a_weight_of_two_is_the_row_twice(estimator):
    counts = np.arange(150) % 50 % 3  # the same total in each class, so y keeps its scale
    model = estimator(8, "tanh", alpha=0, batch_size=999, max_iter=20, standardize=False)
    weighted = model.fit(X, Y, sample_weight=counts).transform(X)
    repeated = model.fit(X.repeat(counts, axis=0), Y.repeat(counts)).transform(X)
    np.testing.assert_allclose(weighted, repeated, atol=1e-3)


def test_balanced_classes_find_more_of_the_rare_one():
    rows, y = make_classification(4000, 5, weights=[0.95], class_sep=0.5, random_state=1)
    plain, balanced = (MLPClassifier(class_weight=w, max_iter=5) for w in (None, "balanced"))
    recalls = [model.fit(rows, y).predict(rows)[y == 1].mean() for model in (plain, balanced)]
    assert recalls[1] > recalls[0] + 0.15


@pytest.mark.parametrize("estimator", [MLPClassifier, MLPRegressor])
def test_early_stopping_keeps_the_best_pass(estimator):
    rows, y = make_classification(400, 30, flip_y=0.4, random_state=0)
    model = estimator(early_stopping=True, n_iter_no_change=7, schedule="constant").fit(rows, y)
    best_pass, kept = np.argmin(model.validation_losses_) + 1, model.transform(rows)
    assert (model.n_iter_, model.stop_reason_) == (best_pass + 7, "no_progress")
    ended_there = model.set_params(max_iter=int(best_pass)).fit(rows, y)
    np.testing.assert_array_equal(ended_there.transform(rows), kept)


@pytest.mark.parametrize("schedule", ["linear", "cosine"])
def test_a_falling_rate_settles_lower(schedule):
    rows, y = make_friedman1(500, random_state=0)
    options = {"learning_rate_init": 0.05, "max_iter": 40}
    falling, level = (
        MLPRegressor(schedule=s, **options).fit(rows, y) for s in (schedule, "constant")
    )
    assert falling.loss_curve_[-1] < level.loss_curve_[-1] / 2


def test_converged_means_that_every_row_is_right():
    model = MLPClassifier(dropout=0.1).fit(X, Y > 0)
    assert model.converged_
    assert model.score(X, Y > 0) == 1
    assert MLPClassifier(tol=0, max_iter=model.n_iter_ + 5).fit(X, Y > 0).stop_reason_ == "budget"


@pytest.mark.parametrize("hidden", [(), (20,)])
@pytest.mark.parametrize("storage", STORAGES)
def test_partial_fit_takes_new_classes_and_columns(storage, hidden):
    model, labels = MLPClassifier(hidden), list("zyxwvutsrqponmlkji")
    for width in range(1, len(labels) + 1):
        for _ in range(40 if width == len(labels) else 8):
            model.partial_fit(storage(np.eye(width).repeat(6, 0)), np.repeat(labels[:width], 6))
    assert model.predict(np.eye(len(labels))).tolist() == labels


def test_partial_fit_one_row_at_a_time():
    model = MLPClassifier()
    for row in np.random.default_rng(0).integers(150, size=600):
        model.partial_fit(1000 * X[[row]], Y[[row]], classes=[0, 1, 2])
    assert model.score(1000 * X, Y) > 0.85


def test_unused_sparse_columns_cost_no_weights(tmp_path):
    rows = scipy.sparse.csr_array((np.ones(3), [5, 10**7, 77], [0, 1, 2, 3]), (3, 10**7 + 1))
    model = MLPClassifier().fit(rows, [0, 1, 2])
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 50_000
    assert load(tmp_path / "model").predict(rows).tolist() == [0, 1, 2]


@pytest.mark.parametrize("rate", [1e3, 1e30])
@pytest.mark.parametrize("estimator", [MLPClassifier, MLPRegressor])
def test_divergence_is_an_error_and_leaves_no_model(estimator, rate):
    model = estimator((30, 30), max_iter=3).fit(X, Y).set_params(learning_rate_init=rate)
    with pytest.raises(InputError, match=r"diverged.*Lower the learning rate"):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("storage", STORAGES)
def test_infinity_is_never_swallowed(storage, activation):
    model, bad = MLPClassifier(1, activation, max_iter=1).fit(storage(X), Y), X.copy()
    for bad[7, 2] in (np.inf, -np.inf):
        for use in (model.predict, lambda rows: model.partial_fit(rows, Y)):
            with pytest.raises(InputError, match="infinity in row 7"):
                use(storage(bad))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hidden_layer_sizes": (5, 0)}, "whole number of at least 1"),
        ({"hidden_layer_sizes": (10**6, 10**6)}, "GiB of memory"),
        ({"activation": "sigmoid"}, "activation is one of"),
        ({"dropout": 1}, "less than 1"),
        ({"learning_rate_init": 0}, "above 0"),
        ({"early_stopping": True, "validation_fraction": 0.001}, "no rows to hold out"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        MLPClassifier(**options).fit(X, Y)


@pytest.mark.parametrize("storage", [pd.DataFrame, scipy.sparse.csr_array])
@pytest.mark.parametrize("estimator", [MLPClassifier, MLPRegressor])
def test_a_saved_model_predicts_and_goes_on(tmp_path, estimator, storage):
    rows = storage(X)
    model = estimator((9, 17), "tanh", max_iter=2).fit(rows, Y)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.predict(rows), model.predict(rows))
    np.testing.assert_array_equal(loaded.transform(rows), model.transform(rows))
    assert loaded.partial_fit(rows, Y).loss_curve_[-1] < model.loss_curve_[-1]

    with read_model(tmp_path / "model") as saved:
        saved.arrays["layer1"] = saved.arrays["layer1"][1:]
    write_model(tmp_path / "model", saved)
    with pytest.raises(InputError, match="do not fit its layers"):
        load(tmp_path / "model")


def test_a_small_noisy_table_is_not_overfitted():
    rows, y = load_diabetes(scaled=False, return_X_y=True)
    ours, linear = (
        cross_val_score(m, rows, y).mean() for m in (MLPRegressor(), LinearRegression())
    )
    assert ours > linear - 0.03


def test_a_small_noiseless_table_is_not_flattened():
    rows = np.random.default_rng(0).uniform(-3, 3, (400, 2))
    y = np.sin(2 * rows[:, 0]) * np.cos(rows[:, 1])
    assert MLPRegressor().fit(rows[:300], y[:300]).score(rows[300:], y[300:]) > 0.88
