"""`rosenblatt forecast`"""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

lazy import numpy as np

from rosenblatt.cli.commands import Argument, Option
from rosenblatt.cli.console import Console, table
from rosenblatt.cli.options import CheckpointEvery, Jobs, NetOptions, Reading, Seed
from rosenblatt.cli.outputs import check_output, checkpointing, is_stdout, write_csv
from rosenblatt.core.errors import InputError
from rosenblatt.report import PLOT_FORMATS
lazy from rosenblatt.core.checks import checked_positive
lazy from rosenblatt.files.model_file import read_model
lazy from rosenblatt.pipeline.series import Series, read_series
lazy from rosenblatt.recurrent.forecaster import Forecast, RecurrentForecaster
lazy from rosenblatt.recurrent.intervals import check_level
lazy from rosenblatt.recurrent.session import is_checkpoint
lazy from rosenblatt.report.forecast_plot import check_plot_name, plot_forecast


def _steps(series: Series, forecast: Forecast) -> list[dict[str, Any]]:
    steps = np.arange(len(forecast.value)) + 1
    columns: dict[str, list[Any]] = {"step": steps.tolist()}
    if series.timeline:
        columns["time"] = series.timeline.labels(len(series.values) - 1 + steps)
    columns |= {name: part.tolist() for name, part in forecast._asdict().items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _figure(value: Any, precision: float) -> str:
    """To the third digit of the typical error, beyond which digits mean nothing."""
    if not isinstance(value, float):
        return str(value)
    places = 2 - math.floor(math.log10(precision)) if precision else 2
    return f"{value:,.{max(0, places)}f}" if -12 < places < 12 else f"{value:.6g}"


def _lines(steps: list[dict[str, Any]], model: RecurrentForecaster, level: float) -> Iterator[str]:
    test = model.backtest_
    precision = max(test.errors["net"], 1e-6 * max(abs(step["value"]) for step in steps))
    names = {"value": "forecast", "lower": f"{100 * level:g}% from", "upper": "to"}
    rows = [[_figure(value, precision) for value in step.values()] for step in steps]
    yield from table([names.get(name, name) for name in steps[0]], rows, left=0)
    yield f"\nBacktest: {len(test.origins):,} forecasts in the last fifth, unseen in training."
    names = {
        "linear_path": "its linear path alone",
        "last_value": "last value",
        "seasonal": f"last season ({model.season_} steps)",
    }
    rows = [
        [names.get(name, name), _figure(error, precision)] for name, error in test.errors.items()
    ]
    yield from table(["method", "mean absolute error"], rows)
    if model.season_ == 1:
        yield "There is no season, and so no seasonal baseline."
    yield str(test)


def _holds_checkpoint(path: Path) -> bool:
    with suppress(InputError), read_model(path) as saved:
        return is_checkpoint(saved)
    return False


def forecast(
    data: Annotated[str, Argument("SERIES", "A table, or - for stdin.")],
    net: NetOptions,
    reading: Reading,
    console: Console,
    column: Annotated[
        str | None, Option(help="What to forecast, by name or position from 1.")
    ] = None,
    horizon: Annotated[int, Option(min=1, help="Steps to forecast.")] = 1,
    date: Annotated[
        str | None, Option(metavar="COLUMN", help="The times.", show_default="the first dates")
    ] = None,
    no_dates: Annotated[bool, Option(help="Take the rows as even steps, oldest first.")] = False,
    inputs: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Numbers whose past may help.")
    ] = None,
    season: Annotated[
        int | None, Option(min=1, help="Steps in a season; 1 for none.", show_default="automatic")
    ] = None,
    level: Annotated[float, Option(help="How often an interval should hold its outcome.")] = 0.9,
    output: Annotated[
        Path | None,
        Option(flags=["--output", "-o"], metavar="CSV", help="Write the forecast; - for stdout."),
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw a PNG, SVG or PDF.")] = None,
    save: Annotated[
        Path | None, Option(metavar="MODEL", help="Keep the model, for Python.")
    ] = None,
    checkpoint: Annotated[
        Path | None, Option(metavar="FILE", help="Checkpoint here, and remove it at the end.")
    ] = None,
    checkpoint_every: CheckpointEvery = 60,
    resume: Annotated[
        Path | None, Option(metavar="FILE", help="Finish this checkpoint, and remove it.")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Forecast a column of numbers, and test the net against naive baselines."""
    checked_positive(level, "--level", below=1)
    if date and no_dates:
        raise InputError("--date and --no-dates contradict each other. Leave one out.")
    to_stdout, progress_file = is_stdout(output, console), checkpoint or resume
    written = [path for path in (output, plot, save, progress_file) if path]
    if len({path.resolve() for path in written}) < len(written):
        raise InputError("Two outputs have the same name. Give each its own.")
    for path in written[to_stdout:]:
        check_output(path, [data])
    if output and output.suffix.lower() in PLOT_FORMATS:
        raise InputError("-o writes the forecast as CSV. For a picture, use --plot.")
    if checkpoint and checkpoint.exists() and not _holds_checkpoint(checkpoint):
        raise InputError(f"{checkpoint} is not a checkpoint, and would be lost. Give another name.")
    if plot:
        check_plot_name(plot)

    series = read_series(data, reading.options(), column, date, inputs or (), not no_dates)
    console.notes(series.notes)
    check_level(level, series.values)
    season = season or (None if resume else series.season())
    model = RecurrentForecaster(
        **vars(net), horizon=horizon, season=season, random_state=seed, n_jobs=jobs
    )
    with checkpointing(progress_file, console):
        with console.progress("steps") as bar:
            model.fit(
                series.values,
                series.inputs,
                progress=lambda state: bar(state.stage, state.share, state.seen),
                checkpoint=progress_file,
                checkpoint_every=checkpoint_every,
                resume=resume,
            )
        if model.training_["skipped"]:
            console.notes([f"Only the latest {model.training_['points']:,} steps were used."])
        ahead, test = model.forecast(level=level), model.backtest_
        steps = _steps(series, ahead)
        # The cells are all numbers and dates of our own making, so none needs quoting.
        csv = [",".join(steps[0]), *(",".join(map(str, step.values())) for step in steps)]
        if output:
            write_csv((f"{line}\n".encode() for line in csv), output, console)
        if plot:
            plot_forecast(plot, series, ahead, test, level)
        if save:
            model.save(save)

    if to_stdout:
        return console.notes([str(test)])
    backtest = {name: value for name, value in vars(test).items() if not hasattr(value, "shape")}
    backtest |= {"beats_baselines": test.beats_baselines, "origins": len(test.origins)}
    facts = {"column": series.name, "season": model.season_, "level": level, "forecast": steps}
    console.result(
        facts | {"backtest": backtest, "notes": series.notes}, _lines(steps, model, level)
    )
