"""The net that corrects the linear path's forecasts, and its training task."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rosenblatt.core.rows import Array
from rosenblatt.recurrent.linear_path import LinearPath, following, waves
from rosenblatt.recurrent.network import Net, as_array

HELD_OUT_SHARE = 0.15
_WARM_UP = 256
_LARGEST_INPUT = 6.0
_STEPS_AT_ONCE = 4096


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

    def corrections(self, stop: int) -> Array:
        """What the net should output at each point, as far as the values before `stop` show."""
        actual = following(self._known[:stop], np.arange(stop), len(self.unit))
        wanted: Array = ((actual - self.linear[:stop]) / self.unit).astype(np.float32)
        return wanted

    @torch.no_grad()
    def outputs(self, net: Net, start: int) -> Tensor:
        """From `start` to the end, (points, horizon)."""
        first, state, parts = max(0, start - _WARM_UP), net.blank_state(1), []
        for part in torch.split(net.tensor(self.features[first:, np.newaxis]), _STEPS_AT_ONCE):
            outputs, state = net(part, state)
            parts.append(outputs[:, 0])
        return torch.cat(parts)[start - first :]

    def forecasts(self, net: Net, start: int) -> Array:
        """Scaled, from each point from `start` on."""
        corrected: Array = self.linear[start:] + as_array(self.outputs(net, start)) * self.unit
        return corrected


def _mean_error(outputs: Tensor, wanted: Tensor) -> Tensor:
    """Nearly the absolute error, over the values that are known."""
    known = ~wanted.isnan()
    errors = functional.smooth_l1_loss(outputs, wanted.nan_to_num(), reduction="none", beta=0.2)
    return (errors * known).sum() / known.sum().clamp(min=1)


class SeriesTask:
    """The head starts at zero, so a net that finds nothing leaves the linear forecasts alone."""

    def __init__(self, net: Net, prepared: Prepared, lags: int) -> None:
        self.net, self._prepared = net, prepared
        for weight in net.head.parameters():
            weight.data.zero_()
        points = len(prepared.features)
        self.held_out = max(2, int(HELD_OUT_SHARE * points))
        self.length = points - self.held_out
        self._wanted = prepared.corrections(self.length)
        self._wanted[:lags] = np.nan  # the linear path has too little history there
        self._held_out_wanted = net.tensor(prepared.corrections(points)[self.length - 1 :].copy())

    def loss(
        self, positions: Array, state: Tensor, passes: float, random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        outputs, state = self.net(self.net.tensor(self._prepared.features[positions]), state)
        return _mean_error(outputs, self.net.tensor(self._wanted[positions])), state

    def validation_loss(self) -> float:
        outputs = self._prepared.outputs(self.net, self.length - 1)
        return float(_mean_error(outputs, self._held_out_wanted))
