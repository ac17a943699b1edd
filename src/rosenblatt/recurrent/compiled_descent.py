"""The updates of a small net that trains in compiled loops. They match `torch_descent.py`."""

import math
from collections.abc import Callable

import numpy as np
from numba import float32

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array
from rosenblatt.recurrent.loop import EPSILON, MEAN_DECAY, SQUARE_DECAY, clipping
from rosenblatt.recurrent.shape import Weights
from rosenblatt.recurrent.unrolled import Unrolled

_MEAN_GAIN, _SQUARE_GAIN = float32(1 - MEAN_DECAY), float32(1 - SQUARE_DECAY)


@jit(reorder=True)
def _adamw(
    weights: Array,
    gradient: Array,
    moments: Array,
    share: float,
    count: int,
    rate: float,
    decay: float,
) -> None:
    """Step number `count`, from 1, on this `share` of the gradient."""
    means, squares, kept = moments[0], moments[1], float32(1 - rate * decay)
    unbias = math.sqrt(1 - math.pow(SQUARE_DECAY, float(count)))
    stride = float32(rate * unbias / (1 - math.pow(MEAN_DECAY, float(count))))
    for k in range(len(weights)):
        slope = gradient[k] * float32(share)
        means[k] = mean = means[k] + _MEAN_GAIN * (slope - means[k])
        squares[k] = square = squares[k] + _SQUARE_GAIN * (slope * slope - squares[k])
        size = math.sqrt(square) + float32(EPSILON * unbias)
        weights[k] = kept * weights[k] - stride * mean / size


class CompiledDescent:
    def __init__(self, net: Unrolled, errors_at: Callable[[Array], Array], decay: float) -> None:
        """`errors_at` runs the net over positions, and gives the loss's slope by each output."""
        self._net, self._errors_at, self._decay = net, errors_at, decay
        self._moments, self._count = np.zeros((2, len(net.flat)), np.float32), 0
        self._parts = {"live": net.flat, "moment0": self._moments[0], "moment1": self._moments[1]}

    def update(self, positions: Array, step: int, rate: float) -> None:
        net, self._count = self._net, step + 1
        net.backward(self._errors_at(positions))
        share = 1 / clipping(math.sqrt(np.einsum("i,i", net.gradient, net.gradient)))
        _adamw(net.flat, net.gradient, self._moments, share, self._count, rate, self._decay)

    def weights(self) -> Weights:
        return self._net.named(self._net.flat)

    def snapshot(self) -> Weights:
        arrays = {f"moment2.{name}": np.array(self._count, np.float32) for name in self.weights()}
        for part, flat in self._parts.items():
            arrays |= {f"{part}.{name}": array for name, array in self._net.named(flat).items()}
        return arrays | {"carried": self._net.state}

    def restore(self, snapshot: Weights) -> None:
        self._net.state, self._count = snapshot["carried"], int(snapshot["moment2.head.bias"])
        for part, flat in self._parts.items():
            self._net.fill(flat, {name: snapshot[f"{part}.{name}"] for name in self.weights()})
