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
    [[99_999], [-9999], [1e308, -1e308], [5400, 31_000, 9e6], [999] * 400, [997, 998, 999] * 100],
)
def test_strays_leave_a_columns_figures_alone(strays):
    clean, dirty = measure([*AGES, np.nan]), measure([*strays, *AGES, np.nan])
    assert (clean.flags_strays, dirty.flags_strays) == (False, True)
    assert (dirty.centre, dirty.scale) == pytest.approx((AGES.mean(), AGES.std()))
    assert dirty.reach == pytest.approx(abs(AGES - AGES.mean()).max() / AGES.std())


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).lognormal(0, 2, 2000),
        [*AGES, *np.linspace(8000, 24_000, 300)],
        [*AGES, *[99_999] * 1000],
        [0] * 2000 + [5000] * 3,
        [*AGES[:10], 99_999],
    ],
    ids=["long tail", "second population", "a third of the rows", "rare flag", "few rows"],
)
def test_what_is_not_a_stray(values):
    column = measure(values)
    assert not column.flags_strays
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
    X[timed_out, 0] = 30_000
    assert accuracy(cli, name, (X, timed_out), (X, timed_out)) == 1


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
    assert load("model").encoder.names().to_pylist() == ["a", "b", "b is far out"]
    cli("train", "rows.csv", "-o", "model", "--classic")
    assert load("model").encoder.names().to_pylist() == ["a", "b"]
