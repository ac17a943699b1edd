"""Forecasts of a numeric series, with intervals and a backtest."""

from bisect import bisect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from rosenblatt.core.atomic import StrPath
from rosenblatt.core.checks import checked_count, checked_positive
from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.core.threads import blas_threads, map_ahead, thread_count
from rosenblatt.files.model_file import Saved
from rosenblatt.recurrent.backtest import assess, origins_of, training_points
from rosenblatt.recurrent.intervals import check_level, error_scale, interval_reach
from rosenblatt.recurrent.linear_path import LinearPath
from rosenblatt.recurrent.model import RecurrentModel
from rosenblatt.recurrent.plan import Plan, Status
from rosenblatt.recurrent.series_input import MAX_HORIZON, as_series, check_enough, first_used
from rosenblatt.recurrent.series_net import Prepared, SeriesTask
from rosenblatt.recurrent.series_shape import find_season
from rosenblatt.recurrent.session import Session, fingerprint, is_checkpoint
from rosenblatt.recurrent.shape import Shape, checked
lazy from rosenblatt.recurrent.network import torch_settings

_OWN_FEATURES, _FEATURES_PER_INPUT = 6, 2
_UNITS, _WIDER_FROM = 16, (500, 5000, 10_000)  # so many more units from each of these lengths
_RATE, _DECAY = 0.015, 0.1


class Forecast(NamedTuple):
    """An entry for each step ahead. `value` aims at the median outcome, not the mean."""

    value: Array
    lower: Array
    upper: Array


@dataclass(kw_only=True, eq=False)
class RecurrentForecaster(RecurrentModel):
    """A recurrent net with a linear path beside it, which forecasts `horizon` steps at once.

    `fit` trains two nets: one on the first four fifths, for the backtest, and one on everything.
    `season` is its length in steps; None looks for one, and 1 says that there is none.

    After `fit`: `backtest_`, `season_`, `hidden_`, `weights_` and `training_`.
    """

    kind: ClassVar[str] = "forecaster"
    _small_net: ClassVar[int] = 128  # and up to here it trains in compiled loops, without PyTorch

    horizon: int = 1
    season: int | None = None

    def _check_options(self) -> None:
        super()._check_options()
        checked_count(self.horizon, "horizon", 1, MAX_HORIZON)
        if self.season is not None:
            checked_count(self.season, "season")

    def _stack(self, hidden: int, inputs: Array) -> Shape:
        features = _OWN_FEATURES + _FEATURES_PER_INPUT * inputs.shape[1]
        return Shape(self.cell, features, hidden, int(self.layers))

    def _plan(self, length: int, threads: int) -> Plan:
        streams, steps = min(16, max(4, length // 64)), min(1000, max(150, length // 10))
        return Plan(
            streams=streams,
            window=int(self.window),
            rate=float(self.learning_rate or _RATE),
            decay=_DECAY,
            passes=float(self.passes or steps * streams * self.window / length),
            seconds=self.seconds and float(self.seconds) * threads / 2,
            seed=int(self.random_state),
        )

    @contextmanager
    def _side_by_side(self, device: str | None, hidden: int) -> Iterator[int]:
        """How many of the two nets train at once. PyTorch uses the threads within one net."""
        if device is None:
            with blas_threads(1):  # its idle threads would spin beside ours
                yield min(2, thread_count(self.n_jobs))
        else:
            try:
                settings = torch_settings(self._threads(hidden))  # which imports PyTorch
            except ModuleNotFoundError as error:
                error.msg += f" A net of up to {self._small_net} units on the CPU needs no extra."
                raise
            with settings:
                yield 1

    def fit(
        self,
        values: Any,
        inputs: Any = None,
        *,
        progress: Callable[[Status], None] | None = None,
        checkpoint: StrPath | None = None,
        checkpoint_every: float = 60,
        resume: StrPath | None = None,
    ) -> Self:
        """`values` are evenly spaced, oldest first, with NaN for gaps. `inputs` has a row for each
        of them; only its past is used. `resume` names a checkpoint made from the same data."""
        resumed = self._resume(resume, ()) if resume else None
        if resumed and not is_checkpoint(resumed):
            raise InputError(f"{resume} is a finished model. Only a checkpoint can be resumed.")
        self._check_options()
        values, inputs = as_series(values, inputs)
        first = first_used(values)
        values, inputs = values[first:], inputs[first:]
        check_enough(values, self.horizon, self.season)
        split, horizon = training_points(len(values)), int(self.horizon)
        season = int(self.season or find_season(values[:split]))
        hidden = int(self.hidden or _UNITS * (1 + bisect(_WIDER_FROM, split)))
        shape = self._stack(hidden, inputs)
        is_small = self.device in ("auto", "cpu") and hidden <= self._small_net
        device = None if is_small else self.device
        unfinished = Saved(
            self.kind, {"options": self._options(), "chosen": {"hidden": hidden}}, {}
        )
        data = fingerprint(values, inputs)
        session = Session(
            data, lambda _: unfinished, progress, checkpoint, checkpoint_every, resumed
        )

        def prepare(stop: int) -> tuple[LinearPath, SeriesTask]:
            linear = LinearPath.fit(values[:stop], inputs[:stop], season, horizon)
            prepared = Prepared(linear, values[:stop], inputs[:stop])
            return linear, SeriesTask(shape, prepared, linear.terms[1], device)

        with self._side_by_side(device, hidden) as threads:
            (early, trial), (linear, whole) = map_ahead(prepare, (split, len(values)), threads)
            work = [(task, self._plan(task.length, threads)) for task in (trial, whole)]
            stages = {"backtest": work[0], "training": work[1]}
            tested, final = session.train(stages, threads if is_small else None)
        known = Prepared(early, values[:-horizon], inputs[:-horizon])
        scaled = [known.forecasts(shape, tested.best, split - 1), known.linear[split - 1 :]]
        self._tested = _unscaled(np.stack(scaled), early, values[:split])
        self._weights, self._linear = final.best, linear
        figures = final.figures() | {"points": len(values), "skipped": first}
        self._settle(values, inputs, hidden, figures)
        return self

    def _settle(self, values: Array, inputs: Array, hidden: int, training: dict[str, Any]) -> None:
        self._values, self._inputs = values, inputs
        self.hidden_, self.season_, self.training_ = hidden, self._linear.season, training
        self.backtest_ = assess(values, self.season_, *self._tested)

    def forecast(
        self, new_values: Any = None, new_inputs: Any = None, *, level: float = 0.9
    ) -> Forecast:
        """The steps after the fitted series or, with no new training, after values that follow it.

        Each interval should hold its outcome with probability `level`.
        """
        weights, values, inputs = self.weights_, self._values, self._inputs
        checked_positive(level, "level", below=1)
        check_level(level, values)
        if new_values is not None or new_inputs is not None:
            new_values, new_inputs = as_series(new_values, new_inputs)
            if new_inputs.shape[1] != inputs.shape[1]:
                raise InputError(
                    f"The model was fitted with {inputs.shape[1]} columns of inputs, "
                    f"and the new values come with {new_inputs.shape[1]}."
                )
            values, inputs = np.append(values, new_values), np.vstack([inputs, new_inputs])
        prepared, shape = Prepared(self._linear, values, inputs), self._stack(self.hidden_, inputs)
        middle = prepared.forecasts(shape, weights, len(values) - 1)[0]
        value = _unscaled(middle, self._linear, values)
        scale, errors = error_scale(self._linear, self._values, self._inputs)
        reach = interval_reach(level, scale, errors, self.backtest_)
        ends = scale.undo(scale.apply(value) + np.stack([-reach, reach]))
        lower, upper = _floored(ends, self._linear, values)
        return Forecast(value, lower, upper)

    def _saved(self) -> Saved:
        linear, arrays = self._linear.state()
        values = {
            "options": self._options(),
            "chosen": {"hidden": self.hidden_},
            "training": self.training_,
        }
        arrays |= {"values": self._values, "inputs": self._inputs, "tested": self._tested}
        return Saved(self.kind, values | {"linear": linear}, self._weights | arrays)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        model, arrays = cls._unfitted(saved), saved.arrays
        hidden = int(saved.values["chosen"]["hidden"])
        if is_checkpoint(saved):
            raise InputError("it is the checkpoint of an unfinished fit, which has to be resumed")
        model._linear = LinearPath.from_state(saved.values["linear"], arrays, model.horizon)
        values, inputs = as_series(arrays["values"], arrays["inputs"])
        check_enough(values, model.horizon, model._linear.season)
        if first_used(values) or inputs.shape[1] != len(model._linear.input_scales):
            raise InputError("its series does not fit its weights")
        model._weights = checked(arrays, model._stack(hidden, inputs).weights(model.horizon))
        tested = (2, len(origins_of(len(values), model.horizon)), model.horizon)
        model._tested = checked(arrays, {"tested": tested}, np.float64)["tested"]
        model._settle(values, inputs, hidden, dict(saved.values["training"]))
        return model


def _unscaled(scaled: Array, linear: LinearPath, history: Array) -> Array:
    return _floored(linear.scale.undo(scaled), linear, history)


def _floored(values: Array, linear: LinearPath, history: Array) -> Array:
    """Counts and prices, which have never been negative and behave accordingly, stay so."""
    least = np.nanmin(history)
    has_floor = least == 0 or (least > 0 and linear.scale.power != 1)
    return np.maximum(values, 0) if has_floor else values
