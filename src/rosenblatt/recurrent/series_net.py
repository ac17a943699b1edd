"""The net that corrects the linear path's forecasts, and its training task."""

import math
from typing import Any

import numpy as np

from rosenblatt.core.rows import Array
from rosenblatt.core.tiles import LANES, round_up
from rosenblatt.recurrent.compiled_descent import CompiledDescent
from rosenblatt.recurrent.linear_path import LinearPath, following, waves
from rosenblatt.recurrent.loop import Descent
from rosenblatt.recurrent.plan import Plan
from rosenblatt.recurrent.shape import Shape, Weights
from rosenblatt.recurrent.unrolled import Unrolled
lazy from rosenblatt.recurrent.network import Net, as_array, choose_device
lazy from rosenblatt.recurrent.torch_descent import TorchDescent

HELD_OUT_SHARE = 0.15
_WARM_UP, _LEAST_WARM_UP = 256, 64  # steps read first: for a forecast, and for validation
_LARGEST_INPUT = 6.0
_ROUNDED = 0.2  # below this miss, the loss is quadratic
_INPUT_GAIN = 0.8
_STEPS_AT_ONCE = 32


class Prepared:
    """A series as the net sees it. Its outputs are in units of the linear path's usual error."""

    def __init__(self, linear: LinearPath, values: Array, inputs: Array) -> None:
        series, inputs, self.linear = linear.run(values, inputs)
        self.unit = np.maximum(linear.errors, 1e-9)
        self._known = np.where(np.isnan(values), np.nan, series)
        change = np.diff(series, prepend=series[0])
        surprise = series - np.concatenate([series[:1], self.linear[:-1, 0]])
        columns = [
            np.clip(series, *linear.bounds),  # a net cannot extrapolate; the linear path does
            change / (2 * self.unit[0]),
            surprise / self.unit[0],
            np.isnan(values),
            waves(np.arange(len(series)), linear.season, 2) * (linear.season > 1),
            inputs,
            np.diff(inputs, axis=0, prepend=inputs[:1]),
        ]
        self.features = np.column_stack(columns).clip(-_LARGEST_INPUT, _LARGEST_INPUT)
        self.features = self.features.astype(np.float32)

    def corrections(self, start: int, stop: int) -> Array:
        """What the net should output at each point, as far as the values before `stop` show."""
        actual = following(self._known[:stop], np.arange(start, stop), len(self.unit))
        wanted: Array = ((actual - self.linear[start:stop]) / self.unit).astype(np.float32)
        return wanted

    def outputs(self, shape: Shape, weights: Weights, start: int, warm_up: int = _WARM_UP) -> Array:
        """From `start` to the end, (points, horizon), in stretches that are read side by side."""
        count, lead = len(self.features) - start, min(start, warm_up)
        stride = math.ceil(count / LANES) if lead == warm_up else count
        firsts = np.arange(start, start + count, stride) - lead
        net = Unrolled(shape, len(self.unit), _STEPS_AT_ONCE, len(firsts))
        net.fill(net.flat, weights)
        steps = np.arange(round_up(lead + stride, _STEPS_AT_ONCE)).reshape(-1, _STEPS_AT_ONCE, 1)
        windows = self.features.take(steps + firsts, axis=0, mode="clip")
        outputs = np.concatenate([net.forward(window).copy() for window in windows])
        return outputs[lead : lead + stride].swapaxes(0, 1).reshape(-1, len(self.unit))[:count]

    def forecasts(self, shape: Shape, weights: Weights, start: int) -> Array:
        """Scaled, from each point from `start` on."""
        corrected: Array = self.linear[start:] + self.outputs(shape, weights, start) * self.unit
        return corrected


def _first_weights(shape: Shape, horizon: int, plan: Plan) -> Weights:
    """The head starts at zero, so a net that finds nothing leaves the linear forecasts alone."""
    random, reach = np.random.default_rng(plan.seed), 1 / math.sqrt(shape.hidden)
    weights = {name: np.zeros(size, np.float32) for name, size in shape.weights(horizon).items()}
    for layer in range(shape.layers):
        below, before, bias, more_bias = (weights[name] for name in shape.layer_weights(layer))
        for part in (before, bias, more_bias):
            part[:] = random.uniform(-reach, reach, part.shape)
        # PyTorch's are smaller, which leaves the units nearly linear for many updates.
        below[:] = random.uniform(-1, 1, below.shape) * _INPUT_GAIN / math.sqrt(below.shape[1])
        more_bias[shape.hidden : 2 * shape.hidden] += 1  # the gate that keeps, if there is one
    shape.reach_back(weights, plan.window, random)
    return weights


class SeriesTask:
    """The loss is the absolute error, rounded off near 0, over the values that are known."""

    def __init__(self, shape: Shape, prepared: Prepared, lags: int, device: str | None) -> None:
        """With no PyTorch `device`, the net trains in compiled loops."""
        self._shape, self._prepared, self._device = shape, prepared, device
        points = len(prepared.features)
        self.held_out = max(2, int(HELD_OUT_SHARE * points))
        self.length = points - self.held_out
        self._wanted = prepared.corrections(0, self.length)
        self._wanted[:lags] = np.nan  # the linear path has too little history there
        self._held_out_wanted = prepared.corrections(self.length - 1, points)

    def start(self, plan: Plan) -> Descent:
        shape, horizon, features = self._shape, len(self._prepared.unit), self._prepared.features
        self._warm_up = max(_LEAST_WARM_UP, 2 * plan.window)
        if self._device:
            self._descent = self._on_pytorch(self._device, horizon, plan)
            return self._descent
        net = Unrolled(shape, horizon, plan.window, plan.streams)
        net.fill(net.flat, _first_weights(shape, horizon, plan))
        self._descent = CompiledDescent(
            net, lambda at: self._slopes(net.forward(features.take(at, axis=0)), at), plan.decay
        )
        return self._descent

    def _on_pytorch(self, device: str, horizon: int, plan: Plan) -> Descent:
        net = Net(self._shape, horizon).to(choose_device(device))
        net.set_weights(_first_weights(self._shape, horizon, plan))

        def loss(positions: Array, state: Any, step: int) -> tuple[Any, Any]:
            """A stand-in with the same slopes, which are all that an update takes."""
            outputs, state = net(net.tensor(self._prepared.features[positions]), state)
            return (outputs * net.tensor(self._slopes(as_array(outputs), positions))).sum(), state

        return TorchDescent(net, loss, plan)

    def _slopes(self, outputs: Array, positions: Array) -> Array:
        """Of the mean loss, by each output."""
        wanted = self._wanted.take(positions, axis=0)
        misses = outputs - wanted
        unknown = np.isnan(wanted)
        misses[unknown] = 0
        count = max(1, unknown.size - int(np.count_nonzero(unknown)))
        slopes: Array = misses.clip(-_ROUNDED, _ROUNDED) * (1 / (_ROUNDED * count))
        return slopes

    def validation_loss(self) -> float:
        weights = self._descent.weights()
        outputs = self._prepared.outputs(self._shape, weights, self.length - 1, self._warm_up)
        misses = np.abs(outputs - self._held_out_wanted)[~np.isnan(self._held_out_wanted)]
        near = np.minimum(misses, _ROUNDED)
        return float((misses - near + near * near / (2 * _ROUNDED)).sum() / max(1, len(misses)))
