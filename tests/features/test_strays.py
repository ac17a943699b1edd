from pathlib import Path

import numpy as np
import pytest

from rosenblatt import load
from rosenblatt.features.columns import Column
from rosenblatt.features.measuring import measured

FORMS = {
    "rows.csv": ("a,b,label\n", "{1:.6g},{2:.6g},{0}\n"),
    "rows.svm": ("", "{0} 1:{1:.6g} 2:{2:.6g}\n"),
    "rows.vw": ("", "{0} | a:{1:.6g} b:{2:.6g}\n"),
}
AGES = np.random.default_rng(0).integers(18, 80, 2000).astype(float)


def write(name, X, y):
    header, line = FORMS[name]
    rows = zip(y.astype(int), *X.T, strict=True)
    Path(name).write_text(header + "".join(line.format(*row) for row in rows))


def plane(count, seed):
    X = np.random.default_rng(seed).uniform(-1, 1, (count, 2))
    return X, X @ [3, 1] > 0


def accuracy(cli, name, training, test, *options):
    write(name, *training)
    assert cli("train", name, "-o", "model", *options).code == 0
    write(name, *test)
    return cli("evaluate", "model", name, "--json").json["accuracy"]


def measure(values):
    return measured([Column("x", "number")], np.array([values], float), True)[0]


@pytest.mark.parametrize(
    "strays",
    [
        [99_999],
        [1e308, -1e308],
        np.linspace(3000, 90_000, 20),
        [997, 998, 999] * 100,
        [999, 9999.9, 99_999] * 50,
        [-7777, -8888, -9999, 2**31 - 1] * 50,
    ],
)
def test_strays_leave_a_columns_figures_alone(strays):
    clean, dirty = measure([*AGES, np.nan]), measure([*strays, *AGES, np.nan])
    assert (clean.stray_sides, set(dirty.stray_sides)) == ([], set(np.sign(strays)))
    assert (dirty.centre, dirty.scale) == pytest.approx((AGES.mean(), AGES.std()))
    assert dirty.reach == pytest.approx(abs(AGES - AGES.mean()).max() / AGES.std())


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).lognormal(0, 2, 2000),
        [*AGES, *np.linspace(8000, 24_000, 300)],
        [*AGES, *[99_999] * 1500],
        [*AGES, *[5000] * 200],
        [0] * 2000 + [5000] * 3,
        [*AGES[:10], 99_999],
    ],
    ids=["long tail", "second population", "too many", "not a code", "rare flag", "few rows"],
)
def test_what_is_not_a_stray(values):
    column = measure(values)
    assert not column.stray_sides
    assert column.scale == pytest.approx(np.std(values))


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("count", [1, 40])
def test_a_stand_in_does_not_silence_its_feature(cli, name, count):
    X, y = plane(2000, 0)
    X[:count, 0] = 99_999
    assert accuracy(cli, name, (X, y), plane(1000, 1)) > 0.98


@pytest.mark.parametrize("name", FORMS)
def test_a_stray_that_the_plan_never_saw_does_not_wreck_the_weights(cli, name):
    X, y = plane(2000, 0)
    write(name, X, y)
    cli("train", name, "-o", "start")
    X[7], y[7] = (0, 99_999), False
    assert accuracy(cli, name, (X, y), plane(1000, 1), "--resume", "start") > 0.98


@pytest.mark.parametrize("name", FORMS)
def test_a_code_that_decides_the_class_is_still_learned(cli, name):
    X = np.random.default_rng(0).uniform(20, 200, (2000, 2))
    timed_out = np.arange(2000) % 20 == 0
    X[timed_out, 0] = 99_999
    assert accuracy(cli, name, (X, timed_out), (X, timed_out)) == 1


@pytest.mark.filterwarnings("ignore:Values of")
@pytest.mark.parametrize("name", ["rows.csv", "rows.svm"])
def test_a_model_of_clean_data_is_a_plane_however_far_out(cli, name):
    write(name, *plane(200, 0))
    cli("train", name, "-o", "model")
    points = np.pad([[0, 0], [1, -2], [1e4, -2e4]], ((0, 0), (int(name == "rows.svm"), 0)))
    origin, near, far = load("model").decision_function(points)
    assert far - origin == pytest.approx(1e4 * (near - origin), rel=1e-4)


def test_the_flag_is_named_and_the_textbook_rule_has_none(cli):
    X, y = plane(200, 0)
    X[3, 1] = -9999
    write("rows.csv", X, y)
    outcome = cli("train", "rows.csv", "-o", "model")
    assert "far beyond the rest, flagged: b" in outcome.out + outcome.err
    assert load("model").encoder.names().to_pylist() == ["a", "b", "b is far too low"]
    cli("train", "rows.csv", "-o", "model", "--classic")
    assert load("model").encoder.names().to_pylist() == ["a", "b"]


def test_codes_on_both_sides_can_mean_the_opposite_of_their_signs(cli):
    X, y = plane(2000, 0)
    X[:100, 0], y[:100], X[100:200, 0], y[100:200] = 9999, False, -9999, True
    assert accuracy(cli, "rows.csv", (X, y), (X, y)) > 0.98


def test_dates_that_stand_for_never(cli):
    days = np.datetime64("2024-01-01") + np.random.default_rng(0).integers(300, size=1000)
    rows = [f"{day},{day > np.datetime64('2024-06-01')}" for day in days]
    rows += ["9999-12-31,True", "1900-01-01,True"] * 50
    Path("days.csv").write_text("\n".join(["day,label", *rows]))
    assert cli("train", "days.csv", "-o", "model", "--json").json["held_out"]["accuracy"] > 0.98


@pytest.mark.parametrize("name", FORMS)
def test_a_large_common_value_that_is_real_keeps_its_size(cli, name):
    random = np.random.default_rng(0)
    limits = random.choice([10, 20, 50, 1000], 4000, p=[0.3, 0.3, 0.2, 0.2])
    X = np.column_stack([limits, limits * random.uniform(0, 2, 4000)])
    rows = X, X[:, 1] > X[:, 0]
    assert accuracy(cli, name, rows, rows) > 0.95


def test_a_long_tail_does_not_silence_a_sparse_feature(cli):
    X = np.random.default_rng(0).lognormal(0, 2.5, (3000, 2))
    rows = X, X[:, 0] > X[:, 1]
    assert accuracy(cli, "rows.svm", rows, rows) > 0.9


def test_far_values_that_are_not_flagged_are_mentioned(cli):
    X, y = plane(200, 0)
    write("rows.csv", X, y)
    cli("train", "rows.csv", "-o", "model")
    X[0, 0] = 99_999
    write("rows.csv", X[:1], y[:1])
    outcome = cli("predict", "model", "rows.csv")
    assert (outcome.code, "Values of a far beyond" in outcome.err) == (0, True)
    write("rows.svm", X, y)
    assert "shrunk: 1." in cli("train", "rows.svm", "-o", "model", "--json").json["notes"][-1]
