"""Stacked recurrent layers on PyTorch, and where they run."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from rosenblatt.core.errors import InputError, needs_extra
from rosenblatt.core.memory import require_memory
from rosenblatt.core.rows import Array
from rosenblatt.recurrent.shape import SHORTCUT, Shape, Weights

with needs_extra("rnn"):
    import torch
    from torch import Tensor, nn

_LAYERS = {"elman": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}
_TRAINING_BYTES = 28  # for a weight, its gradient, Adam's two moments, and the copies that we keep


class Stack(nn.Module):
    """Each layer reads the one below it, and its own output of the step before.

    For the Elman cell that is h[t] = tanh(W x[t] + U h[t-1] + b). GRU and LSTM cells add gates,
    which let the state pass from step to step unchanged.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.layers = nn.ModuleList(
            _LAYERS[shape.cell](shape.inputs_of(layer), shape.hidden)
            for layer in range(shape.layers)
        )

    def forward(self, inputs: Tensor, state: Tensor) -> tuple[list[Tensor], Tensor]:
        """Each layer's outputs, (steps, streams, hidden), and the state after the last step."""
        outputs, ends = [], []
        for layer, start in zip(self.layers, state, strict=True):
            if self.shape.cell == "lstm":
                inputs, end = layer(inputs, (start[:1], start[1:]))
                end = torch.cat(end)
            else:
                inputs, end = layer(inputs, start)
            outputs.append(inputs)
            ends.append(end)
        return outputs, torch.stack(ends)


class Net(nn.Module):
    """A stack, and a linear head that reads its inputs and all its layers."""

    def __init__(self, shape: Shape, outputs: int) -> None:
        super().__init__()
        size = sum(map(math.prod, shape.weights(outputs).values()))
        require_memory(size * _TRAINING_BYTES, "This net", "Use fewer hidden units or layers.")
        self.stack = Stack(shape)
        self.head = nn.Linear(shape.units, outputs)

    def forward(
        self, inputs: Tensor, state: Tensor, kept: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """`kept` is a dropout mask over the units that the head reads."""
        layers, state = self.stack(inputs, state)
        units = torch.cat([SHORTCUT * inputs, *layers], dim=-1)
        return self.head(units if kept is None else units * kept), state

    def reach_back(self, steps: int, seed: int) -> None:
        weights = self.weights()
        self.stack.shape.reach_back(weights, steps, np.random.default_rng(seed))
        self.set_weights(weights)

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.head.bias.device)

    def blank_state(self, streams: int) -> Tensor:
        return self.head.bias.new_zeros(self.stack.shape.state(streams))

    def weights(self) -> Weights:
        """Copies in main memory, so that nothing saved depends on the device."""
        return {name: as_array(tensor) for name, tensor in self.state_dict().items()}

    def set_weights(self, weights: Weights) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def as_array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy().copy()


def choose_device(name: str) -> torch.device:
    """The name "auto" means the GPU, if there is one."""
    found = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    if name == "auto":
        return found or torch.device("cpu")
    choices = ["auto", "cpu"]
    if found:
        numbers = range(torch.accelerator.device_count())
        choices += [found.type, *(f"{found.type}:{number}" for number in numbers)]
    if name not in choices:
        raise InputError(f"PyTorch has no device {name!r} here. Choose from {', '.join(choices)}.")
    return torch.device(name)


@contextmanager
def torch_settings(threads: int, seed: int = 0) -> Iterator[None]:
    """PyTorch's thread count and random state are global, so the caller's are put back."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    except (torch.OutOfMemoryError, torch.AcceleratorError) as error:
        cause = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        raise InputError(
            f"Training failed on the GPU: {cause}. Use a smaller net, or choose the device cpu."
        ) from error
    finally:
        torch.set_num_threads(before)
