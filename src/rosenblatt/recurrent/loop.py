"""The training loop for text and series: truncated backpropagation through time.

Several streams read the sequence side by side, round and round, a window at a time. Each starts
a window in the state in which it ended the last, but errors flow back only within the window.
"""

import math
import time
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol, cast

import numpy as np
import torch
from torch import Tensor
from torch.optim.adamw import adamw

from rosenblatt.core.errors import InputError
from rosenblatt.core.rows import Array
from rosenblatt.recurrent.network import Net, as_array
from rosenblatt.recurrent.plan import Plan
from rosenblatt.recurrent.shape import Weights, checked

MAX_GRADIENT_NORM = 1.0
_TRAINED_PER_VALIDATED = 15
_LEAST_STEPS_BETWEEN_CHECKS = 10
_TABLE_RATE = 4.5  # a row of an embedding table is seldom used, so it takes larger steps


class Task(Protocol):
    """A net, and a sequence whose first `length` positions are for training."""

    length: int
    held_out: int

    @property
    def net(self) -> Net: ...

    def loss(
        self, positions: Array, state: Tensor, passes: float, random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """The mean loss at `positions`, (window, streams), and the state after them."""

    def validation_loss(self) -> float: ...


class _AdamW:
    """PyTorch's fused step. Its optimiser classes import a compiler, which takes 1.5 s."""

    def __init__(self, net: Net) -> None:
        self.weights = dict(net.named_parameters())
        self.moments = {
            name: (torch.zeros_like(weight), torch.zeros_like(weight), weight.new_zeros(()))
            for name, weight in self.weights.items()
        }

    def step(self, rate: float, decay: float) -> None:
        """The gradient is clipped to MAX_GRADIENT_NORM within the fused step."""
        gradients = {name: cast(Tensor, weight.grad) for name, weight in self.weights.items()}
        norm = torch.nn.utils.get_total_norm(gradients.values())
        if not math.isfinite(norm):
            raise InputError("Training diverged. Lower the learning rate, or shorten the window.")
        tables = [name for name in self.weights if name == "embedding"]
        others = [name for name in self.weights if name not in tables]
        for names, factor in ((tables, _TABLE_RATE), (others, 1)):
            means, squares, counts = ([self.moments[name][at] for name in names] for at in range(3))
            adamw(
                [self.weights[name].data for name in names],
                [gradients[name] for name in names],
                means,
                squares,
                [],
                counts,
                fused=True,
                grad_scale=(norm / MAX_GRADIENT_NORM).clamp(min=1),
                amsgrad=False,
                beta1=0.9,
                beta2=0.99,
                lr=rate * factor,
                weight_decay=decay / factor,
                eps=1e-8,
                maximize=False,
            )

    def flush(self) -> None:
        """The moments of unused rows decay into subnormal floats, which some processors hate."""
        for mean, square, _ in self.moments.values():
            for moment in (mean, square):
                moment.masked_fill_(moment.abs() < 1e-30, 0)


@dataclass
class Record:
    steps: int = 0
    seconds: float = 0.0
    checks: list[tuple[float, float]] = field(default_factory=list)  # passes, validation loss


class Trainer:
    """Call `step` until `share` is 1. `best` has the weights with the least validation loss."""

    def __init__(self, task: Task, plan: Plan) -> None:
        self.task, self.plan, self.record = task, plan, Record()
        self.optimiser = _AdamW(task.net)
        self.state = task.net.blank_state(plan.streams)
        self.best: Weights = {}
        starts = np.arange(plan.streams) * task.length // plan.streams
        self._first_window = np.arange(plan.window)[:, np.newaxis] + starts
        between = min(task.length, _TRAINED_PER_VALIDATED * task.held_out)
        self._check_every = max(_LEAST_STEPS_BETWEEN_CHECKS, between // self._first_window.size)
        self._check()

    @property
    def seen(self) -> int:
        return self.record.steps * self._first_window.size

    @property
    def passes(self) -> float:
        return self.seen / self.task.length

    @property
    def share(self) -> float:
        return self.plan.share_done(self.passes, self.record.seconds)

    def step(self) -> float | None:
        """One update. Returns the validation loss, if it was time to measure it."""
        started, record, plan = time.perf_counter(), self.record, self.plan
        positions = (self._first_window + record.steps * plan.window) % self.task.length
        random = np.random.default_rng([plan.seed, record.steps])
        self.task.net.zero_grad()
        loss, state = self.task.loss(positions, self.state, self.passes, random)
        loss.backward()  # type: ignore[no-untyped-call]
        self.optimiser.step(plan.rate_at(self.share, record.steps), plan.decay)
        self.state = state.detach()
        record.steps += 1
        if record.steps % 100 == 0:
            self.optimiser.flush()
        measured = self._check() if record.steps % self._check_every == 0 else None
        record.seconds += time.perf_counter() - started
        return self._check() if measured is None and self.share == 1 else measured

    def _check(self) -> float:
        with torch.no_grad():
            loss = self.task.validation_loss()
        if all(loss < earlier for _, earlier in self.record.checks):
            self.best = self.task.net.weights()
        self.record.checks.append((self.passes, loss))
        return loss

    def figures(self) -> dict[str, Any]:
        best_pass, least = min(self.record.checks, key=lambda check: check[1])
        return {
            "passes": self.passes,
            "seconds": self.record.seconds,
            "validation_loss": least,
            "best_pass": best_pass,
            "history": [list(check) for check in self.record.checks],
        }

    def _tensors(self) -> dict[str, Tensor]:
        """Everything that a step changes."""
        tensors = {f"live.{name}": tensor for name, tensor in self.task.net.state_dict().items()}
        for name, moments in self.optimiser.moments.items():
            tensors |= {f"moment{at}.{name}": moment for at, moment in enumerate(moments)}
        return tensors | {"carried": self.state}

    def snapshot(self) -> tuple[dict[str, Any], Weights]:
        arrays = {name: as_array(tensor).reshape(-1) for name, tensor in self._tensors().items()}
        arrays |= {f"best.{name}": array for name, array in self.best.items()}
        return {"plan": asdict(self.plan), "record": asdict(self.record)}, arrays

    @classmethod
    def restored(cls, task: Task, values: dict[str, Any], arrays: Weights) -> "Trainer":
        trainer = cls(task, Plan(**values["plan"]))
        trainer.record = Record(**values["record"])
        tensors = trainer._tensors()
        shapes = {name: (tensor.numel(),) for name, tensor in tensors.items()}
        checked(arrays, shapes | {f"best.{name}": old.shape for name, old in trainer.best.items()})
        for name, tensor in tensors.items():
            tensor.copy_(torch.tensor(arrays[name]).view_as(tensor))
        trainer.best = {name: arrays[f"best.{name}"] for name in trainer.best}
        return trainer
