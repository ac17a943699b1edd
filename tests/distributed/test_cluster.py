import importlib
import socket
import sys

import pytest

distributed = pytest.importorskip("distributed")

from rosenblatt import InputError  # noqa: E402
from rosenblatt.distributed import cluster  # noqa: E402


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "rosenblatt.distributed")
    with pytest.raises(ModuleNotFoundError, match=r"pip install '\.\[dask\]'"):
        importlib.import_module("rosenblatt.distributed")


def test_a_scheduler_that_does_not_answer(cli, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        outcome = cli("train", "parts/*", "-o", "model", "--scheduler", address)
    assert outcome.code == 2
    assert f"No Dask scheduler answers at {address}" in outcome.err


@pytest.mark.parametrize("address", ["", "127.0.0.1", "127.0.0.1:port", "nonsense://127.0.0.1:1"])
def test_a_malformed_address(cli, address):
    outcome = cli("train", "parts/*", "-o", "model", "--scheduler", address)
    assert outcome.code == 2
    assert "is not a scheduler's address" in outcome.err


def test_a_scheduler_without_workers(start_cluster, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 0.2)
    with (
        start_cluster(0) as empty,
        pytest.raises(InputError, match="has no workers"),
        cluster.connected(empty),
    ):
        pass


def test_workers_of_another_version(client, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "99.0")
    with pytest.raises(InputError, match=r"Install 99\.0 there"), cluster.connected(client):
        pass
