"""How large a text model is, and how it trains, for a given corpus and budget."""

import math
from dataclasses import dataclass

from rosenblatt.recurrent.shape import Shape, Shapes

EMBEDDING = 32
MAX_CONTEXT = 8
MIN_CHARACTERS = 200
DEFAULT_SECONDS = 60

_MOST_HELD_OUT, _HELD_OUT_PIECE = 16_000, 1000
# Fixed guesses rather than measurements, so that the same command builds the same net.
_FLOPS_PER_THREAD, _MOST_USEFUL_THREADS, _GPU_FLOPS = 45e9, 4, 2e12
_OVERHEAD_IN_UNITS = 25  # a small net spends much of each step outside its matrix products


@dataclass(frozen=True)
class TextShape:
    stack: Shape
    characters: int
    context: int  # the longest run of characters that has an embedding
    runs: int  # rows of the table that runs share

    def weights(self) -> Shapes:
        return self.stack.weights(self.characters) | {
            "embedding": (self.characters + 1 + self.runs, self.stack.inputs),
            "opening_state": self.stack.state(1),
        }


def held_out_size(length: int) -> int:
    return min(length // 10, _MOST_HELD_OUT)


def with_held_out_last(text: str) -> str:
    """Pieces from all over the text, moved to its end.

    To hold out the end itself would cost the model whatever occurs only there.
    """
    held_out = held_out_size(len(text))
    count = max(1, held_out // _HELD_OUT_PIECE)
    size = held_out // count
    starts = [(2 * at + 1) * len(text) // (2 * count) for at in range(count)]
    kept = zip([0, *(start + size for start in starts)], [*starts, len(text)], strict=True)
    return "".join([*(text[a:b] for a, b in kept), *(text[a : a + size] for a in starts)])


def run_rows(length: int, context: int) -> int:
    return 0 if context == 1 else min(1 << 14, max(1 << 9, length // 16))


def most_passes(length: int) -> float:
    """Where a time budget is cut short, because more passes would only memorise the corpus."""
    return max(25, 50_000 / length)


def stream_count(length: int, window: int, gpu: bool) -> int:
    return max(1, min(128 if gpu else 32, max(4, length // 2048), length // window))


def operations(seconds: float | None, threads: int, gpu: bool) -> float:
    speed = _GPU_FLOPS if gpu else _FLOPS_PER_THREAD * min(threads, _MOST_USEFUL_THREADS)
    return (seconds or math.inf) * speed


def hidden_size(length: int, passes: float, work: float, layers: int) -> int:
    """A net of h units does best after about 70 h^2 characters, at 30 h^2 operations each.

    Whatever the budget, it has no more recurrent weights than the corpus has characters.
    """
    affordable = (work / (70 * 30)) ** 0.25 - _OVERHEAD_IN_UNITS
    hidden = min(math.sqrt(passes * length / 70), math.sqrt(length / 4), affordable)
    return min(1024, max(1, round(hidden / math.sqrt(2 * layers - 1) / 32)) * 32)


def context_size(length: int, passes: float, work: float, hidden: int, layers: int) -> int:
    """Runs that are too long for the corpus get memorised, unless it is read only once or so."""
    affordable = work / (30 * (hidden + _OVERHEAD_IN_UNITS) ** 2 * (2 * layers - 1) * length)
    return min(5, max(2, round(math.log10(length)) - 2) + (min(passes, affordable) < 2))


def learning_rate(cell: str, hidden: int) -> float:
    """An Elman cell has no gates to keep a large step from saturating it."""
    return (0.003 if cell == "elman" else 0.012) * min(1, math.sqrt(128 / hidden))


def weight_decay(rate: float, steps_per_pass: float) -> float:
    """Weights should fade over about a pass: any faster would waste a large corpus."""
    return min(0.15, 1.25 / (rate * steps_per_pass))


def dropout_after(passes: float) -> tuple[float, float]:
    """The shares of runs and of units to drop. Text that is seen once cannot be memorised."""
    return min(0.3, 0.1 * passes), min(0.15, 0.03 * passes)
