"""What recurrence is, and what it buys."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")
from torch import nn  # noqa: E402

from rosenblatt.recurrent.loop import Trainer  # noqa: E402
from rosenblatt.recurrent.network import Net, Stack, torch_settings  # noqa: E402
from rosenblatt.recurrent.plan import Plan  # noqa: E402
from rosenblatt.recurrent.shape import Shape  # noqa: E402
from rosenblatt.recurrent.torch_descent import TorchDescent  # noqa: E402

GAP, SYMBOLS, NOISE, WIDTH = 100, 4, 3, 32
PERIOD = GAP + 1


def test_an_unrolled_elman_net_is_a_deep_net_with_shared_weights():
    steps, inputs, hidden = 12, 3, 5
    with torch_settings(1):
        stack = Stack(Shape("elman", inputs, hidden, 1)).double()
        sequence = torch.randn(steps, 7, inputs, dtype=torch.float64)
    cell = stack.layers[0]
    deep = [nn.Linear(inputs + hidden, hidden).double() for _ in range(steps)]
    for layer in deep:
        layer.weight.data = torch.cat([cell.weight_ih_l0, cell.weight_hh_l0], 1).detach()
        layer.bias.data = (cell.bias_ih_l0 + cell.bias_hh_l0).detach()

    units = torch.zeros(7, hidden, dtype=torch.float64)
    (outputs,), _ = stack(sequence, units[None, None])
    for layer, step_input, output in zip(deep, sequence, outputs, strict=True):
        units = torch.tanh(layer(torch.cat([step_input, units], 1)))
        torch.testing.assert_close(units, output)

    # Backpropagation through time is ordinary backpropagation, summed over the copies.
    outputs[-1].sum().backward()
    units.sum().backward()
    shared = torch.cat([cell.weight_ih_l0.grad, cell.weight_hh_l0.grad], 1)
    torch.testing.assert_close(shared, sum(layer.weight.grad for layer in deep))
    assert not torch.allclose(shared, deep[-1].weight.grad)


class Recall:
    """A symbol, 99 steps of noise, then a cue, at which the symbol is due."""

    def __init__(self, net, episodes=1024, tested=256):
        random = np.random.default_rng(0)
        tokens = SYMBOLS + random.integers(NOISE, size=(episodes + tested, PERIOD))
        tokens[:, 0] = random.integers(SYMBOLS, size=len(tokens))
        tokens[:, GAP] = SYMBOLS + NOISE
        codes = random.standard_normal((SYMBOLS + NOISE + 1, WIDTH), np.float32)
        self.inputs = torch.tensor(codes[tokens])
        self.answers = torch.tensor(tokens[:, 0])
        self.net, self.length, self.held_out = net, episodes * PERIOD, tested * PERIOD
        self.training, self.tested = slice(episodes), slice(episodes, None)

    def start(self, plan):
        return TorchDescent(self.net, self.loss, plan)

    def loss(self, positions, state, step):
        outputs, state = self.net(self.inputs.flatten(0, 1)[positions], state)
        cued = positions % PERIOD == GAP
        answers = self.answers[positions[cued] // PERIOD]
        return nn.functional.cross_entropy(outputs[cued], answers), state

    @torch.no_grad()
    def validation_loss(self):
        """The share of new episodes that are answered wrongly."""
        episodes = self.inputs[self.tested].transpose(0, 1)
        outputs, _ = self.net(episodes, self.net.blank_state(episodes.shape[1]))
        return float((outputs[GAP].argmax(1) != self.answers[self.tested]).float().mean())


def test_a_gated_net_recalls_a_symbol_100_steps_back_and_a_windowed_net_cannot():
    hidden, window = 32, 10
    with torch_settings(1):
        task = Recall(Net(Shape("lstm", WIDTH, hidden, 1), SYMBOLS))
        task.net.reach_back(PERIOD, seed=0)
        trainer = Trainer(task, Plan(16, PERIOD, 0.01, 0, passes=60, seconds=None, seed=0))
        untrained = task.validation_loss()
        while trainer.share < 1 and trainer.figures()["validation_loss"] > 0.01:
            trainer.step()

        recent = task.inputs[:, -window:].flatten(1)
        windowed = nn.Sequential(nn.Linear(recent.shape[1], 64), nn.Tanh(), nn.Linear(64, SYMBOLS))
        for _ in range(300):
            windowed.zero_grad()
            scores = windowed(recent[task.training])
            nn.functional.cross_entropy(scores, task.answers[task.training]).backward()
            for weight in windowed.parameters():
                weight.data -= 0.5 * weight.grad
        wrong = windowed(recent[task.tested]).argmax(1) != task.answers[task.tested]

    assert untrained > 0.5
    assert trainer.figures()["validation_loss"] < 0.02
    assert wrong.float().mean() > 0.65  # chance is 0.75
