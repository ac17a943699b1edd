import subprocess
import sys

import numpy as np
import pytest

from rosenblatt import InputError, RecurrentForecaster, load
from rosenblatt.recurrent.backtest import assess, origins_of
from rosenblatt.recurrent.linear_path import LinearPath
from rosenblatt.recurrent.series_shape import Scale, find_season


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def seasonal(count, spread=0.5, season=12):
    times = np.arange(count)
    return 50 + 0.05 * times + 5 * np.sin(2 * np.pi * times / season) + spread * noise(count)


def fitted(values, inputs=None, **options):
    return RecurrentForecaster(**{"passes": 5, "device": "cpu"} | options).fit(values, inputs)


def test_it_forecasts_a_trend_and_a_season_across_gaps():
    values = seasonal(300)
    values[[0, 1, 40, 41, 42, 100, 270, 297]] = np.nan
    model = fitted(values, horizon=12)
    assert (model.season_, model.backtest_.baseline) == (12, "seasonal")
    assert model.backtest_.beats_baselines
    np.testing.assert_allclose(model.forecast().value, seasonal(312, spread=0)[300:], atol=0.8)


@pytest.mark.parametrize("cell", ["elman", "gru", "lstm"])
def test_the_net_learns_what_no_linear_rule_can(cell):
    values = [0.3]
    for _ in range(800):
        values.append(3.99 * values[-1] * (1 - values[-1]))
    errors = fitted(values, cell=cell, passes=40, window=8).backtest_.errors
    assert errors["net"] < errors["linear_path"] / 3


def test_no_future_value_reaches_the_backtest():
    values, inputs = seasonal(300), noise(300, seed=1)
    values[[238, 239, 259, 260]] = inputs[[239, 260]] = np.nan
    before = fitted(values, inputs, horizon=3).backtest_
    for last_kept in (239, 260):
        changed = np.arange(300) > last_kept
        after = fitted(values - 1000 * changed, inputs + 50 * changed, horizon=3).backtest_
        early = before.origins <= last_kept
        np.testing.assert_allclose(after.forecasts[early], before.forecasts[early], rtol=1e-6)
        assert not np.allclose(after.forecasts[~early], before.forecasts[~early])


@pytest.mark.parametrize("seed", range(5))
def test_it_admits_that_a_random_walk_cannot_be_forecast(seed):
    test = fitted(1000 + noise(600, seed).cumsum(), horizon=5).backtest_
    assert not test.beats_baselines
    assert "does not" in str(test)
    assert test.errors["net"] < 1.15 * test.errors["last_value"]


def test_an_input_that_leads_the_series_is_used():
    lead = noise(402)
    values = lead[:-2] + 0.1 * noise(400, seed=1)
    alone, helped = fitted(values, horizon=2), fitted(values, lead[2:], horizon=2)
    assert helped.backtest_.errors["net"] < alone.backtest_.errors["net"] / 4
    np.testing.assert_allclose(helped.forecast().value, lead[-2:], atol=0.15)


def test_intervals_hold_their_share_of_new_outcomes():
    values = seasonal(1300)
    model = fitted(values[:1000], horizon=3)
    inside = []
    for stop in range(1000, 1297, 3):
        _, lower, upper = model.forecast(values[1000:stop], level=0.8)
        inside += list((lower <= values[stop : stop + 3]) & (values[stop : stop + 3] <= upper))
    assert 0.72 < np.mean(inside) < 0.92


@pytest.mark.parametrize("values", [seasonal(3000), noise(3000).cumsum(), noise(3000)])
def test_a_gap_is_filled_with_the_linear_forecast_for_it(values):
    inputs, gaps = np.roll(values, -1)[:, None] + noise(3000, 1)[:, None], [1, 2, 70, 71, 72, 2999]
    holed = np.where(np.isin(np.arange(3000), gaps), np.nan, values)
    series, _, forecasts = LinearPath.fit(holed, inputs, 12, 2).run(holed, inputs)
    np.testing.assert_allclose(series[gaps], forecasts[np.subtract(gaps, 1), 0], atol=1e-9)


def test_baselines_by_hand():
    values = np.arange(30.0) ** 2
    origins = origins_of(30, 3)
    assert origins.tolist() == [23, 24, 25, 26]
    perfect = values[origins[:, None] + [1, 2, 3]]
    test = assess(values, 2, perfect + 1, perfect)
    last = [values[t + h] - values[t] for t in origins for h in (1, 2, 3)]
    season = [values[t + h] - values[t + k] for t in origins for h, k in ((1, -1), (2, 0), (3, -1))]
    expected = {"last_value": np.mean(last), "seasonal": np.mean(season)}
    assert test.errors == pytest.approx({"net": 1, "linear_path": 0} | expected)


@pytest.mark.parametrize("season", [2, 7, 24, 52])
def test_seasons_are_found(season):
    pattern = 3 * noise(season, seed=season)
    assert find_season(np.resize(pattern, 900) + 0.1 * noise(900) + np.arange(900)) == season


def test_a_short_series_does_not_get_a_multiple_of_its_season():
    months = 10 * np.sin(np.arange(100) * np.pi / 6) + np.arange(100) / 2
    assert {find_season(months + noise(100, seed)) for seed in range(100)} == {12}


def test_noise_has_no_season():
    assert find_season(noise(500)) == 1


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_a_scale_can_be_undone_even_below_zero(power):
    scale, values = Scale.of(np.array([0, 3.0, 40]), power), np.array([-70, 0, 0.01, 9000])
    np.testing.assert_allclose(scale.undo(scale.apply(values)), values, atol=1e-9)


@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
@pytest.mark.parametrize(
    "values",
    [np.zeros(64), np.full(64, 7.0), np.arange(64.0), np.resize([1.0, 5, 2], 64)],
    ids=["zero", "constant", "line", "cycle"],
)
def test_exact_series_of_any_size_are_continued(values, size):
    forecast = fitted(values[:60] * size, horizon=4, passes=1).forecast()
    for part in forecast:
        np.testing.assert_allclose(part / size, values[60:], atol=0.01)


def test_counts_are_not_forecast_below_zero():
    forecast = fitted(np.random.default_rng(0).poisson(0.5, 200), horizon=2).forecast()
    assert forecast.lower.tolist() == [0, 0]
    assert (forecast.upper > 0.5).all()


@pytest.mark.parametrize(("mean", "size"), [(0.4, 1), (1, 1), (2, 1), (0.7, 2.5)])
def test_intervals_of_small_counts_stay_near_the_counts(mean, size):
    counts = size * np.random.default_rng(0).poisson(mean, 1100)
    _, lower, upper = fitted(counts[:100], passes=1).forecast()
    assert upper[0] <= 1.5 * counts[:100].max()
    assert np.mean((lower <= counts[100:]) & (counts[100:] <= upper)) > 0.8


def test_a_fully_trained_net_keeps_to_the_range_of_small_counts():
    digits = "010021011120330200110111100100100001001100101110000101000202010221001010"
    model = fitted([int(digit) for digit in digits], passes=None)
    assert model.backtest_.forecasts.max() < 5
    assert 1 <= model.forecast().upper[0] < 5


def test_rare_zeros_do_not_stretch_the_interval_of_a_bent_series():
    values = np.exp(noise(200))
    values[[170, 190]] = 0
    model = fitted(values, passes=1)
    assert model._linear.scale.power == 0
    assert 2 < model.forecast().upper[0] < 6


def test_a_level_beyond_the_backtest_is_widened_or_refused():
    values = seasonal(100)
    values[85] += 10  # so that the backtest, and not the training, sets the width
    model = fitted(values, passes=1)
    usual, rare = (np.ptp(model.forecast(level=level)) for level in (20 / 21, 0.99))
    assert rare > 1.4 * usual
    with pytest.raises(InputError, match=r"needs 999 values.*0\.99 or less"):
        model.forecast(level=0.999)


def test_a_saved_model_forecasts_the_same(tmp_path):
    values, inputs = seasonal(120), noise(120, seed=1)
    model = fitted(values[:100], inputs[:100], horizon=np.int64(4), cell="gru", layers=2)
    model.save(tmp_path / "m")
    loaded = load(tmp_path / "m")
    new = values[100:], inputs[100:]
    np.testing.assert_array_equal(loaded.forecast(*new), model.forecast(*new))
    assert loaded.backtest_.errors == model.backtest_.errors
    with pytest.raises(InputError, match="1 columns of inputs"):
        loaded.forecast(values[100:])


def test_a_small_net_needs_no_pytorch():
    code = (
        "import sys; sys.modules['torch'] = None; from rosenblatt import RecurrentForecaster as F;"
        "print(round(F(passes=1).fit(range(60)).forecast().value[0])); F(hidden=129).fit(range(60))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "60\n"
    assert "'rnn' extra" in done.stderr


def test_threads_change_no_result():
    alone, paired = (fitted(np.abs(seasonal(400) - 55), n_jobs=jobs) for jobs in (1, 2))
    np.testing.assert_equal(alone.weights_, paired.weights_)
    np.testing.assert_array_equal(alone.backtest_.forecasts, paired.backtest_.forecasts)


def test_an_interrupted_fit_resumes_to_the_same_result(tmp_path):
    def interrupt(state):
        if state.share > 0.5:
            raise KeyboardInterrupt

    values, path = np.abs(seasonal(200) - 55), tmp_path / "checkpoint"
    options = {"horizon": 2, "passes": 20, "n_jobs": 1}
    with pytest.raises(KeyboardInterrupt):
        RecurrentForecaster(**options).fit(values, progress=interrupt, checkpoint=path)
    with pytest.raises(InputError, match="unfinished"):
        load(path)
    reports = []
    resumed = RecurrentForecaster(n_jobs=2).fit(values, resume=path, progress=reports.append)
    whole = fitted(values, **options)
    assert reports[0].share > 0.5
    assert resumed.training_["history"] == whole.training_["history"]
    np.testing.assert_array_equal(resumed.backtest_.forecasts, whole.backtest_.forecasts)


@pytest.mark.parametrize(
    ("values", "inputs", "options", "message"),
    [
        (noise(20), None, {}, "too short"),
        (np.full(50, np.nan), None, {}, "it has 0 values"),
        (noise(60), None, {"horizon": 12}, "horizon of 10 or less"),
        (noise(60), None, {"horizon": 0}, "horizon must be"),
        (noise(60), None, {"season": 52}, "season of 52 is too long"),
        (noise(60), None, {"learning_rate": 1e30, "passes": 50}, "diverged"),
        (noise(60), noise(59), {}, "59 rows of inputs"),
        (np.ones((60, 2)), None, {}, "others as inputs"),
        (["a"] * 60, None, {}, "must be numbers"),
        ([np.inf] * 60, None, {}, "infinity"),
        ([*noise(60), *[np.nan] * 20], None, {}, "mostly gaps"),
    ],
)
def test_mistakes_are_named(values, inputs, options, message):
    with pytest.raises(InputError, match=message):
        fitted(values, inputs, **options)


@pytest.mark.filterwarnings("error")
def test_narrow_numpy_integers_as_options_give_the_same_net():
    options, values = {"layers": 2, "window": 100, "hidden": 9}, noise(300)
    narrow = {name: np.int8(value) for name, value in options.items()}
    forecasts = [fitted(values, passes=2, **given).forecast().value for given in (options, narrow)]
    np.testing.assert_array_equal(*forecasts)
