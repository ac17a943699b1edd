"""The three recurrent cells, compiled: from a step's weighted sums to its outputs, and back.

    Elman   output = tanh(sum)
    GRU     output = keep * output + (1 - keep) * tanh(fresh + reset * recalled)
    LSTM    memory = keep * memory + write * tanh(fresh);  output = show * tanh(memory)

Each gate is the logistic function of a sum of its own. `sums` holds one block after another, in
PyTorch's order, and each block is as long as `output`.
"""

import numpy as np
from numba import float32

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array
from rosenblatt.recurrent.shape import GATES, Shape

ELMAN, GRU, LSTM = range(3)
CELLS = {"elman": ELMAN, "gru": GRU, "lstm": LSTM}
_ONE, _HALF = float32(1), float32(0.5)
# A minimax fit: tanh(x) = x (x^4 + a x^2 + b) / (c x^6 + d x^4 + e x^2 + f), up to the end at which
# that is 1. The terms are the end, then a to f.
_TANH = np.array([6.2, 79.2401003, 698.607184, 0.0357997966, 11.9459552, 312.018863, 698.640722])
_HALF_TANH_OF_HALF = _TANH * [2, 4, 16, 1, 4, 16, 64]
_TANH_TERMS, _LOGISTIC_TERMS = (
    tuple(fit.astype(np.float32)) for fit in (_TANH, _HALF_TANH_OF_HALF)
)


def sums_fed(shape: Shape) -> tuple[Array, Array]:
    """The sum that each row of PyTorch's weights feeds: from below, and from the step before.

    A GRU gates only the recurrent half of its third sum, so that half is a fourth sum here.
    """
    rows = np.arange(GATES[shape.cell] * shape.hidden)
    return rows, rows + shape.hidden * (shape.cell == "gru") * (rows >= 2 * shape.hidden)


@jit(helper=True, reorder=True)
def _fitted(x: float, terms: tuple[float, ...]) -> float:
    end, a, b, c, d, e, f = terms
    x = min(max(x, -end), end)
    square = x * x
    return x * ((square + a) * square + b) / (((c * square + d) * square + e) * square + f)


@jit(helper=True, reorder=True)
def tanh(x: float) -> float:
    """Right to 2e-5, in half the instructions of `core.squashing`'s. A step is full of these."""
    return _fitted(x, _TANH_TERMS)


@jit(helper=True, reorder=True)
def logistic(x: float) -> float:
    return _HALF + _fitted(x, _LOGISTIC_TERMS)  # type: ignore[no-any-return]


@jit(helper=True, reorder=True)
def update(cell: int, sums: Array, output: Array, memory: Array) -> None:
    """One step, in place. The sums are left squashed, as `blame_sums` needs them."""
    n = len(output)
    if cell == ELMAN:
        for k in range(n):
            output[k] = sums[k] = tanh(sums[k])
        return
    for k in range(2 * n):
        sums[k] = logistic(sums[k])
    if cell == GRU:
        reset, keep, fresh, recalled = sums[:n], sums[n:], sums[2 * n :], sums[3 * n :]
        for k in range(n):
            fresh[k] = proposal = tanh(fresh[k] + reset[k] * recalled[k])
            output[k] = proposal + keep[k] * (output[k] - proposal)
    else:
        write, keep, fresh, show = sums[:n], sums[n:], sums[2 * n :], sums[3 * n :]
        for k in range(n):
            fresh[k] = proposal = tanh(fresh[k])
            memory[k] = keep[k] * memory[k] + write[k] * proposal
        for k in range(n):
            show[k] = shown = logistic(show[k])
            output[k] = shown * tanh(memory[k])


@jit(helper=True, reorder=True)
def blame_sums(
    cell: int, sums: Array, errors: Array, before: Array, after: Array, carried: Array
) -> None:
    """Replace what `update` left in `sums` with their errors, given the `errors` of its output.

    `before` and `after` are the memory around the step; a GRU's is its output. `carried` is the
    error that reaches it from later steps past the weights, and is moved back a step.
    """
    n = len(errors)
    if cell == ELMAN:
        for k in range(n):
            sums[k] = errors[k] * (_ONE - sums[k] * sums[k])
    elif cell == GRU:
        reset, keep, fresh, recalled = sums[:n], sums[n:], sums[2 * n :], sums[3 * n :]
        for k in range(n):
            error, passed, kept, proposal = errors[k] + carried[k], reset[k], keep[k], fresh[k]
            fresh[k] = inner = error * (_ONE - kept) * (_ONE - proposal * proposal)
            keep[k] = error * (before[k] - proposal) * kept * (_ONE - kept)
            reset[k] = inner * recalled[k] * passed * (_ONE - passed)
            recalled[k], carried[k] = inner * passed, error * kept
    else:
        write, keep, fresh, show = sums[:n], sums[n:], sums[2 * n :], sums[3 * n :]
        for k in range(n):
            shown, squashed = show[k], tanh(after[k])
            carried[k] += errors[k] * shown * (_ONE - squashed * squashed)
            show[k] = errors[k] * squashed * shown * (_ONE - shown)
        for k in range(n):
            error, written, kept, proposal = carried[k], write[k], keep[k], fresh[k]
            write[k] = error * proposal * written * (_ONE - written)
            fresh[k] = error * written * (_ONE - proposal * proposal)
            keep[k] = error * before[k] * kept * (_ONE - kept)
            carried[k] = error * kept
