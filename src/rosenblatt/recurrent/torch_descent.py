"""The updates of a net that trains on PyTorch: any text model, and a large or GPU forecaster."""

from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from rosenblatt.core.rows import Array
from rosenblatt.recurrent.loop import EPSILON, MEAN_DECAY, SQUARE_DECAY, clipping
from rosenblatt.recurrent.network import Net, as_array
from rosenblatt.recurrent.plan import Plan
from rosenblatt.recurrent.shape import Weights

_TABLE_RATE = 4.5  # a row of an embedding table is seldom used, so it takes larger steps

# From the positions, the state before them and the update's number, to the mean loss at those
# positions and the state after them.
Loss = Callable[[Array, Tensor, int], tuple[Tensor, Tensor]]


class TorchDescent:
    """With PyTorch's fused AdamW. Its optimiser classes import a compiler, which takes 1.5 s."""

    def __init__(self, net: Net, loss: Loss, plan: Plan) -> None:
        self._net, self._loss, self._decay = net, loss, plan.decay
        self._state = net.blank_state(plan.streams)
        self._weights = dict(net.named_parameters())
        self._moments = {
            name: (torch.zeros_like(weight), torch.zeros_like(weight), weight.new_zeros(()))
            for name, weight in self._weights.items()
        }

    def update(self, positions: Array, step: int, rate: float) -> None:
        self._net.zero_grad()
        loss, state = self._loss(positions, self._state, step)
        loss.backward()  # type: ignore[no-untyped-call]
        self._adamw(rate)
        self._state = state.detach()
        if (step + 1) % 100 == 0:
            self._flush()

    def _adamw(self, rate: float) -> None:
        gradients = {name: cast(Tensor, weight.grad) for name, weight in self._weights.items()}
        norm = torch.nn.utils.get_total_norm(gradients.values())
        divisor = norm.new_tensor(clipping(float(norm)))
        tables = [name for name in self._weights if name == "embedding"]
        others = [name for name in self._weights if name not in tables]
        for names, factor in ((tables, _TABLE_RATE), (others, 1)):
            means, squares, counts = (
                [self._moments[name][at] for name in names] for at in range(3)
            )
            adamw(
                [self._weights[name].data for name in names],
                [gradients[name] for name in names],
                means,
                squares,
                [],
                counts,
                fused=True,
                grad_scale=divisor,
                amsgrad=False,
                beta1=MEAN_DECAY,
                beta2=SQUARE_DECAY,
                lr=rate * factor,
                weight_decay=self._decay / factor,
                eps=EPSILON,
                maximize=False,
            )

    def _flush(self) -> None:
        """The moments of unused rows decay into subnormal floats, which some processors hate."""
        for mean, square, _ in self._moments.values():
            for moment in (mean, square):
                moment.masked_fill_(moment.abs() < 1e-30, 0)

    def weights(self) -> Weights:
        return self._net.weights()

    def _tensors(self) -> dict[str, Tensor]:
        tensors = {f"live.{name}": tensor for name, tensor in self._net.state_dict().items()}
        for name, moments in self._moments.items():
            tensors |= {f"moment{at}.{name}": moment for at, moment in enumerate(moments)}
        return tensors | {"carried": self._state}

    def snapshot(self) -> Weights:
        return {name: as_array(tensor) for name, tensor in self._tensors().items()}

    def restore(self, snapshot: Weights) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.tensor(snapshot[name]))
