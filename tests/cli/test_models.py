"""`--model kernel` and `--model mlp` through every verb."""

from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from rosenblatt import KernelPerceptron, MLPClassifier, load
from rosenblatt.pipeline import store

MODELS = ["kernel", "mlp"]
POINTS = np.random.default_rng(0).uniform(-1, 1, (600, 2))
SIDES = np.where(POINTS.prod(axis=1) > 0, "same", "other")


@pytest.fixture(autouse=True)
def blas_threads():
    """`--model kernel` sets them for the rest of its process."""
    with threadpool_limits(4, "blas"):
        yield


@pytest.fixture
def quadrants(cli):
    """XOR on a square, as a dense table, a table with a category, and svmlight."""
    rows = [(1000 * a, b, side) for (a, b), side in zip(POINTS, SIDES, strict=True)]
    Path("dense.csv").write_text("a,b,label\n" + "".join(f"{a},{b},{y}\n" for a, b, y in rows))
    mixed = (f"{a},{'up' if b > 0 else 'down'},{y}\n" for a, b, y in rows)
    Path("mixed.csv").write_text("a,b,label\n" + "".join(mixed))
    Path("rows.svm").write_text("".join(f"{int(y == 'same')} 1:{a} 7:{b}\n" for a, b, y in rows))


@pytest.mark.parametrize("file", ["dense.csv", "mixed.csv", "rows.svm"])
@pytest.mark.parametrize("model", MODELS)
def test_they_learn_what_a_plane_cannot(cli, quadrants, model, file):
    facts = cli("train", file, "-o", "m", "--model", model, "--probabilities", "--json").json
    assert facts["model"] == model
    assert facts["held_out"]["accuracy"] > 0.92
    assert cli("evaluate", "m", file, "--json").json["accuracy"] > 0.95
    assert np.mean([float(row["probability"]) for row in cli("predict", "m", file).csv]) > 0.85
    assert cli("train", file, "-o", "plane", "--json").json["held_out"]["accuracy"] < 0.75


@pytest.mark.parametrize("model", MODELS)
def test_resume_goes_on_with_the_same_model(cli, quadrants, model):
    cli("train", "dense.csv", "-o", "m", "--model", model, "--passes", 1)
    before = cli("evaluate", "m", "dense.csv", "--json").json["accuracy"]
    facts = cli("train", "dense.csv", "-o", "m", "--resume", "m", "--passes", 15, "--json").json
    assert (facts["model"], facts["passes"]) == (model, 16)
    assert cli("evaluate", "m", "dense.csv", "--json").json["accuracy"] > before


@pytest.mark.parametrize("model", MODELS)
def test_a_stream_brings_new_words_and_classes(cli, monkeypatch, model):
    monkeypatch.setattr(store, "WINDOW_BYTES", 1)
    for part in range(4):
        lines = (
            f"__label__c{c} word{c} filler{row % 7}\n" for row in range(40) for c in range(part + 1)
        )
        Path(f"part{part}.txt").write_text("".join(lines))
    cli("train", "part*.txt", "-o", "m", "--model", model, "--passes", 12)
    assert load("m").predict([f"word{c} filler1" for c in range(4)]).tolist() == [
        f"c{c}" for c in range(4)
    ]


def test_jobs_limits_the_kernels_matrix_products(cli, quadrants):
    cli("train", "dense.csv", "-o", "m", "--model", "kernel", "--jobs", 1, "--passes", 1)
    assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} <= {1}


def test_options_reach_the_learner_and_inspect_shows_them(cli, quadrants):
    cli("train", "mixed.csv", "-o", "m", "--model=mlp", "--hidden=9,5", "--activation=tanh")
    facts = cli("inspect", "m", "--json").json
    assert (facts["hidden"], facts["activation"], facts["weights"]) == ([9, 5], "tanh", [])
    assert facts["inputs"][0]["feature"] == "a"
    assert "9,5" in cli("inspect", "m").out
    cli(
        "train",
        "dense.csv",
        "-o",
        "m",
        "--model=kernel",
        "--kernel=poly",
        "--degree=2",
        "--budget=20",
    )
    facts = cli("inspect", "m", "--json").json
    assert (facts["degree"], facts["support_vectors"]) == (2, 20)
    assert "support vectors  20" in cli("inspect", "m").out


@pytest.mark.parametrize("estimator", [KernelPerceptron, MLPClassifier])
def test_a_model_from_python_serves_the_command_line(cli, quadrants, estimator):
    rows = POINTS * [1000, 1]
    model = estimator(max_iter=3).fit(rows, SIDES)
    model.save("m")
    np.savetxt("bare.csv", rows, delimiter=",")
    found = [row["prediction"] for row in cli("predict", "m", "bare.csv").csv]
    assert found == model.predict(rows).tolist()
    assert cli("inspect", "m").code == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--hidden 10", "--hidden is an option of --model mlp"),
        ("--model mlp --classic", "--classic is an option of --model perceptron"),
        ("--model mlp --hidden 10x10", "such as 100 or 256,64"),
        ("--model mlp --dropout 1", "less than 1"),
        ("--model mlp --learning-rate 1e30", "diverged"),
        ("--model kernel --degree 2", "Add --kernel poly"),
        ("--model kernel --gamma -1", "gamma must be above 0"),
    ],
)
def test_a_bad_option_is_explained_and_writes_nothing(cli, quadrants, options, cause):
    outcome = cli("train", "dense.csv", "-o", "m", *options.split())
    assert (outcome.code, cause in outcome.err, Path("m").exists()) == (2, True, False)


def test_checkpoints_do_not_change_a_kernel_model(cli):
    rows = (f"{x:.4f},{y:.4f},{side}\n" for (x, y), side in zip(POINTS, SIDES, strict=True))
    Path("t.csv").write_text("x,y,label\n" + "".join(rows))
    for name, seconds in (("calm", 60), ("often", 0)):
        cli("train", "t.csv", "-o", name, "--model", "kernel", "--checkpoint-every", seconds)
    assert Path("calm").read_bytes() == Path("often").read_bytes()
