import itertools

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from rosenblatt import InputError  # noqa: E402
from rosenblatt.recurrent import loop  # noqa: E402
from rosenblatt.recurrent.network import Net, choose_device, torch_settings  # noqa: E402
from rosenblatt.recurrent.plan import Plan  # noqa: E402
from rosenblatt.recurrent.shape import Shape  # noqa: E402
from rosenblatt.recurrent.torch_descent import TorchDescent  # noqa: E402


class Spy:
    """A task that records what the loop hands it."""

    length, held_out = 120, 10

    def __init__(self, losses=(), size=1.0):
        with torch_settings(1):
            self.net = Net(Shape("gru", 1, 3, 2), 1)
        self.losses, self.size = itertools.chain(losses, itertools.repeat(9.0)), size
        self.calls, self.validated = [], []

    def start(self, plan):
        return TorchDescent(self.net, self.loss, plan)

    def loss(self, positions, state, step):
        outputs, end = self.net(torch.tensor(positions[..., None] / 100).float(), state)
        self.calls.append((positions, state, end))
        return self.size * (outputs - 5).square().mean(), end

    def validation_loss(self):
        self.validated.append(self.net.weights())
        return next(self.losses)


def trained(task, passes, seconds=None):
    trainer = loop.Trainer(task, Plan(3, 4, 0.01, 0.0, passes, seconds, 0))
    while trainer.share < 1:
        trainer.step()
    return trainer


def test_a_pass_reads_every_position_once_and_carries_the_state():
    task = Spy()
    trained(task, passes=1)
    read = np.concatenate([positions for positions, _, _ in task.calls])
    assert read.T.reshape(-1).tolist() == list(range(120))
    for (_, _, end), (_, start, _) in itertools.pairwise(task.calls):
        assert torch.equal(start, end)
        assert end.requires_grad
        assert not start.requires_grad


def test_the_best_weights_are_kept_rather_than_the_last():
    task = Spy(losses=[3.0, 2.0, 1.0, 1.5])
    trainer = trained(task, passes=4)
    assert (trainer.figures()["best_pass"], trainer.figures()["validation_loss"]) == (2, 1)
    np.testing.assert_array_equal(trainer.best["head.bias"], task.validated[2]["head.bias"])
    assert trainer.best["head.bias"] != task.net.weights()["head.bias"]


def test_gradients_are_clipped():
    trainer = trained(Spy(size=1e6), passes=0.1)
    means = [array for name, array in trainer.snapshot()[1].items() if name.startswith("moment0")]
    assert np.linalg.norm(np.concatenate(means)) == pytest.approx(
        0.1 * loop.MAX_GRADIENT_NORM, rel=1e-3
    )


def test_divergence_is_an_error():
    with pytest.raises(InputError, match="diverged"):
        trained(Spy(size=float("nan")), passes=1)


def test_a_time_budget_ends_training_with_a_validation(monkeypatch):
    monkeypatch.setattr(loop.time, "perf_counter", itertools.count().__next__)
    trainer = trained(Spy(), passes=1000, seconds=7)
    assert trainer.record.steps == 7
    assert trainer.record.checks[-1][0] == trainer.passes


def test_the_rate_rises_then_falls_to_zero_with_the_budget():
    plan = Plan(1, 1, 0.5, 0, passes=10, seconds=100, seed=0)
    assert (plan.share_done(1, 50), plan.share_done(8, 50)) == (0.5, 0.8)
    rates = [plan.rate_at(step / 1000, step) for step in range(1001)]
    assert 0 < rates[0] < 0.05
    assert (max(rates), rates[-1]) == (0.5, 0)


def test_auto_takes_an_accelerator_only_if_there_is_one(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: False)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(InputError, match="no device 'cuda'"):
        choose_device("cuda")
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)
    chosen = [str(choose_device(name)) for name in ("auto", "cpu", "cuda:1")]
    assert chosen == ["cuda", "cpu", "cuda:1"]


def test_a_full_gpu_is_an_error_with_a_remedy():
    with pytest.raises(InputError, match=r"GPU: CUDA out of memory\. Use a"), torch_settings(1):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")
