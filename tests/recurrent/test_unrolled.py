"""The compiled series net, with PyTorch as the reference."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from rosenblatt import InputError, RecurrentForecaster  # noqa: E402
from rosenblatt.recurrent.linear_path import LinearPath  # noqa: E402
from rosenblatt.recurrent.loop import Trainer  # noqa: E402
from rosenblatt.recurrent.network import Net, as_array, torch_settings  # noqa: E402
from rosenblatt.recurrent.plan import Plan  # noqa: E402
from rosenblatt.recurrent.series_net import Prepared, SeriesTask  # noqa: E402
from rosenblatt.recurrent.shape import Shape  # noqa: E402
from rosenblatt.recurrent.unrolled import Unrolled  # noqa: E402

CELLS = ["elman", "gru", "lstm"]


@pytest.fixture(autouse=True)
def _seeded():
    with torch_settings(1):
        yield


def prepared(count):
    values = np.abs(np.sin(np.arange(count) / 5) + np.random.default_rng(0).normal(0, 0.1, count))
    values[[50, 51, 90]] = np.nan
    inputs = np.empty((count, 0))
    return Prepared(LinearPath.fit(values, inputs, 1, 3), values, inputs)


@pytest.mark.parametrize(("hidden", "layers", "streams"), [(1, 1, 1), (16, 1, 16), (13, 3, 21)])
@pytest.mark.parametrize("cell", CELLS)
def test_outputs_states_and_gradients_are_pytorchs(cell, hidden, layers, streams):
    shape = Shape(cell, 6, hidden, layers)
    reference, net = Net(shape, 5), Unrolled(shape, 5, 7, streams)
    state = torch.randn(shape.state(streams))
    net.fill(net.flat, reference.weights())
    net.state = as_array(state)
    for _ in range(2):
        inputs, slopes = torch.randn(7, streams, 6), torch.randn(7, streams, 5)
        reference.zero_grad()
        outputs, state = reference(inputs, state.detach())
        outputs.backward(slopes)
        np.testing.assert_allclose(net.forward(as_array(inputs)), as_array(outputs), atol=2e-4)
        np.testing.assert_allclose(net.state, as_array(state), atol=2e-4)
        net.backward(as_array(slopes))
        for name, gradient in net.named(net.gradient).items():
            expected = as_array(reference.get_parameter(name).grad)
            np.testing.assert_allclose(gradient, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("devices", [(None, "cpu"), ("cpu", None)])
def test_a_run_may_move_between_compiled_loops_and_pytorch(cell, devices):
    first, second = (SeriesTask(Shape(cell, 6, 9, 2), prepared(300), 4, on) for on in devices)
    stayed = Trainer(first, Plan(5, 8, 0.01, 0.1, passes=4, seconds=None, seed=0))
    while stayed.share < 0.5:
        stayed.step()
    moved = Trainer.restored(second, *stayed.snapshot())
    while stayed.share < 1:
        moved.step()
        stayed.step()
    np.testing.assert_allclose(moved.record.checks, stayed.record.checks, rtol=1e-3)
    assert np.abs(stayed.descent.weights()["head.weight"]).max() > 0.02
    for name, weights in stayed.descent.weights().items():
        np.testing.assert_allclose(moved.descent.weights()[name], weights, atol=5e-4)


@pytest.mark.parametrize("start", [40, 700, 5999])
def test_stretches_read_side_by_side_match_one_long_reading(start):
    series, shape = prepared(6000), Shape("lstm", 6, 8, 1)
    reference = Net(shape, 3)
    whole, _ = reference(torch.tensor(series.features[:, np.newaxis]), reference.blank_state(1))
    outputs = series.outputs(shape, reference.weights(), start)
    np.testing.assert_allclose(outputs, as_array(whole)[start:, 0], atol=2e-4)


def test_a_wide_net_or_a_named_device_goes_to_pytorch():
    values = np.arange(60.0)
    model = RecurrentForecaster(hidden=130, passes=1, device="cpu", n_jobs=1).fit(values)
    assert model.forecast().value == pytest.approx([60], abs=0.01)
    with pytest.raises(InputError, match="no device 'cuda:99'"):
        RecurrentForecaster(device="cuda:99").fit(values)
