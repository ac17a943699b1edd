"""Recurrent nets against stock PyTorch and statsmodels.

python benchmarks/recurrent.py [CASE...]
"""

import gzip
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numba
import numpy as np
import torch
from harness import (
    ROSENBLATT,
    SCRATCH,
    best_process,
    best_time,
    duration,
    real_data,
    report,
    report_speed,
    run,
)
from network_peers import compare_commands, stock_net, stock_score
from torch import nn
from torch.nn import functional

from rosenblatt import CharRNN, RecurrentForecaster
from rosenblatt.core.threads import share_out, thread_count
from rosenblatt.recurrent.packing import streams_from
from rosenblatt.recurrent.stepper import LEVELS, multiply

HERE = Path(__file__).parent
STOCK_SECONDS = 60
BUDGETS = (3, 4, 5, 6, 7.5, 10, 15)


def shakespeare():
    """The first 90%, and the rest, which neither side sees until it is scored."""
    text = gzip.decompress(real_data("tinyshakespeare.txt.gz").read_bytes()).decode()
    split = len(text) * 9 // 10
    return text[:split], text[split:]


def stock_loss(train, test):
    """2 x 128 LSTM, batches of 50 x 50 with the state carried over, Adam at 2e-3, clipped at 5."""
    torch.manual_seed(0)
    numbers = {character: number for number, character in enumerate(sorted(set(train + test)))}
    train, test = (
        torch.tensor([numbers[character] for character in part]) for part in (train, test)
    )
    net = stock_net(len(numbers), 64, 128, 2)
    optimiser = torch.optim.Adam(net.parameters(), 2e-3)
    streams = train[: len(train) // 50 * 50].view(50, -1).T.contiguous()
    deadline, at, state = time.perf_counter() + STOCK_SECONDS, 0, None
    while time.perf_counter() < deadline:
        if at + 51 > len(streams):
            at, state = 0, None
        scores, state = net(streams[at : at + 50], state)
        optimiser.zero_grad()
        functional.cross_entropy(
            scores.flatten(0, 1), streams[at + 1 : at + 51].flatten()
        ).backward()
        nn.utils.clip_grad_norm_(net.parameters(), 5)
        optimiser.step()
        at, state = at + 50, tuple(part.detach() for part in state)
    with torch.no_grad():
        return functional.cross_entropy(net(test[:-1, None])[0][:, 0], test[1:]).item()


def time_to_loss():
    """Each budget is a fresh run, timed from the raw text, because the schedule fits the budget."""
    train, test = shakespeare()
    goal = stock_loss(train, test)
    for budget in BUDGETS:
        start = time.perf_counter()
        model = CharRNN(seconds=budget, device="cpu").fit(train)
        taken, loss = time.perf_counter() - start, model.score(test).nats_per_char
        report(
            f"Shakespeare, {budget} s budget", f"{loss:.3f}", f"{goal:.3f} in 60 s", "", "", None
        )
        if loss <= goal:
            report_speed(f"Time to {goal:.3f} nats a character", taken, STOCK_SECONDS, must=4)
            return
    report(f"Time to {goal:.3f} nats a character", "not reached", "60 s", "", "4x", False)


def long_run():
    train, test = shakespeare()
    model = CharRNN(seconds=3 * STOCK_SECONDS, device="cpu").fit(train)
    loss = model.score(test).nats_per_char
    work = f"Shakespeare, 180 s ({model.hidden_} units, {model.training_['passes']:.1f} passes)"
    report(work, f"{loss:.3f}", "", "", "1.46", loss <= 1.46)


@torch.inference_mode()
def stock_samples(net, alphabet, count, length):
    characters, state, drawn = torch.zeros(1, count, dtype=torch.long), None, []
    for _ in range(length):
        scores, state = net(characters, state)
        characters = torch.multinomial(torch.softmax(scores[0] / 0.8, -1), 1).T
        drawn.append(characters[0])
    return ["".join(alphabet[number] for number in row) for row in torch.stack(drawn, 1).tolist()]


def sampling():
    train, _ = shakespeare()
    for hidden, layers in ((128, 1), (256, 1), (128, 2), (512, 1)):
        model = CharRNN(hidden=hidden, layers=layers, passes=0.01, device="cpu").fit(train)
        model.sample(1)  # compiles
        net = stock_net(len(model.alphabet_), model.weights_["embedding"].shape[1], hidden, layers)
        for count in (1, 64):
            ours = best_time(lambda: model.samples(count, 500))  # noqa: B023
            peer = best_time(lambda: stock_samples(net, model.alphabet_, count, 500), enough=1)  # noqa: B023
            report_speed(f"Sampling {count} x 500, {layers} x {hidden} LSTM", ours, peer, must=2)


def products_time(model, length):
    """The machine's limit: only the integer products of so many characters, on all cores."""
    net, threads, random = model._compiled(), thread_count(None), np.random.default_rng(0)
    groups = [streams_from(net, net.opening, 64 // threads) for _ in range(threads)]
    for group in groups:  # real digits draw more power than zeros, and run slower
        group.units[:] = random.integers(-LEVELS, LEVELS, group.units.shape)
    repeat = numba.njit(nogil=True)(_repeat_products)
    repeat(net, groups[0], 1)
    work = partial(share_out, lambda group: repeat(net, group, length // 64), groups, threads)
    return best_time(work, enough=1)


def _repeat_products(net, group, steps):
    for _ in range(steps):
        for product in range(len(net.products)):
            multiply(net, product, group.pairs, group.totals)


def scoring():
    """Against an LSTM of the same size that reads 64 streams, in Python and as whole processes."""
    train, _ = shakespeare()
    SCRATCH.mkdir(parents=True, exist_ok=True)
    model_file, text_file = SCRATCH / "text.model", SCRATCH / "scored.txt"
    for hidden, length in ((128, 100_000), (128, 1_000_000), (512, 100_000)):
        model = CharRNN(hidden=hidden, passes=0.01, device="cpu").fit(train)
        model.score(train[:9])  # compiles
        net = stock_net(len(model.alphabet_), model.weights_["embedding"].shape[1], hidden, 1)
        ways = model.score, partial(stock_score, net)
        times = [best_time(partial(way, train[:length]), enough=1) for way in ways]
        report_speed(f"Scoring {length:,} characters, {hidden} units", *times, must=2)
        if length == 100_000:
            report_speed("- its products alone", products_time(model, length), times[1])
        model.save(model_file)
        text_file.write_text(train[:length])
        ours = "text", "score", model_file, text_file
        compare_commands("- text score", ours, ("score", text_file, hidden))


def autoreg_forecasts(values, origins, horizon, season):
    """Lags by AIC; fitted, like the net, on what comes before the first forecast."""
    from statsmodels.tsa.ar_model import ar_select_order

    train = values[: origins[0] + 1]
    terms = {"trend": "ct", "seasonal": True, "period": season} if season else {}
    fitted = ar_select_order(train, 2 * (season or 12) + 1, ic="aic", **terms).model.fit()
    return np.array([fitted.apply(values[: at + 1]).forecast(horizon) for at in origins])


def holt_winters_forecasts(values, origins, horizon, season):
    """Additive, with the smoothing weights and the initial state of the same training part."""
    from statsmodels.tsa.holtwinters import ExponentialSmoothing

    terms = {"trend": "add", "seasonal": "add", "seasonal_periods": season}
    found = ExponentialSmoothing(values[: origins[0] + 1], **terms).fit().params
    start = {"initial_level": found["initial_level"], "initial_trend": found["initial_trend"]}
    start |= {"initial_seasonal": found["initial_seasons"], "initialization_method": "known"}
    weights = {name: found[name] for name in found if name.startswith("smoothing")}
    models = (ExponentialSmoothing(values[: at + 1], **terms, **start) for at in origins)
    return np.array([model.fit(optimized=False, **weights).forecast(horizon) for model in models])


def compare(name, values, horizon, calendar_season=None, targets=True):
    start = time.perf_counter()
    model = RecurrentForecaster(horizon=horizon, device="cpu").fit(values)
    taken, test = time.perf_counter() - start, model.backtest_
    ours, work = test.errors["net"], f"{name}, 1-{horizon} ahead"
    known = np.flatnonzero(~np.isnan(values))
    whole = np.interp(np.arange(len(values)), known, values[known])  # the peers allow no gaps

    def error_of(method, season):
        with warnings.catch_warnings(action="ignore"):
            return np.nanmean(np.abs(method(whole, test.origins, horizon, season) - test.actual))

    peers = [
        (test.baseline, test.errors[test.baseline], 0.2),
        ("AutoReg", error_of(autoreg_forecasts, calendar_season), 0),
        ("linear path alone", test.errors["linear_path"], None),
    ]
    if (season := calendar_season or model.season_) > 1:
        peers.insert(2, ("Holt-Winters", error_of(holt_winters_forecasts, season), 0))
    for peer, error, must in peers:
        saved, judged = 1 - ours / error, targets and must is not None
        target, met = (f"{must:.0%}", saved > must) if judged else ("", None)
        report(work, f"{ours:.4g}", f"{peer} {error:.4g}", f"{saved:.1%} less", target, met)
    report(f"{name}, backtest and final fit", duration(taken), "", test.verdict, "", None)


def forecasts():
    from statsmodels import datasets

    compare("Sunspots", datasets.sunspots.load_pandas().data["SUNACTIVITY"].to_numpy(), 3)
    monthly = datasets.co2.load_pandas().data["co2"].resample("MS").mean()
    compare("CO2", monthly.to_numpy(), 12, calendar_season=12)


def mackey_glass(length):
    values = np.full(length + 500, 1.2)
    for at in range(18, len(values)):
        values[at] = 0.9 * values[at - 1] + 0.2 * values[at - 18] / (1 + values[at - 18] ** 10)
    return values[500:] + np.random.default_rng(0).normal(0, 0.01, length)


def other_series():
    """A wider check, with no targets."""
    from statsmodels import datasets

    sea = datasets.elnino.load_pandas().data.drop(columns="YEAR").to_numpy().reshape(-1)
    compare("El Niño", sea, 6, calendar_season=12, targets=False)
    compare("Nile", datasets.nile.load_pandas().data["volume"].to_numpy(), 3, targets=False)
    economy = datasets.macrodata.load_pandas().data
    compare("US GDP", economy["realgdp"].to_numpy(), 4, targets=False)
    compare("US unemployment", economy["unemp"].to_numpy(), 4, targets=False)
    compare("Mackey-Glass", mackey_glass(2000), 10, targets=False)


def _report_one_pass(path, values, peer_seconds):
    """`AutoReg` buys far less accuracy, so here is a net that trains only enough to beat it."""
    model = RecurrentForecaster(horizon=24, season=24, passes=1).fit(values)
    test = model.backtest_
    some = slice(None, None, 1 + len(test.origins) // 100)  # each of its forecasts is slow
    theirs = abs(autoreg_forecasts(values, test.origins[some], 24, 24) - test.actual[some]).mean()
    ours = best_process(ROSENBLATT, "forecast", path, "--horizon", 24, "--passes", 1, "--quiet")
    errors = f"error {test.errors['net']:.3g} against {theirs:.3g}"
    report_speed(f"- with --passes 1 ({errors})", ours[0], peer_seconds, 2)


def forecast_commands():
    """Against one linear fit with no backtest, and against a stock LSTM script with our sizes."""
    SCRATCH.mkdir(parents=True, exist_ok=True)
    path = SCRATCH / "hours.csv"
    for length in (500, 5000, 20_000, 50_000):
        hours = np.arange(length)
        values = 10 * mackey_glass(length) + np.sin(2 * np.pi * hours / 24)
        rows = zip(np.datetime64("2020-01-01T00:00") + 60 * hours, values, strict=True)
        path.write_text("time,value\n" + "".join(f"{at},{value:.4f}\n" for at, value in rows))
        model, reports = RecurrentForecaster(horizon=24, season=24), []
        errors = model.fit(values, progress=reports.append).backtest_.errors
        sizes = model.hidden_, reports[0].seen // model.window, len(reports)
        ours = best_process(ROSENBLATT, "forecast", path, "--horizon", 24, "--quiet")
        peers = {
            "AutoReg": (HERE / "network_peers.py", "forecast", path, 24),
            "stock LSTM": (HERE / "series_peer.py", path, 24, *sizes),
        }
        for name, command in peers.items():
            peer = best_process(sys.executable, *command, enough=6)
            shown = (f"{duration(seconds)}, {peak / 1e6:.0f} MB" for seconds, peak in (ours, peer))
            work, ratio = f"forecast, {length:,} hours, 24 ahead: {name}", peer[0] / ours[0]
            report(work, *shown, f"{ratio:.1f}x", "2x", ratio >= 2)
            if name == "AutoReg":
                _report_one_pass(path, values, peer[0])
        taken = duration(best_time(partial(model.fit, values), enough=2))
        gain = f"error {errors['net']:.3g}; linear path alone {errors['linear_path']:.3g}"
        report("- fit, in Python", taken, "", gain, "", None)


if __name__ == "__main__":
    run(time_to_loss, long_run, sampling, scoring, forecasts, other_series, forecast_commands)
