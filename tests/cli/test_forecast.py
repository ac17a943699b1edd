import csv
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from rosenblatt import load
from rosenblatt.recurrent.loop import Trainer

MONTHS = np.arange("2010-01", "2020-01", dtype="M8[M]")
PATTERN = [10, 12, 15, 19, 24, 30, 33, 31, 25, 18, 13, 11]


@pytest.fixture
def sales(cli):
    """Newest first, with a month left out."""
    values = np.resize(PATTERN, 120) + np.random.default_rng(0).normal(0, 0.3, 120)
    rows = [f"{month}-01,{value:.2f},1" for month, value in zip(MONTHS, values, strict=True)]
    del rows[50]
    Path("sales.csv").write_text("\n".join(["month,sales $ $,shops", *rows[::-1]]))
    return "forecast", "sales.csv", "--column", 2, "--passes", 3


def test_a_forecast_with_dates_intervals_and_a_backtest(cli, sales):
    outcome = cli(
        *sales, "--horizon", 3, "--inputs", "shops", "--json", "-o", "f.csv", "--save", "m"
    )
    steps, backtest = outcome.json["forecast"], outcome.json["backtest"]
    assert [step["time"] for step in steps] == ["2020-01-01", "2020-02-01", "2020-03-01"]
    assert [step["value"] for step in steps] == pytest.approx(PATTERN[:3], abs=0.7)
    assert all(step["lower"] < step["value"] < step["upper"] for step in steps)
    assert backtest["errors"]["net"] < backtest["errors"]["last_value"] / 5
    assert (backtest["baseline"], backtest["origins"]) == ("seasonal", 22)
    assert "119 values and 1 missing" in outcome.err
    written = list(csv.DictReader(Path("f.csv").read_text().splitlines()))
    assert written == [{name: str(value) for name, value in step.items()} for step in steps]
    assert load("m").forecast().value.tolist() == [step["value"] for step in steps]


def test_csv_can_go_to_stdout(cli, sales):
    outcome = cli(*sales, "--horizon", 2, "-o", "-")
    assert [row["time"] for row in outcome.csv] == ["2020-01-01", "2020-02-01"]
    assert "baselines" in outcome.err


def test_a_random_walk_gets_a_plain_warning(cli):
    walk = 100 + np.random.default_rng(0).normal(size=400).cumsum()
    np.savetxt("price.csv", walk, header="price", comments="")
    outcome = cli("forecast", "price.csv", "--horizon", 2, "--passes", 3)
    assert "The net does not" in outcome.out.splitlines()[-1]
    assert "No dates" in outcome.err


def test_a_plot_shows_the_name_as_it_was_written(cli, sales):
    pytest.importorskip("matplotlib")
    assert cli(*sales, "--plot", "f.svg").code == 0
    assert "sales $ $" in Path("f.svg").read_text()
    assert "has to end in" in cli(*sales, "--plot", "f.doc").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--horizon 60", "horizon of 19 or less"),
        ("--level 90", "below 1"),
        ("--level 0.999", "needs 999 values"),
        ("-o sales.csv", "also an input"),
        ("-o a --save a", "same name"),
        ("--date month --no-dates", "contradict"),
    ],
)
def test_mistakes_are_named(cli, sales, arguments, message):
    outcome = cli(*sales, *arguments.split())
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err


def test_only_a_checkpoint_is_replaced_by_a_checkpoint(cli, sales):
    Path("notes.txt").write_text("precious")
    cli(*sales, "--save", "model")
    for name in ("notes.txt", "model"):
        outcome = cli(*sales, "--checkpoint", name)
        assert (outcome.code, "not a checkpoint" in outcome.err) == (2, True)
        assert Path(name).exists()


def test_a_resumed_run_goes_on_checkpointing(cli, sales, monkeypatch):
    step, steps, sales = Trainer.step, count(1), (*sales[:-1], 30)

    def interrupted(trainer):
        if next(steps) in (2, 5):
            raise KeyboardInterrupt
        return step(trainer)

    monkeypatch.setattr(Trainer, "step", interrupted)
    outcome = cli(*sales, "--jobs", 1, "--checkpoint", "saved")
    assert (outcome.code, "--resume saved" in outcome.err) == (130, True)
    first = Path("saved").read_bytes()
    assert cli(*sales, "--jobs", 1, "--resume", "saved").code == 130
    assert Path("saved").read_bytes() != first
    assert (cli(*sales, "--resume", "saved").code, Path("saved").exists()) == (0, False)


def test_inputs_do_not_make_the_years_the_series(cli):
    Path("t.csv").write_text("year,flow\n" + "".join(f"{1900 + n},{n % 7}\n" for n in range(80)))
    outcome = cli("forecast", "t.csv", "--inputs", "flow")
    assert (outcome.code, "leave no series" in outcome.err) == (2, True)
