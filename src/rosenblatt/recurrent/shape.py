"""The size of a stack of recurrent layers, and the names and shapes of its weights."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array

Cell = Literal["elman", "gru", "lstm"]
Weights = dict[str, Array]
Shapes = dict[str, tuple[int, ...]]

GATES = {"elman": 1, "gru": 3, "lstm": 4}
# The head reads the inputs at this strength, which brings them near the layers' outputs in size.
SHORTCUT = 0.4
_USUAL_REACH = 32


@dataclass(frozen=True)
class Shape:
    cell: Cell
    inputs: int
    hidden: int
    layers: int

    @property
    def units(self) -> int:
        """The inputs and every layer, side by side."""
        return self.inputs + self.layers * self.hidden

    def inputs_of(self, layer: int) -> int:
        return self.hidden if layer else self.inputs

    def state(self, streams: int) -> tuple[int, ...]:
        """An LSTM carries its memory cells as well as its outputs."""
        return self.layers, 2 if self.cell == "lstm" else 1, streams, self.hidden

    def layer_weights(self, layer: int) -> Shapes:
        """From the layer below, from the step before, and a bias for each, as PyTorch has them."""
        rows, prefix = GATES[self.cell] * self.hidden, f"stack.layers.{layer}."
        return {
            f"{prefix}weight_ih_l0": (rows, self.inputs_of(layer)),
            f"{prefix}weight_hh_l0": (rows, self.hidden),
            f"{prefix}bias_ih_l0": (rows,),
            f"{prefix}bias_hh_l0": (rows,),
        }

    def weights(self, outputs: int) -> Shapes:
        """Of the stack, and of a linear head that reads all its units."""
        shapes: Shapes = {"head.weight": (outputs, self.units), "head.bias": (outputs,)}
        for layer in range(self.layers):
            shapes |= self.layer_weights(layer)
        return shapes

    def reach_back(self, weights: Weights, steps: int, random: np.random.Generator) -> None:
        """Start the gates so that each unit remembers for its own span, of up to twice `steps`.

        Left half open, they forget so fast that an error never reaches a distant cause.
        """
        if self.cell == "elman" or steps <= _USUAL_REACH:
            return
        for layer in range(self.layers):
            *_, bias = self.layer_weights(layer)
            gates = weights[bias].reshape(-1, self.hidden)
            gates[1] = np.log(random.uniform(1, 2 * steps, self.hidden))  # the gate that keeps
            if self.cell == "lstm":
                gates[0] = -gates[1]


def checked(arrays: Weights, shapes: Shapes, dtype: type = np.float32) -> Weights:
    """The arrays that `shapes` names, from a file that may hold anything."""
    for name, shape in shapes.items():
        array = arrays[name]
        if array.shape != shape or array.dtype != dtype or not np.isfinite(array).all():
            raise InputError(f"{name} should hold finite {np.dtype(dtype)} of shape {shape}")
    return {name: arrays[name] for name in shapes}
