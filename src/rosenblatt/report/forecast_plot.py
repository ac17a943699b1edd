"""A picture of a forecast, its interval and its backtest."""

from pathlib import Path

import numpy as np

from rosenblatt.core.atomic import atomic_write
from rosenblatt.core.errors import InputError, needs_extra
from rosenblatt.report import PLOT_FORMATS
lazy from rosenblatt.pipeline.series import Series
lazy from rosenblatt.recurrent.backtest import Backtest
lazy from rosenblatt.recurrent.forecaster import Forecast

with needs_extra("plot"):
    from matplotlib.dates import ConciseDateFormatter
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator


_LEAST_HISTORY, _HISTORY_PER_STEP = 100, 8
_NET = "tab:blue"


def check_plot_name(path: Path) -> None:
    if path.suffix.lower() not in PLOT_FORMATS:
        raise InputError(
            f"The plot's name, {path}, has to end in one of {', '.join(PLOT_FORMATS)}."
        )


def plot_forecast(
    path: Path, series: Series, forecast: Forecast, test: Backtest, level: float
) -> None:
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    ahead, errors = figure.subplots(1, 2, width_ratios=(5, 2))
    length, horizon = len(series.values), len(forecast.value)
    past = np.arange(max(0, length - max(_LEAST_HISTORY, _HISTORY_PER_STEP * horizon)), length)
    times = series.timeline.times if series.timeline else lambda slots: slots + 1
    future = times(np.arange(length - 1, length + horizon))
    value, lower, upper = (np.append(series.values[-1], part) for part in forecast)

    ahead.plot(times(past), series.values[past], ".-", color="0.2", markersize=2, label="observed")
    ahead.plot(future, value, color=_NET, label="forecast")
    band = f"{100 * level:g}% interval"
    ahead.fill_between(future, lower, upper, color=_NET, alpha=0.2, linewidth=0, label=band)
    ahead.set_title(series.name[:80], loc="left", parse_math=False)
    if future.dtype.kind == "M":
        ahead.xaxis.set_major_formatter(ConciseDateFormatter(ahead.xaxis.get_major_locator()))

    for name, colour in (("net", _NET), ("last_value", "0.5"), ("seasonal", "tab:orange")):
        if name in test.errors:
            by_step = np.array(test.errors_by_step[name], float)
            label = name.replace("_", " ")
            errors.plot(np.arange(horizon) + 1, by_step, ".-", color=colour, label=label)
    errors.set_title("Backtest", loc="left")
    errors.set(xlabel="steps ahead", ylabel="mean absolute error", ylim=(0, None))
    errors.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    errors.legend(loc="best", edgecolor="none")
    ahead.margins(y=0.15)  # room for the legend
    ahead.legend(loc="upper left", ncols=3, frameon=False)
    for axes in (ahead, errors):
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(str(test), fontsize="medium")
    with atomic_write(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower(), dpi=130)
