"""Drawing text from a trained model, on the CPU and without PyTorch."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np

from rosenblatt.core.machine import aligned_zeros
from rosenblatt.core.rows import Array
from rosenblatt.recurrent.shape import SHORTCUT, Weights
from rosenblatt.recurrent.stepper import ELMAN, GRU, LSTM, Packed, Streams, advance
from rosenblatt.recurrent.text_design import TextShape

_GROUP = 32  # sequences that share a thread and a random stream
_PRODUCTS_PER_CALL = 1 << 29  # well under 0.1 s
_STEPS_BETWEEN_END_CHECKS = 8
_NO_DRAWS = np.empty((0, _GROUP))


def _zeros(rows: int, columns: int) -> Array:
    return aligned_zeros(rows, columns, np.dtype(np.float32), "C")


def _packed(shape: TextShape, weights: Weights) -> Packed:
    stack, hidden = shape.stack, shape.stack.hidden
    sums = hidden * (1 if stack.cell == "elman" else 4)
    width = hidden + max(map(stack.inputs_of, range(stack.layers)))
    layers = _zeros(stack.layers * sums, width).reshape(stack.layers, sums, width)
    biases = _zeros(stack.layers, sums)
    # A GRU gates only the recurrent half of its third sum, so that half gets rows of its own.
    recurrent = np.r_[: 2 * hidden, 3 * hidden : sums] if stack.cell == "gru" else np.s_[:]
    for layer in range(stack.layers):
        below, before, bias, more_bias = (weights[name] for name in stack.layer_weights(layer))
        rows, inputs = below.shape
        layers[layer, :rows, :inputs] = below
        layers[layer, recurrent, inputs : inputs + hidden] = before
        biases[layer, :rows] = bias
        biases[layer, recurrent] += more_bias
    head = weights["head.weight"].copy()
    head[:, : stack.inputs] *= SHORTCUT
    table, head_bias = (
        np.require(weights[name], None, ["C", "A", "W"]) for name in ("embedding", "head.bias")
    )
    cell = {"elman": ELMAN, "gru": GRU, "lstm": LSTM}[stack.cell]
    return Packed(cell, shape.context, table, layers, biases, head, head_bias)


class Sampler:
    """The model's state after `lead`, which is its opening characters and any priming text."""

    def __init__(self, shape: TextShape, weights: Weights, lead: Array) -> None:
        self.net = _packed(shape, weights)
        self._step_cost = self.net.layers.size + self.net.head.size
        stack, state = shape.stack, weights["opening_state"]
        units = _zeros(1, stack.units)
        units[0, stack.inputs :] = state[:, 0].reshape(-1)
        sums = _zeros(1, max(self.net.biases.shape[1], shape.characters))
        self._primed = Streams(units, state[:, -1].copy(), sums, np.empty(0, np.float32))
        text = lead.astype(np.int32)[np.newaxis]
        at_once = max(1, _PRODUCTS_PER_CALL // self._step_cost)
        for start in range(shape.context - 1, len(lead) - 1, at_once):
            stop = min(start + at_once, len(lead) - 1)
            advance(self.net, self._primed, text, start, stop, _NO_DRAWS, 0.0)
        self._recent = text[0, -shape.context :]

    def _streams(self, count: int, top_k: int) -> Streams:
        units = _zeros(count, self._primed.units.shape[1])
        units[:] = self._primed.units
        memory = self._primed.memory.repeat(count, axis=1)
        # The padding keeps the rows from all falling into the same few sets of the cache.
        sums = _zeros(count, self._primed.sums.shape[1] + 16)
        return Streams(units, memory, sums, np.empty(top_k, np.float32))

    def sample(
        self,
        count: int,
        length: int,
        temperature: float,
        top_k: int,
        end: int | None,
        seed: int | None,
        threads: int,
    ) -> list[Array]:
        """Sequences of `length` characters, or up to the character `end`."""
        entropy, cancelled = np.random.SeedSequence(seed).entropy, Event()

        def group(first: int) -> list[Array]:
            size, context = min(_GROUP, count - first), self.net.context
            random = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=[first]))
            streams = self._streams(size, top_k)
            text = np.zeros((size, context + length), np.int32)
            text[:, :context] = self._recent
            written, ended = text[:, context:], np.zeros(size, bool)
            at_once = max(1, _PRODUCTS_PER_CALL // (self._step_cost * size))
            at_once = min(at_once, 1024 if end is None else _STEPS_BETWEEN_END_CHECKS)
            for done in range(0, length, at_once):
                draws = random.random((min(at_once, length - done), _GROUP))
                start = done + context - 1
                advance(self.net, streams, text, start, start + len(draws), draws, temperature)
                if end is not None:
                    ended |= (written[:, done : done + len(draws)] == end).any(axis=1)
                if ended.all() or cancelled.is_set():
                    break
            return [
                row[: (row == end).argmax()].copy() if is_over else row
                for row, is_over in zip(written, ended, strict=True)
            ]

        pool = ThreadPoolExecutor(threads)
        try:
            return [row for rows in pool.map(group, range(0, count, _GROUP)) for row in rows]
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
