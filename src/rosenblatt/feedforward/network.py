"""A network's weights: their layout, their growth, and what they make of rows."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rosenblatt.core.arrays import not_finite
from rosenblatt.core.machine import aligned_zeros
from rosenblatt.core.memory import require_memory
from rosenblatt.core.rows import Array, Rows, row_count, values_of
from rosenblatt.core.threads import share_out, thread_count
from rosenblatt.core.tiles import LANES, TILE_ROWS, panels, round_up
from rosenblatt.feedforward.backprop import infer
from rosenblatt.feedforward.inputs import DenseInputs, SparseInputs
from rosenblatt.feedforward.records import UNITS, UNITS_AT, Net
from rosenblatt.feedforward.units import ACTIVATIONS

ROWS_PER_TASK = 20 * TILE_ROWS  # enough to repay fetching the weights; few enough for the cache
_PRODUCTS_PER_SLICE = 1 << 32  # about 0.1 s of forward passes
_SHARES_OF_A_SLICE = 16  # the least that repays starting a thread
_COST_OF_AN_INPUT = 64  # fetching a number from memory, in products
_SMALLER = "Use fewer hidden units, or fewer columns."


def random_weights(random: np.random.Generator, fan_in: float, *shape: int) -> Array:
    """Uniform, and such that `fan_in` inputs of variance 1 give a sum of variance 1."""
    require_memory(math.prod(shape) * 4 * 6, f"{math.prod(shape):,} weights", _SMALLER)
    weights = random.random(shape, np.float32)
    weights -= 0.5
    weights *= math.sqrt(12 / max(1, fan_in))
    return weights


class Network:
    """`matrices` have shape (inputs + 1, units), with the biases as their last row."""

    layers: Array
    weights: Array

    def __init__(
        self, matrices: Sequence[Array], activation: str, inputs: DenseInputs | SparseInputs
    ) -> None:
        self.activation, self.inputs = activation, inputs
        self.table = aligned_zeros(1, round_up(matrices[0].shape[1], LANES))
        self.set_matrices(matrices)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's arrays may be out of line, or read-only if they come from joblib."""
        vars(self).update(state)
        for name in ("weights", "table"):
            vars(self)[name] = aligned_zeros(*state[name].shape)
            vars(self)[name][...] = state[name]
        self.layers = np.array(self.layers)

    def set_matrices(self, matrices: Sequence[Array]) -> None:
        counts = [len(matrices[0]) - 1, *(matrix.shape[1] for matrix in matrices)]
        places = np.cumsum([0, *(round_up(count + 1, LANES) for count in counts)])
        sizes = [
            (inputs + 1) * round_up(units, LANES) for inputs, units in itertools.pairwise(counts)
        ]
        starts = np.cumsum([0, *sizes])
        self.layers = np.column_stack(
            [counts[:-1], counts[1:], starts[:-1], places[:-2], places[1:-1]]
        ).astype(np.int64)
        self.width = int(places[-1]) | LANES  # rows an odd number of lines apart share no cache set
        self.weights = aligned_zeros(int(starts[-1]))
        for matrix, start, size in zip(matrices, starts, sizes, strict=False):
            self.weights[start : start + size] = panels(matrix).ravel()

    def matrices(self, laid_out: Array | None = None) -> list[Array]:
        """Copies of the weights, or of other figures that are laid out like them."""
        flat, found = self.weights if laid_out is None else laid_out, []
        for inputs, units, start, *_ in self.layers.tolist():
            strips = flat[start : start + (inputs + 1) * round_up(units, LANES)]
            padded = strips.reshape(-1, inputs + 1, LANES).swapaxes(0, 1).reshape(inputs + 1, -1)
            found.append(padded[:, :units].copy())
        return found

    def add_slots(self, start: int, weights: Array) -> None:
        """Put weights into the table from row `start` on."""
        (room, width), stop = self.table.shape, start + len(weights)
        if stop > room:
            room = max(stop, room + room // 2)
            require_memory(room * width * 4, f"Weights for {stop:,} columns", _SMALLER)
            old, self.table = self.table, aligned_zeros(room, width)
            self.table[:start] = old[:start]
        self.table[start:stop, : weights.shape[1]] = weights

    def unscaled(self, n_columns: int) -> list[Array]:
        """The matrices in float64, with the first one made to take the user's own numbers."""
        first, *rest = (matrix.astype(np.float64) for matrix in self.matrices())
        if isinstance(self.inputs, DenseInputs):
            weights = first[:-1] * self.inputs.factors[:, None]
            return [np.vstack([weights, first[-1] - self.inputs.centres @ weights]), *rest]
        slots = self.inputs.slots[:n_columns]
        weights = self.table[slots, : first.shape[1]] * self.inputs.factors[slots, None]
        return [np.vstack([weights, first]), *rest]

    def input_effects(self, n_columns: int) -> Array:
        """How far each column typically moves the first layer's sums: weight times size."""
        inputs = self.inputs
        if isinstance(inputs, DenseInputs):
            return np.asarray(
                np.linalg.norm(self.matrices()[0][:-1], axis=1) * (inputs.factors > 0)
            )
        sizes = np.sqrt(inputs.squares / max(1, inputs.rows_met))
        effects = np.linalg.norm(self.table[: len(sizes)], axis=1) * sizes
        return np.asarray(effects[inputs.slots[:n_columns]])

    @property
    def net(self) -> Net:
        return Net(self.layers, self.weights, self.table, ACTIVATIONS.index(self.activation))

    def rows_per_slice(self, rows: Rows) -> int:
        """How many rows go forward in about 0.1 s."""
        entries = values_of(rows).size // max(1, row_count(rows))
        cost = len(self.weights) + _COST_OF_AN_INPUT * (self.width + entries)
        if isinstance(self.inputs, SparseInputs):
            cost += entries * 16 * self.table.shape[1]
        return max(1, _PRODUCTS_PER_SLICE // cost)

    def activities(self, rows: Rows, layer: int = -1, n_jobs: int | None = 1) -> Array:
        """One layer's activities, with shape (rows, units). The last layer's are plain sums."""
        count, net = row_count(rows), self.net
        units, start = self.layers[layer, UNITS], self.layers[layer, UNITS_AT]
        out = np.empty((count, units), np.float32)
        most = self.rows_per_slice(rows) // 4 + 1
        threads = min(thread_count(n_jobs), 1 + count * _SHARES_OF_A_SLICE // most)
        size = -(-count // round_up(-(-count // most), threads)) if count else 1

        def fill(first: int) -> None:
            order = np.arange(first, min(count, first + size), dtype=np.uint32)
            space = aligned_zeros(min(ROWS_PER_TASK, round_up(count, TILE_ROWS)), self.width)
            infer(net, self.inputs.feed(rows, order), space, start, part := out[first:][:size])
            if not np.isfinite(part).all():
                raise not_finite(rows, first + int(np.isfinite(part).all(axis=1).argmin()))

        share_out(fill, range(0, count, size), threads)
        return out
